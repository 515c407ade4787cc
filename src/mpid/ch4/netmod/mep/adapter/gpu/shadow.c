#include "adapter/gpu/shadow.h"

#include "memory/cuda/gdr.h"
#include <sys/mman.h>

/* Above this the memory is only reserved: the gaps may be far larger than the data, as between two
 * allocations that MPI_BOTTOM joins. */
enum { MAX_ALLOCATED_BYTES = 32 << 20 };

struct piece {
    struct mep_span span;
    MPI_Datatype type; /* held, for its layout */
};

struct mep_shadow {
    struct mep_gpu_buffer device;
    uintptr_t low, high; /* the device's addresses that have data */
    char *memory;
    int count;
    struct piece pieces[];
};

static void cover(struct mep_shadow *shadow, uintptr_t start, MPI_Aint count, MPI_Datatype type)
{
    MPI_Aint extent, low, true_extent;
    MPIR_Datatype_get_extent_macro(type, extent);
    MPIR_Type_get_true_extent_impl(type, &low, &true_extent);
    MPI_Aint reach = (count - 1) * extent;
    /* A reduction may assign whole elements, with their padding. */
    MPI_Aint last = HANDLE_IS_BUILTIN(type) || extent < true_extent ? true_extent : extent;
    shadow->low = mep_min(shadow->low, start + low + MPL_MIN(reach, 0));
    shadow->high = MPL_MAX(shadow->high, start + low + MPL_MAX(reach, 0) + last);
}

static void add(struct mep_shadow *shadow, struct mep_span span, MPI_Datatype type)
{
    struct mep_span *last = shadow->count ? &shadow->pieces[shadow->count - 1].span : NULL;
    if (last && !last->layout && !span.layout && last->start + last->bytes == span.start) {
        last->bytes += span.bytes;
    } else {
        MPIR_Datatype_add_ref_if_not_builtin(type);
        shadow->pieces[shadow->count++] = (struct piece){span, type};
    }
}

static void allocate(struct mep_shadow *shadow)
{
    shadow->low -= shadow->low % MEP_LINE_BYTES;
    size_t bytes = mep_round_up(shadow->high - shadow->low, MEP_LINE_BYTES);
    shadow->high = shadow->low + bytes;
    shadow->memory = bytes <= MAX_ALLOCATED_BYTES
                         ? aligned_alloc(MEP_LINE_BYTES, bytes)
                         : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!shadow->memory || shadow->memory == MAP_FAILED)
        mep_die("no host memory is left for a copy of a device buffer that spans %zu bytes", bytes);
}

struct mep_shadow *mep_shadow_new(const void *buffer, struct mep_typed_blocks blocks)
{
    struct mep_shadow *shadow = NULL;
    uintptr_t next = (uintptr_t)buffer;
    for (int i = 0; i < blocks.blocks; i++) {
        MPI_Aint count = blocks.counts ? blocks.counts[i] : blocks.count, extent;
        if (!count)
            continue;
        MPI_Datatype type = blocks.types ? blocks.types[i] : blocks.type;
        MPIR_Datatype_get_extent_macro(type, extent);
        uintptr_t start = next;
        if (blocks.displacements)
            start += blocks.displacements[i] * (blocks.types ? 1 : extent);
        else
            next += count * extent;
        struct mep_span span = mep_span_of((void *)start, count, type);
        if (!span.bytes)
            continue;
        if (!shadow) {
            struct mep_gpu_buffer device;
            if (!mep_gpu_find(span.start, span.bytes, span.layout, &device))
                return NULL;
            shadow = mep_alloc(sizeof *shadow + blocks.blocks * sizeof *shadow->pieces);
            *shadow = (struct mep_shadow){.device = device, .low = UINTPTR_MAX};
        }
        cover(shadow, start, count, type);
        add(shadow, span, type);
    }
    if (shadow)
        allocate(shadow);
    return shadow;
}

void mep_shadow_free(struct mep_shadow *shadow)
{
    if (!shadow)
        return;
    for (int i = 0; i < shadow->count; i++)
        MPIR_Datatype_release_if_not_builtin(shadow->pieces[i].type);
    if (shadow->high - shadow->low <= MAX_ALLOCATED_BYTES)
        free(shadow->memory);
    else
        munmap(shadow->memory, shadow->high - shadow->low);
    free(shadow);
}

static uintptr_t distance(const struct mep_shadow *shadow)
{
    return (uintptr_t)shadow->memory - shadow->low;
}

void *mep_shadow_address(const struct mep_shadow *shadow, const void *buffer)
{
    return (void *)((uintptr_t)buffer + (shadow ? distance(shadow) : 0));
}

/* Only a lone piece is known to lie in the allocation that the driver was asked about. */
static bool by_gdrcopy(const struct mep_shadow *shadow, enum mep_direction direction, size_t bytes)
{
    return shadow->count == 1 && mep_gdr_copy(direction, &shadow->device, 0,
                                              mep_shadow_address(shadow, shadow->device.start),
                                              mep_min(bytes, shadow->pieces[0].span.bytes));
}

static void copy(const struct mep_shadow *shadow, enum mep_direction direction, size_t left)
{
    if (!shadow || !left || by_gdrcopy(shadow, direction, left))
        return;
    struct mep_stream *stream = mep_stream_take(shadow->device.context);
    for (int i = 0; i < shadow->count && left; i++) {
        struct mep_span span = shadow->pieces[i].span;
        struct mep_gpu_buffer piece = {.start = span.start, .layout = span.layout};
        size_t bytes = mep_min(span.bytes, left);
        mep_stream_mirror(stream, direction, &piece, distance(shadow), bytes);
        left -= bytes;
    }
    mep_stream_finish(stream);
}

void mep_shadow_load(const struct mep_shadow *shadow)
{
    copy(shadow, MEP_FROM_BUFFER, SIZE_MAX);
}

void mep_shadow_store(const struct mep_shadow *shadow, size_t most_bytes)
{
    copy(shadow, MEP_TO_BUFFER, most_bytes);
}
