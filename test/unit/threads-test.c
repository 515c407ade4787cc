/* Threads on real endpoints, over each transport: their own and shared ones, helping each other,
 * and beside the thread that sends held batches. It is there for the sanitizers above all. */
#include "engine/wait.h"
#include "harness.h"
#include "job.h"
#include "loop.h"
#include "p2p/partition.h"
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 4, ENDPOINTS = 4, GENERATIONS = 2, ROUNDS = 24, WINDOW = 12 };
enum { LONG_BYTES = 300001, BURST = 20, BURST_TAG = 2, SHORT_BYTES = 24 };

static unsigned generation;
static struct transfer *left_over[THREADS];

static uint32_t partner(void)
{
    return this_job()->size - 1 - this_job()->rank;
}

/* Thread t talks to thread t of the other rank, and also to itself. Both draw the same. */
static void exchange(unsigned thread, struct random *random)
{
    struct transfer *sends[WINDOW], *receives[WINDOW];
    size_t lengths[WINDOW];
    uint32_t peer = random_below(random, 4) ? partner() : this_job()->rank;
    bool early = random_below(random, 2);
    int tag = (int)thread + (peer == this_job()->rank ? 2 * THREADS : 0);
    for (int m = 0; m < WINDOW; m++)
        lengths[m] = random_below(random, 1U << random_below(random, 19));
    for (int m = 0; early && m < WINDOW; m++)
        receives[m] = start_receive(m % 2 ? MEP_ANY_SOURCE : (int)peer, tag, lengths[m]);
    for (int m = 0; m < WINDOW; m++)
        sends[m] = (m % 5 ? start_send : start_synchronous_send)(peer, tag, lengths[m]);
    mep_wait_test(this_job(), mep_endpoint_bit(job_endpoint));
    for (int m = 0; !early && m < WINDOW; m++)
        receives[m] = start_receive((int)peer, tag, lengths[m]);
    for (int m = 0; m < WINDOW; m++) {
        finish_receive(receives[m], (int)peer, tag, lengths[m]);
        finish_send(sends[m]);
    }
}

