/* Lanes go to the senders that are busy, and messages keep their order while they change hands.
 * Cells pass between ranks, and none is lost. */
#include "engine/background.h"
#include "harness.h"
#include "job.h"
#include "transport/shm/conn.h"
#include <stdlib.h>

/* A set of senders has a bit for each rank. */
enum { RECEIVER, RANKS = 41, WINDOW = 8, MOST_ROUNDS = 1000 };

static struct mep_job *jobs;
static int next_tags[RANKS];

static uint64_t senders(unsigned first, unsigned count)
{
    return ((UINT64_C(1) << count) - 1) << first;
}

static struct mep_shm_conn *conn_to(struct mep_job *job, uint32_t peer)
{
    struct mep_conn *conn = job->endpoints[0]->conns[peer];
    return conn ? mep_shm_conn_of(conn) : NULL;
}

static uint64_t holders(void)
{
    uint64_t set = 0;
    for (unsigned rank = 1; rank < RANKS; rank++) {
        const struct mep_shm_conn *conn = conn_to(&jobs[rank], RECEIVER);
        set |= (uint64_t)(conn && conn->writer.in_lane) << rank;
    }
    return set;
}

static size_t bytes_of(int tag)
{
    return tag % 61 == 0 ? 40000 : tag % 13 == 0 ? 9000 : (size_t)tag % 200;
}

static void poll_some(uint64_t set, struct random *random)
{
    for (; set; set &= set - 1) {
        job_become(&jobs[__builtin_ctzll(set)]);
        if (random_below(random, 2))
            job_poll();
    }
}

/* Each busy sender starts a window of messages, and those that are `alive` poll now and then. */
static void run_round(uint64_t busy, uint64_t alive, struct random *random)
{
    struct transfer *sends[RANKS][WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        for (uint64_t set = busy; set; set &= set - 1) {
            int rank = __builtin_ctzll(set), tag = next_tags[rank] + i;
            job_become(&jobs[rank]);
            sends[rank][i] = start_send(RECEIVER, tag, bytes_of(tag));
        }
        if (!random_below(random, 4))
            poll_some(alive | 1 << RECEIVER, random);
    }
    for (uint64_t set = busy; set; set &= set - 1) {
        int rank = __builtin_ctzll(set);
        for (int i = 0; i < WINDOW; i++) {
            int tag = next_tags[rank]++;
            job_become(&jobs[RECEIVER]);
            struct transfer *receive = start_receive(rank, MEP_ANY_TAG, bytes_of(tag));
            while (!receive->completions || !sends[rank][i]->completions)
                poll_some(UINT64_C(1) << rank | 1 << RECEIVER, random);
            finish_receive(receive, rank, tag, bytes_of(tag));
            finish_send(sends[rank][i]);
        }
    }
}

static void run_until_all_have_lanes(uint64_t busy, uint64_t alive, struct random *random)
{
    for (int round = 0; busy & ~holders(); round++) {
        CHECK(round < MOST_ROUNDS);
        run_round(busy, alive, random);
    }
}

static struct random start_ranks(void)
{
    jobs = job_start_all(RANKS, MEP_LMT_SHM, JOB_EAGER_BYTES);
    return random_stream(0);
}

static void stop_ranks(void)
{
    for (unsigned rank = 0; rank < RANKS; rank++)
        mep_job_stop(&jobs[rank]);
    free(jobs);
}

static void lanes_follow_the_busy_senders(void)
{
    struct random random = start_ranks();
    for (int phase = 0; phase < 6; phase++) {
        uint64_t busy = 0;
        while (__builtin_popcountll(busy) < MEP_MAX_LANES)
            busy |= senders(1 + random_below(&random, RANKS - 1), 1);
        run_until_all_have_lanes(busy, senders(1, RANKS - 1), &random);
    }
    stop_ranks();
}

