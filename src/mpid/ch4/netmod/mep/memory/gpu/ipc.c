#include "memory/gpu/ipc.h"

#include "engine/endpoint.h"
#include "transport/shm/segment.h"
#include "util/trace.h"
#include <pthread.h>
#include <stdlib.h>

enum { MAX_KEPT = 256 };

struct mep_ipc_mapping {
    struct mep_list link;
    uint32_t peer;
    uint64_t peer_base, bytes, id;
    struct mep_gpu_context *context;
    uint64_t context_id;
    char *base;
    unsigned users;
};

struct refusal {
    struct refusal *next;
    uint32_t peer;
    struct mep_gpu_context *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list mappings = {&mappings, &mappings}; /* the last used comes last */
static struct refusal *refusals;

static bool has_refused(uint32_t peer, const struct mep_gpu_context *context)
{
    pthread_mutex_lock(&lock);
    const struct refusal *refusal = refusals;
    while (refusal && (refusal->peer != peer || refusal->context != context))
        refusal = refusal->next;
    pthread_mutex_unlock(&lock);
    return refusal;
}

bool mep_ipc_reaches(const struct mep_job *job, uint32_t peer, struct mep_gpu_context *context)
{
    return mep_settings.cuda_ipc != MEP_IPC_OFF && mep_segment_member(job->segment, peer) >= 0 &&
           !has_refused(peer, context);
}

void mep_ipc_give_up(uint32_t peer, struct mep_gpu_context *context)
{
    struct refusal *refusal = mep_alloc(sizeof *refusal);
    pthread_mutex_lock(&lock);
    *refusal = (struct refusal){refusals, peer, context};
    refusals = refusal;
    pthread_mutex_unlock(&lock);
}

struct mep_ipc_handle mep_ipc_export(const struct mep_gpu_buffer *buffer)
{
    struct mep_ipc_handle exported = {.id = buffer->id};
    if (mep_settings.cuda_ipc == MEP_IPC_OFF || !buffer->shareable || buffer->layout)
        return exported;
    mep_gpu_runtime.enter(buffer->context);
    if (mep_gpu_runtime.share(buffer->start, &exported))
        exported.address = (uintptr_t)buffer->start;
    mep_gpu_runtime.leave();
    return exported;
}

/* The current context is the mapping's. */
static void unmap(struct mep_ipc_mapping *mapping)
{
    mep_gpu_runtime.unmap(mapping->base);
    mep_list_remove(&mapping->link);
    free(mapping);
}

/* On its way, drops kept mappings that are too many, or whose addresses the peer has allocated
 * again: the driver refuses to map the new memory beside those. Other contexts' are left alone,
 * since the program may have destroyed these. */
static struct mep_ipc_mapping *find(uint32_t peer, const struct mep_ipc_handle *exported,
                                    uint64_t context_id)
{
    unsigned kept = 0;
    for (struct mep_list *link = mappings.prev, *earlier; link != &mappings; link = earlier) {
        struct mep_ipc_mapping *mapping = MEP_CONTAINER(link, struct mep_ipc_mapping, link);
        earlier = link->prev;
        if (mapping->context_id != context_id)
            continue;
        bool overlaps = mapping->peer == peer &&
                        mapping->peer_base < exported->base + exported->bytes &&
                        exported->base < mapping->peer_base + mapping->bytes;
        if (overlaps && mapping->id == exported->id)
            return mapping;
        if (!mapping->users && (overlaps || ++kept >= MAX_KEPT))
            unmap(mapping);
    }
    return NULL;
}

struct mep_ipc_mapping *mep_ipc_map(uint32_t peer, const struct mep_ipc_handle *exported,
                                    struct mep_gpu_context *context, char **address)
{
    if (!exported->address)
        return NULL;
    uint64_t context_id = mep_gpu_runtime.context_id(context);
    mep_gpu_runtime.enter(context);
    pthread_mutex_lock(&lock);
    struct mep_ipc_mapping *mapping = find(peer, exported, context_id);
    char *base = mapping ? NULL : mep_gpu_runtime.map(exported);
    if (!mapping)
        MEP_TRACE(MEP_TRACE_MEMORY, "%llu bytes of rank %u's device memory %s",
                  (unsigned long long)exported->bytes, peer,
                  base ? "are mapped" : "cannot be mapped");
    if (mapping) {
        mep_list_remove(&mapping->link);
    } else if (base) {
        mapping = mep_alloc(sizeof *mapping);
        *mapping = (struct mep_ipc_mapping){.peer = peer,
                                            .peer_base = exported->base,
                                            .bytes = exported->bytes,
                                            .id = exported->id,
                                            .context = context,
                                            .context_id = context_id,
                                            .base = base};
    }
    if (mapping) {
        mep_list_append(&mappings, &mapping->link);
        mapping->users++;
        *address = mapping->base + (exported->address - exported->base);
    }
    pthread_mutex_unlock(&lock);
    mep_gpu_runtime.leave();
    return mapping;
}

void mep_ipc_release(struct mep_ipc_mapping *mapping, bool keeps)
{
    pthread_mutex_lock(&lock);
    if (!--mapping->users && !keeps) {
        mep_gpu_runtime.enter(mapping->context);
        unmap(mapping);
        mep_gpu_runtime.leave();
    }
    pthread_mutex_unlock(&lock);
}
