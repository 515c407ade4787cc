/* Messages between processes: sizes, order, truncation, cancellation and back-pressure. */
#include "harness.h"
#include "job.h"
#include "p2p/credit.h"
#include "transport/shm/conn.h"

enum { SENDER, RECEIVER };
enum { MIB = 1 << 20, PACKET_BYTES = MEP_RECORD_BYTES - sizeof(struct mep_ring_record) };

static void in_every_mode(unsigned ranks, void (*body)(uint32_t rank))
{
    for (enum mep_lmt lmt = MEP_LMT_AUTO; lmt < MEP_LMT_OFF; lmt++) {
        job_run(ranks, lmt, 0, body);
        job_run(ranks, lmt, JOB_EAGER_BYTES, body);
    }
    job_run(ranks, MEP_LMT_OFF, 0, body);
}

static void pass_one(uint32_t rank, int tag, size_t bytes, size_t room, bool posted_first)
{
    struct transfer *transfer = NULL;
    if (rank == RECEIVER && posted_first)
        transfer = start_receive(SENDER, tag, room);
    job_meet();
    if (rank == SENDER)
        transfer = start_send(RECEIVER, tag, bytes);
    job_meet_idle();
    if (rank == SENDER) {
        finish_send(transfer);
        return;
    }
    if (!posted_first) {
        job_poll();
        CHECK(!mep_queue_empty(&this_job()->endpoints[0]->unexpected));
        transfer = start_receive(MEP_ANY_SOURCE, MEP_ANY_TAG, room);
    }
    finish_receive(transfer, SENDER, tag, bytes);
}

static void pass_sizes(uint32_t rank)
{
    const size_t edges[] = {1,
                            4,
                            8,
                            16,
                            MEP_LINE_BYTES - sizeof(struct mep_ring_record) -
                                sizeof(struct mep_header),
                            PACKET_BYTES - sizeof(struct mep_control),
                            PACKET_BYTES - sizeof(struct mep_header),
                            JOB_EAGER_BYTES,
                            MEP_RING_BYTES,
                            MIB};
    int tag = 0;
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t bytes = edges[i] - 1; bytes <= edges[i] + 1; bytes++) {
            pass_one(rank, tag++, bytes, bytes, true);
            pass_one(rank, tag++, bytes, bytes + 9, false);
        }
    }
}

static void sizes_around_every_boundary(void)
{
    in_every_mode(2, pass_sizes);
}

static void pass_truncated(uint32_t rank)
{
    const size_t sizes[] = {2, 100, 20000, 100000, MIB};
    int tag = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const size_t rooms[] = {0, sizes[i] / 2, sizes[i] - 1};
        for (size_t r = 0; r < COUNT_OF(rooms); r++) {
            pass_one(rank, tag++, sizes[i], rooms[r], true);
            pass_one(rank, tag++, sizes[i], rooms[r], false);
        }
    }
    pass_one(rank, tag, 100, 100, true);
}

static void truncation_keeps_the_start_and_the_length(void)
{
    in_every_mode(2, pass_truncated);
}

static void send_at_threshold(uint32_t rank)
{
    if (rank == RECEIVER) {
        job_meet();
        job_poll();
        job_meet();
        job_meet();
        finish_receive(start_receive(SENDER, 2, 5), SENDER, 2, 5);
        finish_receive(start_receive(SENDER, 1, 1001), SENDER, 1, 1001);
        finish_receive(start_receive(SENDER, 0, 1000), SENDER, 0, 1000);
        return;
    }
    finish_send(start_send(RECEIVER, 0, 1000));
    struct transfer *above = start_send(RECEIVER, 1, 1001);
    struct transfer *synchronous = start_synchronous_send(RECEIVER, 2, 5);
    job_meet();
    job_meet();
    job_poll();
    CHECK_EQ(above->completions, 0);
    CHECK_EQ(synchronous->completions, 0);
    job_meet();
    finish_send(synchronous);
    finish_send(above);
}

