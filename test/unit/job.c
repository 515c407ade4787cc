#include "job.h"

#include "engine/wait.h"
#include "harness.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CONTEXT = 12, PATTERN_PERIOD = 65521 };

struct mep_job process_job;
unsigned job_endpoint_count = 1;
_Thread_local unsigned job_endpoint;

static atomic_uint *arrivals;
static _Thread_local struct mep_job *job_of_thread;
/* Twice over, so that a whole period can be read from any offset. */
static char pattern[2 * PATTERN_PERIOD];

struct mep_job *this_job(void)
{
    return job_of_thread ? job_of_thread : &process_job;
}

void job_become(struct mep_job *job)
{
    job_of_thread = job;
}

static struct mep_endpoint *enter(void)
{
    mep_endpoint_enter(this_job()->endpoints[job_endpoint]);
    return this_job()->endpoints[job_endpoint];
}

static void leave(void)
{
    mep_endpoint_leave(this_job()->endpoints[job_endpoint]);
}

static void meet(bool polling)
{
    struct mep_wait wait = {0};
    unsigned ranks = this_job()->size, all = (atomic_fetch_add(arrivals, 1) / ranks + 1) * ranks;
    while (atomic_load(arrivals) < all) {
        if (polling)
            mep_wait_round(this_job(), &wait, mep_endpoint_bit(0), 0);
        else
            sched_yield();
    }
}

void job_meet_idle(void)
{
    meet(false);
}

void job_meet(void)
{
    meet(true);
}

void job_poll(void)
{
    struct mep_endpoint *endpoint = enter();
    while (mep_endpoint_poll(endpoint, true))
        continue;
    leave();
}

static void start_rank(uint32_t rank, unsigned ranks, int file)
{
    struct mep_job *job = this_job();
    uint32_t peers[ranks];
    for (uint32_t peer = 0; peer < ranks; peer++)
        peers[peer] = peer;
    *job = (struct mep_job){.rank = rank,
                            .size = ranks,
                            .endpoint_count = job_endpoint_count,
                            .transport_count = 2,
                            .transports = {&mep_self_transport, &mep_shm_transport}};
    CHECK_EQ(mep_segment_attach(job, file, peers, ranks), 0);
    mep_shm_start(job);
    mep_job_start(job);
}

static void be_rank(uint32_t rank, unsigned ranks, int file, void (*body)(uint32_t rank))
{
    start_rank(rank, ranks, file);
    job_meet_idle();

    body(rank);

    job_meet();
    job_poll();
    const struct mep_endpoint *endpoint = this_job()->endpoints[0];
    CHECK(mep_queue_empty(&endpoint->posted) && mep_queue_empty(&endpoint->unexpected));
    CHECK_EQ(endpoint->held_bytes, 0);
    CHECK_EQ(endpoint->fetches, 0);
    mep_job_stop(this_job());
}

__attribute__((constructor)) static void make_pattern(void)
{
    struct random random = random_stream(0);
    for (size_t i = 0; i < PATTERN_PERIOD; i++)
        pattern[i] = pattern[i + PATTERN_PERIOD] = (char)random_below(&random, 256);
}

/* Returns the file for the segment. */
static int prepare(enum mep_lmt lmt, int64_t eager_bytes)
{
    mep_settings = (struct mep_settings){.shm_lmt = lmt,
                                         .shm_eager_threshold = eager_bytes,
                                         .unreceived_limit = JOB_UNRECEIVED_BYTES};
    arrivals =
        mmap(NULL, sizeof *arrivals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(arrivals != MAP_FAILED);
    return memfd_create("job", 0);
}

static struct {
    struct mep_job *jobs;
    unsigned ranks;
    int file;
    void (*body)(uint32_t rank);
} together;

static void be_rank_in_thread(unsigned rank)
{
    job_become(&together.jobs[rank]);
    be_rank(rank, together.ranks, dup(together.file), together.body);
}

void job_run_in_threads(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes,
                        void (*body)(uint32_t rank))
{
    together.jobs = mep_alloc_lines(ranks * sizeof *together.jobs);
    together.ranks = ranks;
    together.file = prepare(lmt, eager_bytes);
    together.body = body;
    mep_lock_setup();
    run_in_threads(ranks, be_rank_in_thread);
    close(together.file);
    free(together.jobs);
    munmap(arrivals, sizeof *arrivals);
}

static void start_rank_in_thread(unsigned rank)
{
    job_become(&together.jobs[rank]);
    start_rank(rank, together.ranks, dup(together.file));
}

struct mep_job *job_start_all(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes)
{
    together.jobs = mep_alloc_lines(ranks * sizeof *together.jobs);
    together.ranks = ranks;
    together.file = prepare(lmt, eager_bytes);
    mep_lock_setup();
    /* The start has barriers. */
    run_in_threads(ranks, start_rank_in_thread);
    close(together.file);
    munmap(arrivals, sizeof *arrivals);
    return together.jobs;
}

void job_run(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes, void (*body)(uint32_t rank))
{
    int file = prepare(lmt, eager_bytes);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
            mep_die_setup((int)rank, NULL);
            mep_lock_setup();
            be_rank(rank, ranks, file, body);
            exit(EXIT_SUCCESS);
        }
    }
    /* When this process ends, so do the ranks that are left. */
    int status = 0;
    for (uint32_t rank = 0; rank < ranks && !status; rank++)
        CHECK(wait(&status) > 0);

    if (status)
        fail(__FILE__, __LINE__, "a rank ended with status %#x (LMT %d, eager up to %" PRId64 ")",
             (unsigned)status, lmt, eager_bytes);
    close(file);
    munmap(arrivals, sizeof *arrivals);
}

