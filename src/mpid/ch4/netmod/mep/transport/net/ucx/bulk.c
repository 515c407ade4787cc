/* The transfers of UCX that are no frames. */
#include "transport/net/memory/registry.h"
#include "transport/net/ucx/worker.h"

void mep_ucx_note_memory(const struct mep_net_transfer *bulk, ucp_request_param_t *params)
{
    if (mep_net_transfer_gpu(bulk))
        params->memory_type = UCS_MEMORY_TYPE_CUDA;
    if (bulk->mr) {
        params->op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        params->memh = bulk->mr->memory.handle;
    }
}

/* UCX does by messages what the NIC cannot. */
bool mep_ucx_has_atomics(void *handle)
{
    (void)handle;
    return true;
}

static ucs_status_ptr_t start_atomic(ucp_ep_h ep, const struct mep_net_transfer *bulk,
                                     ucp_request_param_t params)
{
    struct mep_net_atomic *words = (void *)bulk->data;
    bool swaps = bulk->kind == MEP_ATOMIC_SWAP;
    ucp_atomic_op_t op = swaps                              ? UCP_ATOMIC_OP_CSWAP
                         : bulk->kind == MEP_ATOMIC_REPLACE ? UCP_ATOMIC_OP_SWAP
                                                            : UCP_ATOMIC_OP_ADD;
    /* A swap takes its new value from where the old one goes, and a read adds 0. */
    words->result = words->operand;
    if (bulk->kind == MEP_ATOMIC_READ)
        words->operand = 0;
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    params.datatype = ucp_dt_make_contig(bulk->bytes);
    params.reply_buffer = &words->result;
    return mep_ucp.atomic_op_nbx(ep, op, swaps ? &words->expected : &words->operand, 1,
                                 bulk->remote_address, (ucp_rkey_h)(uintptr_t)bulk->tag, &params);
}

static ucs_status_ptr_t start_bulk(ucp_ep_h ep, const struct mep_net_transfer *bulk,
                                   ucp_request_param_t params)
{
    if (bulk->kind >= MEP_ATOMIC_READ)
        return start_atomic(ep, bulk, params);
    mep_ucx_note_memory(bulk, &params);
    ucp_rkey_h key = (ucp_rkey_h)(uintptr_t)bulk->tag;
    if (bulk->kind == MEP_BULK_SEND)
        return mep_ucp.tag_send_nbx(ep, bulk->data, bulk->bytes, bulk->tag, &params);
    if (bulk->kind == MEP_BULK_READ)
        return mep_ucp.get_nbx(ep, bulk->data, bulk->bytes, bulk->remote_address, key, &params);
    return mep_ucp.put_nbx(ep, bulk->data, bulk->bytes, bulk->remote_address, key, &params);
}

int mep_ucx_post_bulk(struct ucx_device *device, struct mep_net_transfer *transfer, mep_route to)
{
    if (transfer->kind == MEP_BULK_RECEIVE) {
        mep_ucx_post_receive(device, transfer, transfer->data, transfer->bytes, transfer->tag, 0);
        return 0;
    }
    struct peer *peer = peer_at(to);
    int error = mep_ucx_readiness(peer);
    if (error)
        return error;
    bool flushed = transfer->kind == MEP_BULK_WRITE || transfer->to_dynamic;
    ucp_request_param_t params = mep_ucx_reporting_to(transfer);
    mep_ucx_hold(device, transfer, 1 + flushed);
    mep_ucx_step_began(transfer, 0, start_bulk(peer->ep, transfer, params));
    if (flushed)
        mep_ucx_step_began(transfer, 1, mep_ucp.ep_flush_nbx(peer->ep, &params));
    return 0;
}
