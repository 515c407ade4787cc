#include "coll/internode/wire.h"

#include "p2p/receive.h"
#include "p2p/send.h"
#include <errno.h>

static void end(struct mep_op *op)
{
    atomic_store_explicit(&MEP_CONTAINER(op, struct mep_wire, op)->busy, false,
                          memory_order_release);
}

static void begin(struct mep_wire *wire, unsigned rank, struct mep_span data, bool receives)
{
    wire->op = (struct mep_op){
        .data = data.start, .bytes = data.bytes, .layout = data.layout, .done = end};
    wire->receives = receives;
    wire->rank = rank;
    atomic_init(&wire->busy, true);
}

void mep_wire_send(struct mep_team *team, struct mep_wire *wire, unsigned rank, unsigned channel,
                   struct mep_span data)
{
    struct mep_endpoint *endpoint = team->waiter.endpoint;
    struct mep_key key = {team->context, (int)team->rank, team->first_tag + (int)channel};
    mep_endpoint_enter(endpoint);
    if (!data.layout &&
        mep_send_quick(endpoint, team->peers[rank], key, data.start, data.bytes, false)) {
        mep_wire_clear(wire);
    } else {
        begin(wire, rank, data, false);
        wire->op.entry.key = key;
        mep_send(endpoint, team->peers[rank], &wire->op);
        mep_buffer_want(&wire->op, MEP_NEED_AWAITED);
    }
    mep_endpoint_leave(endpoint);
}

void mep_wire_receive(struct mep_team *team, struct mep_wire *wire, unsigned rank, unsigned channel,
                      struct mep_span data)
{
    struct mep_endpoint *endpoint = team->waiter.endpoint;
    begin(wire, rank, data, true);
    mep_endpoint_enter(endpoint);
    mep_receive(endpoint, &wire->op,
                (struct mep_key){team->context, (int)rank, team->first_tag + (int)channel});
    mep_endpoint_leave(endpoint);
}

void mep_wire_finish(struct mep_team *team, struct mep_wire *wire, int *error)
{
    struct mep_wait wait = {.comm = team->waiter.comm, .rank = (int)wire->rank};
    while (!mep_wire_is_over(wire))
        mep_waiter_round(&team->waiter, &wait);
    if (wire->receives && wire->op.total != wire->op.bytes)
        *error = wire->op.total > wire->op.bytes ? -EMSGSIZE : -EPROTO;
    wire->receives = false;
}
