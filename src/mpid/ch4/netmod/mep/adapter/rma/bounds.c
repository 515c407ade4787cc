/* Whether data lies within a window. Counts and places may come from the wire. */
#include "adapter/rma/window.h"

#include "p2p/flatten.h"
#include "p2p/runs.h"

/* Returns false if the numbers overflow. No data has the hull from 0 to 0. */
static bool find_hull(MPI_Aint count, MPI_Datatype handle, int64_t place, struct mep_hull *hull)
{
    int64_t low = 0, high = MPIR_Datatype_get_basic_size(handle), extent = high, reach;
    *hull = (struct mep_hull){0};
    if (count && !HANDLE_IS_BUILTIN(handle)) {
        MPIR_Datatype *type;
        MPIR_Datatype_get_ptr(handle, type);
        low = type->true_lb;
        high = type->size ? type->true_ub : low;
        extent = type->extent;
    }
    if (!count || low == high)
        return true;
    return count > 0 && low < high && !__builtin_mul_overflow(count - 1, extent, &reach) &&
           !__builtin_add_overflow(low, reach < 0 ? reach : 0, &low) &&
           !__builtin_add_overflow(high, reach > 0 ? reach : 0, &high) &&
           !__builtin_add_overflow(low, place, &hull->start) &&
           !__builtin_add_overflow(high, place, &hull->end) && hull->start >= 0;
}

bool mep_bounds_fit(MPI_Aint count, MPI_Datatype type, int64_t place, uint64_t room)
{
    struct mep_hull hull;
    return find_hull(count, type, place, &hull) && (uint64_t)hull.end <= room;
}

bool mep_bounds_covered(MPI_Aint count, MPI_Datatype type, int64_t place, struct mep_ranges *ranges)
{
    struct mep_hull hull;
    if (!find_hull(count, type, place, &hull))
        return false;
    if (mep_ranges_cover(ranges, hull.start, hull.end))
        return true;
    /* A datatype's gaps need not be attached. */
    struct mep_span span = mep_span_of(NULL, count, type);
    struct mep_runs runs = mep_runs_of(span.layout, 0, span.bytes);
    for (struct mep_run run; span.layout && mep_runs_next(&runs, &run);) {
        for (size_t block = 0; block < run.blocks; block++) {
            uint64_t start = (uint64_t)place + run.start + block * run.stride;
            if (!mep_ranges_cover(ranges, start, start + run.block_bytes))
                return false;
        }
    }
    return span.layout != NULL;
}