static const char *pattern_of(int source, int tag)
{
    return pattern + ((size_t)source * 20011 + (size_t)tag * 101) % PATTERN_PERIOD;
}

static uint16_t marks_of(int tag)
{
    return (uint16_t)(tag % 2 ? tag : 0);
}

static void count_completion(struct mep_op *op)
{
    CHECK_EQ(++MEP_CONTAINER(op, struct transfer, op)->completions, 1);
}

static struct transfer *create(size_t bytes)
{
    /* The core may rely on no field that its caller need not set. */
    struct transfer *transfer = memset(mep_alloc(sizeof *transfer), 1, sizeof *transfer);
    transfer->op.data = memset(mep_alloc(bytes), 0, bytes);
    transfer->op.bytes = bytes;
    transfer->op.layout = NULL;
    transfer->op.done = count_completion;
    transfer->completions = 0;
    return transfer;
}

static void destroy(struct transfer *transfer)
{
    /* The sanitizer cannot see a late read by another process, but the receiver will. */
    explicit_bzero(transfer->op.data, transfer->op.bytes);
    free(transfer->op.data);
    free(transfer);
}

static struct transfer *send_in_mode(uint32_t peer, int tag, size_t bytes, bool synchronous)
{
    struct transfer *send = create(bytes);
    for (size_t at = 0; at < bytes; at += PATTERN_PERIOD)
        memcpy(send->op.data + at, pattern_of((int)this_job()->rank, tag),
               mep_min(bytes - at, PATTERN_PERIOD));
    send->op.entry.key = (struct mep_key){CONTEXT, (int32_t)this_job()->rank, tag};
    send->op.error_bits = marks_of(tag);
    send->op.synchronous = synchronous;
    mep_send(enter(), peer, &send->op);
    leave();
    return send;
}

struct transfer *start_send(uint32_t peer, int tag, size_t bytes)
{
    return send_in_mode(peer, tag, bytes, false);
}

struct transfer *start_synchronous_send(uint32_t peer, int tag, size_t bytes)
{
    return send_in_mode(peer, tag, bytes, true);
}

static bool send_at_once(uint32_t peer, int tag, size_t bytes, bool nonblocking)
{
    struct mep_key key = {CONTEXT, (int32_t)this_job()->rank, tag};
    return !marks_of(tag) && bytes <= PATTERN_PERIOD &&
           mep_send_quick(this_job()->endpoints[job_endpoint], peer, key,
                          pattern_of(key.source, tag), bytes, nonblocking);
}

bool send_quickly(uint32_t peer, int tag, size_t bytes)
{
    enter();
    bool sent = send_at_once(peer, tag, bytes, false);
    leave();
    return sent;
}

bool send_in_burst(uint32_t peer, int tag, size_t bytes, unsigned count, unsigned *sent)
{
    enter();
    for (*sent = 0; *sent < count && send_at_once(peer, tag, bytes, true);)
        ++*sent;
    bool held = mep_count_of(&this_job()->endpoints[job_endpoint]->task_count) != 0;
    leave();
    return held;
}

struct transfer *start_receive(int source, int tag, size_t room)
{
    struct transfer *receive = create(room);
    mep_receive(enter(), &receive->op, (struct mep_key){CONTEXT, source, tag});
    leave();
    return receive;
}

void cancel_send(struct transfer *send)
{
    enter();
    mep_send_cancel(&send->op);
    leave();
}

void cancel_receive(struct transfer *receive)
{
    mep_receive_cancel(enter(), &receive->op);
    leave();
}

void await_transfer(const struct transfer *transfer)
{
    struct mep_wait wait = {0};
    while (!transfer->completions)
        mep_wait_round(this_job(), &wait, mep_endpoint_bit(job_endpoint), 0);
}

void finish_send(struct transfer *send)
{
    await_transfer(send);
    CHECK(send->op.state != MEP_OP_CANCELLED);
    destroy(send);
}

void finish_receive(struct transfer *receive, int source, int tag, size_t bytes)
{
    const struct mep_op *op = &receive->op;
    await_transfer(receive);
    CHECK(op->state != MEP_OP_CANCELLED);
    CHECK_EQ(op->entry.key.source, source);
    CHECK_EQ(op->entry.key.tag, tag);
    CHECK_EQ(op->error_bits, marks_of(tag));
    CHECK_EQ(op->total, bytes);
    size_t taken = mep_min(bytes, op->bytes);
    for (size_t at = 0; at < taken; at += PATTERN_PERIOD) {
        size_t part = mep_min(taken - at, PATTERN_PERIOD);
        if (memcmp(op->data + at, pattern_of(source, tag), part) != 0)
            fail(__FILE__, __LINE__, "wrong data past byte %zu of %zu, tag %d", at, bytes, tag);
    }
    for (size_t at = taken; at < op->bytes; at++)
        CHECK_EQ(op->data[at], 0);
    destroy(receive);
}

void finish_cancelled(struct transfer *transfer)
{
    await_transfer(transfer);
    CHECK_EQ(transfer->op.state, MEP_OP_CANCELLED);
    destroy(transfer);
}
