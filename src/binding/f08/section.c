#include "adapter/adapter.h"

#include "binding/f08/section.h"
#include "memory/gpu/gpu.h"
#include "p2p/runs.h"
#include "p2p/typemap.h"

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

void mep_footprint_add(struct mep_layout *footprint, ptrdiff_t offset, MPI_Count count,
                       MPI_Datatype type)
{
    struct mep_span span = mep_span_of((void *)offset, count, type);
    if (span.layout)
        mep_layout_add_elements(footprint, offset, span.layout, (size_t)count);
    else
        mep_layout_add(footprint, (ptrdiff_t)span.start, span.bytes, 1, 0);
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

static void copy_block(const struct mep_section *section, char *copy, ptrdiff_t offset,
                       ptrdiff_t end, enum mep_copy_direction direction, bool on_device)
{
    const ptrdiff_t run_bytes = section->dimensions[0].extent;
    const struct mep_dimension row = section->dimensions[1];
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

void mep_section_copy(const struct mep_section *section, char *copy,
                      const struct mep_layout *footprint, ptrdiff_t shift,
                      enum mep_copy_direction direction)
{
    bool on_device = mep_gpu_holds(section->start, section->dimensions[0].extent, NULL);
    struct mep_runs runs = mep_runs_of(footprint, 0, footprint->bytes);
    for (struct mep_run run; mep_runs_next(&runs, &run);) {
        for (size_t i = 0; i < run.blocks; i++) {
            ptrdiff_t offset = mep_step(run.start + shift, i, run.stride);
            copy_block(section, copy, offset, offset + (ptrdiff_t)run.block_bytes, direction,
                       on_device);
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

/* Fewer cost less as members than as a datatype of their own. */
enum { MIN_REPEATS = 16 };

/* Returns the datatype that a constructor has made with this result, and frees it later. */
static MPI_Datatype keep(struct members *members, int error, const MPI_Datatype *type)
{
    members->error = members->error ?: error;
    if (error)
        return MPI_BYTE;
    size_t count = members->made_count++;
    if (!(count & (count + 1)))
        members->made = mep_realloc(members->made, (2 * count + 1) * sizeof *type);
    return members->made[count] = *type;
}

static MPI_Datatype make_vector(struct members *members, struct slab slab, ptrdiff_t times,
                                ptrdiff_t stride)
{
    MPI_Datatype type;
    return keep(members,
                members->error
                    ?: PMPI_Type_create_hvector_c(times, slab.count, stride, slab.type, &type),
                &type);
}

/* Takes the members from `first` on away, and makes a struct of them. */
static int make_struct(struct members *members, size_t first, MPI_Datatype *type)
{
    MPI_Count count = (MPI_Count)(members->count - first);
    members->count = first;
    return members->error
               ?: PMPI_Type_create_struct_c(count, members->counts + first, members->places + first,
                                            members->types + first, type);
}

/* A number of slabs, side by side along a dimension. */
static struct slab repeat(struct members *members, const struct mep_section *section, int dimension,
                          struct slab slab, ptrdiff_t times)
{
    if (dimension == 0 || times == 1)
        return (struct slab){times * slab.count, slab.type, times * slab.bytes};
    MPI_Datatype type =
        make_vector(members, slab, times, section->dimensions[dimension].stride_bytes);
    return (struct slab){1, type, times * slab.bytes};
}

/* Covers a block with the largest slabs that fit. slabs[section->rank] is the whole section. */
static void add_slabs(struct members *members, const struct mep_section *section,
                      const struct slab slabs[], ptrdiff_t offset, ptrdiff_t bytes)
{
    while (bytes) {
        ptrdiff_t indices[MEP_MAX_FORTRAN_RANK + 1];
        ptrdiff_t place = locate(section, offset, indices), left = bytes;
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
        offset += slab.bytes;
        bytes -= slab.bytes;
    }
}

static void add_typemap(struct members *members, const struct mep_section *section,
                        const struct slab slabs[], const struct mep_typemap *typemap,
                        ptrdiff_t offset);

static void add_blocks(struct members *members, const struct mep_section *section,
                       const struct slab slabs[], const struct mep_run *run, size_t first,
                       size_t end)
{
    for (size_t i = first; i < end; i++) {
        ptrdiff_t offset = mep_step(run->start, i, run->stride);
        if (run->typemap)
            add_typemap(members, section, slabs, run->typemap, offset);
        else
            add_slabs(members, section, slabs, offset, (ptrdiff_t)run->block_bytes);
    }
}

static void add_typemap(struct members *members, const struct mep_section *section,
                        const struct slab slabs[], const struct mep_typemap *typemap,
                        ptrdiff_t offset)
{
    ptrdiff_t slab_bytes = slabs[section->rank - 1].bytes;
    for (size_t index = 0; index < typemap->count;) {
        struct mep_run run;
        index = mep_typemap_run(typemap, index, &run);
        run.start += offset;
        /* Blocks that are whole slabs of the last dimension apart meet the section's gaps alike. */
        /* NOLINTBEGIN(clang-analyzer-core.DivideZero): no slab is empty */
        size_t period = (size_t)slab_bytes / mep_gcd((size_t)slab_bytes, (size_t)labs(run.stride));
        size_t times = run.blocks < MIN_REPEATS ? 0 : run.blocks / period, first = members->count;
        /* NOLINTEND(clang-analyzer-core.DivideZero) */
        if (times > 1) {
            MPI_Datatype type;
            add_blocks(members, section, slabs, &run, 0, period);
            struct slab once = {1, keep(members, make_struct(members, first, &type), &type), 0};
            ptrdiff_t stride = (ptrdiff_t)period * run.stride / slab_bytes *
                               section->dimensions[section->rank - 1].stride_bytes;
            add_member(members, 0,
                       (struct slab){1, make_vector(members, once, (ptrdiff_t)times, stride), 0});
        }
        add_blocks(members, section, slabs, &run, times > 1 ? times * period : 0, run.blocks);
    }
}

int mep_section_datatype(const struct mep_section *section, const struct mep_layout *footprint,
                         MPI_Datatype unit, MPI_Datatype *result)
{
    struct members members = {0};
    struct slab slabs[MEP_MAX_FORTRAN_RANK + 2] = {{.count = 1, .type = unit}};
    MPIR_Datatype_get_extent_macro(unit, slabs[0].bytes);
    for (int i = 0; i < section->rank; i++)
        slabs[i + 1] = repeat(&members, section, i, slabs[i],
                              section->dimensions[i].extent / (i ? 1 : slabs[0].bytes));
    add_typemap(&members, section, slabs, footprint->typemap, 0);

    int error = make_struct(&members, 0, result);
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
