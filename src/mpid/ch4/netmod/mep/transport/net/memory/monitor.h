/* Learns from the kernel, by userfaultfd, when memory loses its pages. Unlike the hooks with which
 * network libraries guard their caches, it also sees the dynamic loader and bare system calls.
 *
 * A process has one, whose thread starts with the first watch. One thread at a time calls these. */
#ifndef MEP_NET_MONITOR_H
#define MEP_NET_MONITOR_H

#include <stdbool.h>
#include <stdint.h>

/* From `start` up to, but without, `end`. */
struct mep_interval {
    uintptr_t start, end;
};

static inline bool mep_intervals_overlap(struct mep_interval a, struct mep_interval b)
{
    return a.start < b.end && b.start < a.end;
}

static inline bool mep_interval_holds(struct mep_interval whole, struct mep_interval part)
{
    return whole.start <= part.start && part.end <= whole.end;
}

/* Returns whether changes to this memory will be reported from now on. That takes Linux 5.11, and
 * memory that is private and of no file, or from MPI_Alloc_mem. */
bool mep_monitor_watch(struct mep_interval span);

/* Whether the kernel lets it watch anything, once a watch has been tried. */
bool mep_monitor_is_running(void);
/* Whether watched memory whose first page is pinned is still watched. shmat with SHM_REMAP replaces
 * a mapping with no report. Memory that spans several mappings gets false too. */
bool mep_monitor_still_watches(struct mep_interval span);

/* Passes on the changes since the last call. `changed` must not free or unmap anything. Returns
 * false if another thread is in the middle of a change, which a later call will report. */
bool mep_monitor_report(void (*changed)(void *argument, struct mep_interval span), void *argument);

void mep_monitor_stop(void);

#endif
