#include "transport/shm/segment.h"

#include "engine/job.h"
#include "transport/shm/region.h"
#include "util/checker.h"
#include "util/message.h"
#include "util/notice.h"
#include "util/resources.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The inbox, the lanes, and the room of the cells. */
enum { RINGS_PER_ENDPOINT = 1 + MEP_MAX_LANES + 1 };

/* Of one endpoint on all members. */
static size_t endpoint_bytes(const struct mep_segment *segment)
{
    return (size_t)segment->member_count * RINGS_PER_ENDPOINT * segment->ring_bytes;
}

/* Each member locks one byte of the file. The kernel then tells who holds it, in the terms of the
 * asker's namespace, where a pid that the member had published might name another process. */
static struct flock lock_of(unsigned member)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = member, .l_len = 1};
}

pid_t mep_segment_pid(const struct mep_segment *segment, unsigned member)
{
    struct flock lock = lock_of(member);
    if (fcntl(segment->descriptor, F_GETLK, &lock))
        return 0;
    return lock.l_type == F_UNLCK ? MEP_PID_NONE : lock.l_pid;
}

static int map_directory(struct mep_segment *segment)
{
    size_t least_bytes = segment->directory_bytes + endpoint_bytes(segment);
    if (segment->member_count > MEP_MAX_MEMBERS)
        return -E2BIG;
    if (least_bytes > mep_resource_limit(RLIMIT_FSIZE))
        return -EFBIG;
    if (least_bytes > mep_address_space_left() ||
        !mep_region_reserve(segment, 0, segment->directory_bytes))
        return -ENOMEM;
    void *start = mmap(NULL, segment->directory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                       segment->descriptor, 0);
    if (start == MAP_FAILED)
        return -errno;
    segment->directory = start;
    return 0;
}

int mep_segment_attach(struct mep_job *job, int file, const uint32_t peers[], unsigned member_count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), peers_bytes = member_count * sizeof *peers;
    size_t directory_bytes =
        sizeof(struct mep_directory) + member_count * sizeof(struct mep_member);
    MEP_ASSERT(!job->segment);
    struct mep_segment *segment = job->segment = mep_alloc_lines(sizeof *segment);
    *segment = (struct mep_segment){
        .directory_bytes = mep_round_up(directory_bytes, page),
        .ring_bytes = mep_round_up(sizeof(struct mep_ring), page),
        .descriptor = file,
        .member_count = member_count,
        .peers = memcpy(mep_alloc(peers_bytes), peers, peers_bytes),
        .neighbours = mep_alloc_lines(member_count * sizeof *segment->neighbours)};
    segment->self = (unsigned)mep_segment_member(segment, job->rank);
    MEP_ASSERT(segment->self < member_count);
    int error = map_directory(segment);
    if (error) {
        mep_segment_close(job);
        return error;
    }
    struct flock lock = lock_of(segment->self);
    fcntl(file, F_SETLK, &lock);
    atomic_fetch_add(&segment->directory->attached, 1);
    return 0;
}

void mep_segment_close(struct mep_job *job)
{
    struct mep_segment *segment = job->segment;
    if (!segment)
        return;
    if (segment->rings) {
        mep_checker_unshare(segment->rings, segment->endpoint_count * endpoint_bytes(segment));
        munmap(segment->rings, segment->endpoint_count * endpoint_bytes(segment));
    }
    if (segment->directory)
        munmap(segment->directory, segment->directory_bytes);
    close(segment->descriptor);
    free(segment->neighbours);
    free(segment->peers);
    free(segment);
    job->segment = NULL;
}

uint64_t mep_segment_afford(const struct mep_segment *segment, uint64_t room)
{
    /* Three quarters stay for the program, its boards and its windows. */
    uint64_t count = room / 4 / endpoint_bytes(segment);
    return count ? count : 1;
}

