/* The transfers of libfabric that are no frames. */
#include "transport/net/memory/registry.h"
#include "transport/net/ofi/device.h"
#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

static ssize_t post_write(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    struct scratch *scratch = scratch_of(bulk);
    scratch->here = (struct iovec){bulk->data, bulk->bytes};
    scratch->there = (struct fi_rma_iov){bulk->remote_address, bulk->bytes, bulk->tag};
    struct fi_msg_rma write = {.msg_iov = &scratch->here,
                               .desc = &scratch->descriptor,
                               .iov_count = 1,
                               .addr = to,
                               .rma_iov = &scratch->there,
                               .rma_iov_count = 1,
                               .context = bulk};
    return fi_writemsg(device->ep, &write,
                       FI_DELIVERY_COMPLETE | FI_COMPLETION |
                           (bulk->bytes <= device->inject_bytes ? FI_INJECT : 0));
}

static const enum fi_op atomic_ops[] = {[MEP_ATOMIC_READ] = FI_ATOMIC_READ,
                                        [MEP_ATOMIC_ADD] = FI_SUM,
                                        [MEP_ATOMIC_REPLACE] = FI_ATOMIC_WRITE,
                                        [MEP_ATOMIC_SWAP] = FI_CSWAP};

bool mep_ofi_has_atomics(void *handle)
{
    struct ofi_device *device = handle;
    bool has = device->offer->caps & FI_ATOMIC;
    for (int kind = MEP_ATOMIC_READ; has && kind <= MEP_ATOMIC_SWAP; kind++) {
        __typeof__(fi_fetch_atomicvalid) *refuses =
            kind == MEP_ATOMIC_SWAP ? fi_compare_atomicvalid : fi_fetch_atomicvalid;
        has = !refuses(device->ep, FI_UINT32, atomic_ops[kind], &(size_t){0}) &&
              !refuses(device->ep, FI_UINT64, atomic_ops[kind], &(size_t){0});
    }
    return has;
}

/* All fetch, since only the result shows that one has been done. */
static ssize_t post_atomic(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    struct mep_net_atomic *words = (void *)bulk->data;
    void *descriptor = scratch_of(bulk)->descriptor;
    enum fi_datatype type = bulk->bytes == 8 ? FI_UINT64 : FI_UINT32;
    if (bulk->kind == MEP_ATOMIC_SWAP)
        return fi_compare_atomic(device->ep, &words->operand, 1, descriptor, &words->expected,
                                 descriptor, &words->result, descriptor, to, bulk->remote_address,
                                 bulk->tag, type, FI_CSWAP, bulk);
    return fi_fetch_atomic(device->ep, &words->operand, 1, descriptor, &words->result, descriptor,
                           to, bulk->remote_address, bulk->tag, type, atomic_ops[bulk->kind], bulk);
}

ssize_t mep_ofi_post_bulk(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    void *descriptor = scratch_of(bulk)->descriptor =
        bulk->mr ? fi_mr_desc(bulk->mr->memory.handle) : device->frames_descriptor;
    if (bulk->kind >= MEP_ATOMIC_READ)
        return post_atomic(device, bulk, to);
    switch (bulk->kind) {
    case MEP_BULK_SEND:
        return fi_tsend(device->ep, bulk->data, bulk->bytes, descriptor, to, bulk->tag, bulk);
    case MEP_BULK_READ:
        return fi_read(device->ep, bulk->data, bulk->bytes, descriptor, to, bulk->remote_address,
                       bulk->tag, bulk);
    case MEP_BULK_WRITE:
        return post_write(device, bulk, to);
    default:
        return fi_trecv(device->ep, bulk->data, bulk->bytes, descriptor, FI_ADDR_UNSPEC, bulk->tag,
                        0, bulk);
    }
}
