/* A sender gets only so far ahead of its receiver, on a network that buffers without end. */
#include "mock-network.h"

enum { PEER = 1, BYTES = 4000, FLOOD = 8 * MEP_STRETCH_BYTES / BYTES };

static void start_flood(size_t bytes, unsigned count, bool synchronous)
{
    while (count--) {
        struct mep_op *op = new_op(bytes, false);
        op->synchronous = synchronous;
        mep_send_listen(mep_job.endpoints[0], PEER);
        mep_send(mep_job.endpoints[0], PEER, op);
    }
}

/* Polls for as long as anything leaves, and returns how many of the sends have not. */
static unsigned count_queued(void)
{
    const struct mep_list *queue = &mep_job.endpoints[0]->conns[PEER]->messages;
    unsigned count = 0;
    CHECK(mock_poll(false));
    for (const struct mep_list *node = queue->next; node != queue; node = node->next)
        count++;
    return count;
}

static void hear(enum mep_packet_kind kind, bool answers)
{
    struct mep_control packet = {.header.kind = kind, .ticket = answers};
    CHECK(mock_packet(&packet, sizeof packet));
}

/* Envelopes count too, and the last message of each may run over. */
static void check_stretches(unsigned messages, size_t bytes, unsigned stretches)
{
    CHECK(messages * bytes < stretches * (MEP_STRETCH_BYTES + bytes));
    CHECK(messages * (bytes + 256) > (size_t)stretches * MEP_STRETCH_BYTES);
}

static void each_answer_lets_one_more_stretch_go(void)
{
    /* The last takes two packets. */
    const size_t sizes[] = {100, BYTES, MEP_MIN_FRAME_BYTES + 1};
    for (unsigned i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t bytes = sizes[i / 2];
        unsigned count = 4 * MEP_STRETCH_BYTES / bytes;
        mock_start();
        start_flood(bytes, count, i % 2);
        check_stretches(count - count_queued(), bytes, 2);
        hear(MEP_PACKET_RESUME, true);
        check_stretches(count - count_queued(), bytes, 3);
        mock_stop();
    }
}

static void pause_in_the_answer_leaves_only_offers(void)
{
    mock_start();
    start_flood(BYTES, FLOOD, false);
    unsigned queued = count_queued();
    hear(MEP_PACKET_PAUSE, true);
    CHECK_EQ(count_queued(), 0);
    CHECK_EQ(mock.completions, FLOOD - queued);
    CHECK_EQ(mock.last_sent.header.kind, MEP_PACKET_RTS);
    mock_stop();
}

/* Else two that flood each other would wait for ever. */
static void answer_overtakes_sends_that_await_one(void)
{
    mock_start();
    start_flood(BYTES, FLOOD, false);
    unsigned queued = count_queued();
    for (int pausing = 0; pausing < 2; pausing++) {
        mep_send_set_pausing(mep_job.endpoints[0]->conns[PEER], pausing);
        hear(MEP_PACKET_INQUIRY, false);
        CHECK_EQ(mock.last_sent.header.kind, pausing ? MEP_PACKET_PAUSE : MEP_PACKET_RESUME);
        CHECK_EQ(mock.last_sent.ticket, 1);
        CHECK_EQ(count_queued(), queued);
    }
    mock_stop();
}

static void long_messages_count_as_envelopes(void)
{
    enum { LONG_BYTES = 4 * MEP_MIN_FRAME_BYTES };
    mock_start();
    start_flood(LONG_BYTES, FLOOD, false);
    CHECK_EQ(count_queued(), 0);
    mock_stop();
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(each_answer_lets_one_more_stretch_go),
        CASE(pause_in_the_answer_leaves_only_offers),
        CASE(answer_overtakes_sends_that_await_one),
        CASE(long_messages_count_as_envelopes),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
