/* A kernel is one step of communication, which sweep.c repeats and times. A worker is one thread's
 * communicator and buffers. */
#ifndef KERNEL_H
#define KERNEL_H

#include "common.h"
#include <stdint.h>

struct worker {
    _Alignas(128) MPI_Comm comm;
    int rank, size, thread;
    int bytes;      /* of a message */
    int operations; /* that a step counts for */
    bool whole;     /* write and check all of each message, and not only its ends */
    uint64_t round; /* steps so far */

    unsigned char *out, *in;
    size_t room;
    bool from_mpi; /* the buffers come from MPI_Alloc_mem */

    MPI_Datatype face;
    MPI_Request *requests;
    int persistent_count;
    MPI_Win window;
    void *exposed; /* the window's memory, if it is ours */
};

enum { USED = 1, ALLOC_MEM = 2, OWN_WINDOW = 4, SCATTERED = 8 };

struct kernel {
    const char *name;
    void (*open)(struct worker *worker, unsigned options);
    void (*step)(struct worker *worker);
    void (*close)(struct worker *worker); /* may be NULL */
    unsigned options;
};

/* Each ends with an empty row. */
extern const struct kernel message_kernels[], pattern_kernels[], window_kernels[];

/* distance.c. Collective. It is 0 unless the job has two workers in all. */
double distance_ns(int threads);

/* buffers.c. Both buffers get at least `room` bytes, and are kept for the next point. */
void buffers_reserve(struct worker *worker, size_t room, bool from_mpi);
void buffers_free(struct worker *worker);
void fill_whole(unsigned char *data, size_t bytes, uint64_t seed);
void check_whole(const unsigned char *data, size_t bytes, uint64_t seed);

static inline void fill(const struct worker *worker, unsigned char *data, uint64_t seed)
{
    if (worker->whole)
        fill_whole(data, worker->bytes, seed);
    else if (worker->bytes)
        data[0] = data[worker->bytes - 1] = (unsigned char)seed;
}

static inline void check(const struct worker *worker, const unsigned char *data, uint64_t seed)
{
    if (worker->whole)
        check_whole(data, worker->bytes, seed);
    else if (worker->bytes)
        check_data(data[0] == (unsigned char)seed &&
                   data[worker->bytes - 1] == (unsigned char)seed);
}

#endif
