/* Which way a large message takes within a node, and what happens when that way fails. */
#include "cma-mock.h"
#include "harness.h"
#include "job.h"
#include "p2p/receive.h"
#include "transport/shm/chooser.h"
#include <stdlib.h>

enum { SENDER, RECEIVER };
enum { BYTES = (4 << 20) + 123 };

static void pass(uint32_t rank, int count)
{
    for (int tag = 0; tag < count; tag++) {
        if (rank == SENDER)
            finish_send(start_send(RECEIVER, tag, BYTES));
        else
            finish_receive(start_receive(SENDER, tag, BYTES), SENDER, tag, BYTES);
    }
}

static void pass_without_cma(uint32_t rank)
{
    pass(rank, 6);
    CHECK_EQ(cma_reads.bytes + cma_writes.bytes, 0);
}

static void shm_and_off_never_use_cma(void)
{
    job_run(2, MEP_LMT_SHM, JOB_EAGER_BYTES, pass_without_cma);
    job_run(2, MEP_LMT_OFF, JOB_EAGER_BYTES, pass_without_cma);
}

static void pass_until_all_are_tried(uint32_t rank)
{
    unsigned methods = 0;
    if (rank == SENDER) {
        pass(rank, 6);
        return;
    }
    for (int tag = 0; tag < 6; tag++) {
        struct transfer *receive = start_receive(SENDER, tag, BYTES);
        await_transfer(receive);
        methods |= 1U << receive->op.method;
        finish_receive(receive, SENDER, tag, BYTES);
    }
    CHECK_EQ(methods, (1 << MEP_METHODS) - 1);
}

static void auto_tries_every_way(void)
{
    require_cma();
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, pass_until_all_are_tried);
}

static void pass_while_sender_is_away(uint32_t rank)
{
    if (rank == SENDER) {
        struct transfer *send = start_send(RECEIVER, 0, BYTES);
        job_meet_idle();
        finish_send(send);
        CHECK_EQ(cma_writes.bytes, 0);
    } else {
        finish_receive(start_receive(SENDER, 0, BYTES), SENDER, 0, BYTES);
        CHECK_EQ(cma_reads.bytes, BYTES);
        job_meet_idle();
    }
    job_meet();
    pass(rank, 2);
}

static void receiver_copies_alone_if_the_sender_is_away(void)
{
    require_cma();
    job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, pass_while_sender_is_away);
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, pass_while_sender_is_away);
}

/* Holds each side in its first copy until the other is in its own. */
static void meet_in_first_copy(void)
{
    cma_reads.before = cma_writes.before = NULL;
    job_meet_idle();
}

static void copy_together(uint32_t rank)
{
    cma_reads.before = cma_writes.before = meet_in_first_copy;
    pass(rank, 1);
    size_t share = rank == SENDER ? cma_writes.bytes : cma_reads.bytes;
    CHECK(share > 0 && share < BYTES);
}

static void both_sides_share_the_copy(void)
{
    require_cma();
    job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, copy_together);
}

static void pass_though_denied(uint32_t rank)
{
    pass_without_cma(rank);
    CHECK_EQ(cma_reads.refusals, rank == RECEIVER);
}

static void denied_cma_falls_back_after_one_try(void)
{
    cma_reads.denied = cma_writes.denied = true;
    job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, pass_though_denied);
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, pass_though_denied);
}

static void fail_in_shared_copy(uint32_t rank)
{
    struct cma_mock *own = rank == SENDER ? &cma_writes : &cma_reads;
    own->before = meet_in_first_copy;
    pass(rank, 3);
    CHECK_EQ(own->refusals, own->data_denied);
}

static void denial_in_the_middle_of_a_copy_loses_nothing(void)
{
    require_cma();
    for (int denied = 1; denied <= 3; denied++) {
        cma_reads.data_denied = denied & 1;
        cma_writes.data_denied = denied & 2;
        job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, fail_in_shared_copy);
    }
}

static void let_sender_poll(void)
{
    cma_reads.before = NULL;
    job_meet_idle();
    job_meet_idle();
}

/* The receiver has finished one message alone and begun the next by the time that the sender
 * returns to find the requests for both. */
