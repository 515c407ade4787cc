#include "transport/shm/region.h"

#include "transport/shm/segment.h"
#include "util/resources.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static struct mep_regions *enter(const struct mep_segment *segment)
{
    struct mep_regions *regions = &segment->directory->regions;
    /* Acquire, paired with the release in leave, for the rest of the structure. */
    for (unsigned spins = 0; atomic_exchange_explicit(&regions->locked, 1, memory_order_acquire);)
        mep_back_off(&spins);
    return regions;
}

static void leave(struct mep_regions *regions)
{
    MEP_ASSERT(atomic_load_explicit(&regions->locked, memory_order_relaxed));
    atomic_store_explicit(&regions->locked, 0, memory_order_release);
}

static void remove_gap(struct mep_regions *regions, struct mep_gap *gap)
{
    *gap = regions->gaps[--regions->gap_count];
}

static uint64_t take_gap(struct mep_regions *regions, size_t bytes)
{
    struct mep_gap *best = NULL;
    for (struct mep_gap *gap = regions->gaps; gap < regions->gaps + regions->gap_count; gap++) {
        if (gap->bytes >= bytes && (!best || gap->bytes < best->bytes))
            best = gap;
    }
    if (!best)
        return 0;
    uint64_t region = best->offset;
    *best = (struct mep_gap){region + bytes, best->bytes - bytes};
    if (!best->bytes)
        remove_gap(regions, best);
    return region;
}

static uint64_t take_end(const struct mep_segment *segment, struct mep_regions *regions,
                         size_t bytes)
{
    uint64_t region = segment->directory_bytes + regions->bytes;
    /* Growing a file past the limit would raise a signal. */
    if (bytes > INT64_MAX - region || region + bytes > mep_resource_limit(RLIMIT_FSIZE) ||
        ftruncate(segment->descriptor, (off_t)(region + bytes)))
        return 0;
    regions->bytes += bytes;
    return region;
}

uint64_t mep_region_take(const struct mep_segment *segment, size_t bytes)
{
    struct mep_regions *regions = enter(segment);
    uint64_t region = take_gap(regions, bytes);
    if (!region)
        region = take_end(segment, regions, bytes);
    leave(regions);
    return region;
}

void mep_region_give_back(const struct mep_segment *segment, uint64_t region, size_t bytes)
{
    if (!region || !mep_region_release(segment, region, bytes))
        return;
    struct mep_regions *regions = enter(segment);
    struct mep_gap freed = {region, bytes};
    for (unsigned i = regions->gap_count; i-- > 0;) {
        struct mep_gap *gap = &regions->gaps[i];
        if (gap->offset + gap->bytes == region || gap->offset == region + bytes) {
            freed = (struct mep_gap){mep_min(freed.offset, gap->offset), freed.bytes + gap->bytes};
            remove_gap(regions, gap);
        }
    }
    /* A gap that finds no room costs only its offsets. */
    if (freed.offset + freed.bytes == segment->directory_bytes + regions->bytes)
        regions->bytes -= freed.bytes;
    else if (regions->gap_count < MEP_MAX_GAPS)
        regions->gaps[regions->gap_count++] = freed;
    leave(regions);
}

void *mep_region_map(const struct mep_segment *segment, uint64_t region, size_t bytes)
{
    void *start = region ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                                segment->descriptor, (off_t)region)
                         : MAP_FAILED;
    return start == MAP_FAILED ? NULL : start;
}

bool mep_region_reserve(const struct mep_segment *segment, uint64_t offset, size_t bytes)
{
    int error;
    do
        error = posix_fallocate(segment->descriptor, (off_t)offset, (off_t)bytes);
    while (error == EINTR);
    return !error;
}

bool mep_region_release(const struct mep_segment *segment, uint64_t offset, size_t bytes)
{
    return !fallocate(segment->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (off_t)offset, (off_t)bytes);
}
