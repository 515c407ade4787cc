/* CUDA leaves it undefined what happens if memory is freed while another process has it mapped. So
 * a mapping ends with its last user, unless the settings say to keep it. */
#include "memory/cuda/ipc.h"

#include "engine/endpoint.h"
#include "transport/shm/segment.h"
#include <pthread.h>
#include <stdlib.h>

enum { MAX_KEPT = 64 };

struct mep_ipc_mapping {
    struct mep_list link;
    uint32_t peer;
    uint64_t peer_base, id;
    CUcontext context;
    uint64_t context_id;
    CUdeviceptr base;
    unsigned users;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list mappings = {&mappings, &mappings}; /* the last used comes last */

bool mep_ipc_reaches(const struct mep_job *job, uint32_t peer)
{
    return mep_settings.cuda_ipc != MEP_IPC_OFF && mep_segment_member(job->segment, peer) >= 0;
}

struct mep_ipc_handle mep_ipc_export(const struct mep_gpu_buffer *buffer)
{
    struct mep_ipc_handle exported = {.id = buffer->id};
    CUdeviceptr base = 0;
    size_t bytes;
    if (mep_settings.cuda_ipc == MEP_IPC_OFF || !buffer->shareable || buffer->layout)
        return exported;
    mep_gpu_enter(buffer->context);
    if (!mep_cuda.cuMemGetAddressRange(&base, &bytes, (uintptr_t)buffer->start) &&
        !mep_cuda.cuIpcGetMemHandle(&exported.handle, base))
        exported.address = (uintptr_t)buffer->start;
    mep_gpu_leave();
    exported.base = base;
    return exported;
}

/* The current context is the mapping's. */
static void unmap(struct mep_ipc_mapping *mapping)
{
    mep_gpu_check(mep_cuda.cuIpcCloseMemHandle(mapping->base), "unmap another rank's memory");
    mep_list_remove(&mapping->link);
    free(mapping);
}

/* On its way, drops kept mappings that are too many, or whose memory has been replaced. Those of
 * other contexts are left alone, since the program may have destroyed these. */
static struct mep_ipc_mapping *find(uint32_t peer, const struct mep_ipc_handle *exported,
                                    uint64_t context_id)
{
    unsigned kept = 0;
    for (struct mep_list *link = mappings.prev, *earlier; link != &mappings; link = earlier) {
        struct mep_ipc_mapping *mapping = MEP_CONTAINER(link, struct mep_ipc_mapping, link);
        earlier = link->prev;
        if (mapping->context_id != context_id)
            continue;
        bool same_place = mapping->peer == peer && mapping->peer_base == exported->base;
        if (same_place && mapping->id == exported->id)
            return mapping;
        if (!mapping->users && (same_place || ++kept >= MAX_KEPT))
            unmap(mapping);
    }
    return NULL;
}

struct mep_ipc_mapping *mep_ipc_map(uint32_t peer, const struct mep_ipc_handle *exported,
                                    CUcontext context, char **address)
{
    if (!exported->address)
        return NULL;
    uint64_t context_id = mep_gpu_context_id(context);
    CUdeviceptr base;
    mep_gpu_enter(context);
    pthread_mutex_lock(&lock);
    struct mep_ipc_mapping *mapping = find(peer, exported, context_id);
    if (mapping) {
        mep_list_remove(&mapping->link);
    } else if (!mep_cuda.cuIpcOpenMemHandle(&base, exported->handle,
                                            CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)) {
        mapping = mep_alloc(sizeof *mapping);
        *mapping = (struct mep_ipc_mapping){.peer = peer,
                                            .peer_base = exported->base,
                                            .id = exported->id,
                                            .context = context,
                                            .context_id = context_id,
                                            .base = base};
    }
    if (mapping) {
        mep_list_append(&mappings, &mapping->link);
        mapping->users++;
        *address = (char *)(uintptr_t)(mapping->base + (exported->address - exported->base));
    }
    pthread_mutex_unlock(&lock);
    mep_gpu_leave();
    return mapping;
}

void mep_ipc_release(struct mep_ipc_mapping *mapping)
{
    pthread_mutex_lock(&lock);
    if (!--mapping->users && mep_settings.cuda_ipc != MEP_IPC_KEEP) {
        mep_gpu_enter(mapping->context);
        unmap(mapping);
        mep_gpu_leave();
    }
    pthread_mutex_unlock(&lock);
}
