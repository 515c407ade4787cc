/* Short frames, and peers that do not read. */
#define MOCK_RANKS 1000
#include "mock-network.h"

static struct {
    size_t bytes;
    alignas(8) char frame[MEP_MIN_FRAME_BYTES];
} wire[8];
static unsigned wire_count;

static int record(struct mep_net_transfer *frame)
{
    CHECK(wire_count < COUNT_OF(wire));
    memcpy(wire[wire_count].frame, frame->frame, wire[wire_count].bytes = frame->bytes);
    wire_count++;
    return 0;
}

/* Returns the bytes of header. */
static size_t send_to_1(uint32_t context, int source, int tag, size_t bytes)
{
    static const char data[1000] = "data";
    wire_count = 0;
    CHECK(mep_send_quick(process_job.endpoints[0], 1, (struct mep_key){context, source, tag}, data,
                         bytes, false));
    CHECK_EQ(wire_count, 1);
    return wire[0].bytes - bytes;
}

static void headers_have_16_bytes(void)
{
    mock_start();
    mock.send = record;
    for (uint32_t context = 0; context < MEP_CACHED_HEADERS; context++)
        CHECK_EQ(send_to_1(context, 7, 0, 8), 40);
    for (size_t bytes = 0; bytes <= MEP_MAX_SHORT_BYTES; bytes++)
        CHECK_EQ(send_to_1(bytes % MEP_CACHED_HEADERS, 7, (int)bytes * 65793, bytes), 16);
    CHECK_EQ(send_to_1(0, 7, 0, MEP_MAX_SHORT_BYTES + 1), 40);
    CHECK_EQ(send_to_1(0, 7, 1 << MEP_SHORT_TAG_BITS, 8), 40);
    CHECK_EQ(send_to_1(0, -5, 0, 8), 40);
    CHECK_EQ(send_to_1(0, 7, 0, 8), 16);
    /* A fifth pair takes the place of the oldest. */
    CHECK_EQ(send_to_1(0, 8, 0, 8), 40);
    CHECK_EQ(send_to_1(1, 7, 0, 8), 16);
    CHECK_EQ(send_to_1(0, 7, 0, 8), 40);
    mock.send = NULL;
    mock_stop();
}

struct brief {
    struct mep_short_frame frame;
    uint64_t data;
};

static struct brief brief_of(uint32_t sequence, int tag)
{
    return (struct brief){
        {.key = mep_short_key(MOCK_KEY), .bytes = 8, .sender = 1, .sequence = sequence, .tag = tag},
        sequence};
}

static void ignore(struct mep_op *op)
{
    (void)op;
}

static void cache_header(uint32_t sequence)
{
    struct {
        struct mep_frame frame;
        struct mep_header header;
    } whole = {{.key = MOCK_KEY,
                .sender = 1,
                .sequence = sequence,
                .bytes = sizeof whole,
                .kind = MEP_FRAME_CACHED},
               {MEP_PACKET_EAGER, 0, 5, 9, 0}};
    CHECK(mock_frame(&whole, sizeof whole));
}

/* Also where the short numbers wrap, and the long ones. */
static void short_frames_wait_their_turn(void)
{
    const uint32_t starts[] = {0, (1 << MEP_SHORT_BITS) - 2, UINT32_MAX - 1};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        mock_start();
        struct mep_endpoint *endpoint = process_job.endpoints[0];
        uint32_t first = mep_net_conn_of(endpoint->conns[1])->next_expected = starts[i];
        const uint32_t order[] = {2, 4, 1, 3};
        for (size_t n = 0; n < COUNT_OF(order); n++) {
            struct brief brief = brief_of(first + order[n], 77);
            CHECK(mock_frame(&brief, sizeof brief));
        }
        CHECK(mep_queue_empty(&endpoint->unexpected));
        cache_header(first);
        for (uint32_t n = 1; n <= COUNT_OF(order); n++) {
            uint64_t data = 99;
            struct mep_op op = {.data = (char *)&data, .bytes = sizeof data, .done = ignore};
            mep_receive(endpoint, &op, (struct mep_key){5, 9, 77});
            CHECK_EQ(data, (uint32_t)(first + n));
        }
        mock_stop();
    }
}

static void wrong_short_frames(void)
{
    mock_start();
    cache_header(0);
    for (unsigned bit = 0; bit < 48; bit++) {
        struct brief foreign = brief_of(1, 0);
        foreign.frame.key ^= UINT64_C(1) << bit;
        CHECK(mock_frame(&foreign, sizeof foreign));
    }
    CHECK_EQ(mep_net_conn_of(process_job.endpoints[0]->conns[1])->next_expected, 1);
    mock_stop();

    for (int fault = 0; fault < 5; fault++) {
        mock_start();
        cache_header(0);
        struct brief brief = brief_of(fault != 0, 0);
        brief.frame.entry = fault == 1;
        brief.frame.sender = fault == 2 ? MOCK_RANKS : 1;
        brief.frame.endpoint = fault == 3 ? MOCK_ENDPOINTS : 0;
        CHECK(!mock_frame(&brief, sizeof brief - (fault == 4)));
        mock_stop();
    }
}

enum { READER = 1 };
static unsigned offers, read_frames;

/* All but one of the peers leave what they are sent with the driver. */
static int keep(struct mep_net_transfer *frame)
{
    frame->error = 0;
    if (frame->peer == READER) {
        read_frames++;
        push_transfer(&mock.first->ended, frame);
    }
    return MEP_FRAME_KEPT;
}

static int refuse(struct mep_net_transfer *frame)
{
    offers++;
    return frame->peer == READER ? keep(frame) : -EAGAIN;
}

static void send_many(uint32_t peer, unsigned count)
{
    while (count--) {
        struct mep_op *op = new_op(MOCK_MESSAGE_BYTES, false);
        op->synchronous = false;
        mep_send(process_job.endpoints[0], peer, op);
    }
}

static void deaf_peers_hold_nobody_up(void)
{
    for (uint32_t deaf = 2; deaf < 300; deaf *= 5) {
        mock_start();
        mock.send = keep;
        read_frames = 0;
        for (uint32_t peer = READER + 1; peer <= READER + deaf; peer++)
            send_many(peer, 100);
        send_many(READER, 200);
        while (read_frames < 200)
            mep_endpoint_poll(process_job.endpoints[0], true);
        CHECK(mock_poll(false));
        mock.send = NULL;
        mock_stop();
    }
}

static void a_poll_tries_few_stalled_peers(void)
{
    mock_start();
    mock.send = refuse;
    for (uint32_t peer = READER + 1; peer < MOCK_RANKS; peer++)
        send_many(peer, 1);
    for (int i = 0; i < MEP_FUTILE_TRIES; i++)
        mep_endpoint_poll(process_job.endpoints[0], true);
    offers = 0;
    mep_endpoint_poll(process_job.endpoints[0], true);
    CHECK_EQ(offers, MEP_STALLED_PER_POLL);

    /* Yet each has its turn. */
    mock.send = NULL;
    mock.completions = 0;
    for (int i = 0; i < MOCK_RANKS / MEP_STALLED_PER_POLL; i++)
        mep_endpoint_poll(process_job.endpoints[0], true);
    CHECK_EQ(mock.completions, MOCK_RANKS - 2);
    CHECK_EQ(mep_count_of(&process_job.endpoints[0]->task_count), 0);
    mock_stop();
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(headers_have_16_bytes),
        CASE(short_frames_wait_their_turn),
        CASE(wrong_short_frames),
        CASE(deaf_peers_hold_nobody_up),
        CASE(a_poll_tries_few_stalled_peers),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
