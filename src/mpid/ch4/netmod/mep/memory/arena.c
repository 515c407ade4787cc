#include "memory/arena.h"

#include "memory/fork.h"
#include "transport/shm/cma.h"
#include "util/list.h"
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

/* Only addresses until used, but every peer on the node may map as many. */
#define ARENA_BYTES ((size_t)1 << (sizeof(size_t) > 4 ? 36 : 28))

/* Free space, as long as it can be. */
struct extent {
    size_t offset, bytes;
    struct mep_list link;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(char *) arena;
static int descriptor = -1;
static struct stat identity;
static atomic_bool refused;
static size_t page_bytes, machine_pages;
static struct mep_list extents_by_class[MEP_ARENA_CLASSES];
static void *extents_by_offset;

/* Extents that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const struct extent *first = a, *second = b;
    return (first->offset >= second->offset + second->bytes) -
           (first->offset + first->bytes <= second->offset);
}

static void add_extent(size_t offset, size_t bytes)
{
    struct extent *extent = mep_alloc(sizeof *extent);
    *extent = (struct extent){.offset = offset, .bytes = bytes};
    mep_list_append(&extents_by_class[mep_arena_class(bytes)], &extent->link);
    if (!tsearch(extent, &extents_by_offset, compare))
        mep_die("out of memory");
}

/* Removes the extent that holds a byte. Returns its length, or 0 if there is none. */
static size_t remove_extent(size_t offset)
{
    struct extent **found =
        tfind(&(struct extent){.offset = offset, .bytes = 1}, &extents_by_offset, compare);
    if (!found)
        return 0;
    struct extent *extent = *found;
    size_t bytes = extent->bytes;
    tdelete(extent, &extents_by_offset, compare);
    mep_list_remove(&extent->link);
    free(extent);
    return bytes;
}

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
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    machine_pages = (size_t)sysconf(_SC_PHYS_PAGES);
    for (size_t i = 0; i < MEP_ARENA_CLASSES; i++)
        mep_list_init(&extents_by_class[i]);
    add_extent(0, ARENA_BYTES);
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
    /* Release, paired with the acquires in mep_arena_offer and mep_arena_view, for the above. */
    atomic_store_explicit(&self->arena_bytes, ARENA_BYTES, memory_order_release);
}

bool mep_arena_offer(const struct mep_segment *segment)
{
    if (!segment || !segment->secret || atomic_load_explicit(&refused, memory_order_relaxed))
        return false;
    struct mep_member *self = mep_segment_self(segment);
    if (MEP_LIKELY(atomic_load_explicit(&self->arena_bytes, memory_order_acquire)))
        return true;
    pthread_mutex_lock(&mutex);
    refused = refused || (!arena && !create());
    if (!refused)
        publish(self);
    pthread_mutex_unlock(&mutex);
    return !refused;
}

size_t mep_arena_round_up(size_t bytes)
{
    size_t step = (size_t)1 << (mep_arena_class(bytes) / 4 - 2);
    return ((bytes - 1) | (step - 1) | (page_bytes - 1)) + 1;
}

static const struct extent *find_room(size_t bytes)
{
    for (size_t i = mep_arena_class(bytes); i < MEP_ARENA_CLASSES; i++) {
        struct mep_list *class = &extents_by_class[i];
        for (struct mep_list *link = class->next; link != class; link = link->next) {
            const struct extent *extent = MEP_CONTAINER(link, struct extent, link);
            if (extent->bytes >= bytes)
                return extent;
        }
    }
    return NULL;
}

void *mep_arena_alloc(size_t *bytes)
{
    if (*bytes / page_bytes > machine_pages)
        return NULL;
    *bytes = mep_round_up(*bytes, page_bytes);
    pthread_mutex_lock(&mutex);
    const struct extent *found = find_room(*bytes);
    char *memory = NULL;
    if (found) {
        size_t offset = found->offset, rest = remove_extent(offset) - *bytes;
        if (rest)
            add_extent(offset + *bytes, rest);
        memory = arena + offset;
    }
    pthread_mutex_unlock(&mutex);
    return memory;
}

bool mep_arena_holds(const void *memory)
{
    const char *start = atomic_load_explicit(&arena, memory_order_relaxed);
    return start && (uintptr_t)memory - (uintptr_t)start < ARENA_BYTES;
}

void mep_arena_free(void *memory, size_t bytes)
{
    size_t offset = (size_t)((char *)memory - arena);
    madvise(memory, bytes, MADV_REMOVE);
    pthread_mutex_lock(&mutex);
    size_t before = offset ? remove_extent(offset - 1) : 0;
    add_extent(offset - before, before + bytes + remove_extent(offset + bytes));
    pthread_mutex_unlock(&mutex);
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
