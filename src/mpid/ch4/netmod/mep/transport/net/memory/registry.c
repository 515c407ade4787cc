#include "transport/net/memory/registry.h"

#include "memory/arena.h"
#include "transport/net/memory/loader.h"
#include "util/notice.h"
#include "util/resources.h"
#include "util/trace.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct mep_registry {
    size_t page_bytes;
    uint64_t limit; /* of ulimit -l, or UINT64_MAX */

    /* No port's lock is taken under it. */
    pthread_mutex_t mutex;
    uint64_t needed_bytes, optional_bytes; /* that are locked */
    uint64_t clock;
    struct mep_mr *dropped; /* for `leave` to deregister */
    unsigned count;
    /* The spans lie apart from the rest so that a search reads few lines. */
    struct mep_interval spans[MEP_MOST_KEPT_MRS];
    struct mep_mr *kept[MEP_MOST_KEPT_MRS];
};

static struct mep_interval whole_pages(const struct mep_registry *registry,
                                       struct mep_interval span)
{
    return (struct mep_interval){span.start - span.start % registry->page_bytes,
                                 mep_round_up(span.end, registry->page_bytes)};
}

static size_t locked_by(const struct mep_registry *registry, struct mep_interval span)
{
    span = whole_pages(registry, span);
    return span.end - span.start;
}

static void deregister(struct mep_mr *mr)
{
    mep_port_deregister(mr->port, &mr->memory);
    free(mr);
}

static void leave(struct mep_registry *registry)
{
    struct mep_mr *mr = registry->dropped;
    registry->dropped = NULL;
    pthread_mutex_unlock(&registry->mutex);
    for (struct mep_mr *next; mr; mr = next) {
        next = mr->next;
        deregister(mr);
    }
}

static void drop_if_done(struct mep_registry *registry, struct mep_mr *mr)
{
    if (mr->users || mr->is_kept)
        return;
    registry->optional_bytes -= locked_by(registry, mr->span);
    mr->next = registry->dropped;
    registry->dropped = mr;
}

static void forget(struct mep_registry *registry, unsigned index)
{
    struct mep_mr *mr = registry->kept[index];
    registry->kept[index] = registry->kept[--registry->count];
    registry->spans[index] = registry->spans[registry->count];
    mr->is_kept = false;
    drop_if_done(registry, mr);
}

static void forget_span(void *argument, struct mep_interval span)
{
    struct mep_registry *registry = argument;
    for (unsigned index = registry->count; index--;) {
        if (mep_intervals_overlap(registry->spans[index], span))
            forget(registry, index);
    }
}

/* Returns false if all are in use. */
static bool evict_oldest(struct mep_registry *registry)
{
    int oldest = -1;
    for (int index = 0; index < (int)registry->count; index++) {
        const struct mep_mr *mr = registry->kept[index];
        if (!mr->users && (oldest < 0 || mr->last_use < registry->kept[oldest]->last_use))
            oldest = index;
    }
    if (oldest >= 0)
        forget(registry, oldest);
    return oldest >= 0;
}

static bool make_room(struct mep_registry *registry, uint64_t bytes, bool is_needed)
{
    uint64_t room = (registry->limit - registry->needed_bytes) / (is_needed ? 1 : 2);
    if (bytes > room)
        return false;
    while (registry->optional_bytes > room - bytes) {
        if (!evict_oldest(registry))
            return false;
    }
    return true;
}

bool mep_registry_reserve(struct mep_network *network, int64_t bytes, bool is_needed)
{
    struct mep_registry *registry = network->registry;
    pthread_mutex_lock(&registry->mutex);
    bool fits = bytes <= 0 || make_room(registry, bytes, is_needed);
    if (fits)
        *(is_needed ? &registry->needed_bytes : &registry->optional_bytes) += bytes;
    leave(registry);
    return fits;
}

