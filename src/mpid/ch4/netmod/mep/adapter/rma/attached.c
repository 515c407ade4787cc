/* The memory that is attached to a dynamic window.
 *
 * A target checks each message against its own list. An origin that reaches it by CMA sends no
 * message, so it searches that list, and remembers what it found until the target detaches
 * anything. The endpoint's lock guards the list and the copies. */
#include "adapter/rma/window.h"

#include "adapter/rma/device.h"
#include "transport/shm/cma.h"
#include "transport/shm/segment.h"

static void begin_change(struct mep_window *ours)
{
    mep_endpoint_enter(ours->endpoint);
    /* With the fence, paired with the ones in search: who sees a change sees an odd version. */
    atomic_fetch_add(&ours->attached.version, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

static void end_change(struct mep_window *ours)
{
    atomic_fetch_add(&ours->attached.version, 1);
    mep_endpoint_leave(ours->endpoint);
}

int mep_window_attach(MPIR_Win *window, void *base, MPI_Aint bytes)
{
    struct mep_window *ours = mep_window_of(window);
    mep_window_note_device(base, (size_t)bytes);
    begin_change(ours);
    mep_ranges_add(&ours->attached.ranges, (uintptr_t)base, (uintptr_t)base + bytes);
    end_change(ours);
    return MPI_SUCCESS;
}

/* An unknown address is no error, since MPICH does not tell us of an attach of 0 bytes. */
int mep_window_detach(MPIR_Win *window, const void *base)
{
    struct mep_window *ours = mep_window_of(window);
    begin_change(ours);
    bool removed = mep_ranges_remove(&ours->attached.ranges, (uintptr_t)base);
    end_change(ours);
    if (removed && mep_job.segment)
        atomic_fetch_add(&mep_segment_self(mep_job.segment)->detachments, 1);
    return MPI_SUCCESS;
}

/* One search of a target's list. */
struct visit {
    unsigned member;
    struct mep_ranges theirs;
    int error;
};

static bool read_item(void *set, uint32_t index, struct mep_range *item)
{
    struct visit *visit = set;
    visit->error =
        mep_cma_read(mep_job.segment, visit->member, item,
                     (uintptr_t)visit->theirs.items + index * sizeof *item, sizeof *item);
    return !visit->error;
}

/* Returns 0, -EAGAIN if the list was changing, or the kernel's refusal. */
static int search(const struct mep_attached_copy *copy, uint64_t address, struct mep_range *found)
{
    uint64_t before, after;
    struct visit visit = {.member = copy->member};
    uint64_t version_at = copy->address + offsetof(struct mep_attached, version);
    int error = mep_cma_read(mep_job.segment, copy->member, &before, version_at, sizeof before);
    if (error || before % 2)
        return error ? error : -EAGAIN;
    atomic_thread_fence(memory_order_seq_cst);
    visit.error =
        mep_cma_read(mep_job.segment, copy->member, &visit.theirs,
                     copy->address + offsetof(struct mep_attached, ranges), sizeof visit.theirs);
    if (!visit.error)
        *found = mep_ranges_search(read_item, &visit, visit.theirs.root, address);
    atomic_thread_fence(memory_order_seq_cst);
    error = mep_cma_read(mep_job.segment, copy->member, &after, version_at, sizeof after);
    return error ? error : before != after ? -EAGAIN : visit.error;
}

static bool learn(struct mep_ranges *ranges, uint64_t address)
{
    struct mep_attached_copy *copy = MEP_CONTAINER(ranges, struct mep_attached_copy, ranges);
    struct mep_range found = {0};
    for (unsigned spins = 0; (copy->error = search(copy, address, &found)) == -EAGAIN;)
        mep_back_off(&spins);
    if (copy->error || !found.end)
        return false;
    mep_ranges_add(ranges, found.start, found.end);
    return true;
}

static bool copy_covers(struct mep_target *target, struct mep_attached_copy *copy,
                        struct mep_data data)
{
    copy->member = (unsigned)target->key;
    uint32_t detachments =
        atomic_load(&mep_job.segment->directory->members[copy->member].detachments);
    if (copy->detachments != detachments)
        mep_ranges_clear(&copy->ranges);
    copy->detachments = detachments;
    /* First without asking, or each access would search for the gaps of its datatype. */
    copy->ranges.learn = NULL;
    if (mep_bounds_covered(data.count, data.type, data.displacement, &copy->ranges))
        return true;
    copy->ranges.learn = learn;
    bool covered = mep_bounds_covered(data.count, data.type, data.displacement, &copy->ranges);
    if (copy->error)
        target->path = MEP_PATH_MESSAGES;
    return covered || copy->error;
}

bool mep_window_may_be_attached(MPIR_Win *window, int rank, struct mep_data data)
{
    struct mep_window *ours = mep_window_of(window);
    struct mep_target *target = &ours->targets[rank];
    bool covered = true;
    mep_endpoint_enter(ours->endpoint);
    if (rank == window->comm_ptr->rank)
        covered =
            mep_bounds_covered(data.count, data.type, data.displacement, &ours->attached.ranges);
    else if (target->path == MEP_PATH_CMA)
        covered = copy_covers(target, &ours->copies[rank], data);
    mep_endpoint_leave(ours->endpoint);
    return covered;
}

void mep_window_drop_attached(MPIR_Win *window)
{
    struct mep_window *ours = mep_window_of(window);
    for (int rank = 0; rank < window->comm_ptr->local_size; rank++)
        free(ours->copies[rank].ranges.items);
    free(ours->copies);
    free(ours->attached.ranges.items);
}