static void only_eager_sends_end_before_their_receive(void)
{
    job_run(2, MEP_LMT_AUTO, 1000, send_at_threshold);
}

static void cancel_receives(uint32_t rank)
{
    if (rank == SENDER) {
        job_meet();
        struct transfer *send = start_send(RECEIVER, 1, MIB);
        job_meet_idle();
        job_meet_idle();
        finish_send(send);
        return;
    }
    struct transfer *first = start_receive(SENDER, 1, MIB), *second = start_receive(SENDER, 1, MIB);
    cancel_receive(first);
    finish_cancelled(first);
    job_meet();
    job_meet_idle();
    job_poll();
    cancel_receive(second);
    job_meet_idle();
    finish_receive(second, SENDER, 1, MIB);
}

static void receive_is_cancelled_only_before_its_match(void)
{
    in_every_mode(2, cancel_receives);
}

static void cancel_rts(uint32_t rank)
{
    if (rank == RECEIVER) {
        struct transfer *receive = start_receive(SENDER, 2, MIB);
        job_meet_idle();
        finish_receive(receive, SENDER, 2, MIB);
        job_meet();
        finish_receive(start_receive(SENDER, MEP_ANY_TAG, MIB), SENDER, 3, MIB);
        return;
    }
    struct transfer *unmatched = start_synchronous_send(RECEIVER, 1, MIB);
    struct transfer *matched = start_synchronous_send(RECEIVER, 2, MIB);
    struct transfer *bystander = start_synchronous_send(RECEIVER, 3, MIB);
    cancel_send(unmatched);
    cancel_send(matched);
    job_meet_idle();
    finish_cancelled(unmatched);
    finish_send(matched);
    job_meet();
    finish_send(bystander);
}

static void rts_is_cancelled_only_before_its_match(void)
{
    in_every_mode(2, cancel_rts);
}

static void cancel_queued(uint32_t rank)
{
    if (rank == RECEIVER) {
        job_meet_idle();
        finish_receive(start_receive(SENDER, MEP_ANY_TAG, MIB), SENDER, 0, MIB);
        finish_receive(start_receive(SENDER, MEP_ANY_TAG, 8), SENDER, 4, 8);
        return;
    }
    /* The first fills the ring, and the others queue behind it. */
    struct transfer *begun = start_send(RECEIVER, 0, MIB);
    struct transfer *queued = start_send(RECEIVER, 2, 8), *last = start_send(RECEIVER, 4, 8);
    CHECK(!send_quickly(RECEIVER, 6, 8));
    cancel_send(begun);
    cancel_send(queued);
    CHECK_EQ(begun->completions, 0);
    finish_cancelled(queued);
    job_meet_idle();
    finish_send(begun);
    finish_send(last);
}

static void queued_send_is_cancelled_unless_it_has_begun(void)
{
    job_run(2, MEP_LMT_OFF, 0, cancel_queued);
}

static void flood(uint32_t rank)
{
    /* The refusal answers the first request past the limit, and one grant is left then. */
    enum { EAGER = JOB_UNRECEIVED_BYTES / MIB + MEP_MAX_GRANT_BYTES / MIB, LATE_TAG = 1000 };
    for (int tag = 0; tag < EAGER; tag++) {
        if (rank == SENDER)
            finish_send(start_send(RECEIVER, tag, MIB));
        job_meet();
        job_poll();
        job_meet();
        job_poll();
    }

    if (rank == RECEIVER) {
        job_meet();
        job_poll();
        CHECK(this_job()->endpoints[0]->held_bytes < EAGER * MIB + MIB / 2);
        for (int tag = 0; tag < EAGER; tag++)
            finish_receive(start_receive(SENDER, MEP_ANY_TAG, MIB), SENDER, tag, MIB);
        finish_receive(start_receive(SENDER, MEP_ANY_TAG, MIB), SENDER, LATE_TAG, MIB);
        for (int tag = 0; tag < 2; tag++)
            finish_receive(start_receive(SENDER, MEP_ANY_TAG, 8), SENDER, tag, 8);
        job_meet();
        finish_receive(start_receive(SENDER, MEP_ANY_TAG, 8), SENDER, 2, 8);
        return;
    }
    CHECK(!send_quickly(RECEIVER, 0, 8));
    struct transfer *held_back = start_send(RECEIVER, LATE_TAG, MIB);
    CHECK_EQ(held_back->op.state, MEP_OP_RTS_SENT);
    job_meet();
    finish_send(held_back);
    /* The first asks again, and the second begins on the grant. */
    for (int tag = 0; tag < 2; tag++)
        finish_send(start_send(RECEIVER, tag, 8));
    job_meet();
    CHECK(send_quickly(RECEIVER, 2, 8));
}

