#include "adapter/adapter.h"

#include "binding/f08/section.h"
#include "memory/cuda/driver.h"

struct mep_section mep_section_of(void *start, const struct mep_fortran_array *array)
{
    struct mep_section section = {start, array->element_bytes, 1, {{array->element_bytes, 1}}};
    for (int i = 0; i < array->rank; i++) {
        struct mep_dimension next = array->dimensions[i];
        struct mep_dimension *last = &section.dimensions[section.rank - 1];
        /* Empty, of assumed size, or not allocated. */
        if (next.extent <= 0 || !section.bytes || !start)
            return (struct mep_section){.start = start, .rank = 1};
        section.bytes *= next.extent;
        if (next.extent == 1 || next.stride_bytes == last->extent * last->stride_bytes)
            last->extent *= next.extent;
        else
            section.dimensions[section.rank++] = next;
    }
    return section;
}

static void add_piece(struct mep_footprint *footprint, ptrdiff_t offset, ptrdiff_t bytes)
{
    struct mep_piece *last = footprint->count ? &footprint->pieces[footprint->count - 1] : NULL;
    if (last && last->offset + last->bytes == offset) {
        last->bytes += bytes;
        return;
    }
    if (!footprint->pieces || footprint->count == footprint->room) {
        footprint->room = 2 * footprint->room + 4;
        footprint->pieces =
            mep_realloc(footprint->pieces, footprint->room * sizeof *footprint->pieces);
    }
    footprint->pieces[footprint->count++] = (struct mep_piece){offset, bytes};
}

void mep_footprint_add(struct mep_footprint *footprint, ptrdiff_t offset, MPI_Count count,
                       MPI_Datatype type)
{
    struct mep_span span = mep_span_of((void *)offset, count, type);
    offset = (ptrdiff_t)span.start;
    if (!span.layout) {
        add_piece(footprint, offset, (ptrdiff_t)span.bytes);
        return;
    }
    for (; span.bytes; offset += span.layout->extent) {
        for (size_t i = 0; i < span.layout->run_count; i++) {
            /* A run may be endless. */
            const struct mep_run *run = &span.layout->runs[i];
            for (size_t block = 0; block < run->blocks && span.bytes; block++) {
                add_piece(footprint, offset + run->start + (ptrdiff_t)block * run->stride,
                          (ptrdiff_t)run->block_bytes);
                span.bytes -= run->block_bytes;
            }
        }
    }
}

/* Finds an offset's index in each dimension, and returns its distance from the section's start. */
static ptrdiff_t locate(const struct mep_section *section, ptrdiff_t offset, ptrdiff_t indices[])
{
    ptrdiff_t distance = 0;
    for (int i = 0; i < section->rank; offset /= section->dimensions[i++].extent) {
        indices[i] = offset % section->dimensions[i].extent;
        distance += indices[i] * section->dimensions[i].stride_bytes;
    }
    return distance;
}

MEP_INLINE void move_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                          size_t bytes, ptrdiff_t runs)
{
    for (ptrdiff_t i = 0; i < runs; i++)
        memcpy(to + i * to_stride, from + i * from_stride, bytes);
}

static void copy_runs(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                      ptrdiff_t bytes, ptrdiff_t runs, bool on_device)
{
    if (on_device) {
        for (ptrdiff_t i = 0; i < runs; i++)
            MPIR_Typerep_copy(to + i * to_stride, from + i * from_stride, bytes);
    } else if (bytes == 4) { /* so that the common sizes take no call */
        move_runs(to, to_stride, from, from_stride, 4, runs);
    } else if (bytes == 8) {
        move_runs(to, to_stride, from, from_stride, 8, runs);
    } else {
        move_runs(to, to_stride, from, from_stride, bytes, runs);
    }
}

void mep_section_copy(const struct mep_section *section, char *copy,
                      const struct mep_footprint *footprint, ptrdiff_t shift,
                      enum mep_copy_direction direction)
{
    const ptrdiff_t run_bytes = section->dimensions[0].extent;
    const struct mep_dimension row = section->dimensions[1];
    bool on_device = mep_gpu_holds(section->start, run_bytes, NULL);
    for (size_t i = 0; i < footprint->count; i++) {
        ptrdiff_t offset = footprint->pieces[i].offset + shift,
                  end = offset + footprint->pieces[i].bytes;
        while (offset < end) {
            ptrdiff_t indices[MEP_MAX_FORTRAN_RANK + 1] = {0};
            char *place = section->start + locate(section, offset, indices);
            ptrdiff_t bytes = MPL_MIN(end - offset, run_bytes - indices[0]);
            ptrdiff_t runs =
                bytes < run_bytes ? 1 : MPL_MIN((end - offset) / bytes, row.extent - indices[1]);
            if (direction == MEP_TO_SECTION)
                copy_runs(place, row.stride_bytes, copy + offset, bytes, bytes, runs, on_device);
            else
                copy_runs(copy + offset, bytes, place, row.stride_bytes, bytes, runs, on_device);
            offset += runs * bytes;
        }
    }
}

