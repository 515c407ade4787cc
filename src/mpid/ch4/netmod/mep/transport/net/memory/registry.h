/* The registrations of the program's buffers, and a rank's account of locked memory. Any thread may
 * call these, but not with a port's lock.
 *
 * Where a registration pins memory, it is kept for later transfers until the monitor reports a
 * change, or its room is needed. Memory that the monitor cannot watch is registered for each
 * transfer. Where there is no monitor, it is left to the cache of the network's library. */
#ifndef MEP_NET_REGISTRY_H
#define MEP_NET_REGISTRY_H

#include "transport/net/memory/monitor.h"
#include "transport/net/port.h"

enum { MEP_MOST_KEPT_MRS = 512 };

/* A memory region: one registration on one port. Its holders may read the first two. */
struct mep_mr {
    struct mep_registration memory;
    struct mep_interval span;

    struct mep_network *network;
    struct mep_port *port;
    unsigned access, users;
    bool is_kept;
    uint64_t last_use;
    struct mep_mr *next;
};

void mep_registry_start(struct mep_network *network);
/* Before the ports close. */
void mep_registry_stop(struct mep_network *network);

/* Readies host memory for a transfer or window on a port, with a set of enum mep_mr_access. Returns
 * false if the NIC cannot have it: the data must then be copied. `*mr` is NULL if there is
 * nothing to release. */
bool mep_mr_acquire(struct mep_network *network, struct mep_port *port, void *start, size_t bytes,
                    unsigned access, struct mep_mr **mr);
/* The same for a GPU's memory, whose context is current. */
bool mep_mr_acquire_gpu(struct mep_network *network, struct mep_port *port, void *start,
                        size_t bytes, int ordinal, unsigned access, struct mep_mr **mr);
void mep_mr_release(struct mep_mr *mr);

/* What peers call a byte of it. */
static inline uint64_t mep_mr_address(const struct mep_mr *mr, const void *byte)
{
    return mr->memory.address + ((uintptr_t)byte - mr->span.start);
}

/* Counts what a port pins, and returns whether ulimit -l has room for that. Registrations and ports
 * that the job can do without get half of what the needed ones leave, since a provider pins more as
 * it meets more peers. A negative number gives room back. */
bool mep_registry_reserve(struct mep_network *network, int64_t bytes, bool is_needed);

#endif
