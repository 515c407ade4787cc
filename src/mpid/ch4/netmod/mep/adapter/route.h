/* Which endpoint a user's send, receive or probe takes: its communicator's, unless threads share
 * that. See p2p/spread.h. */
#ifndef MEP_ADAPTER_ROUTE_H
#define MEP_ADAPTER_ROUTE_H

#include "adapter/adapter.h"

#include "p2p/spread.h"

MEP_INLINE struct mep_spread *mep_comm_spread(const MPIR_Comm *comm)
{
    /* Acquire, paired with the release in attach. */
    return atomic_load_explicit(&mep_comm_of(comm)->spread, memory_order_acquire);
}

/* The communicator's spare references on an endpoint, or NULL if it keeps none there. */
MEP_INLINE int *mep_comm_spares(const MPIR_Comm *comm, const struct mep_endpoint *held)
{
    if (MEP_LIKELY(mep_comm_of(comm)->receiver == held))
        return &mep_comm_of(comm)->spare_references;
    struct mep_spread *spread = mep_comm_spread(comm);
    return spread ? &spread->shards[held->index].spare_references : NULL;
}

struct mep_endpoint *mep_route_shared_send(MPIR_Comm *comm, uint32_t peer, struct mep_key *key,
                                           size_t quick_bytes);
struct mep_endpoint *mep_route_shared_receive(MPIR_Comm *comm, struct mep_key *key);

MEP_INLINE bool mep_route_enter_alone(const MPIR_Comm *comm, struct mep_endpoint *home)
{
    if (atomic_load_explicit(&mep_comm_of(comm)->spread, memory_order_relaxed) ||
        !mep_lock_enter_owned(&home->lock))
        return false;
    if (MEP_LIKELY(!home->spreads))
        return true;
    mep_endpoint_leave(home);
    return false;
}

/* These enter and return the endpoint, and may change the key: see mep_spread_enter_to_send. They
 * pass on a copy, so that the caller's can stay in registers. */
MEP_INLINE struct mep_endpoint *mep_route_send(MPIR_Comm *comm, uint32_t peer, struct mep_key *key,
                                               size_t quick_bytes)
{
    struct mep_endpoint *endpoint = mep_comm_of(comm)->sender;
    if (MEP_UNLIKELY(!mep_route_enter_alone(comm, endpoint))) {
        struct mep_key copy = *key;
        endpoint = mep_route_shared_send(comm, peer, &copy, quick_bytes);
        key->source = copy.source;
    }
    return endpoint;
}

MEP_INLINE struct mep_endpoint *mep_route_receive(MPIR_Comm *comm, struct mep_key *key)
{
    struct mep_endpoint *endpoint = mep_comm_of(comm)->receiver;
    if (MEP_UNLIKELY(!mep_route_enter_alone(comm, endpoint))) {
        struct mep_key copy = *key;
        endpoint = mep_route_shared_receive(comm, &copy);
        key->tag = copy.tag;
    }
    return endpoint;
}

/* For a probe that was deferred, and would miss messages that the program knows to be there. It
 * leaves the home and waits, but not for a sender that is stopped. */
int mep_route_outwait_gather(MPIR_Comm *comm);

/* After MPI_Comm_set_info. It waits if an assertion that was relied on is gone. */
int mep_route_heed_hints(MPIR_Comm *comm);
void mep_route_close(MPIR_Comm *comm);

#endif
