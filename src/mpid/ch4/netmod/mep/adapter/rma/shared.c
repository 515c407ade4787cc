/* The memory of MPI_Win_allocate and MPI_Win_allocate_shared: a region of the node's file, whose
 * first page holds what is needed to free it. */
#include "adapter/adapter.h"

#include "adapter/rma/window.h"
#include "memory/fork.h"
#include "transport/shm/region.h"
#include "transport/shm/segment.h"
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

int mep_hook_shared_alloc(MPIR_Comm *comm, size_t bytes, void **start)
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

void mep_window_keep_from_children(MPIR_Win *window)
{
    if (window->create_flavor != MPI_WIN_FLAVOR_ALLOCATE || !window->size ||
        !MPIDIG_WIN(window, mmap_addr))
        return;
    struct label *label = label_of(MPIDIG_WIN(window, mmap_addr));
    mep_fork_add(window->base, mep_round_up(window->size, page_bytes()),
                 mep_job.segment->descriptor,
                 label->region + ((char *)window->base - (char *)label));
}

void mep_hook_shared_free(void *start)
{
    struct label *label = label_of(start);
    uint64_t region = label->region, bytes = label->bytes;
    bool last = atomic_fetch_sub(&label->users, 1) == 1;
    mep_fork_remove(label, bytes);
    munmap(label, bytes);
    if (last)
        mep_region_give_back(mep_job.segment, region, bytes);
}
