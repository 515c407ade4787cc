/* The memory that is attached to a dynamic window.
 *
 * A target checks each message against its own list. An origin that reaches it by CMA sends no
 * message, so it keeps a copy of that list, which it reads again when the target has detached
 * anything, or before it refuses an access. The endpoint's lock guards the list and the copies. */
#include "adapter/rma/window.h"

#include "adapter/rma/device.h"
#include "shm/cma.h"
#include "shm/segment.h"

static void begin_change(struct mep_window *ours)
{
    mep_endpoint_enter(ours->endpoint);
    /* With the fence, paired with the one in read_list: who sees a change sees an odd version. */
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
    if (removed && mep_segment.directory)
        atomic_fetch_add(&mep_segment.directory->members[mep_segment.self].detachments, 1);
    return MPI_SUCCESS;
}

/* Returns 0, -EAGAIN if the list was changing, or the kernel's refusal. */
static int read_list(const struct mep_member *member, struct mep_attached_copy *copy)
{
    uint64_t before, after;
    struct mep_ranges theirs, *ranges = &copy->ranges;
    uint64_t version_at = copy->address + offsetof(struct mep_attached, version);
    int error = mep_cma_read(member, &before, version_at, sizeof before);
    if (error || before % 2)
        return error ? error : -EAGAIN;
    atomic_thread_fence(memory_order_seq_cst);
    error = mep_cma_read(member, &theirs, copy->address + offsetof(struct mep_attached, ranges),
                         sizeof theirs);
    if (!error && theirs.count) {
        ranges->items = mep_realloc(ranges->items, theirs.count * sizeof *theirs.items);
        error = mep_cma_read(member, ranges->items, (uintptr_t)theirs.items,
                             theirs.count * sizeof *theirs.items);
    }
    atomic_thread_fence(memory_order_seq_cst);
    int last_error = mep_cma_read(member, &after, version_at, sizeof after);
    error = last_error ? last_error : before != after ? -EAGAIN : error;
    ranges->count = error ? 0 : theirs.count;
    return error;
}

static bool copy_covers(struct mep_target *target, struct mep_attached_copy *copy,
                        struct mep_data data)
{
    const struct mep_member *member = &mep_segment.directory->members[target->key];
    uint32_t detachments = atomic_load(&member->detachments);
    if (copy->detachments == detachments &&
        mep_bounds_covered(data.count, data.type, data.displacement, &copy->ranges))
        return true;
    int error;
    for (unsigned spins = 0; (error = read_list(member, copy)) == -EAGAIN;)
        mep_back_off(&spins);
    copy->detachments = detachments;
    if (error)
        target->way = MEP_WAY_MESSAGES;
    return error || mep_bounds_covered(data.count, data.type, data.displacement, &copy->ranges);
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
    else if (target->way == MEP_WAY_CMA)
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
