/* What is not from the job is dropped, and what breaks the protocol is reported and not delivered.
 */
#include "job.h"
#include "mock-network.h"
#include "p2p/partition.h"
#include "transport/net/read.h"
#include "transport/shm/conn.h"
#include "transport/shm/segment.h"
#include <errno.h>
#include <unistd.h>

#define NO_OPERATION "it names no operation that is open to its sender"
#define TOO_MUCH "it asks for more than the message has"
#define OUT_OF_TURN "it comes out of turn for the send that it names"
#define WRONG_TOTAL "the length of its message is wrong"
#define PAST_THE_END "it runs past the end of its message"

enum { WHOLE = MOCK_MESSAGE_BYTES, UNEXPECTED_TAG = 9 };

struct packet {
    size_t bytes;
    union {
        struct mep_header header;
        struct mep_opening opening;
        struct mep_control control;
        uint64_t words[64];
    };
};

#define CONTROL(name, extra, ...)                                                                  \
    ((struct packet){sizeof(struct mep_control) + (extra),                                         \
                     .control = {.header.kind = MEP_PACKET_##name, __VA_ARGS__}})
#define OPENING(name, extra, ...)                                                                  \
    ((struct packet){                                                                              \
        sizeof(struct mep_opening) + (extra),                                                      \
        .opening = {.header.kind = MEP_PACKET_##name, .header.source = 1, __VA_ARGS__}})
#define MORE(extra)                                                                                \
    ((struct packet){sizeof(struct mep_header) + (extra), .header.kind = MEP_PACKET_MORE})

/* All but the last of the packets are accepted. */
#define REPORTED(fault, ...) expect_report(__LINE__, fault, (struct packet[]){__VA_ARGS__, {0}})

static void expect_text(int line, bool accepted, const char *fault)
{
    const char *text = captured_errors();
    if (accepted || !strstr(text, "a damaged ") || !strstr(text, fault))
        fail(__FILE__, line, "the report is \"%s\", not \"%s\"", text, fault);
}

/* The handles of a send, and of a receive once it has matched. Each has two partitions. */
enum { PARTITIONED_SEND = OTHERS_SEND + 1, PARTITIONED_RECEIVE, PARTITIONED_CONTEXT = 6 };
static bool has_partitions;

static void ignore_round(struct mep_partitions *partitions)
{
    (void)partitions;
}

static void start_partitions(void)
{
    static char buffer[WHOLE];
    static struct mep_partitions partitions;
    struct mep_endpoint *endpoint = process_job.endpoints[0];
    struct mep_key key = {PARTITIONED_CONTEXT, 1, 0};
    partitions = (struct mep_partitions){endpoint, {buffer, WHOLE, NULL}, 2, .done = ignore_round};
    mep_psend_create(&partitions, endpoint->conns[1], key);
    struct mep_precv *receive = mep_precv_create(&partitions, 1, key);
    mep_lock_release(&endpoint->lock);
    mep_precv_start(receive);
    mep_lock_acquire(&endpoint->lock);
}

static void expect_report(int line, const char *fault, const struct packet *packet)
{
    mock_start();
    if (has_partitions)
        start_partitions();
    for (; packet[1].bytes; packet++) {
        if (!mock_packet(&packet->header, packet->bytes))
            fail(__FILE__, line, "a packet that is right was reported");
    }
    unsigned completions = mock.completions;
    capture_errors();
    expect_text(line, mock_packet(&packet->header, packet->bytes), fault);
    CHECK_EQ(mock.completions, completions);
    mock_stop();
}

static void packets_cut_short(void)
{
    for (unsigned kind = MEP_PACKET_FIRST; kind <= MEP_PACKET_RUN; kind++) {
        size_t needed =
            kind == MEP_PACKET_FIRST ? sizeof(struct mep_opening) : sizeof(struct mep_control);
        if (kind != MEP_PACKET_MORE && kind != MEP_PACKET_RMA)
            REPORTED("it is cut short", {needed - 1, .header.kind = kind});
    }
    REPORTED("its kind is unknown", {sizeof(struct mep_control), .header.kind = 0});
    REPORTED("its kind is unknown", {sizeof(struct mep_control), .header.kind = UINT16_MAX});
}

static void messages_in_parts(void)
{
    const int tags[] = {PLAIN_TAG, GAPPED_TAG, SHORT_TAG, UNEXPECTED_TAG};
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        struct packet first = OPENING(FIRST, 100, .header.tag = tags[i], .total = WHOLE);
        REPORTED(PAST_THE_END, first, MORE(101));
        REPORTED("it continues no message", first, MORE(100), MORE(1));
        REPORTED("before the last one has ended", first, first);
        REPORTED(WRONG_TOTAL, OPENING(FIRST, 100, .header.tag = tags[i], .total = 99));
        REPORTED(WRONG_TOTAL, OPENING(FIRST, 100, .header.tag = tags[i], .total = UINT64_MAX));
    }
    REPORTED("it continues no message", MORE(8));
}

static void requests_to_send(void)
{
    struct packet rts = CONTROL(RTS, 0, .header.tag = GAPPED_TAG, .sender_op = 7, .bytes = WHOLE);
    REPORTED(PAST_THE_END, rts, CONTROL(DATA, 100, .ticket = 1), CONTROL(DATA, 101, .ticket = 1));
    REPORTED("has no handle", CONTROL(RTS, 0, .bytes = WHOLE));
    REPORTED("has no handle", CONTROL(WITHDRAW, 0, .sender_op = 0));
    REPORTED(WRONG_TOTAL, CONTROL(RTS, 9, .sender_op = 7, .bytes = 8));
    REPORTED(WRONG_TOTAL, CONTROL(RTS, 0, .sender_op = 7, .bytes = UINT64_MAX));
}

#define RUN(extra, ...) CONTROL(RUN, extra, .sender_op = PARTITIONED_RECEIVE, __VA_ARGS__)

static struct packet eager_with(uint32_t context, int source, size_t bytes, uint64_t second_word)
{
    struct packet packet = {sizeof packet.header + bytes,
                            .header = {MEP_PACKET_EAGER, .context = context, .source = source}};
    packet.words[3] = second_word;
    return packet;
}

static void partitions(void)
{
    struct packet offer = eager_with(PARTITIONED_CONTEXT, 1, sizeof(struct mep_offer), WHOLE);
    struct packet clear = CONTROL(CLEAR, 0, .sender_op = PARTITIONED_SEND);
    struct packet half = RUN(WHOLE / 2, .length = WHOLE / 2);
    has_partitions = true;
    REPORTED(WRONG_TOTAL, eager_with(PARTITIONED_CONTEXT, 1, sizeof(struct mep_offer) - 1, 0));
    REPORTED(WRONG_TOTAL, eager_with(PARTITIONED_CONTEXT, 1, sizeof(struct mep_offer), UINT64_MAX));
    REPORTED(NO_OPERATION, CONTROL(CLEAR, 0, .sender_op = PLAIN_SEND));
    REPORTED(OUT_OF_TURN, clear, clear);
    REPORTED(NO_OPERATION, half);
    REPORTED(NO_OPERATION, offer, CONTROL(RUN, 8, .sender_op = PARTITIONED_SEND, .length = 8));
    REPORTED(PAST_THE_END, offer, RUN(8, .offset = WHOLE - 7, .length = 8));
    REPORTED(PAST_THE_END, offer, RUN(8, .offset = UINT64_MAX, .length = 8));
    REPORTED(PAST_THE_END, offer, RUN(0, .length = WHOLE), half);
    REPORTED(WRONG_TOTAL, offer, RUN(9, .length = 8));
    REPORTED(WRONG_TOTAL, offer, RUN(0, .length = 0));
    REPORTED(WRONG_TOTAL, offer, RUN(0, .length = 8),
             eager_with(MEP_RUN_CONTEXT, PARTITIONED_RECEIVE, 9, 0));
    REPORTED("its partition has come before", offer, half, half);
    REPORTED("out of turn for the receive", offer, RUN(WHOLE, .length = WHOLE), half);
    has_partitions = false;
}

static void credit_out_of_turn(void)
{
    REPORTED("no credit was asked for", CONTROL(CREDIT, 0, .bytes = 1));
    REPORTED("no credit was asked for", CONTROL(CREDIT, 0, .bytes = 0));
}

/* An RTS with one stripe and `extra` bytes more. */
static struct packet with_stripe(struct mep_stripe stripe, int extra)
{
    struct packet rts = CONTROL(RTS, sizeof stripe + extra, .header.tag = UNEXPECTED_TAG,
                                .header.source = 1, .sender_op = 7, .bytes = WHOLE, .address = 1);
    memcpy(&rts.control + 1, &stripe, sizeof stripe);
    return rts;
}

#define STRIPE(extra, ...) with_stripe((struct mep_stripe){__VA_ARGS__}, extra)

static void keys_of_an_rts(void)
{
    REPORTED("it is cut short", STRIPE(-8, .bytes = WHOLE));
    REPORTED("it is cut short", STRIPE(0, .bytes = WHOLE, .rkey_bytes = 1));
    REPORTED("it is cut short", STRIPE(8, .bytes = WHOLE, .address_bytes = UINT32_MAX));
    REPORTED("its stripes are not its message", STRIPE(0, .bytes = WHOLE + 1));
    REPORTED("its stripes are not its message", STRIPE(0, .bytes = WHOLE - 1));
    REPORTED("its stripes are not its message", STRIPE(32, .bytes = WHOLE));
    REPORTED("it has a key that cannot be", STRIPE(136, .bytes = WHOLE, .rkey_bytes = 136));
    REPORTED("it names no rail", STRIPE(0, .bytes = WHOLE, .rail = MEP_PLANE_RAILS));
    REPORTED("a port that is not in use", STRIPE(0, .bytes = WHOLE, .rail = UINT16_MAX));
    REPORTED("without its address", STRIPE(0, .bytes = WHOLE, .rail = 1));
    REPORTED("its RTS has come before", STRIPE(0, .bytes = WHOLE), STRIPE(0, .bytes = WHOLE));
}

static int refuse_key(mep_route to, const struct mep_rkey *rkey, uint64_t *key)
{
    (void)to, (void)rkey;
    *key = 0;
    return -EAGAIN;
}

/* UCX would follow the key as an address. */
static void rts_with_a_key(void)
{
    struct packet rts = STRIPE(0, .bytes = WHOLE, .key = 9);
    rts.header.tag = PLAIN_TAG;
    mock_start();
    ((struct mep_driver *)process_job.network->driver)->make_key = refuse_key;
    process_job.network->rma_for_messages = true;
    CHECK(mock_packet(&rts.header, rts.bytes));
    CHECK(!mock.first->moving && process_job.network->links[0]->refused);
    mock_stop();
}

static void handles(void)
{
    const unsigned kinds[] = {MEP_PACKET_CTS,   MEP_PACKET_FIN,    MEP_PACKET_WITHDRAWN,
                              MEP_PACKET_CHUNK, MEP_PACKET_LOCATE, MEP_PACKET_BULK};
    const uint64_t wrong[] = {0,
                              OTHERS_SEND,
                              OTHERS_SEND + 1,
                              UINT32_MAX,
                              PLAIN_SEND + (UINT64_C(1) << 32),
                              (uintptr_t)&mock};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct packet answer = {sizeof answer.control, .header.kind = kinds[k]};
        for (size_t w = 0; w < COUNT_OF(wrong); w++) {
            answer.control.sender_op = wrong[w];
            REPORTED(NO_OPERATION, answer);
        }
        answer.control.sender_op = PLAIN_SEND;
        REPORTED(NO_OPERATION, CONTROL(FIN, 0, .sender_op = PLAIN_SEND), answer);
    }
}

#define BULK(...) CONTROL(BULK, 0, .sender_op = PLAIN_SEND, .bytes = WHOLE, __VA_ARGS__)

static void reads_of_a_send(void)
{
    REPORTED(TOO_MUCH, CONTROL(CTS, 0, .sender_op = GAPPED_SEND, .bytes = WHOLE + 1));
    REPORTED(TOO_MUCH, CONTROL(CHUNK, 0, .sender_op = PLAIN_SEND, .offset = WHOLE, .length = 1));
    REPORTED(TOO_MUCH, CONTROL(BULK, 0, .sender_op = PLAIN_SEND, .bytes = WHOLE + 1, .length = 1));
    REPORTED(TOO_MUCH, BULK(.offset = 1, .length = WHOLE));
    REPORTED(TOO_MUCH, BULK(.offset = UINT64_MAX, .length = 2));
    REPORTED(TOO_MUCH, BULK(.length = WHOLE), BULK(.length = 1));
    REPORTED(OUT_OF_TURN, BULK(.length = WHOLE), CONTROL(FIN, 0, .sender_op = PLAIN_SEND));
    REPORTED("was not registered",
             CONTROL(BULK, 0, .sender_op = GAPPED_SEND, .bytes = 8, .length = 8));
    REPORTED("a port that is not in use", BULK(.length = 8, .header.error_bits = UINT16_MAX));
    REPORTED("it names no rail", BULK(.length = 8, .header.error_bits = MEP_PLANE_RAILS));
    REPORTED("without its address", BULK(.length = 8, .header.error_bits = 1));
    REPORTED("it is cut short", BULK(.length = 8, .header.context = 16));
    REPORTED(
        "its address has the wrong length",
        CONTROL(BULK, 16, .sender_op = PLAIN_SEND, .bytes = 8, .length = 8, .header.context = 16));
    REPORTED("does not belong on the network", CONTROL(SHARE, 0, .sender_op = PLAIN_SEND));
}

struct message {
    struct mep_frame frame;
    struct mep_header header;
    uint64_t data;
};

static const struct message good = {{.key = MOCK_KEY, .sender = 1, .bytes = sizeof good},
                                    {MEP_PACKET_EAGER, 0, 0, 1, PLAIN_TAG},
                                    0};

static void strangers_are_dropped(void)
{
    mock_start();
    for (unsigned bit = 0; bit < 64; bit++) {
        struct message foreign = good;
        foreign.frame.key ^= UINT64_C(1) << bit;
        CHECK(mock_frame(&foreign, sizeof foreign));
    }
    for (size_t bytes = 0; bytes < sizeof good.frame; bytes++)
        CHECK(mock_frame(&good, bytes));
    mock.first->posted->error = -EMSGSIZE;
    CHECK(mock_frame(&good, sizeof good));
    CHECK(!mock.completions && mep_queue_empty(&process_job.endpoints[0]->unexpected));
    CHECK(mock_frame(&good, sizeof good));
    CHECK_EQ(mock.completions, 1);
    mock_stop();
}

static void expect_frame_report(int line, const char *fault, const void *message, size_t bytes,
                                int times)
{
    mock_start();
    while (--times)
        CHECK(mock_frame(message, bytes));
    unsigned completions = mock.completions;
    capture_errors();
    expect_text(line, mock_frame(message, bytes), fault);
    CHECK_EQ(mock.completions, completions);
    mock_stop();
}

#define FRAME_REPORTED(fault, times, ...)                                                          \
    do {                                                                                           \
        struct message m = good;                                                                   \
        __VA_ARGS__;                                                                               \
        expect_frame_report(__LINE__, fault, &m, sizeof m, times);                                 \
    } while (0)

static void frames(void)
{
    for (size_t bytes = sizeof good.frame; bytes < sizeof good; bytes++)
        expect_frame_report(__LINE__, "and states 48", &good, bytes, 1);
    FRAME_REPORTED("sender or endpoint is unknown", 1, m.frame.sender = MOCK_RANKS);
    FRAME_REPORTED("sender or endpoint is unknown", 1, m.frame.endpoint = MOCK_ENDPOINTS);
    FRAME_REPORTED("sender or endpoint is unknown", 1, m.frame.sender |= MEP_DYNAMIC_BIT,
                   m.frame.endpoint = 1);
    FRAME_REPORTED("does not use the network", 1, m.frame.sender = 0);
    FRAME_REPORTED("its frame's kind is unknown", 1, m.frame.kind = 15);
    FRAME_REPORTED("has come before", 2, m.frame.sequence = 0);
    FRAME_REPORTED("has come before", 2, m.frame.sequence = 5);
    FRAME_REPORTED("does not fit its frame", 1, m.frame.kind = MEP_FRAME_BURST);
    FRAME_REPORTED("no wire-up was due", 1, m.frame.kind = MEP_FRAME_WIREUP);
    FRAME_REPORTED("its address has the wrong length", 1, m.frame.kind = MEP_FRAME_WIREUP,
                   m.frame.endpoint = 1);
    FRAME_REPORTED("came from another job", 1, m.frame.sender |= MEP_DYNAMIC_BIT,
                   m.header.kind = 0);

    struct {
        struct mep_frame frame;
        struct mep_address address;
    } wireup = {good.frame, {.bytes = MOCK_ADDRESS_BYTES}};
    wireup.frame.kind = MEP_FRAME_WIREUP;
    wireup.frame.endpoint = 1;
    wireup.frame.bytes = sizeof wireup.frame + mep_address_bytes(&wireup.address);
    mock_start();
    CHECK(mock_frame(&wireup, wireup.frame.bytes));
    wireup.frame.sequence++;
    capture_errors();
    expect_text(__LINE__, mock_frame(&wireup, wireup.frame.bytes), "no wire-up was due");
    mock_stop();
}

/* What rank 1 writes into the inbox of rank 0, which has sent it an RTS. */
static struct forgery {
    const char *fault;
    struct packet packet;
    uint16_t sender;
} forgery;

static void end_well(void)
{
    expect_text(__LINE__, false, forgery.fault);
    _exit(EXIT_SUCCESS);
}

static void forge_or_read(uint32_t rank)
{
    if (rank == 0)
        start_synchronous_send(1, 0, 2 * (size_t)JOB_EAGER_BYTES);
    job_meet_idle();
    if (rank == 1) {
        struct mep_writer writer = {.ring = mep_segment_open_inbox(this_job()->segment, 0, 0)};
        memcpy(mep_inbox_reserve(&writer, sizeof forgery.packet.words), forgery.packet.words,
               sizeof forgery.packet.words);
        mep_writer_commit(&writer, forgery.packet.bytes, forgery.sender);
    }
    job_meet_idle();
    if (rank == 1)
        _exit(EXIT_SUCCESS);
    capture_errors();
    mep_die_setup(0, end_well);
    job_poll();
    expect_text(__LINE__, true, forgery.fault);
}

static void shared_memory(void)
{
    const struct packet eager = {sizeof eager.header, .header.kind = MEP_PACKET_EAGER};
    const struct forgery all[] = {
        {"its sender is unknown", eager, 2},
        {"its sender is unknown", eager, 0},
        {"its length is wrong", {sizeof eager.header - 1, .header = eager.header}, 1},
        {"its length is wrong", {UINT16_MAX, .header = eager.header}, 1},
        {"it names no lane",
         {sizeof eager.header, .header = {MEP_PACKET_NOTICE, .tag = MEP_MAX_LANES}},
         1},
        {"it names no lane", {sizeof eager.header, .header = {MEP_PACKET_NOTICE, .tag = -1}}, 1},
        {"its notice is wrong",
         {sizeof eager.header, .header = {MEP_PACKET_NOTICE, .context = MEP_LANE_LEFT}},
         1},
        {"its notice is wrong",
         {sizeof eager.header, .header = {MEP_PACKET_NOTICE, .context = UINT32_MAX}},
         1},
        {"it names no cell",
         {sizeof eager.header,
          .header = {MEP_PACKET_NOTICE, 0, MEP_CELL_FILLED, 99, 2 * MEP_CELLS}},
         1},
        {"it names no cell",
         {sizeof eager.header, .header = {MEP_PACKET_NOTICE, 0, MEP_CELL_RETURNED, .tag = -1}},
         1},
        {"its length is wrong",
         {sizeof eager.header, .header = {MEP_PACKET_NOTICE, 0, MEP_CELL_FILLED, -1}},
         1},
        {TOO_MUCH, CONTROL(SHARE, 0, .sender_op = 1, .bytes = 2 * JOB_EAGER_BYTES + 1), 1},
        {NO_OPERATION, CONTROL(SHARE, 0, .sender_op = (uintptr_t)&mock), 1},
        {NO_OPERATION, CONTROL(SHARED, 0, .receiver_op = 1), 1},
        {"does not belong in shared memory", CONTROL(BULK, 0, .sender_op = 1), 1},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        forgery = all[i];
        job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, forge_or_read);
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(packets_cut_short),
                                      CASE(messages_in_parts),
                                      CASE(requests_to_send),
                                      CASE(credit_out_of_turn),
                                      CASE(partitions),
                                      CASE(keys_of_an_rts),
                                      CASE(rts_with_a_key),
                                      CASE(handles),
                                      CASE(reads_of_a_send),
                                      CASE(strangers_are_dropped),
                                      CASE(frames),
                                      CASE(shared_memory)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
