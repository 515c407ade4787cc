/* Registrations with UCX. */
#include "transport/net/ucx/worker.h"
#include <errno.h>

/* If its NIC cannot reach the memory, UCX copies it by itself. */
bool mep_ucx_takes_gpu(void *handle, void *start, size_t bytes, int ordinal)
{
    struct ucx_device *device = handle;
    (void)start, (void)bytes, (void)ordinal;
    ucp_context_attr_t facts = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return mep_ucp.context_query(device->context, &facts) == UCS_OK &&
           facts.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
}

static int pack_rkey(struct ucx_device *device, ucp_mem_h memory, struct mep_rkey *rkey)
{
    void *packed;
    size_t bytes;
    int error = mep_ucp_result(mep_ucp.rkey_pack(device->context, memory, &packed, &bytes));
    if (error)
        return error;
    memcpy(rkey->bytes, packed, mep_min(bytes, sizeof rkey->bytes));
    mep_ucp.rkey_buffer_release(packed);
    return bytes > sizeof rkey->bytes ? -EMSGSIZE : 0;
}

int mep_ucx_register_remote(void *handle, void *start, size_t bytes, bool writable,
                            struct mep_registration *registered)
{
    struct ucx_device *device = handle;
    (void)writable; /* only windows come here */
    ucp_mem_h memory;
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = start,
                                   .length = bytes};
    int error = mep_ucp_result(mep_ucp.mem_map(device->context, &params, &memory));
    if (error)
        return error;
    if ((error = pack_rkey(device, memory, &registered->rkey))) {
        mep_ucp.mem_unmap(device->context, memory);
        return error;
    }
    registered->handle = memory;
    registered->address = (uintptr_t)start;
    registered->key = 0;
    return 0;
}

void mep_ucx_deregister_remote(void *handle, struct mep_registration *registered)
{
    struct ucx_device *device = handle;
    mep_ucp.mem_unmap(device->context, registered->handle);
}

int mep_ucx_make_key(mep_route to, const struct mep_rkey *rkey, uint64_t *key)
{
    ucp_rkey_h unpacked;
    int error = mep_ucx_readiness(peer_at(to));
    if (!error)
        error = mep_ucp_result(mep_ucp.ep_rkey_unpack(peer_at(to)->ep, rkey->bytes, &unpacked));
    if (!error)
        *key = (uintptr_t)unpacked;
    return error;
}

void mep_ucx_drop_key(uint64_t key)
{
    mep_ucp.rkey_destroy((ucp_rkey_h)(uintptr_t)key);
}
