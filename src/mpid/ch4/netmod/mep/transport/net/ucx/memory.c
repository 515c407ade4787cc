/* Registrations with UCX. */
#include "transport/net/nic/rdma.h"
#include "transport/net/ucx/worker.h"
#include "transport/net/variables.h"
#include "util/resources.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

/* UCX posts 4,096 buffers for each of its two transports on a NIC, a connected one and one for
 * datagrams. They are shared among all peers, so a small job has no use for so many. */
enum { LEAST_POSTED = 128, MOST_POSTED = 2048, POOL_GROWTH = 64 };
enum { SHORTEST_SEND_QUEUE = 8, LONGEST_SEND_QUEUE = 256 };
/* A frame is then one message to the NIC. In UCX's usual 8 KiB it would be three. */
enum { SEGMENT_BYTES = MEP_FRAME_BYTES + 256 };
enum { BUFFER_PAIR_BYTES = SEGMENT_BYTES + (5 << 10), OTHER_PINNED_BYTES = 1 << 20 };

static size_t pinned_with(unsigned posted)
{
    return (size_t)(posted + 2 * POOL_GROWTH) * BUFFER_PAIR_BYTES + OTHER_PINNED_BYTES;
}

/* Each send on a connection's queue holds a buffer. Returns what they pin beyond the first few. */
static size_t shorten_send_queues(size_t peers, size_t room)
{
    size_t buffers = POOL_GROWTH + room / SEGMENT_BYTES / POOL_GROWTH * POOL_GROWTH;
    size_t length = LONGEST_SEND_QUEUE;
    while (length > SHORTEST_SEND_QUEUE && length * peers > buffers)
        length /= 2;
    if (length < LONGEST_SEND_QUEUE)
        mep_variable_prefer("UCX_RC_TX_QUEUE_LEN", "%zu", length);
    return (mep_min(mep_round_up(length * peers, POOL_GROWTH), buffers) - POOL_GROWTH) *
           SEGMENT_BYTES;
}

/* From Linux 5.12, fork gives the child a copy of pinned pages. */
static bool fork_copies_pinned(void)
{
    struct utsname system;
    return !uname(&system) && strverscmp(system.release, "5.12") >= 0;
}

void mep_ucp_prepare_memory(void)
{
    /* With no RDMA port, UCX would warn that the variable is unused. */
    struct mep_rdma_port *ports;
    size_t count = mep_rdma_ports(&ports);
    free(ports);
    /* Else a child lacks each page that UCX has registered, with whatever shares it. */
    if (count && fork_copies_pinned() && mep_variable_prefer("UCX_IB_FORK_INIT", "n"))
        mep_ucp.spares_fork_init = true;
}

void mep_ucp_describe_memory(struct mep_network *network)
{
    if (!(network->pins_memory = network->locks_memory = mep_ucp.has_nic && !network->uses_sockets))
        return;
    uint64_t limit = mep_locked_memory_limit();
    unsigned posted = LEAST_POSTED, peers = network->job ? network->job->size - 1 : 0;
    while (posted < MOST_POSTED && posted / LEAST_POSTED < peers &&
           pinned_with(2 * posted) <= limit / 4)
        posted *= 2;
    mep_variable_prefer("UCX_IB_SEG_SIZE", "%d", SEGMENT_BYTES);
    mep_variable_prefer("UCX_IB_RX_QUEUE_LEN", "%u", posted);
    mep_variable_prefer("UCX_IB_RX_BUFS_GROW", "%d", POOL_GROWTH);
    mep_variable_prefer("UCX_IB_TX_BUFS_GROW", "%d", POOL_GROWTH);
    network->pinned_bytes = pinned_with(posted);
    /* Further endpoints and registrations need room too. */
    if (limit != UINT64_MAX && limit >= network->pinned_bytes)
        network->pinned_bytes +=
            shorten_send_queues(peers ? peers : 1, (limit - network->pinned_bytes) / 8);
}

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

/* UCX's cache stays on: GPUs need it, and in 1.13 so does a get, which ignores our handle. It is
 * cleared of a fresh registration's range when that begins and ends, and so holds what we hold. */
static void clear_cache(const struct mep_registration *registered)
{
    if (registered->fresh_bytes)
        mep_ucp.vm_munmap((void *)(uintptr_t)registered->address, registered->fresh_bytes);
}

int mep_ucx_register_remote(void *handle, void *start, size_t bytes, unsigned access,
                            struct mep_registration *registered)
{
    struct ucx_device *device = handle;
    ucp_mem_h memory;
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                 UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                   .address = start,
                                   .length = bytes,
                                   .memory_type = UCS_MEMORY_TYPE_HOST};
    *registered = (struct mep_registration){.fresh_bytes = access & MEP_MR_AFRESH ? bytes : 0,
                                            .address = (uintptr_t)start};
    clear_cache(registered);
    /* A failure is no error: UCX registers for writing too, which constants do not allow. */
    mep_ucp_mute_log(true);
    int error = mep_ucp_result(mep_ucp.mem_map(device->context, &params, &memory));
    mep_ucp_mute_log(false);
    if (error) {
        clear_cache(registered);
        return error;
    }
    registered->handle = memory;
    if (access & MEP_MR_REMOTE_READ && (error = pack_rkey(device, memory, &registered->rkey)))
        mep_ucx_deregister_remote(device, registered);
    return error;
}

void mep_ucx_deregister_remote(void *handle, struct mep_registration *registered)
{
    struct ucx_device *device = handle;
    clear_cache(registered);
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
