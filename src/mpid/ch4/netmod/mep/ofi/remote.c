#include "ofi/remote.h"

#include "ofi/conn.h"
#include <stdlib.h>

bool mep_remote_expose(struct mep_endpoint *endpoint, void *start, size_t bytes,
                       struct mep_exposure *exposure)
{
    return mep_fabric.rma_for_windows &&
           mep_port_expose(mep_ofi_open_port(endpoint), start, bytes, true, exposure);
}

void mep_remote_conceal(struct mep_endpoint *endpoint, struct mep_exposure *exposure)
{
    mep_port_conceal(mep_ofi_open_port(endpoint), exposure);
}

bool mep_remote_access(struct mep_endpoint *endpoint, uint32_t peer, bool writing, void *data,
                       size_t bytes, uint64_t address, uint64_t key, atomic_uint *pending)
{
    struct mep_ofi_conn *conn = mep_ofi_conn_of(mep_endpoint_conn(endpoint, peer));
    if (!mep_fabric.rma_for_windows || conn->address == FI_ADDR_NOTAVAIL ||
        bytes > mep_fabric_largest_transfer())
        return false;
    struct mep_transfer *transfer = mep_alloc(sizeof *transfer);
    *transfer = (struct mep_transfer){.kind = writing ? MEP_BULK_WRITE : MEP_BULK_READ,
                                      .bytes = bytes,
                                      .pending = pending,
                                      .data = data,
                                      .tag = key,
                                      .remote_address = address};
    atomic_fetch_add_explicit(pending, 1, memory_order_relaxed);
    if (!mep_port_post_bulk(mep_ofi_port(conn->base.link), transfer, conn->address))
        return true;
    atomic_fetch_sub_explicit(pending, 1, memory_order_relaxed);
    free(transfer);
    return false;
}