static void return_late(uint32_t rank)
{
    if (rank == SENDER) {
        struct transfer *sends[] = {start_send(RECEIVER, 0, BYTES), start_send(RECEIVER, 1, BYTES)};
        job_meet_idle();
        job_meet_idle();
        job_poll();
        job_meet_idle();
        finish_send(sends[0]);
        finish_send(sends[1]);
        return;
    }
    job_meet_idle();
    finish_receive(start_receive(SENDER, 0, BYTES), SENDER, 0, BYTES);
    job_poll();
    /* A direct copy starts within start_receive, and a pipeline only asks for its pieces. */
    bool direct = mep_settings.shm_lmt == MEP_LMT_DIRECT;
    if (direct)
        cma_reads.before = let_sender_poll;
    struct transfer *second = start_receive(SENDER, 1, BYTES);
    if (!direct)
        let_sender_poll();
    finish_receive(second, SENDER, 1, BYTES);
}

static void late_sender_does_not_harm_the_next_message(void)
{
    require_cma();
    job_run(2, MEP_LMT_DIRECT, JOB_EAGER_BYTES, return_late);
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, return_late);
}

static void poll_once(void)
{
    mep_endpoint_enter(this_job()->endpoints[0]);
    CHECK(mep_endpoint_poll(this_job()->endpoints[0], true) > 0);
    mep_endpoint_leave(this_job()->endpoints[0]);
}

/* Starts a pipeline, whose sender delivers a ring's worth of pieces and then stays outside MPI. */
static struct transfer *stall_pipeline(uint32_t rank)
{
    struct transfer *transfer =
        rank == SENDER ? start_send(RECEIVER, 0, BYTES) : start_receive(SENDER, 0, BYTES);
    job_meet_idle();
    if (rank == RECEIVER)
        poll_once();
    job_meet_idle();
    if (rank == SENDER) {
        poll_once();
        CHECK_EQ(transfer->op.state, MEP_OP_DATA);
    }
    job_meet_idle();
    return transfer;
}

static void take_over(uint32_t rank)
{
    struct transfer *transfer = stall_pipeline(rank);
    if (rank == RECEIVER) {
        finish_receive(transfer, SENDER, 0, BYTES);
        CHECK(cma_reads.bytes > BYTES / 2 && cma_reads.bytes < BYTES);
    }
    job_meet_idle();
    if (rank == SENDER)
        finish_send(transfer);
    pass(rank, 2);
}

static void receiver_takes_over_when_the_sender_leaves(void)
{
    require_cma();
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, take_over);
}

static void fail_to_take_over(uint32_t rank)
{
    struct transfer *transfer = stall_pipeline(rank);
    while (rank == RECEIVER && !cma_reads.refusals)
        job_poll();
    CHECK_EQ(transfer->completions, 0);
    job_meet_idle();
    if (rank == SENDER)
        finish_send(transfer);
    else
        finish_receive(transfer, SENDER, 0, BYTES);
}

static void pipeline_goes_on_if_the_takeover_is_denied(void)
{
    require_cma();
    cma_reads.data_denied = true;
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, fail_to_take_over);
}

enum fate { AWAITED, UNEXPECTED, TRUNCATED, CANCELLED, FATES };

struct message {
    enum fate fate;
    size_t bytes;
    struct transfer *send, *receive;
};

static void poll_either(struct mep_job jobs[], struct random *random)
{
    struct mep_endpoint *endpoint = jobs[random_below(random, 2)].endpoints[0];
    mep_endpoint_enter(endpoint);
    mep_endpoint_poll(endpoint, true);
    mep_endpoint_leave(endpoint);
}

/* Returns whether data has left ahead of the CTS. */
static bool begin(struct mep_job jobs[], struct message *message, int tag, struct random *random)
{
    *message = (struct message){random_below(random, 2) ? AWAITED : random_below(random, FATES),
                                JOB_EAGER_BYTES + 1 + random_below(random, 100000), NULL, NULL};
    size_t room =
        message->fate == TRUNCATED ? random_below(random, message->bytes) : message->bytes;
    job_become(&jobs[RECEIVER]);
    if (message->fate == AWAITED || message->fate == TRUNCATED)
        message->receive = start_receive(SENDER, tag, room);
    job_become(&jobs[SENDER]);
    message->send = start_send(RECEIVER, tag, message->bytes);
    bool is_ahead = message->send->op.moved;
    if (message->fate == CANCELLED)
        cancel_send(message->send);
    for (unsigned polls = random_below(random, 5); polls; polls--)
        poll_either(jobs, random);
    return is_ahead;
}

static void end(struct mep_job jobs[], struct message *message, int tag, struct random *random)
{
    for (int polls = 0;
         !message->send->completions || (message->receive && !message->receive->completions);
         polls++) {
        CHECK(polls < 1000);
        poll_either(jobs, random);
    }
    if (message->fate == CANCELLED) {
        finish_cancelled(message->send);
    } else {
        finish_receive(message->receive, SENDER, tag, message->bytes);
        finish_send(message->send);
    }
}

