/* Memory is registered for write protection, but no page is ever protected. So no fault comes here,
 * only the events of munmap, mremap, brk, madvise and mmap over it. The thread that causes one
 * waits until it has been read, so the reader must never wait for such a thread. */
#include "transport/net/memory/monitor.h"

#include "util/resources.h"
#include "util/system.h"
#include "util/thread.h"
#include "util/trace.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The headers may be older than the kernel. */
enum { USER_MODE_ONLY = 1 };
#define ASK_IF_CHANGING _IOWR(UFFDIO, 0x06, uint64_t[3]) /* UFFDIO_WRITEPROTECT */

enum { MOST_CHANGES = 256, KNOWN_MAPPINGS = 32 };
/* Nothing tells when a mapping that is not watched has gone, so it is looked up again. */
enum { MOST_USES = 4096 };

struct change {
    struct mep_interval span;
    bool unmaps;
};

/* Saves reading /proc. */
struct mapping {
    struct mep_interval span;
    bool is_watched;
    unsigned uses;
};

static struct {
    enum { ABSENT, RUNNING, REFUSED } state;
    int events, stop;
    pthread_t thread;
    struct mapping known[KNOWN_MAPPINGS];
    unsigned next_known;

    /* The reader holds it from before an event's cause can go on until that is in the log. */
    pthread_mutex_t mutex;
    struct change log[MOST_CHANGES];
    unsigned change_count;
} monitor = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void log_event(const struct uffd_msg *event)
{
    struct change change = {{event->arg.remove.start, event->arg.remove.end},
                            event->event != UFFD_EVENT_REMOVE};
    if (event->event == UFFD_EVENT_REMAP)
        change.span = (struct mep_interval){event->arg.remap.from,
                                            event->arg.remap.from + event->arg.remap.len};
    if (monitor.change_count == MOST_CHANGES) {
        change = (struct change){{0, UINTPTR_MAX}, true};
        monitor.change_count = 0;
    }
    monitor.log[monitor.change_count++] = change;
}

static void *run(void *argument)
{
    pthread_setname_np(pthread_self(), "mep-monitor");
    mep_thread_hurry();
    struct pollfd wishes[] = {{monitor.events, POLLIN, 0}, {monitor.stop, POLLIN, 0}};
    while (poll(wishes, 2, -1) < 0 || !wishes[1].revents) {
        struct uffd_msg event;
        pthread_mutex_lock(&monitor.mutex);
        if (read(monitor.events, &event, sizeof event) == sizeof event)
            log_event(&event);
        pthread_mutex_unlock(&monitor.mutex);
    }
    /* This ends all watches, of which one may cover the stack that is about to be discarded. */
    close(monitor.events);
    return argument;
}

/* A child's copy of the descriptor would keep the watches alive, with nobody to read the events. */
static void forget_in_child(void)
{
    if (monitor.state == RUNNING) {
        close(monitor.events);
        close(monitor.stop);
    }
    monitor.state = REFUSED;
}

static void heed_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

static void start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, heed_forks);
    struct uffdio_api api = {.api = UFFD_API,
                             .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                                         UFFD_FEATURE_EVENT_REMAP};
    mep_descriptors_spare(3);
    monitor.stop = eventfd(0, EFD_CLOEXEC);
    monitor.events = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | USER_MODE_ONLY);
    int error = monitor.events < 0 || monitor.stop < 0 || ioctl(monitor.events, UFFDIO_API, &api)
                    ? errno
                    : mep_thread_start(&monitor.thread, run, NULL);
    monitor.state = error ? REFUSED : RUNNING;
    if (!error)
        return;
    MEP_TRACE(MEP_TRACE_MEMORY, "no userfaultfd, so MEP keeps no registrations: %s",
              strerror(error));
    close(monitor.events);
    close(monitor.stop);
}

static struct uffdio_range pages_of(struct mep_interval span)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), first = span.start / page * page;
    return (struct uffdio_range){first, mep_round_up(span.end, page) - first};
}