/* They come back to a recall, and leave with messages unread in their lanes and more to send. */
static void stopped_holders_block_nobody(void)
{
    enum { STOPPED = 6, OTHERS = MEP_MAX_LANES - STOPPED };
    struct random random = start_ranks();
    uint64_t stopped = senders(1, STOPPED), all = senders(1, RANKS - 1);
    run_until_all_have_lanes(stopped, all, &random);
    run_until_all_have_lanes(senders(1, MEP_MAX_LANES), all, &random);
    run_until_all_have_lanes(senders(RANKS - OTHERS, OTHERS), all & ~stopped, &random);
    CHECK_EQ(holders() & stopped, stopped);

    job_become(&jobs[1]);
    struct transfer *before = start_send(RECEIVER, 0, 8);
    job_poll();
    CHECK(!(holders() & senders(1, 1)));
    struct transfer *after = start_send(RECEIVER, 1, 8);
    job_become(&jobs[RECEIVER]);
    for (int tag = 0; tag < 2; tag++)
        finish_receive(start_receive(1, MEP_ANY_TAG, 8), 1, tag, 8);
    finish_send(before);
    finish_send(after);
    stop_ranks();
}

static void senders_that_are_alike_keep_their_lanes(void)
{
    struct random random = start_ranks();
    uint64_t first = senders(1, MEP_MAX_LANES), all = senders(1, MEP_MAX_LANES + 4);
    run_until_all_have_lanes(first, all, &random);
    for (int round = 0; round < 80; round++) {
        run_round(all, all, &random);
        CHECK_EQ(holders(), first);
    }
    CHECK(mep_shm_link_of(conn_to(&jobs[RECEIVER], 1)->base.link)->reviews >= 2);
    stop_ranks();
}

enum { LAST = MEP_MAX_LANES + 1, MORE_TAG = 0, END_TAG = 2 };

static void send_until_in_lane(void)
{
    for (bool in_lane = false; !in_lane;) {
        finish_send(start_synchronous_send(RECEIVER, MORE_TAG, 8));
        mep_endpoint_enter(this_job()->endpoints[0]);
        in_lane = conn_to(this_job(), RECEIVER)->writer.in_lane;
        mep_endpoint_leave(this_job()->endpoints[0]);
    }
    finish_send(start_send(RECEIVER, END_TAG, 8));
}

static void receive_to_the_end(int source)
{
    for (int tag = MORE_TAG; tag != END_TAG;) {
        struct transfer *receive = start_receive(source, MEP_ANY_TAG, 8);
        await_transfer(receive);
        finish_receive(receive, source, tag = receive->op.entry.key.tag, 8);
    }
}

static void take_turns(uint32_t rank)
{
    CHECK_EQ(mep_background_start(this_job()), 0);
    for (int source = 1; rank == RECEIVER && source < LAST; source++)
        receive_to_the_end(source);
    if (rank != RECEIVER && rank != LAST)
        send_until_in_lane();
    job_meet_idle();
    if (rank == RECEIVER)
        receive_to_the_end(LAST);
    else if (rank == LAST)
        send_until_in_lane();
    job_meet_idle();
}

static void holders_outside_mpi_give_their_lanes_back(void)
{
    job_run_in_threads(LAST + 1, MEP_LMT_SHM, JOB_EAGER_BYTES, take_turns);
}

static void pass(unsigned from, unsigned to, int tag, size_t bytes, struct random *random)
{
    job_become(&jobs[to]);
    struct transfer *receive = start_receive((int)from, tag, bytes);
    job_become(&jobs[from]);
    struct transfer *send = start_send(to, tag, bytes);
    while (!receive->completions || !send->completions)
        poll_some(senders(from, 1) | senders(to, 1), random);
    finish_receive(receive, (int)from, tag, bytes);
    finish_send(send);
}

/* The verdict is the receiver's to give, and here it is forced. */
static void far_senders_stream(void)
{
    static const size_t lengths[] = {MEP_UNSTREAMED_BYTES + 99, 20001, JOB_EAGER_BYTES, 70001};
    struct random random = start_ranks();
    run_until_all_have_lanes(senders(1, 1), senders(1, 1), &random);
    struct mep_shm_conn *conn = conn_to(&jobs[1], RECEIVER);
    pass(1, RECEIVER, 0, JOB_EAGER_BYTES, &random);
    CHECK_EQ(conn->gauge_pace.due_ns != 0, MEP_HAS_NON_TEMPORAL);
    conn->gauge_pace.due_ns = MEP_NEVER;
    for (int tag = 0; tag < 2 * (int)COUNT_OF(lengths); tag++) {
        bool is_far = tag % 2;
        size_t bytes = lengths[tag / 2];
        conn_to(&jobs[RECEIVER], 1)->distance.is_far = is_far;
        conn->writer.ring->gauge.says_far = is_far;
        pass(1, RECEIVER, tag, bytes, &random);
        CHECK_EQ(conn->base.non_temporal, is_far);
    }
    stop_ranks();
}