/* A later generation also ends what an earlier thread began. */
static void converse(unsigned thread)
{
    struct random random = random_stream(1 + generation * THREADS + thread);
    int tag = THREADS + (int)thread;
    job_endpoint = thread % ENDPOINTS;
    if (generation) {
        finish_receive(start_receive((int)partner(), tag, LONG_BYTES), (int)partner(), tag,
                       LONG_BYTES);
        finish_send(left_over[thread]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        job_endpoint = random_below(&random, 3) ? (thread + generation) % ENDPOINTS
                                                : random_below(&random, ENDPOINTS);
        exchange(thread, &random);
    }
    job_endpoint = thread % ENDPOINTS;
    if (generation < GENERATIONS - 1)
        left_over[thread] = start_send(partner(), tag, LONG_BYTES);
}

static void all_converse(uint32_t rank)
{
    (void)rank;
    this_job()->threaded = true;
    for (generation = 0; generation < GENERATIONS; generation++) {
        /* With the promise, which the threads break, each use makes an owner. */
        mep_settings.thread_split = generation % 2;
        run_in_threads(THREADS, converse);
    }
}

static void threads_converse_through_shared_memory(void)
{
    job_run(2, MEP_LMT_AUTO, JOB_EAGER_BYTES, all_converse);
    job_run(2, MEP_LMT_SHM, 0, all_converse);
}

static void threads_converse_through_own_ports(void)
{
    loop_run(ENDPOINTS, false, all_converse);
}

static void threads_converse_through_shared_ports(void)
{
    loop_run(2, true, all_converse);
}

static atomic_uint users_done;

/* Users start long transfers and then stay away, and the others wait on endpoint 0 for nothing. */
static void leave_work_or_help(unsigned thread)
{
    struct mep_wait wait = {0};
    if (thread % 2 == 0) {
        while (users_done < THREADS / 2)
            mep_wait_round(this_job(), &wait, mep_endpoint_bit(0), 0);
        return;
    }
    job_endpoint = thread;
    for (int round = 0; round < ROUNDS; round++) {
        struct transfer *receive = start_receive((int)partner(), round, LONG_BYTES);
        struct transfer *send = start_send(partner(), round, LONG_BYTES);
        while (!receive->completions || !send->completions)
            usleep(100);
        finish_receive(receive, (int)partner(), round, LONG_BYTES);
        finish_send(send);
    }
    users_done++;
}

static void some_help(uint32_t rank)
{
    (void)rank;
    this_job()->threaded = true;
    mep_settings.thread_split = true;
    users_done = 0;
    run_in_threads(THREADS, leave_work_or_help);
}

static void waiting_threads_help_absent_owners(void)
{
    job_run(2, MEP_LMT_SHM, JOB_EAGER_BYTES, some_help);
    loop_run(ENDPOINTS, false, some_help);
}

static void leave_a_batch(unsigned thread)
{
    unsigned sent;
    job_endpoint = thread;
    struct transfer *first = start_send(0, 0, 0);
    finish_receive(start_receive(0, 0, 0), 0, 0, 0);
    finish_send(first);
    for (int batches = 0; batches < ROUNDS;) {
        batches += send_in_burst(0, BURST_TAG, SHORT_BYTES, BURST, &sent);
        while (mep_count_of(&this_job()->endpoints[thread]->task_count))
            usleep(100);
        while (sent--)
            finish_receive(start_receive(0, BURST_TAG, SHORT_BYTES), 0, BURST_TAG, SHORT_BYTES);
    }
}

/* Alone, nobody else could help. In between, the thread has the time to park. */
static void leave_batches(uint32_t rank)
{
    (void)rank;
    this_job()->threaded = true;
    mep_settings.thread_split = true;
    run_in_threads(1, leave_a_batch);
    usleep(500000);
    run_in_threads(1, leave_a_batch);
    run_in_threads(THREADS, leave_a_batch);
}

static void held_batches_leave_by_themselves(void)
{
    loop_run(2, false, leave_batches);
}

enum { PARTS = 24, PARTITIONED_CONTEXT = 6 };

static struct side {
    struct mep_partitions partitions;
    atomic_bool has_ended;
} sending, receiving;
static struct mep_psend *psend;
static struct mep_precv *precv;

static void note_end(struct mep_partitions *partitions)
{
    MEP_CONTAINER(partitions, struct side, partitions)->has_ended = true;
}

static void prepare(struct side *side, size_t bytes, uint32_t count)
{
    side->has_ended = false;
    side->partitions = (struct mep_partitions){
        this_job()->endpoints[1], {mep_alloc(bytes), bytes, NULL}, count, .done = note_end};
}

/* Thread 0 checks what arrives, and frees the send while the others may still be marking. */
static void mark_or_watch(unsigned thread)
{
    size_t each = sending.partitions.buffer.bytes / PARTS;
    for (unsigned part = thread - 1; thread && part < PARTS; part += THREADS - 1) {
        memset(sending.partitions.buffer.start + part * each, (int)part, each);
        CHECK(mep_psend_mark(psend, part));
        mep_psend_push(psend, 1);
    }
    if (thread)
        return;
    struct mep_wait wait = {0};
    for (unsigned part = 0; part < PARTS; part++) {
        while (!mep_precv_has_arrived(precv, part / 2))
            mep_wait_round(this_job(), &wait, mep_endpoint_bit(1), 0);
        const char *data = receiving.partitions.buffer.start + part * each;
        CHECK(data[0] == (char)part && !memcmp(data, data + 1, each - 1));
    }
    while (!sending.has_ended || !receiving.has_ended)
        mep_wait_round(this_job(), &wait, mep_endpoint_bit(1), 0);
    mep_psend_free(psend);
    mep_precv_free(precv);
}

static void mark_together(uint32_t rank)
{
    struct mep_endpoint *endpoint = this_job()->endpoints[1];
    this_job()->threaded = true;
    for (int round = 0; round < 18; round++) {
        prepare(&sending, (size_t)PARTS << round, PARTS);
        prepare(&receiving, (size_t)PARTS << round, PARTS / 2);
        mep_endpoint_enter(endpoint);
        psend = mep_psend_create(&sending.partitions, mep_endpoint_conn(endpoint, partner()),
                                 (struct mep_key){PARTITIONED_CONTEXT, (int)rank, 0});
        precv = mep_precv_create(&receiving.partitions, partner(),
                                 (struct mep_key){PARTITIONED_CONTEXT, (int)partner(), 0});
        mep_endpoint_leave(endpoint);
        mep_psend_start(psend);
        mep_precv_start(precv);
        run_in_threads(THREADS, mark_or_watch);
        free(sending.partitions.buffer.start);
        free(receiving.partitions.buffer.start);
    }
}

static void threads_mark_partitions(void)
{
    job_run(2, MEP_LMT_SHM, JOB_EAGER_BYTES / 8, mark_together);
    loop_run(ENDPOINTS, true, mark_together);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(threads_converse_through_shared_memory), CASE(threads_converse_through_own_ports),
        CASE(threads_converse_through_shared_ports),  CASE(waiting_threads_help_absent_owners),
        CASE(held_batches_leave_by_themselves),       CASE(threads_mark_partitions),
    };
    job_endpoint_count = ENDPOINTS;
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