static bool subscribe(struct mep_interval span)
{
    struct uffdio_register wish = {.range = pages_of(span), .mode = UFFDIO_REGISTER_MODE_WP};
    return !ioctl(monitor.events, UFFDIO_REGISTER, &wish);
}

/* The pages of a file can go with no event, as by ftruncate or shmdt. The arena's go by madvise. */
static bool tells_all(const char *line)
{
    const char *name = strchr(line, '/');
    return name ? !strcmp(name, "/memfd:mep-arena (deleted)\n") : strchr(line, ' ')[4] == 'p';
}

/* Whole mappings are watched: to watch a part would split one, and mremap refuses a split one. */
static struct mapping look_up(struct mep_interval span)
{
    struct mapping found = {span, .is_watched = false};
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps)
        return found;
    char *line = NULL, *rest;
    size_t room = 0;
    bool is_fit = true;
    for (uintptr_t reached = 0; reached < span.end && getline(&line, &room, maps) > 0;) {
        struct mep_interval mapped = {.start = strtoull(line, &rest, 16)};
        reached = mapped.end = strtoull(rest + 1, NULL, 16);
        if (!mep_intervals_overlap(mapped, span))
            continue;
        is_fit = is_fit && tells_all(line);
        found.span.start = mep_min(found.span.start, mapped.start);
        found.span.end = mapped.end;
    }
    free(line);
    fclose(maps);
    found.is_watched = is_fit && mep_interval_holds(found.span, span) && subscribe(found.span);
    return found;
}

bool mep_monitor_watch(struct mep_interval span)
{
    if (monitor.state == ABSENT)
        start();
    if (monitor.state != RUNNING)
        return false;
    struct mapping *mapping = monitor.known;
    while (mapping < monitor.known + KNOWN_MAPPINGS && !mep_interval_holds(mapping->span, span))
        mapping++;
    if (mapping == monitor.known + KNOWN_MAPPINGS)
        *(mapping = &monitor.known[monitor.next_known++ % KNOWN_MAPPINGS]) = look_up(span);
    else if (!mapping->is_watched && ++mapping->uses == MOST_USES)
        *mapping = look_up(span);
    /* Once more, since other threads may have changed the mapping while it was looked up. */
    return mapping->is_watched && subscribe(span);
}

bool mep_monitor_is_running(void)
{
    return monitor.state == RUNNING;
}

/* The kernel checks the whole range, and then stops at the first page, which is there already. */
bool mep_monitor_still_watches(struct mep_interval span)
{
    struct uffdio_zeropage wish = {.range = pages_of(span), .mode = UFFDIO_ZEROPAGE_MODE_DONTWAKE};
    return ioctl(monitor.events, UFFDIO_ZEROPAGE, &wish) && errno == EEXIST;
}

bool mep_monitor_report(void (*changed)(void *argument, struct mep_interval span), void *argument)
{
    if (monitor.state != RUNNING)
        return true;
    /* Addresses are free for reuse before their event is sent. Until that has been read the kernel
     * answers EAGAIN, and otherwise that this request is empty. */
    bool is_settled = ioctl(monitor.events, ASK_IF_CHANGING, (uint64_t[3]){0}) && errno != EAGAIN;
    pthread_mutex_lock(&monitor.mutex);
    for (const struct change *change = monitor.log; change < monitor.log + monitor.change_count;
         change++) {
        changed(argument, change->span);
        for (unsigned n = 0; change->unmaps && n < KNOWN_MAPPINGS; n++) {
            if (mep_intervals_overlap(monitor.known[n].span, change->span))
                monitor.known[n] = (struct mapping){0};
        }
    }
    monitor.change_count = 0;
    pthread_mutex_unlock(&monitor.mutex);
    return is_settled;
}

void mep_monitor_stop(void)
{
    bool was_running = monitor.state == RUNNING;
    monitor.state = ABSENT;
    if (!was_running)
        return;
    eventfd_write(monitor.stop, 1);
    pthread_join(monitor.thread, NULL);
    close(monitor.stop);
    memset(monitor.known, 0, sizeof monitor.known);
    monitor.change_count = 0;
}