static struct mep_mr *find(struct mep_registry *registry, const struct mep_mr *wish)
{
    if (!mep_monitor_report(forget_span, registry))
        return NULL;
    for (unsigned index = 0; index < registry->count; index++) {
        struct mep_mr *mr = registry->kept[index];
        if (mep_interval_holds(registry->spans[index], wish->span) && mr->port == wish->port &&
            !(wish->access & ~mr->access)) {
            if (!mep_monitor_still_watches(wish->span)) {
                forget_span(registry, wish->span);
                return NULL;
            }
            mr->users++;
            return mr;
        }
    }
    return NULL;
}

static void keep(struct mep_registry *registry, struct mep_mr *mr)
{
    pthread_mutex_lock(&registry->mutex);
    /* So that a message that grows step by step does not stay pinned many times over. */
    for (unsigned index = registry->count; index--;) {
        if (mep_interval_holds(mr->span, registry->spans[index]) &&
            registry->kept[index]->port == mr->port && registry->kept[index]->access == mr->access)
            forget(registry, index);
    }
    if ((mr->is_kept = registry->count < MEP_MOST_KEPT_MRS || evict_oldest(registry))) {
        registry->spans[registry->count] = mr->span;
        registry->kept[registry->count++] = mr;
    }
    leave(registry);
}

static bool evict_all(struct mep_registry *registry)
{
    pthread_mutex_lock(&registry->mutex);
    unsigned before = registry->count;
    for (unsigned index = before; index--;) {
        if (!registry->kept[index]->users)
            forget(registry, index);
    }
    bool any = registry->count < before;
    leave(registry);
    return any;
}

static bool refuse(const struct mep_mr *wish, const char *reason)
{
    MEP_TRACE(MEP_TRACE_MEMORY, "%zu bytes at %p are not registered: %s",
              (size_t)(wish->span.end - wish->span.start), (void *)wish->span.start, reason);
    return false;
}

/* Returns NULL if the driver refuses. */
static struct mep_mr *register_new(struct mep_mr wish, bool afresh)
{
    const struct mep_network *network = wish.network;
    void *start = (void *)wish.span.start;
    size_t bytes = wish.span.end - wish.span.start;
    unsigned access = wish.access | (afresh ? MEP_MR_AFRESH : 0);
    int error = mep_port_register(wish.port, start, bytes, access, &wish.memory);
    /* The NIC's own tables may be full, or the program may have locked memory itself. */
    if ((error == -ENOMEM || error == -ENOSPC) && evict_all(network->registry))
        error = mep_port_register(wish.port, start, bytes, access, &wish.memory);
    if (error == -ENOMEM)
        mep_notice(MEP_NOTICE_LOCKED_MEMORY);
    if (error) {
        refuse(&wish, network->driver->strerror(error));
        return NULL;
    }
    MEP_TRACE(MEP_TRACE_MEMORY, "%zu bytes at %p are registered on %s", bytes, start,
              network->nics[mep_port_nic(wish.port)].name);
    return memcpy(mep_alloc(sizeof wish), &wish, sizeof wish);
}

/* The caches of the network libraries miss what the dynamic loader unmaps. */
static bool could_go_stale(const struct mep_mr *wish, const void *start)
{
    return wish->network->hides_cache && mep_is_in_library(start) &&
           !refuse(wish,
                   "they are a shared library's, and could outlive it in the provider's cache");
}

