#include "rma/remote.h"

#include "transport/net/conn.h"
#include <stdlib.h>

/* Others' accesses are then served by our polls, which do not report them. A target that took
 * itself for idle would sleep, and answer one access in each half millisecond. */
static bool is_emulated(const struct mep_endpoint *endpoint)
{
    return !endpoint->job->network->rma_for_messages;
}

bool mep_remote_register(struct mep_endpoint *endpoint, void *start, size_t bytes,
                         struct mep_registration *memory)
{
    if (!endpoint->job->network || !endpoint->job->network->rma_for_windows ||
        !mep_port_register(mep_net_open_port(endpoint), start, bytes, true, memory))
        return false;
    endpoint->needs_polling += is_emulated(endpoint);
    return true;
}

void mep_remote_deregister(struct mep_endpoint *endpoint, struct mep_registration *memory)
{
    endpoint->needs_polling -= is_emulated(endpoint);
    mep_port_deregister(mep_net_open_port(endpoint), memory);
}

/* A window's memory is registered on its endpoint's own port. NULL until that has a route. */
static struct mep_net_conn *wired_conn(struct mep_endpoint *endpoint, uint32_t peer)
{
    struct mep_net_conn *conn = mep_net_conn_of(mep_endpoint_conn(endpoint, peer));
    mep_wireup_begin(conn);
    return conn->route != MEP_NO_ROUTE ? conn : NULL;
}

uint64_t mep_remote_make_key(struct mep_endpoint *endpoint, uint32_t peer,
                             const struct mep_rkey *rkey)
{
    struct mep_net_conn *conn = wired_conn(endpoint, peer);
    uint64_t key;
    return conn && mep_port_make_key(mep_net_port(conn->base.link), conn->route, rkey, &key) ? key
                                                                                             : 0;
}

void mep_remote_drop_key(struct mep_endpoint *endpoint, uint64_t key)
{
    mep_port_drop_key(mep_net_open_port(endpoint), key);
}

bool mep_remote_access(struct mep_endpoint *endpoint, uint32_t peer, bool writing, void *data,
                       size_t bytes, uint64_t address, uint64_t key, atomic_uint *pending)
{
    struct mep_net_conn *conn =
        endpoint->job->network->rma_for_windows ? wired_conn(endpoint, peer) : NULL;
    if (!conn || bytes > endpoint->job->network->largest_transfer)
        return false;
    struct mep_net_transfer *transfer = mep_alloc(sizeof *transfer);
    *transfer = (struct mep_net_transfer){.kind = writing ? MEP_BULK_WRITE : MEP_BULK_READ,
                                          .peer = peer,
                                          .bytes = bytes,
                                          .pending = pending,
                                          .data = data,
                                          .tag = key,
                                          .remote_address = address};
    atomic_fetch_add_explicit(pending, 1, memory_order_relaxed);
    if (!mep_port_post_bulk(mep_net_port(conn->base.link), transfer, conn->route))
        return true;
    atomic_fetch_sub_explicit(pending, 1, memory_order_relaxed);
    free(transfer);
    return false;
}
