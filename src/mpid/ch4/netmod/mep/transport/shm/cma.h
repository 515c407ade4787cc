/* Cross-memory attach: the kernel copies between two processes. Any thread may call these. */
#ifndef MEP_SHM_CMA_H
#define MEP_SHM_CMA_H

#include "transport/shm/segment.h"
#include <sys/uio.h>

/* Lets the other ranks of the node reach this process, and tells them how. */
void mep_cma_publish(struct mep_segment *segment);
/* Takes that leave back. */
void mep_cma_withdraw(const struct mep_segment *segment);
/* Whether this rank has published, and so has the member. */
bool mep_cma_is_wanted(const struct mep_segment *segment, unsigned member);

/* Whether it is wanted, and this process may reach that one. Call it before those below. */
bool mep_cma_probe(const struct mep_segment *segment, unsigned member);
/* The same, but a refusal leads to no notice. */
bool mep_cma_probe_quietly(const struct mep_segment *segment, unsigned member);

static inline bool mep_cma_was_probed(const struct mep_segment *segment, unsigned member)
{
    return atomic_load_explicit(&segment->neighbours[member].pid, memory_order_relaxed) > 0;
}

static inline pid_t mep_cma_pid(const struct mep_segment *segment, unsigned member)
{
    pid_t pid = atomic_load_explicit(&segment->neighbours[member].pid, memory_order_relaxed);
    MEP_ASSERT(pid > 0);
    return pid;
}

/* What lies in the member's arena, these copy themselves. They return 0 or a negative errno. */
int mep_cma_read(const struct mep_segment *segment, unsigned member, void *to, uint64_t from,
                 size_t bytes);
int mep_cma_write(const struct mep_segment *segment, unsigned member, uint64_t to, const void *from,
                  size_t bytes);
/* Between blocks here and blocks there, `bytes` in all and less than 2 GiB, in one system call. */
struct mep_cma_blocks {
    const struct iovec *here, *there;
    size_t here_count, there_count, bytes;
};

int mep_cma_move_blocks(const struct mep_segment *segment, unsigned member, bool writing,
                        struct mep_cma_blocks blocks);

#endif
