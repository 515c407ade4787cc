#include "transport/shm/segment.h"

#include "transport/shm/region.h"
#include "util/message.h"
#include "util/notice.h"
#include "util/resources.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { RINGS_PER_ENDPOINT = 1 + MEP_MAX_LANES };

struct mep_segment mep_segment;

/* Of one endpoint on all members. */
static size_t endpoint_bytes(void)
{
    return (size_t)mep_segment.member_count * RINGS_PER_ENDPOINT * mep_segment.ring_bytes;
}

/* Each member locks one byte of the file. The kernel then tells who holds it, in the terms of the
 * asker's namespace, where a pid that the member had published might name another process. */
static struct flock lock_of(unsigned member)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = member, .l_len = 1};
}

pid_t mep_segment_pid(unsigned member)
{
    struct flock lock = lock_of(member);
    if (fcntl(mep_segment.descriptor, F_GETLK, &lock))
        return 0;
    return lock.l_type == F_UNLCK ? MEP_PID_ENDED : lock.l_pid;
}

int mep_segment_attach(int file, const uint32_t peers[], unsigned member_count, uint32_t own_peer)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), peers_bytes = member_count * sizeof *peers;
    size_t directory_bytes =
        sizeof(struct mep_directory) + member_count * sizeof(struct mep_member);
    struct mep_segment *segment = &mep_segment;
    *segment = (struct mep_segment){.directory_bytes = mep_round_up(directory_bytes, page),
                                    .ring_bytes = mep_round_up(sizeof(struct mep_ring), page),
                                    .descriptor = file,
                                    .member_count = member_count,
                                    .peers = memcpy(mep_alloc(peers_bytes), peers, peers_bytes)};
    segment->self = (unsigned)mep_segment_member(own_peer);
    if (member_count > MEP_MAX_MEMBERS)
        return -E2BIG;
    if (segment->directory_bytes + endpoint_bytes() > mep_resource_limit(RLIMIT_FSIZE))
        return -EFBIG;
    if (segment->directory_bytes + endpoint_bytes() > mep_address_space_left() ||
        !mep_region_reserve(0, segment->directory_bytes))
        return -ENOMEM;
    void *start = mmap(NULL, segment->directory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED)
        return -errno;
    segment->directory = start;
    struct flock lock = lock_of(segment->self);
    fcntl(file, F_SETLK, &lock);
    atomic_fetch_add(&segment->directory->attached, 1);
    return 0;
}

void mep_segment_close(void)
{
    if (mep_segment.rings)
        munmap(mep_segment.rings, mep_segment.endpoint_count * endpoint_bytes());
    if (mep_segment.directory)
        munmap(mep_segment.directory, mep_segment.directory_bytes);
    if (mep_segment.peers)
        close(mep_segment.descriptor);
    free(mep_segment.peers);
    mep_segment = (struct mep_segment){0};
}

uint64_t mep_segment_afford(uint64_t room)
{
    /* Three quarters stay for the program, its boards and its windows. */
    uint64_t count = room / 4 / endpoint_bytes();
    return count ? count : 1;
}

void mep_segment_barrier(void)
{
    enum { SPINS_BEFORE_SLEEP = 256, NAP_US = 100 };
    _Atomic uint32_t *arrivals = &mep_segment.directory->arrivals;
    uint32_t count = mep_segment.member_count;
    uint32_t all = (atomic_fetch_add(arrivals, 1) / count + 1) * count;
    for (unsigned spins = 0; atomic_load(arrivals) < all;) {
        if (spins < SPINS_BEFORE_SLEEP)
            mep_back_off(&spins);
        else
            usleep(NAP_US);
    }
}

void *mep_segment_share(size_t bytes, uint64_t *region)
{
    if (mep_segment.self == 0 &&
        !(mep_segment.directory->announced_region = mep_region_take(bytes)))
        mep_die("the node's shared memory cannot grow by %zu KiB; raise ulimit -f", bytes >> 10);
    mep_segment_barrier();
    void *start = mep_region_map(*region = mep_segment.directory->announced_region, bytes);
    if (!start)
        mep_die("cannot map %zu KiB of shared memory; raise ulimit -v", bytes >> 10);
    return start;
}

void mep_segment_open_rings(unsigned endpoint_count)
{
    size_t bytes = endpoint_count * endpoint_bytes();
    mep_segment.endpoint_count = endpoint_count;
    mep_segment.rings = mep_segment_share(bytes, &mep_segment.rings_region);
    /* A core dump would fill in every hole. */
    madvise(mep_segment.rings, bytes, MADV_DONTDUMP);
    mep_segment_barrier();
}

static int compare_peers(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

int mep_segment_member(uint32_t peer)
{
    if (!mep_segment.peers)
        return -1;
    const uint32_t *found =
        bsearch(&peer, mep_segment.peers, mep_segment.member_count, sizeof peer, compare_peers);
    return found ? (int)(found - mep_segment.peers) : -1;
}

struct mep_ring *mep_segment_inbox(unsigned member, unsigned endpoint)
{
    size_t ring = ((size_t)member * mep_segment.endpoint_count + endpoint) * RINGS_PER_ENDPOINT;
    return (struct mep_ring *)(void *)(mep_segment.rings + ring * mep_segment.ring_bytes);
}

static bool reserve_ring(const struct mep_ring *ring)
{
    return mep_region_reserve(mep_segment.rings_region + ((const char *)ring - mep_segment.rings),
                              mep_segment.ring_bytes);
}

struct mep_ring *mep_segment_open_inbox(unsigned member, unsigned endpoint)
{
    struct mep_ring *inbox = mep_segment_inbox(member, endpoint);
    if (mep_segment_inbox_is_open(member, endpoint))
        return inbox;
    if (!reserve_ring(inbox))
        mep_die("out of memory: the node has no %zu KiB for an inbox",
                mep_segment.ring_bytes >> 10);
    /* Release, paired with mep_segment_inbox_is_open: the pages exist before anyone reads them. */
    atomic_fetch_or_explicit(&mep_segment.directory->members[member].open_inboxes,
                             (uint64_t)1 << endpoint, memory_order_release);
    return inbox;
}

struct mep_ring *mep_segment_lane(struct mep_ring *inbox, unsigned lane)
{
    return (struct mep_ring *)(void *)((char *)inbox + (1 + lane) * mep_segment.ring_bytes);
}

int mep_segment_claim_lane(struct mep_ring *inbox)
{
    uint32_t lane = atomic_fetch_add_explicit(&inbox->lanes_claimed, 1, memory_order_relaxed);
    if (lane >= MEP_MAX_LANES)
        return -1;
    if (reserve_ring(mep_segment_lane(inbox, lane)))
        return (int)lane;
    mep_notice(MEP_NOTICE_SHARED_MEMORY);
    return -1;
}
