/* The copy is made before the fork. Mapping the file privately in the child would cost nothing, but
 * the child would go on seeing what its parent writes. */
#include "memory/fork.h"

#include "util/list.h"
#include "util/message.h"
#include "util/system.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct mapping {
    struct mep_list link;
    char *start, *copy;
    size_t bytes;
    int file;
    off_t offset;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list mappings = {&mappings, &mappings};

static struct mapping *mapping_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mapping, link);
}

/* Reading a hole would fill it. */
static void copy_data(const struct mapping *mapping)
{
    off_t first = mapping->offset, end = first + (off_t)mapping->bytes;
    for (off_t at = first; (at = lseek(mapping->file, at, SEEK_DATA)) >= 0 && at < end;) {
        size_t bytes = mep_min(lseek(mapping->file, at, SEEK_HOLE), end) - at;
        memcpy(mapping->copy + (at - first), mapping->start + (at - first), bytes);
        at += (off_t)bytes;
    }
}

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    for (struct mep_list *link = mappings.next; link != &mappings; link = link->next) {
        struct mapping *mapping = mapping_of(link);
        mapping->copy = mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapping->copy != MAP_FAILED)
            copy_data(mapping);
    }
}

static void in_parent(void)
{
    for (struct mep_list *link = mappings.next; link != &mappings; link = link->next) {
        if (mapping_of(link)->copy != MAP_FAILED)
            munmap(mapping_of(link)->copy, mapping_of(link)->bytes);
    }
    pthread_mutex_unlock(&mutex);
}

static void in_child(void)
{
    for (struct mep_list *link = mappings.next; link != &mappings; link = link->next) {
        const struct mapping *mapping = mapping_of(link);
        size_t bytes = mapping->bytes;
        /* With no address space for a copy, the child must at least not write to its parent. */
        if (mapping->copy == MAP_FAILED ||
            mremap(mapping->copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, mapping->start) ==
                MAP_FAILED)
            (void)mmap(mapping->start, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, mapping->file, mapping->offset);
    }
    mep_list_init(&mappings);
    pthread_mutex_unlock(&mutex);
}

static void watch_forks(void)
{
    if (pthread_atfork(before_fork, in_parent, in_child))
        mep_die("out of memory");
}

void mep_fork_add(void *start, size_t bytes, int file, uint64_t offset)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    struct mapping *mapping = mep_alloc(sizeof *mapping);
    *mapping =
        (struct mapping){.start = start, .bytes = bytes, .file = file, .offset = (off_t)offset};
    pthread_mutex_lock(&mutex);
    mep_list_append(&mappings, &mapping->link);
    pthread_mutex_unlock(&mutex);
}

void mep_fork_remove(const void *start, size_t bytes)
{
    pthread_mutex_lock(&mutex);
    /* From the newest, since windows mostly go in the reverse of the order in which they came. */
    struct mep_list *link = mappings.prev;
    while (link != &mappings && (uintptr_t)mapping_of(link)->start - (uintptr_t)start >= bytes)
        link = link->prev;
    if (link != &mappings) {
        mep_list_remove(link);
        free(mapping_of(link));
    }
    pthread_mutex_unlock(&mutex);
}