/* It serves before there are endpoints, so it cannot wait as the engine does. */
void mep_segment_barrier(const struct mep_segment *segment)
{
    _Atomic uint32_t *arrivals = &segment->directory->arrivals;
    uint32_t count = segment->member_count, seen = atomic_fetch_add(arrivals, 1) + 1;
    uint32_t all = (seen + count - 1) / count * count;
    if (seen == all)
        syscall(SYS_futex, arrivals, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    for (; seen < all; seen = atomic_load(arrivals))
        syscall(SYS_futex, arrivals, FUTEX_WAIT, seen, NULL, NULL, 0);
}

static void announce_region(const struct mep_segment *segment, size_t bytes)
{
    if (!(segment->directory->announced_region = mep_region_take(segment, bytes)))
        mep_die("the node's shared memory cannot grow by %zu KiB; raise ulimit -f", bytes >> 10);
}

static void *map_announced(const struct mep_segment *segment, size_t bytes, uint64_t *region)
{
    void *start = mep_region_map(segment, *region = segment->directory->announced_region, bytes);
    if (!start)
        mep_die("cannot map %zu KiB of shared memory; raise ulimit -v", bytes >> 10);
    return start;
}

void *mep_segment_share(const struct mep_segment *segment, size_t bytes, uint64_t *region)
{
    if (segment->self == 0)
        announce_region(segment, bytes);
    mep_segment_barrier(segment);
    return map_announced(segment, bytes, region);
}

void mep_segment_open_rings_alone(struct mep_segment *segment, unsigned endpoint_count,
                                  bool is_first)
{
    size_t bytes = endpoint_count * endpoint_bytes(segment);
    if (is_first)
        announce_region(segment, bytes);
    segment->endpoint_count = endpoint_count;
    segment->rings = map_announced(segment, bytes, &segment->rings_region);
    mep_checker_share(segment->rings, bytes);
    /* A core dump would fill in every hole. */
    madvise(segment->rings, bytes, MADV_DONTDUMP);
}

void mep_segment_open_rings(struct mep_segment *segment, unsigned endpoint_count)
{
    if (segment->rings)
        return;
    if (segment->self == 0)
        announce_region(segment, endpoint_count * endpoint_bytes(segment));
    mep_segment_barrier(segment);
    mep_segment_open_rings_alone(segment, endpoint_count, false);
    mep_segment_barrier(segment);
}

static int compare_peers(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

int mep_segment_member(const struct mep_segment *segment, uint32_t peer)
{
    if (!segment)
        return -1;
    const uint32_t *found =
        bsearch(&peer, segment->peers, segment->member_count, sizeof peer, compare_peers);
    return found ? (int)(found - segment->peers) : -1;
}

struct mep_ring *mep_segment_inbox(const struct mep_segment *segment, unsigned member,
                                   unsigned endpoint)
{
    size_t ring = ((size_t)member * segment->endpoint_count + endpoint) * RINGS_PER_ENDPOINT;
    return (struct mep_ring *)(void *)(segment->rings + ring * segment->ring_bytes);
}

static bool reserve_ring(const struct mep_segment *segment, const struct mep_ring *ring)
{
    return mep_region_reserve(segment,
                              segment->rings_region + ((const char *)ring - segment->rings),
                              segment->ring_bytes);
}

struct mep_ring *mep_segment_open_inbox(const struct mep_segment *segment, unsigned member,
                                        unsigned endpoint)
{
    struct mep_ring *inbox = mep_segment_inbox(segment, member, endpoint);
    if (mep_segment_inbox_is_open(segment, member, endpoint))
        return inbox;
    if (!reserve_ring(segment, inbox))
        mep_die("out of memory: the node has no %zu KiB for an inbox", segment->ring_bytes >> 10);
    /* Release, paired with mep_segment_inbox_is_open: the pages exist before anyone reads them. */
    atomic_fetch_or_explicit(&segment->directory->members[member].open_inboxes,
                             (uint64_t)1 << endpoint, memory_order_release);
    return inbox;
}

struct mep_ring *mep_segment_lane(const struct mep_segment *segment, struct mep_ring *inbox,
                                  unsigned lane)
{
    return (struct mep_ring *)(void *)((char *)inbox + (1 + lane) * segment->ring_bytes);
}

int mep_segment_claim_lane(const struct mep_segment *segment, struct mep_ring *inbox)
{
    uint32_t claimed = atomic_load_explicit(&inbox->claimed_lanes, memory_order_relaxed), lane;
    /* Acquire, paired with the release in mep_segment_free_lane: the lane's tail is its end. */
    do {
        if ((lane = __builtin_ctzll(~(uint64_t)claimed)) >= MEP_MAX_LANES)
            return -1;
    } while (!atomic_compare_exchange_weak_explicit(&inbox->claimed_lanes, &claimed,
                                                    claimed | 1U << lane, memory_order_acquire,
                                                    memory_order_relaxed));
    if (reserve_ring(segment, mep_segment_lane(segment, inbox, lane)))
        return (int)lane;
    /* It stays claimed, or every busy sender would keep asking for its memory. */
    mep_notice(MEP_NOTICE_SHARED_MEMORY);
    return -1;
}

void mep_segment_free_lane(struct mep_ring *inbox, unsigned lane)
{
    atomic_fetch_and_explicit(&inbox->claimed_lanes, ~(1U << lane), memory_order_release);
}

static struct mep_ring *cells_of(const struct mep_segment *segment, unsigned member,
                                 unsigned endpoint)
{
    return mep_segment_lane(segment, mep_segment_inbox(segment, member, endpoint), MEP_MAX_LANES);
}

bool mep_segment_open_cells(const struct mep_segment *segment, unsigned endpoint)
{
    return reserve_ring(segment, cells_of(segment, segment->self, endpoint));
}

struct mep_cell *mep_segment_cell(const struct mep_segment *segment, unsigned endpoint,
                                  uint32_t cell)
{
    struct mep_cell *cells = (void *)cells_of(segment, cell / MEP_CELLS, endpoint);
    return &cells[cell % MEP_CELLS];
}