/* All that one index of a dimension selects: a unit, a run, a row of runs, and so on. */
struct slab {
    MPI_Count count;
    MPI_Datatype type;
    ptrdiff_t bytes;
};

/* The arguments of a struct, and the datatypes that were made for it. */
struct members {
    MPI_Count *counts, *places;
    MPI_Datatype *types, *made;
    size_t count, room, made_count;
    int error;
};

static void add_member(struct members *members, ptrdiff_t place, struct slab slab)
{
    if (members->count == members->room) {
        size_t room = members->room = 2 * members->room + 4;
        members->counts = mep_realloc(members->counts, room * sizeof *members->counts);
        members->places = mep_realloc(members->places, room * sizeof *members->places);
        members->types = mep_realloc(members->types, room * sizeof *members->types);
    }
    members->counts[members->count] = slab.count;
    members->places[members->count] = place;
    members->types[members->count++] = slab.type;
}

/* A number of slabs, side by side along a dimension. */
static struct slab repeat(struct members *members, const struct mep_section *section, int dimension,
                          struct slab slab, ptrdiff_t times)
{
    if (dimension == 0 || times == 1)
        return (struct slab){times * slab.count, slab.type, times * slab.bytes};
    MPI_Datatype type = MPI_BYTE;
    if (!members->error)
        members->error = PMPI_Type_create_hvector_c(
            times, slab.count, section->dimensions[dimension].stride_bytes, slab.type, &type);
    if (!members->error) {
        size_t count = members->made_count++;
        if (!(count & (count + 1)))
            members->made = mep_realloc(members->made, (2 * count + 1) * sizeof type);
        members->made[count] = type;
    }
    return (struct slab){1, type, times * slab.bytes};
}

/* Covers a piece with the largest slabs that fit. slabs[section->rank] is the whole section. */
static void add_slabs(struct members *members, const struct mep_section *section,
                      const struct slab slabs[], struct mep_piece piece)
{
    /* Fewer cost less as members than as a datatype of their own. */
    enum { MIN_REPEATS = 16 };
    while (piece.bytes) {
        ptrdiff_t indices[MEP_MAX_FORTRAN_RANK + 1];
        ptrdiff_t place = locate(section, piece.offset, indices), left = piece.bytes;
        int level = 0;
        while (level < section->rank && !indices[level] && slabs[level + 1].bytes <= left)
            level++;
        if (level < section->rank) {
            ptrdiff_t to_end = section->dimensions[level].extent - indices[level];
            left = MPL_MIN(left, level ? to_end * slabs[level].bytes : to_end);
        }
        ptrdiff_t times = left / slabs[level].bytes;
        struct slab slab =
            repeat(members, section, level, slabs[level], level && times < MIN_REPEATS ? 1 : times);
        add_member(members, place, slab);
        piece.offset += slab.bytes;
        piece.bytes -= slab.bytes;
    }
}

int mep_section_datatype(const struct mep_section *section, const struct mep_footprint *footprint,
                         MPI_Datatype unit, MPI_Datatype *result)
{
    struct members members = {0};
    struct slab slabs[MEP_MAX_FORTRAN_RANK + 2] = {{.count = 1, .type = unit}};
    MPIR_Datatype_get_extent_macro(unit, slabs[0].bytes);
    for (int i = 0; i < section->rank; i++)
        slabs[i + 1] = repeat(&members, section, i, slabs[i],
                              section->dimensions[i].extent / (i ? 1 : slabs[0].bytes));
    for (size_t i = 0; i < footprint->count; i++)
        add_slabs(&members, section, slabs, footprint->pieces[i]);

    int error = members.error;
    if (!error)
        error = PMPI_Type_create_struct_c((MPI_Count)members.count, members.counts, members.places,
                                          members.types, result);
    if (!error && (error = PMPI_Type_commit(result)))
        PMPI_Type_free(result);
    for (size_t i = 0; i < members.made_count; i++)
        PMPI_Type_free(&members.made[i]);
    free(members.counts);
    free(members.places);
    free(members.types);
    free(members.made);
    return error;
}
