/* Whether data lies within a window. Counts and places may come from the wire. */
#include "adapter/rma/window.h"

/* From the data's first byte to after its last. */
struct hull {
    int64_t start, end;
};

/* Returns false if the numbers overflow. No data has the hull from 0 to 0. */
static bool find_hull(MPI_Aint count, MPI_Datatype handle, int64_t place, struct hull *hull)
{
    int64_t low = 0, high = MPIR_Datatype_get_basic_size(handle), extent = high, reach;
    *hull = (struct hull){0};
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
    struct hull hull;
    return find_hull(count, type, place, &hull) && (uint64_t)hull.end <= room;
}

/* It counts the bytes down, since a layout's run may be endless. */
static bool covers_element(struct mep_ranges *ranges, const struct mep_layout *layout,
                           uint64_t place, size_t *bytes)
{
    for (const struct mep_run *run = layout->runs; run < layout->runs + layout->run_count; run++) {
        for (size_t block = 0; block < run->blocks && *bytes; block++) {
            uint64_t start = place + run->start + block * run->stride;
            size_t length = mep_min(run->block_bytes, *bytes);
            if (!mep_ranges_cover(ranges, start, start + length))
                return false;
            *bytes -= length;
        }
    }
    return true;
}

bool mep_bounds_covered(MPI_Aint count, MPI_Datatype type, int64_t place, struct mep_ranges *ranges)
{
    struct hull hull;
    if (!find_hull(count, type, place, &hull))
        return false;
    if (mep_ranges_cover(ranges, hull.start, hull.end))
        return true;
    /* A datatype's gaps need not be attached. */
    struct mep_span span = mep_span_of(NULL, count, type);
    for (uint64_t element = place; span.layout && span.bytes; element += span.layout->extent) {
        if (!covers_element(ranges, span.layout, element, &span.bytes))
            return false;
    }
    return span.layout != NULL;
}