static void data_with_gaps_is_streamed(void)
{
    enum { BLOCK = 100, STRIDE = 151, BLOCKS = 700, BYTES = BLOCK * BLOCKS };
    static char data[STRIDE * BLOCKS], room[MEP_RECORD_BYTES + 2 * MEP_LINE_BYTES];
    struct random random = random_stream(0);
    struct mep_layout layout = {0};
    mep_layout_add(&layout, 0, BLOCK, BLOCKS, STRIDE);
    mep_layout_seal(&layout, sizeof data);
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)random_below(&random, 256);
    for (int round = 0; round < 40; round++) {
        size_t bytes = random_below(&random, MEP_RECORD_BYTES);
        struct mep_op op = {
            .data = data, .layout = &layout, .moved = random_below(&random, BYTES - bytes)};
        char *to = (char *)memset(room, 0, sizeof room) + random_below(&random, MEP_LINE_BYTES);
        mep_op_read(&op, to, bytes, true);
        for (size_t i = 0, at = op.moved; i < bytes; i++, at++)
            CHECK_EQ(to[i], data[at / BLOCK * STRIDE + at % BLOCK]);
        CHECK_EQ(to[bytes], 0);
    }
    mep_layout_destroy(&layout);
}

static const struct mep_cells *cells_of(unsigned rank)
{
    return &mep_shm_link_of(conn_to(&jobs[rank], !rank)->base.link)->cells;
}

static void replies_go_in_the_cell_that_came(void)
{
    enum { BYTES = 10000 };
    struct random random = start_ranks();
    for (int tag = 0; tag < 40; tag++)
        pass(tag % 2, !(tag % 2), tag, BYTES, &random);
    for (int tag = 0; tag < 10; tag++) {
        unsigned from = tag % 2, to = !from;
        uint32_t cell = cells_of(from)->held[cells_of(from)->count - 1];
        pass(from, to, tag, BYTES, &random);
        CHECK_EQ(cells_of(to)->held[cells_of(to)->count - 1], cell);
    }
    stop_ranks();
}

/* The others talk among themselves, and all send to one that never replies. */
static void cells_are_neither_lost_nor_hoarded(void)
{
    enum { TALKERS = 4 };
    struct random random = start_ranks();
    for (int tag = 0; tag < 600; tag++) {
        unsigned from = 1 + random_below(&random, TALKERS), to = random_below(&random, TALKERS);
        pass(from, to + (to >= from), tag, random_below(&random, 100000), &random);
    }
    unsigned holders_of[(1 + TALKERS) * MEP_CELLS] = {0};
    for (unsigned rank = 0; rank <= TALKERS; rank++) {
        job_become(&jobs[rank]);
        job_poll();
        for (unsigned i = 0; i < cells_of(rank)->count; i++)
            holders_of[cells_of(rank)->held[i]]++;
    }
    for (unsigned cell = 0; cell < COUNT_OF(holders_of); cell++)
        CHECK_EQ(holders_of[cell], cells_of(cell / MEP_CELLS)->has_opened);
    CHECK(cells_of(RECEIVER)->count > 0 && cells_of(RECEIVER)->count < 2 * MEP_CELLS);
    stop_ranks();
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(lanes_follow_the_busy_senders),
                                      CASE(stopped_holders_block_nobody),
                                      CASE(senders_that_are_alike_keep_their_lanes),
                                      CASE(holders_outside_mpi_give_their_lanes_back),
                                      CASE(far_senders_stream),
                                      CASE(data_with_gaps_is_streamed),
                                      CASE(replies_go_in_the_cell_that_came),
                                      CASE(cells_are_neither_lost_nor_hoarded)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
