#include "adapter/gpu/shadow.h"

#include "memory/gpu/pinned.h"
#include "memory/gpu/stream.h"
#include <sys/mman.h>

/* Pinned memory is at least so dense, unless it is short. */
enum { MOST_BYTES_PER_DATA_BYTE = 8 };

struct mep_shadow {
    struct mep_gpu_buffer device;
    uintptr_t low, high; /* the device's addresses that have data */
    char *memory;
    bool is_pinned, is_pipelined;
    int count;
    MPI_Datatype *types; /* of the pieces; held, for their layouts */
    struct mep_span pieces[];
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
    struct mep_span *last = shadow->count ? &shadow->pieces[shadow->count - 1] : NULL;
    if (last && !last->layout && !span.layout && last->start + last->bytes == span.start) {
        last->bytes += span.bytes;
    } else {
        MPIR_Datatype_add_ref_if_not_builtin(type);
        shadow->types[shadow->count] = type;
        shadow->pieces[shadow->count++] = span;
    }
}

/* The gaps may be far larger than the data, as between two allocations that MPI_BOTTOM joins. Such
 * memory is only reserved. */
static void allocate(struct mep_shadow *shadow)
{
    shadow->low -= shadow->low % MEP_LINE_BYTES;
    size_t bytes = mep_round_up(shadow->high - shadow->low, MEP_LINE_BYTES), data_bytes = 0;
    shadow->high = shadow->low + bytes;
    for (int i = 0; i < shadow->count; i++)
        data_bytes += shadow->pieces[i].bytes;
    shadow->is_pinned =
        bytes <= MEP_CHUNK_BYTES ||
        (bytes <= MEP_MOST_PINNED_BYTES && bytes / MOST_BYTES_PER_DATA_BYTE <= data_bytes);
    shadow->memory = shadow->is_pinned ? mep_pinned_take(shadow->device.context, bytes)
                                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shadow->memory == MAP_FAILED)
        mep_die("no host memory is left for a copy of a device buffer that spans %zu bytes", bytes);
}

/* A walk over the blocks that have data. */
struct walk {
    const struct mep_typed_blocks *blocks;
    uintptr_t next;
    int index;
    /* Of the block at hand. */
    uintptr_t start;
    MPI_Aint count;
    MPI_Datatype type;
    struct mep_span span;
};

static bool next_block(struct walk *walk)
{
    const struct mep_typed_blocks *blocks = walk->blocks;
    while (walk->index < blocks->blocks) {
        int i = walk->index++;
        MPI_Aint extent;
        walk->count = blocks->counts ? blocks->counts[i] : blocks->count;
        if (!walk->count)
            continue;
        walk->type = blocks->types ? blocks->types[i] : blocks->type;
        MPIR_Datatype_get_extent_macro(walk->type, extent);
        walk->start = walk->next;
        if (blocks->displacements)
            walk->start += blocks->displacements[i] * (blocks->types ? 1 : extent);
        else
            walk->next += walk->count * extent;
        walk->span = mep_span_of((void *)walk->start, walk->count, walk->type);
        if (walk->span.bytes)
            return true;
    }
    return false;
}

bool mep_blocks_are_on_device(const void *buffer, struct mep_typed_blocks blocks)
{
    struct walk walk = {.blocks = &blocks, .next = (uintptr_t)buffer};
    if (buffer == MPI_IN_PLACE || !next_block(&walk))
        return false;
    ptrdiff_t first = walk.span.layout ? mep_layout_first(walk.span.layout) : 0;
    return mep_gpu_has_address((void *)((uintptr_t)walk.span.start + first));
}

struct mep_shadow *mep_shadow_new(const void *buffer, struct mep_typed_blocks blocks)
{
    struct walk walk = {.blocks = &blocks, .next = (uintptr_t)buffer};
    struct mep_gpu_buffer device;
    if (!next_block(&walk) ||
        !mep_gpu_find(walk.span.start, walk.span.bytes, walk.span.layout, &device))
        return NULL;
    struct mep_shadow *shadow = mep_alloc(
        sizeof *shadow + blocks.blocks * (sizeof *shadow->pieces + sizeof *shadow->types));
    *shadow = (struct mep_shadow){.device = device,
                                  .low = UINTPTR_MAX,
                                  .types = (MPI_Datatype *)&shadow->pieces[blocks.blocks]};
    do {
        cover(shadow, walk.start, walk.count, walk.type);
        add(shadow, walk.span, walk.type);
    } while (next_block(&walk));
    allocate(shadow);
    return shadow;
}

void mep_shadow_free(struct mep_shadow *shadow)
{
    if (!shadow)
        return;
    for (int i = 0; i < shadow->count; i++)
        MPIR_Datatype_release_if_not_builtin(shadow->types[i]);
    if (shadow->is_pinned)
        mep_pinned_give(shadow->memory, shadow->high - shadow->low);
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

void mep_shadow_pipeline(struct mep_shadow *shadow, struct mep_mirror **list, bool is_input,
                         size_t result_bytes)
{
    if (shadow && shadow->is_pinned)
        shadow->is_pipelined =
            mep_mirror_add(list, &(struct mep_mirrored){shadow->device.context, shadow->pieces,
                                                        (size_t)shadow->count, distance(shadow),
                                                        is_input, result_bytes});
}

/* Only a lone piece is known to lie in the allocation that the driver was asked about. */
static bool by_cpu(const struct mep_shadow *shadow, enum mep_direction direction, size_t bytes)
{
    return shadow->count == 1 &&
           mep_gpu_runtime.copy_by_cpu(direction, &shadow->device, 0,
                                       mep_shadow_address(shadow, shadow->device.start),
                                       mep_min(bytes, shadow->pieces[0].bytes));
}

static void copy(const struct mep_shadow *shadow, enum mep_direction direction, size_t left)
{
    if (!shadow || shadow->is_pipelined || !left || by_cpu(shadow, direction, left))
        return;
    struct mep_stream *stream = mep_stream_take(shadow->device.context);
    for (int i = 0; i < shadow->count && left; i++) {
        struct mep_span span = shadow->pieces[i];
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
