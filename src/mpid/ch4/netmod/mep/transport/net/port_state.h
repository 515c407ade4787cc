/* What port.c and port_peek.c share. */
#ifndef MEP_NET_PORT_STATE_H
#define MEP_NET_PORT_STATE_H

#include "transport/net/frames.h"
#include "transport/net/keepalive.h"
#include "transport/net/port.h"
#include "transport/net/posted.h"
#include "transport/net/tagged.h"
#include "util/assertion.h"

/* ARMED is FREE, with the device untouched since it was armed. */
enum lock_state { FREE, TAKEN, ARMED };

struct mep_port {
    /* A spin lock, since a peek could take a biased one only by interrupting its owner. */
    _Atomic enum lock_state lock;
    atomic_uint contenders;
    uint64_t watchers;          /* the endpoints that were promised a ring */
    atomic_int descriptor;      /* the driver's, once it has been armed */
    _Atomic uint64_t futile_ns; /* since when each peek has seen work and no poll has; or 0 */
    unsigned index, nic;
    const struct mep_network *network;
    const struct mep_driver *driver;
    void *device;
    struct mep_frames frames;
    struct mep_posted posted;
    struct mep_tagged tagged;
    uint32_t last_tag;
    struct mep_keepalive keepalive;
    uint64_t inspection_ns; /* when the driver's next is due */
    struct mep_address address;
};

static inline bool take(struct mep_port *port)
{
    /* Acquire, paired with the release in `leave`: we see what the last holder wrote. */
    return atomic_exchange_explicit(&port->lock, TAKEN, memory_order_acquire) != TAKEN;
}

/* A thread that polls in a loop must not shut out one that sends. */
static inline bool try_enter(struct mep_port *port)
{
    return !atomic_load_explicit(&port->contenders, memory_order_relaxed) && take(port);
}

static inline void leave(struct mep_port *port)
{
    MEP_ASSERT(atomic_load(&port->lock) == TAKEN);
    atomic_store_explicit(&port->lock, FREE, memory_order_release);
}

/* Posts all that are due. The caller holds the lock. */
void mep_port_post_frames(struct mep_port *port);

#endif
