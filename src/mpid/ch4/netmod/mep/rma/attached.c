#include "rma/attached.h"

#include "rma/window.h"
#include "transport/shm/cma.h"
#include <errno.h>

/* ThreadSanitizer knows no fences. These are for another process's reads, which it cannot see. */
#ifdef __SANITIZE_THREAD__
#pragma GCC diagnostic ignored "-Wtsan"
#endif

static void begin_change(struct mep_window *window)
{
    mep_endpoint_enter(window->endpoint);
    /* With the fence, paired with the ones in search: who sees a change sees an odd version. */
    atomic_fetch_add(&window->attached.version, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

static void end_change(struct mep_window *window)
{
    atomic_fetch_add(&window->attached.version, 1);
    mep_endpoint_leave(window->endpoint);
}

void mep_window_attach(struct mep_window *window, void *base, size_t bytes)
{
    const struct mep_segment *segment = window->endpoint->job->segment;
    /* An origin cannot tell what lies at an address, so it is warned off CMA. */
    if (segment && mep_gpu_holds(base, bytes, NULL))
        mep_segment_self(segment)->has_attached_device = true;
    begin_change(window);
    mep_ranges_add(&window->attached.ranges, (uintptr_t)base, (uintptr_t)base + bytes);
    end_change(window);
}

void mep_window_detach(struct mep_window *window, const void *base)
{
    const struct mep_segment *segment = window->endpoint->job->segment;
    begin_change(window);
    bool removed = mep_ranges_remove(&window->attached.ranges, (uintptr_t)base);
    end_change(window);
    if (removed && segment)
        atomic_fetch_add(&mep_segment_self(segment)->detachments, 1);
}

/* One search of a target's list. */
struct visit {
    const struct mep_target *target;
    struct mep_ranges theirs;
    int error;
};

static int read_theirs(const struct mep_target *target, void *to, uint64_t from, size_t bytes)
{
    return mep_cma_read(target->window->endpoint->job->segment, target->member, to, from, bytes);
}

static bool read_item(void *set, uint32_t index, struct mep_range *item)
{
    struct visit *visit = set;
    visit->error = read_theirs(visit->target, item,
                               (uintptr_t)visit->theirs.items + index * sizeof *item, sizeof *item);
    return !visit->error;
}

/* Returns 0, -EAGAIN if the list was changing, or the kernel's refusal. */
static int search(const struct mep_target *target, uint64_t address, struct mep_range *found)
{
    uint64_t list = target->window->seats[target->seat].address, before, after;
    uint64_t version_at = list + offsetof(struct mep_attached, version);
    struct visit visit = {.target = target};
    int error = read_theirs(target, &before, version_at, sizeof before);
    if (error || before % 2)
        return error ? error : -EAGAIN;
    atomic_thread_fence(memory_order_seq_cst);
    visit.error = read_theirs(target, &visit.theirs, list + offsetof(struct mep_attached, ranges),
                              sizeof visit.theirs);
    if (!visit.error)
        *found = mep_ranges_search(read_item, &visit, visit.theirs.root, address);
    atomic_thread_fence(memory_order_seq_cst);
    error = read_theirs(target, &after, version_at, sizeof after);
    return error ? error : before != after ? -EAGAIN : visit.error;
}

static bool learn(struct mep_ranges *ranges, uint64_t address)
{
    struct mep_target *target = MEP_CONTAINER(ranges, struct mep_target, attached.ranges);
    struct mep_range found = {0};
    for (unsigned spins = 0; (target->attached.error = search(target, address, &found)) == -EAGAIN;)
        mep_back_off(&spins);
    if (target->attached.error || !found.end)
        return false;
    mep_ranges_add(ranges, found.start, found.end);
    return true;
}

static bool copy_covers(struct mep_target *target, const struct mep_rma_access *access)
{
    struct mep_attached_copy *copy = &target->attached;
    const struct mep_segment *segment = target->window->endpoint->job->segment;
    uint32_t detachments = atomic_load(&segment->directory->members[target->member].detachments);
    if (copy->detachments != detachments)
        mep_ranges_clear(&copy->ranges);
    copy->detachments = detachments;
    /* First without asking, or each access would search for the gaps of its datatype. */
    copy->ranges.learn = NULL;
    if (mep_access_is_covered(access, &copy->ranges))
        return true;
    copy->ranges.learn = learn;
    bool covered = mep_access_is_covered(access, &copy->ranges);
    if (copy->error)
        target->path = MEP_PATH_PACKETS;
    return covered || copy->error;
}

bool mep_target_may_have_attached(struct mep_target *target, const struct mep_rma_access *access)
{
    struct mep_window *window = target->window;
    bool covered = true;
    mep_endpoint_enter(window->endpoint);
    if (target->rank == window->rank)
        covered = mep_access_is_covered(access, &window->attached.ranges);
    else if (target->path == MEP_PATH_CMA)
        covered = copy_covers(target, access);
    mep_endpoint_leave(window->endpoint);
    return covered;
}
