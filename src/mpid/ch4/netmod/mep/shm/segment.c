#include "shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { RINGS_PER_ENDPOINT = 1 + MEP_MAX_LANES };

struct mep_segment mep_segment;

/* A page that was not reserved raises SIGBUS on a full file system. Returns an errno. */
static int reserve(size_t offset, size_t bytes)
{
    int error;
    do
        error = posix_fallocate(mep_segment.descriptor, (off_t)offset, (off_t)bytes);
    while (error == EINTR);
    return error;
}

static int reserve_ring(const struct mep_ring *ring)
{
    return reserve((const char *)ring - (const char *)mep_segment.directory,
                   mep_segment.ring_bytes);
}

/* Growing a file past the limit would raise a signal. */
static bool is_too_long(uint64_t bytes)
{
    struct rlimit limit;
    return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < bytes;
}

/* Lanes and regions are luxuries: they leave half of the file system to inboxes and the program. */
static bool has_room_to_spare(void)
{
    struct statvfs space;
    return fstatvfs(mep_segment.descriptor, &space) || space.f_bavail >= space.f_blocks / 2;
}

/* Returns an errno. */
static int map(const char *name)
{
    struct mep_segment *segment = &mep_segment;
    if (is_too_long(segment->bytes))
        return EFBIG;
    segment->descriptor = shm_open(name, O_CREAT | O_RDWR, 0600);
    if (segment->descriptor < 0 || ftruncate(segment->descriptor, (off_t)segment->bytes))
        return errno;
    int error = reserve(0, segment->directory_bytes);
    if (error)
        return error;
    void *base = mmap(NULL, segment->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                      segment->descriptor, 0);
    if (base == MAP_FAILED)
        return errno;
    /* A core dump would fill in every hole. */
    madvise(base, segment->bytes, MADV_DONTDUMP);
    segment->directory = base;
    return 0;
}

int mep_segment_open(uint64_t token, const uint32_t peers[], unsigned member_count, unsigned self,
                     unsigned endpoint_count, struct mep_problem *problem)
{
    if (member_count > MEP_MAX_MEMBERS)
        return mep_problem_set(problem, -E2BIG, "a node can have at most %d ranks, not %u",
                               MEP_MAX_MEMBERS, member_count);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t directory_bytes =
        sizeof(struct mep_directory) + member_count * sizeof(struct mep_member);
    struct mep_segment *segment = &mep_segment;
    *segment = (struct mep_segment){.directory_bytes = mep_round_up(directory_bytes, page),
                                    .ring_bytes = mep_round_up(sizeof(struct mep_ring), page),
                                    .descriptor = -1,
                                    .endpoint_count = endpoint_count,
                                    .self = self,
                                    .member_count = member_count};
    segment->bytes = segment->directory_bytes + (size_t)member_count * endpoint_count *
                                                    RINGS_PER_ENDPOINT * segment->ring_bytes;

    char name[32];
    snprintf(name, sizeof name, "/mep-%016" PRIx64, token);
    int error = map(name);
    if (error || atomic_fetch_add(&segment->directory->attached, 1) + 1 == member_count)
        shm_unlink(name);
    if (error)
        return mep_problem_set(problem, -error,
                               "cannot map a sparse file of %zu MiB in /dev/shm: %s; check its "
                               "space and ulimit -f and -v, or set MEP_FABRICS=ofi",
                               segment->bytes >> 20, strerror(error));
    segment->peers =
        memcpy(mep_alloc(member_count * sizeof *peers), peers, member_count * sizeof *peers);
    return 0;
}

void mep_segment_close(void)
{
    munmap(mep_segment.directory, mep_segment.bytes);
    close(mep_segment.descriptor);
    free(mep_segment.peers);
    mep_segment = (struct mep_segment){0};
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
    char *rings = (char *)mep_segment.directory + mep_segment.directory_bytes;
    return (struct mep_ring *)(void *)(rings + ring * mep_segment.ring_bytes);
}

struct mep_ring *mep_segment_open_inbox(unsigned member, unsigned endpoint)
{
    struct mep_ring *inbox = mep_segment_inbox(member, endpoint);
    if (mep_segment_inbox_is_open(member, endpoint))
        return inbox;
    int error = reserve_ring(inbox);
    if (error)
        mep_die("cannot reserve %zu KiB in /dev/shm: %s; enlarge it or lower MEP_ENDPOINTS",
                mep_segment.ring_bytes >> 10, strerror(error));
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
    if (!has_room_to_spare())
        return -1;
    uint32_t lane = atomic_fetch_add_explicit(&inbox->lanes_claimed, 1, memory_order_relaxed);
    return lane < MEP_MAX_LANES && !reserve_ring(mep_segment_lane(inbox, lane)) ? (int)lane : -1;
}

uint64_t mep_segment_pick_region(size_t bytes)
{
    return mep_segment.bytes + atomic_fetch_add(&mep_segment.directory->region_bytes, bytes);
}

void *mep_segment_map_region(uint64_t region, size_t bytes, size_t own_offset, size_t own_bytes)
{
    if (is_too_long(region + bytes) || !has_room_to_spare() ||
        reserve(region + own_offset, own_bytes))
        return NULL;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, mep_segment.descriptor,
                       (off_t)region);
    if (start != MAP_FAILED)
        return start;
    mep_segment_release(region + own_offset, own_bytes);
    return NULL;
}

void mep_segment_release(uint64_t offset, size_t bytes)
{
    fallocate(mep_segment.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
              (off_t)bytes);
}
