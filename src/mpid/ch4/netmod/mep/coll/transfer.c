#include "coll/transfer.h"

#include "p2p/receive.h"
#include "p2p/send.h"
#include <stdlib.h>

struct mep_transfer {
    struct mep_op op;
    struct mep_coll_request *request;
    struct mep_transfer *next, *next_idle;
    unsigned slot, rank;
    bool is_busy, may_be_shorter;
};

static void end(struct mep_op *op)
{
    struct mep_transfer *transfer = MEP_CONTAINER(op, struct mep_transfer, op);
    struct mep_coll_request *request = transfer->request;
    transfer->is_busy = false;
    transfer->next_idle = request->idle_transfers;
    request->idle_transfers = transfer;
    unsigned left = mep_count_of(&request->pending[transfer->slot]) - 1;
    /* Release, paired with the acquire in request.c, for the data: a helper may have received it.
     */
    atomic_store_explicit(&request->pending[transfer->slot], left, memory_order_release);
    if (!left)
        mep_coll_request_wake(request);
}

static void end_receive(struct mep_op *op)
{
    struct mep_transfer *transfer = MEP_CONTAINER(op, struct mep_transfer, op);
    const struct mep_schedule *schedule = &transfer->request->schedule;
    if (MEP_UNLIKELY(schedule->mirror))
        mep_mirror_wrote(schedule->mirror, (struct mep_span){op->data, op->bytes, op->layout},
                         schedule->writes_once);
    if (MEP_UNLIKELY(op->total > op->bytes))
        transfer->request->message_error = -EMSGSIZE;
    else if (MEP_UNLIKELY(op->error_bits || (op->total < op->bytes && !transfer->may_be_shorter)))
        transfer->request->message_error = -EPROTO;
    end(op);
}

static struct mep_op *begin(struct mep_coll_request *request, const struct mep_step *step,
                            void (*done)(struct mep_op *op))
{
    struct mep_transfer *transfer = request->idle_transfers;
    if (MEP_LIKELY(transfer)) {
        request->idle_transfers = transfer->next_idle;
    } else {
        transfer = mep_alloc_lines(sizeof *transfer);
        transfer->request = request;
        transfer->next = request->transfers;
        request->transfers = transfer;
        request->transfer_count++;
    }
    struct mep_span data = step->message.data;
    transfer->op = (struct mep_op){
        .data = data.start, .bytes = data.bytes, .layout = data.layout, .done = done};
    transfer->slot = step->slot;
    transfer->rank = step->message.rank;
    transfer->is_busy = true;
    transfer->may_be_shorter = step->message.may_be_shorter;
    mep_count_add(&request->pending[step->slot], 1);
    return &transfer->op;
}

/* In an intercommunicator's context, the own group's ranks are sources after the other's. */
static struct mep_key key_of(const struct mep_coll_request *request, const struct mep_step *step)
{
    const struct mep_route *route = request->route;
    unsigned rank = step->message.rank;
    bool is_local = rank < route->local_count, sends = step->kind == MEP_STEP_SEND;
    unsigned source = sends ? (unsigned)route->rank : is_local ? rank : rank - route->local_count;
    return (struct mep_key){sends && !is_local ? route->remote_context : route->context,
                            (int)(source + (is_local ? route->remote_count : 0)), request->tag};
}

void mep_transfer_start(struct mep_coll_request *request, const struct mep_step *step, bool lazily)
{
    struct mep_endpoint *endpoint = request->scheduler->endpoint;
    struct mep_key key = key_of(request, step);
    struct mep_span data = step->message.data;
    if (step->kind == MEP_STEP_RECEIVE) {
        struct mep_op *op = begin(request, step, end_receive);
        if (lazily)
            mep_receive_lazily(endpoint, op, key);
        else
            mep_receive(endpoint, op, key);
        return;
    }
    uint32_t peer = request->route->peers[step->message.rank];
    /* What is sent after an error may be wrong, and so its receiver fails too. */
    bool is_suspect = request->message_error;
    if (!data.layout && !is_suspect &&
        mep_send_quick(endpoint, peer, key, data.start, data.bytes, false))
        return;
    struct mep_op *op = begin(request, step, end);
    op->entry.key = key;
    op->error_bits = is_suspect;
    mep_send(endpoint, peer, op);
    mep_buffer_want(op, MEP_NEED_AWAITED);
}

int mep_transfers_awaited(const struct mep_coll_request *request, unsigned slot)
{
    const struct mep_route *route = request->route;
    unsigned first = route->remote_count ? route->local_count : 0;
    for (const struct mep_transfer *transfer = request->transfers; transfer;
         transfer = transfer->next) {
        if (transfer->is_busy && transfer->slot == slot && transfer->rank >= first)
            return (int)(transfer->rank - first);
    }
    return MEP_ANY_SOURCE;
}

size_t mep_transfers_bytes(const struct mep_coll_request *request)
{
    return request->transfer_count * sizeof(struct mep_transfer);
}

void mep_transfers_destroy(struct mep_coll_request *request)
{
    for (struct mep_transfer *transfer = request->transfers, *next; transfer; transfer = next) {
        next = transfer->next;
        free(transfer);
    }
}