static void flooded_receiver_refuses_credit_until_it_has_room(void)
{
    job_run(2, MEP_LMT_SHM, MIB, flood);
}

static size_t size_of(uint32_t source, uint32_t destination, int tag)
{
    static const uint32_t bounds[] = {64, 64, 64, 64, 2000, 2000, 50000, 400000};
    struct random random = random_stream((source * JOB_MAX_RANKS + destination) << 16 | tag);
    uint32_t bound = bounds[random_below(&random, COUNT_OF(bounds))];
    return random_below(&random, bound);
}

/* Returns NULL if the message has left already. */
static struct transfer *send_somehow(struct random *random, uint32_t peer, int tag)
{
    size_t bytes = size_of(this_job()->rank, peer, tag);
    if (random_below(random, 8) == 0)
        return start_synchronous_send(peer, tag, bytes);
    return send_quickly(peer, tag, bytes) ? NULL : start_send(peer, tag, bytes);
}

/* Every rank sends to every rank, itself too. Receives name no tag, so they show the order. */
static void exchange(uint32_t rank)
{
    enum { WINDOWS = 12, WINDOW = 20 * JOB_MAX_RANKS };
    struct random random = random_stream(rank);
    for (int first = 0; first < WINDOWS * WINDOW; first += WINDOW) {
        struct transfer *sends[WINDOW], *receives[WINDOW];
        for (int sent = 0, posted = 0; sent < WINDOW || posted < WINDOW;) {
            uint32_t action = random_below(&random, 5);
            if (action < 2 && sent < WINDOW) {
                int number = first + sent;
                sends[sent++] =
                    send_somehow(&random, number % JOB_MAX_RANKS, number / JOB_MAX_RANKS);
            } else if (action < 4 && posted < WINDOW) {
                int source = posted % JOB_MAX_RANKS, tag = (first + posted) / JOB_MAX_RANKS;
                receives[posted++] = start_receive(source, MEP_ANY_TAG, size_of(source, rank, tag));
            } else {
                job_poll();
            }
        }
        for (int i = 0; i < WINDOW; i++) {
            int source = i % JOB_MAX_RANKS, tag = (first + i) / JOB_MAX_RANKS;
            if (sends[i])
                finish_send(sends[i]);
            finish_receive(receives[i], source, tag, size_of(source, rank, tag));
        }
    }
    /* So order has also held across the move from the inbox. */
    CHECK(mep_shm_conn_of(this_job()->endpoints[0]->conns[(rank + 1) % JOB_MAX_RANKS])
              ->writer.in_lane);
}

static void random_traffic_among_three_keeps_its_order(void)
{
    in_every_mode(JOB_MAX_RANKS, exchange);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(sizes_around_every_boundary),
        CASE(truncation_keeps_the_start_and_the_length),
        CASE(only_eager_sends_end_before_their_receive),
        CASE(receive_is_cancelled_only_before_its_match),
        CASE(rts_is_cancelled_only_before_its_match),
        CASE(queued_send_is_cancelled_unless_it_has_begun),
        CASE(flooded_receiver_refuses_credit_until_it_has_room),
        CASE(random_traffic_among_three_keeps_its_order),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
