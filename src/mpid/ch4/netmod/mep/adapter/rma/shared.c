/* What a window's ranks share on a node: their seats, and the memory of MPI_Win_allocate and
 * MPI_Win_allocate_shared. Each is a region of the node's file, whose first page holds what is
 * needed to free it. */
#include "adapter/rma/window.h"

#include "memory/fork.h"
#include "transport/shm/region.h"
#include "transport/shm/segment.h"
#include "util/checker.h"
#include "util/message.h"
#include "util/notice.h"
#include "util/resources.h"
#include <sys/mman.h>
#include <sys/sysinfo.h>

struct label {
    uint64_t region, bytes;
    atomic_uint users;
};

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool fits_the_node(size_t bytes)
{
    struct sysinfo node;
    return sysinfo(&node) || bytes / node.mem_unit <= node.totalram + node.totalswap;
}

/* Pages are otherwise left to the thread that first touches them, and so to its NUMA node. */
static uint64_t take(size_t bytes)
{
    uint64_t region = fits_the_node(bytes) ? mep_region_take(mep_job.segment, bytes) : 0;
    if (region && !mep_region_reserve(mep_job.segment, region,
                                      mep_memory_is_strict() ? bytes : page_bytes())) {
        mep_region_give_back(mep_job.segment, region, bytes);
        return 0;
    }
    return region;
}

/* Collective. All ranks get NULL if one cannot have it. */
static int share(MPIR_Comm *comm, size_t bytes, void **start)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    bool leads = comm->rank == 0;
    bytes = page_bytes() + mep_round_up(bytes, page_bytes());
    uint64_t region = leads ? take(bytes) : 0;
    *start = NULL;
    int error = MPIR_Bcast_impl(&region, sizeof region, MPI_BYTE, 0, comm, &errflag);
    if (error)
        return error;
    struct label *label = mep_region_map(mep_job.segment, region, bytes);
    if (!label && (region || leads))
        mep_notice(MEP_NOTICE_SHARED_MEMORY);
    if (label && leads)
        *label = (struct label){region, bytes, comm->local_size};

    int mapped = label != NULL;
    error = MPIR_Allreduce_impl(MPI_IN_PLACE, &mapped, 1, MPI_INT, MPI_LAND, comm, &errflag);
    if (mapped && !error) {
        *start = (char *)label + page_bytes();
        return MPI_SUCCESS;
    }
    if (label)
        munmap(label, bytes);
    if (leads && !error)
        mep_region_give_back(mep_job.segment, region, bytes);
    return error;
}

static struct label *label_of(void *start)
{
    return (struct label *)(void *)((char *)start - page_bytes());
}

static void unshare_region(void *start)
{
    struct label *label = label_of(start);
    uint64_t region = label->region, bytes = label->bytes;
    bool last = atomic_fetch_sub(&label->users, 1) == 1;
    mep_fork_remove(label, bytes);
    munmap(label, bytes);
    if (last)
        mep_region_give_back(mep_job.segment, region, bytes);
}

int mep_win_take_seats(struct mep_win *win)
{
    struct mep_window *core = &win->core;
    MPIR_Comm *node = win->mpich->comm_ptr->node_comm;
    int error = node && node->local_size > 1
                    ? share(node, mep_window_shared_bytes(node->local_size), (void **)&core->seats)
                    : MPI_SUCCESS;
    /* Without, the node's ranks treat each other as those of other nodes. */
    win->shares_seats = node && core->seats;
    core->seat = win->shares_seats ? node->rank : 0;
    core->seat_count = win->shares_seats ? node->local_size : 1;
    if (!win->shares_seats)
        core->seats = mep_alloc_pages(mep_window_shared_bytes(1));
    return error;
}

/* A power of two, and at least a page. */
static size_t alignment_of(const struct mep_win *win)
{
    uint64_t wish = (uint64_t)win->hints.values[MEP_HINT_ALIGNMENT];
    return wish > page_bytes() && wish <= INT_MAX && !(wish & (wish - 1)) ? wish : page_bytes();
}

