#include "memory/arena.h"

#include "memory/fork.h"
#include "transport/shm/cma.h"
#include "util/message.h"
#include "util/resources.h"
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Shorter messages go through the lanes wherever they lie. */
enum { MIN_BYTES = 32 << 10 };
/* Only addresses until used, but every peer on the node may map as many. */
#define ARENA_BYTES ((size_t)1 << (sizeof(size_t) > 4 ? 36 : 28))

struct extent {
    size_t offset, bytes;
    struct extent *next; /* of the free ones, by offset */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(char *) arena;
static int descriptor = -1;
static struct stat identity;
static bool refused;
static struct extent *free_extents;
static void *used_extents;

static char *map(int file)
{
    char *start =
        mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
    /* A core dump would fill in every hole. */
    if (start != MAP_FAILED)
        madvise(start, ARENA_BYTES, MADV_DONTDUMP);
    return start;
}

static bool is_unlimited(int resource)
{
    return mep_resource_limit(resource) == UINT64_MAX;
}

static bool create(void)
{
    char *start = MAP_FAILED;
    if (is_unlimited(RLIMIT_FSIZE) && is_unlimited(RLIMIT_AS) && !mep_memory_is_strict() &&
        mep_descriptors_spare(1) && (descriptor = memfd_create("mep-arena", MFD_CLOEXEC)) >= 0 &&
        !ftruncate(descriptor, ARENA_BYTES) && !fstat(descriptor, &identity))
        start = map(descriptor);
    if (start == MAP_FAILED) {
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    mep_fork_add(start, ARENA_BYTES, descriptor, 0);
    free_extents = mep_alloc(sizeof *free_extents);
    *free_extents = (struct extent){0, ARENA_BYTES, NULL};
    atomic_store_explicit(&arena, start, memory_order_relaxed);
    return true;
}

static void publish(struct mep_member *self)
{
    if (atomic_load_explicit(&self->arena_bytes, memory_order_relaxed))
        return;
    self->arena_device = identity.st_dev;
    self->arena_inode = identity.st_ino;
    self->arena_descriptor = descriptor;
    self->arena_address = (uintptr_t)arena;
    /* Release, paired with the acquire in mep_arena_view, for the above. */
    atomic_store_explicit(&self->arena_bytes, ARENA_BYTES, memory_order_release);
}

static int compare(const void *a, const void *b)
{
    const struct extent *first = a, *second = b;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static char *take(size_t bytes)
{
    struct extent **place = &free_extents;
    while (*place && (*place)->bytes < bytes)
        place = &(*place)->next;
    struct extent *found = *place, *used = found;
    if (!found)
        return NULL;
    if (found->bytes == bytes) {
        *place = found->next;
    } else {
        used = mep_alloc(sizeof *used);
        *used = (struct extent){found->offset, bytes, NULL};
        found->offset += bytes;
        found->bytes -= bytes;
    }
    if (!tsearch(used, &used_extents, compare))
        mep_die("out of memory");
    return arena + used->offset;
}

static void join_with_next(struct extent *extent)
{
    struct extent *next = extent->next;
    if (next && extent->offset + extent->bytes == next->offset) {
        extent->bytes += next->bytes;
        extent->next = next->next;
        free(next);
    }
}

static void give_back(struct extent *extent)
{
    struct extent **place = &free_extents, *previous = NULL;
    for (; *place && (*place)->offset < extent->offset; place = &(*place)->next)
        previous = *place;
    extent->next = *place;
    *place = extent;
    join_with_next(extent);
    if (previous)
        join_with_next(previous);
}

void *mep_arena_alloc(const struct mep_segment *segment, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    /* What the machine cannot hold is left to malloc, which refuses it. */
    if (bytes < MIN_BYTES || bytes / page > (size_t)sysconf(_SC_PHYS_PAGES) || !segment ||
        !segment->secret)
        return NULL;
    pthread_mutex_lock(&mutex);
    refused = refused || (!arena && !create());
    if (!refused)
        publish(mep_segment_self(segment));
    char *memory = refused ? NULL : take(mep_round_up(bytes, page));
    pthread_mutex_unlock(&mutex);
    return memory;
}

bool mep_arena_holds(const void *memory)
{
    const char *start = atomic_load_explicit(&arena, memory_order_relaxed);
    return start && (uintptr_t)memory - (uintptr_t)start < ARENA_BYTES;
}

bool mep_arena_free(void *memory)
{
    if (!mep_arena_holds(memory))
        return false;
    pthread_mutex_lock(&mutex);
    struct extent **used =
        tfind(&(struct extent){.offset = (char *)memory - arena}, &used_extents, compare);
    struct extent *extent = used ? *used : NULL;
    if (extent) {
        tdelete(extent, &used_extents, compare);
        madvise(memory, extent->bytes, MADV_REMOVE);
        give_back(extent);
    }
    pthread_mutex_unlock(&mutex);
    return used != NULL;
}

/* /proc may be that of another namespace, where the pid names another process. */
static int open_file(const struct mep_segment *segment, unsigned member)
{
    const struct mep_member *theirs = &segment->directory->members[member];
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%" PRId64, mep_cma_pid(segment, member),
             theirs->arena_descriptor);
    bool right = !stat(path, &file) && file.st_dev == theirs->arena_device &&
                 file.st_ino == theirs->arena_inode;
    return right ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

static char *open_view(const struct mep_segment *segment, unsigned member, _Atomic(char *) *view)
{
    pthread_mutex_lock(&mutex);
    if (!*view) {
        int file = is_unlimited(RLIMIT_AS) ? open_file(segment, member) : -1;
        *view = file < 0 ? MAP_FAILED : map(file);
        if (file >= 0)
            close(file);
    }
    pthread_mutex_unlock(&mutex);
    return *view;
}

char *mep_arena_view(const struct mep_segment *segment, unsigned member, uint64_t address,
                     size_t bytes)
{
    const struct mep_member *theirs = &segment->directory->members[member];
    uint64_t size = atomic_load_explicit(&theirs->arena_bytes, memory_order_acquire);
    if (!size || bytes > size || address - theirs->arena_address > size - bytes)
        return NULL;
    _Atomic(char *) *view = &segment->neighbours[member].arena;
    char *start = atomic_load_explicit(view, memory_order_relaxed);
    if (!start)
        start = open_view(segment, member, view);
    return start == MAP_FAILED ? NULL : start + (address - theirs->arena_address);
}

void mep_arena_drop_views(const struct mep_segment *segment)
{
    for (unsigned member = 0; member < segment->member_count; member++) {
        char *start = atomic_exchange(&segment->neighbours[member].arena, NULL);
        if (start && start != MAP_FAILED)
            munmap(start, ARENA_BYTES);
    }
}