static struct mep_mr *acquire_pinned(struct mep_mr wish, void *start)
{
    struct mep_registry *registry = wish.network->registry;
    /* Nobody may write to a window that has been freed. */
    bool is_window = wish.access & MEP_MR_REMOTE_WRITE;
    size_t locked = locked_by(registry, wish.span);
    pthread_mutex_lock(&registry->mutex);
    struct mep_mr *mr = find(registry, &wish);
    bool fits = !mr && make_room(registry, locked, false);
    bool is_watched = fits && !is_window && mep_monitor_watch(wish.span);
    /* The library's cache would miss ftruncate and bare system calls, but not our own. */
    bool is_unsafe = mep_monitor_is_running() && !mep_arena_holds(start);
    registry->optional_bytes += fits ? locked : 0;
    leave(registry);
    if (mr)
        return mr;
    if (!fits) {
        mep_notice(MEP_NOTICE_LOCKED_MEMORY);
        refuse(&wish, "ulimit -l leaves no room");
        return NULL;
    }
    /* What the library's cache holds is in no account of ours. */
    bool afresh = is_watched || is_window || is_unsafe || registry->limit != UINT64_MAX ||
                  mep_is_in_library(start);
    if (could_go_stale(&wish, start) || !(mr = register_new(wish, afresh)))
        mep_registry_reserve(wish.network, -(int64_t)locked, false);
    else if (is_watched)
        keep(registry, mr);
    return mr;
}

bool mep_mr_acquire(struct mep_network *network, struct mep_port *port, void *start, size_t bytes,
                    unsigned access, struct mep_mr **mr)
{
    struct mep_mr wish = {.span = {(uintptr_t)start, (uintptr_t)start + bytes},
                          .network = network,
                          .port = port,
                          .access = access,
                          .users = 1};
    bool is_remote = access & (MEP_MR_REMOTE_READ | MEP_MR_REMOTE_WRITE);
    *mr = NULL;
    if (network->pins_memory) {
        /* Short operands then share a few registrations. */
        if (!is_remote && bytes < network->registry->page_bytes)
            wish.span = whole_pages(network->registry, wish.span);
        return (*mr = acquire_pinned(wish, start));
    }
    return !could_go_stale(&wish, start) && (!is_remote || (*mr = register_new(wish, false)));
}

/* It is not kept, since only the library's cache follows CUDA's calls. */
bool mep_mr_acquire_gpu(struct mep_network *network, struct mep_port *port, void *start,
                        size_t bytes, int ordinal, unsigned access, struct mep_mr **mr)
{
    struct mep_mr wish = {.memory.gpu = ordinal,
                          .span = {(uintptr_t)start, (uintptr_t)start + bytes},
                          .network = network,
                          .port = port,
                          .access = access | MEP_MR_GPU};
    *mr = NULL;
    return !network->registers_gpus || (*mr = register_new(wish, false));
}

void mep_mr_release(struct mep_mr *mr)
{
    if (!mr)
        return;
    if (!mr->network->pins_memory || mr->access & MEP_MR_GPU) {
        deregister(mr);
        return;
    }
    struct mep_registry *registry = mr->network->registry;
    pthread_mutex_lock(&registry->mutex);
    mr->users--;
    mr->last_use = ++registry->clock;
    drop_if_done(registry, mr);
    leave(registry);
}

/* Under ibv_fork_init, which an older UCX calls, a child lacks all pages that are registered. */
static struct mep_registry *forking;
static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;

static void before_fork(void)
{
    pthread_mutex_lock(&fork_mutex);
    if (forking)
        evict_all(forking);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&fork_mutex);
}

static void in_child(void)
{
    forking = NULL;
    after_fork();
}

static void heed_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

static void set_forking(struct mep_registry *registry)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, heed_forks);
    pthread_mutex_lock(&fork_mutex);
    forking = registry;
    pthread_mutex_unlock(&fork_mutex);
}

void mep_registry_start(struct mep_network *network)
{
    struct mep_registry *registry = network->registry = mep_alloc_lines(sizeof *registry);
    pthread_mutex_init(&registry->mutex, NULL);
    registry->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    registry->limit = network->locks_memory ? mep_locked_memory_limit() : UINT64_MAX;
    if (network->pins_memory)
        set_forking(registry);
}

void mep_registry_stop(struct mep_network *network)
{
    if (network->pins_memory)
        set_forking(NULL);
    evict_all(network->registry);
    mep_monitor_stop();
    pthread_mutex_destroy(&network->registry->mutex);
    free(network->registry);
}