/* A part on pages of its own shares no line with another, and is on its owner's NUMA node. Of parts
 * that follow each other without gaps, only the first can be aligned. */
static int share_parts(struct mep_win *win, bool is_paged)
{
    struct mep_window *core = &win->core;
    MPIR_Comm *node = win->mpich->comm_ptr->node_comm;
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    size_t offset = 0, total = 0, alignment = alignment_of(win);
    unsigned first = 0;
    bool overflows = false;
    /* Until the window is opened, the address stands for the room to align in. */
    core->seats[core->seat].bytes = core->bytes;
    core->seats[core->seat].address = core->bytes ? alignment - page_bytes() : 0;
    int error = MPIR_Barrier(node, &errflag);
    while (first + 1 < core->seat_count && !core->seats[first].bytes)
        first++;
    size_t spare = core->seats[first].address;
    for (unsigned seat = 0; seat < core->seat_count; seat++) {
        const struct mep_rma_seat *theirs = &core->seats[seat];
        size_t bytes =
            is_paged ? mep_round_up(theirs->bytes, page_bytes()) + theirs->address : theirs->bytes;
        offset = seat == core->seat ? total : offset;
        overflows |= __builtin_add_overflow(total, bytes, &total) || total > PTRDIFF_MAX;
    }
    if (error || !total || overflows ||
        (error = share(node, total + (is_paged ? 0 : spare), (void **)&core->parts)) ||
        !core->parts)
        return error;
    uint64_t shift =
        core->bytes && (is_paged || spare) ? -((uintptr_t)core->parts + offset) % alignment : 0;
    if (!is_paged && spare)
        error = MPIR_Bcast_impl(&shift, sizeof shift, MPI_BYTE, (int)first, node, &errflag);
    core->base = core->parts + offset + shift;
    return error;
}

/* The cause is told at once: every rank gets the error, and another may end the job first. */
static bool take_private(struct mep_win *win)
{
    char cause[MEP_MESSAGE_BYTES] = "";
    if (!posix_memalign((void **)&win->core.base, alignment_of(win), win->core.bytes))
        return true;
    mep_resources_explain(cause, sizeof cause);
    if (cause[0])
        mep_say("rank %d has no memory for its part of a window%s", MPIR_Process.rank, cause);
    return false;
}

int mep_win_take_memory(struct mep_win *win, bool *has_memory)
{
    struct mep_window *core = &win->core;
    bool must_share = win->mpich->create_flavor == MPI_WIN_FLAVOR_SHARED && core->size > 1;
    int error = win->shares_seats
                    ? share_parts(win, !must_share || win->hints.values[MEP_HINT_NONCONTIGUOUS])
                    : MPI_SUCCESS;
    /* A child that is forked gets a copy of what the program takes for its own. */
    if (core->parts && core->bytes && !must_share) {
        struct label *label = label_of(core->parts);
        mep_fork_add(core->base, mep_round_up(core->bytes, page_bytes()),
                     mep_job.segment->descriptor, label->region + (core->base - (char *)label));
    }
    if (!core->parts && core->bytes && !must_share)
        win->owns_base = take_private(win);
    *has_memory = core->parts || win->owns_base || !core->bytes;
    return error;
}

static void define_region(void *start)
{
    mep_checker_define_mapping(label_of(start), label_of(start)->bytes);
}

void mep_win_define_shared(const struct mep_win *win)
{
    if (win->core.parts)
        define_region(win->core.parts);
    if (win->shares_seats)
        define_region(win->core.seats);
}

void mep_win_give_back(struct mep_win *win)
{
    if (win->owns_base)
        free(win->core.base);
    if (win->core.parts)
        unshare_region(win->core.parts);
    if (win->shares_seats)
        unshare_region(win->core.seats);
    else
        munmap(win->core.seats, mep_window_shared_bytes(1));
}