static void send_ahead_with(enum mep_lmt lmt)
{
    struct mep_job *jobs = job_start_all(2, lmt, JOB_EAGER_BYTES);
    struct random random = random_stream(lmt);
    struct message messages[3];
    unsigned ahead[FATES] = {0};
    for (int round = 0; round < 500; round++) {
        int count = 1 + (int)random_below(&random, COUNT_OF(messages));
        for (int tag = 0; tag < count; tag++) {
            bool is_ahead = begin(jobs, &messages[tag], tag, &random);
            ahead[messages[tag].fate] += is_ahead;
        }
        /* Their CTSs may come between a later RTS and its data. */
        job_become(&jobs[RECEIVER]);
        for (int tag = 0; tag < count; tag++) {
            if (messages[tag].fate == UNEXPECTED)
                messages[tag].receive = start_receive(SENDER, tag, messages[tag].bytes);
        }
        for (int tag = 0; tag < count; tag++)
            end(jobs, &messages[tag], tag, &random);
    }
    /* Else CMA may win, and then nothing goes ahead. */
    for (int fate = 0; lmt == MEP_LMT_SHM && fate < FATES; fate++)
        CHECK(ahead[fate]);
    CHECK_EQ(jobs[RECEIVER].endpoints[0]->held_bytes, 0);
    mep_job_stop(&jobs[SENDER]);
    mep_job_stop(&jobs[RECEIVER]);
    free(jobs);
}

static void data_ahead_of_the_cts_is_taken_or_dropped(void)
{
    send_ahead_with(MEP_LMT_SHM);
    send_ahead_with(MEP_LMT_AUTO);
}

static struct transfer *late_receive;
static struct mep_key late_key;
static void (*count_completion)(struct mep_op *op);

static void receive_the_older(struct mep_op *op)
{
    count_completion(op);
    mep_receive(op->conn->endpoint, &late_receive->op, late_key);
}

/* The older message's data has been dropped by then. */
static void a_receive_that_ends_may_start_an_older_one(void)
{
    enum { OLDER, NEWER, LENGTH = 3 * JOB_EAGER_BYTES };
    struct mep_job *jobs = job_start_all(2, MEP_LMT_SHM, JOB_EAGER_BYTES);
    struct random random = random_stream(0);
    struct message first = {AWAITED, LENGTH, NULL, NULL}, older = first,
                   newer = {AWAITED, 8, NULL, NULL};
    job_become(&jobs[RECEIVER]);
    first.receive = start_receive(SENDER, OLDER, LENGTH);
    job_become(&jobs[SENDER]);
    first.send = start_send(RECEIVER, OLDER, LENGTH);
    end(jobs, &first, OLDER, &random);

    /* Makes a receive that is not posted. */
    job_become(&jobs[RECEIVER]);
    late_receive = older.receive = start_receive(SENDER, OLDER, LENGTH);
    late_key = late_receive->op.entry.key;
    cancel_receive(late_receive);
    late_receive->completions = 0;
    newer.receive = start_receive(SENDER, NEWER, newer.bytes);
    count_completion = newer.receive->op.done;
    newer.receive->op.done = receive_the_older;

    job_become(&jobs[SENDER]);
    older.send = start_send(RECEIVER, OLDER, LENGTH);
    CHECK(older.send->op.moved);
    newer.send = start_synchronous_send(RECEIVER, NEWER, newer.bytes);
    end(jobs, &newer, NEWER, &random);
    end(jobs, &older, OLDER, &random);
    mep_job_stop(&jobs[SENDER]);
    mep_job_stop(&jobs[RECEIVER]);
    free(jobs);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(shm_and_off_never_use_cma),
        CASE(auto_tries_every_way),
        CASE(receiver_copies_alone_if_the_sender_is_away),
        CASE(both_sides_share_the_copy),
        CASE(denied_cma_falls_back_after_one_try),
        CASE(denial_in_the_middle_of_a_copy_loses_nothing),
        CASE(late_sender_does_not_harm_the_next_message),
        CASE(receiver_takes_over_when_the_sender_leaves),
        CASE(pipeline_goes_on_if_the_takeover_is_denied),
        CASE(data_ahead_of_the_cts_is_taken_or_dropped),
        CASE(a_receive_that_ends_may_start_an_older_one),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
