/* A job on the real shared-memory transport, with no MPI above it. */
#ifndef TEST_JOB_H
#define TEST_JOB_H

#include "engine/endpoint.h"

enum { JOB_MAX_RANKS = 3, JOB_EAGER_BYTES = 32 << 10, JOB_UNRECEIVED_BYTES = 16 << 20 };

/* Runs `body` in each rank, and fails if one of them does. Messages of up to `eager_bytes` are
 * sent before their receive is posted. */
void job_run(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes, void (*body)(uint32_t rank));

/* The same with a thread of this process for each rank, in place of a process. */
void job_run_in_threads(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes,
                        void (*body)(uint32_t rank));

/* Returns an array of ranks that no thread drives. The caller stops each, and frees the array. */
struct mep_job *job_start_all(unsigned ranks, enum mep_lmt lmt, int64_t eager_bytes);

extern struct mep_job process_job;

/* The rank for which the calling thread acts: the one that it has become, or else its process's. */
struct mep_job *this_job(void);
void job_become(struct mep_job *job);

/* How many endpoints the next job has, and which of them the calling thread's transfers use. */
extern unsigned job_endpoint_count;
extern _Thread_local unsigned job_endpoint;

/* Barriers, for one thread of each rank. The first is like computing outside MPI, the second like
 * waiting inside it. */
void job_meet_idle(void);
void job_meet(void);

/* Polls until nothing happens. */
void job_poll(void);

/* A send or a receive with a buffer of its own, which ends where the sanitizer watches. A message's
 * bytes follow from its source and tag. */
struct transfer {
    struct mep_op op;
    atomic_uint completions;
};

struct transfer *start_send(uint32_t peer, int tag, size_t bytes);
struct transfer *start_synchronous_send(uint32_t peer, int tag, size_t bytes);
struct transfer *start_receive(int source, int tag, size_t room);
/* Returns false if the message cannot take the shortest way, and is not sent. */
bool send_quickly(uint32_t peer, int tag, size_t bytes);
/* The same for up to `count` nonblocking sends. Returns whether the transport holds any back. */
bool send_in_burst(uint32_t peer, int tag, size_t bytes, unsigned count, unsigned *sent);

void cancel_send(struct transfer *send);
void cancel_receive(struct transfer *receive);

/* These wait for the end, check it and free the transfer. A send's buffer is overwritten first. */
void finish_send(struct transfer *send);
void finish_receive(struct transfer *receive, int source, int tag, size_t bytes);
void finish_cancelled(struct transfer *transfer);

void await_transfer(const struct transfer *transfer);

#endif
