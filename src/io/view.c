/* Views, and the representations of data. */
#include "io/file.h"

#include "datatype/type.h"
#include "p2p/typemap.h"

static const char *const representations[] = {"native", "internal", "external32", NULL};
enum { NATIVE, EXTERNAL32 = 2, REPRESENTATIONS };

static int find_representation(const char *name)
{
    int index = 0;
    while (index < REPRESENTATIONS && strcasecmp(name, representations[index]) != 0)
        index++;
    return index;
}

struct mep_view mep_view_of_bytes(void)
{
    return (struct mep_view){.etype = MPI_BYTE,
                             .filetype = MPI_BYTE,
                             .external_filetype = MPI_DATATYPE_NULL,
                             .representation = representations[NATIVE],
                             .etype_bytes = 1,
                             .ascends = true};
}

void mep_view_destroy(struct mep_view *view)
{
    MPIR_Datatype_release_if_not_builtin(view->etype);
    MPIR_Datatype_release_if_not_builtin(view->filetype);
    if (view->external_filetype != MPI_DATATYPE_NULL)
        MPIR_Type_free_impl(&view->external_filetype);
}

int mep_view_position(const struct mep_view *view, MPI_Offset etypes, size_t *position)
{
    int64_t bytes;
    if (etypes < 0 || __builtin_mul_overflow(etypes, view->etype_bytes, &bytes))
        return mep_error(MPI_ERR_ARG, "no file has the offset %lld", (long long)etypes);
    *position = (size_t)bytes;
    return MPI_SUCCESS;
}

static int check_view(MPI_File file, MPI_Offset displacement, MPI_Datatype etype,
                      MPI_Datatype filetype, const char *representation)
{
    bool current = displacement == MPI_DISPLACEMENT_CURRENT;
    if (current != !!(file->mode & MPI_MODE_SEQUENTIAL))
        return mep_error(MPI_ERR_ARG, "MPI_DISPLACEMENT_CURRENT and MPI_MODE_SEQUENTIAL go only "
                                      "with each other");
    if (displacement < 0 && !current)
        return mep_error(MPI_ERR_ARG, "the displacement %lld is negative", (long long)displacement);
    if (!representation || find_representation(representation) == REPRESENTATIONS)
        return mep_error(MPI_ERR_UNSUPPORTED_DATAREP,
                         "a view can be \"native\", \"internal\" or \"external32\", not \"%.64s\"",
                         representation ?: "");
    int error = mep_check_committed(etype) ?: mep_check_committed(filetype);
    size_t etype_bytes = error ? 0 : mep_type_bytes(1, etype);
    if (etype_bytes && mep_type_bytes(1, filetype) % etype_bytes)
        return mep_error(MPI_ERR_ARG, "the filetype is not made of whole etypes");
    return error;
}

/* Displacements start at 0 or more and never fall. Blocks may overlap only for reading. */
static int check_order(const char *role, MPI_Datatype type, bool writable)
{
    struct mep_span span = mep_span_of(NULL, 1, type);
    struct mep_outline outline = span.layout ? span.layout->typemap->outline
                                             : (struct mep_outline){.first = (intptr_t)span.start,
                                                                    .order = MEP_BLOCKS_ASCEND};
    if (span.bytes &&
        (outline.first < 0 || outline.order < (writable ? MEP_BLOCKS_ASCEND : MEP_STARTS_ASCEND)))
        return mep_error(MPI_ERR_IO, "the %s's displacements are negative, or decrease%s", role,
                         writable ? ", or its blocks overlap" : "");
    return MPI_SUCCESS;
}

/* All but the displacement. */
static int make_view(struct mep_view *view, MPI_Datatype etype, MPI_Datatype filetype,
                     int representation, bool writable)
{
    MPIR_Datatype_add_ref_if_not_builtin(etype);
    MPIR_Datatype_add_ref_if_not_builtin(filetype);
    view->etype = etype;
    view->filetype = filetype;
    view->representation = representations[representation];
    view->etype_bytes = mep_type_bytes(1, etype);
    if (representation == EXTERNAL32) {
        int error = mep_external32_file_type(view->filetype, &filetype);
        if (error)
            return error;
        view->external_filetype = filetype;
        view->etype_bytes = (size_t)mep_external32_size(1, etype);
    }
    struct mep_span span = mep_span_of(NULL, 1, filetype);
    view->empty = !span.bytes;
    view->etype_bytes = view->etype_bytes ?: 1;
    view->map = (struct mep_file_map){(intptr_t)span.start, span.layout};
    view->ascends = mep_file_map_ascends(view->map);
    int error = representation == EXTERNAL32 ? MPI_SUCCESS : check_order("etype", etype, writable);
    return error ?: check_order("filetype", filetype, writable);
}

MEP_PROFILED(MPI_File_set_view);
int PMPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                       const char *datarep, MPI_Info info)
{
    int error = mep_check_file(fh);
    if (error)
        return mep_file_raise(fh, error);
    mep_file_backlog_await(fh);
    struct mep_view view = mep_view_of_bytes();
    error = check_view(fh, disp, etype, filetype, datarep) ?: mep_check_info(info);
    if (!error)
        error = make_view(&view, etype, filetype, find_representation(datarep),
                          !(fh->mode & MPI_MODE_RDONLY));

    /* Libraries set a view for each access, so the usual call has one collective. */
    struct {
        int64_t errors, gaps, infos, added;
    } sum = {error != 0, view.map.layout != NULL, info != MPI_INFO_NULL, fh->shared.added};
    mep_must(PMPI_Allreduce(MPI_IN_PLACE, &sum, 4, MPI_INT64_T, MPI_SUM, fh->comm));
    if (sum.errors) {
        mep_view_destroy(&view);
        return mep_file_raise(fh, mep_file_agree(fh->comm, error));
    }
    if (sum.infos)
        mep_hints_update(fh, info);
    if (disp == MPI_DISPLACEMENT_CURRENT)
        disp = mep_file_map_offset(fh->view.map, fh->shared.base + sum.added);
    view.displacement = disp;
    view.map.origin += disp;
    view.any_has_gaps = sum.gaps;
    mep_view_destroy(&fh->view);
    fh->view = view;
    fh->pointer = 0;
    fh->shared.base = -sum.added;
    if (mep_sieving_update(fh))
        mep_must(PMPI_Barrier(fh->comm));
    return MPI_SUCCESS;
}

/* The caller frees a derived datatype, and no other. */
static int hand_out(MPI_Datatype type, MPI_Datatype *copy)
{
    *copy = type;
    if (MPIR_DATATYPE_IS_PREDEFINED(type) || !mep_type_of(type)->contents->nr_types)
        return MPI_SUCCESS;
    return PMPI_Type_contiguous(1, type, copy) ?: PMPI_Type_commit(copy);
}

MEP_PROFILED(MPI_File_get_view);
int PMPI_File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                       char *datarep)
{
    int error = mep_check_file(fh);
    if (error || !disp || !etype || !filetype || !datarep)
        return mep_file_raise(fh, error ?: mep_error(MPI_ERR_ARG, "a place for a result is NULL"));
    *disp = fh->view.displacement;
    memcpy(datarep, fh->view.representation, strlen(fh->view.representation) + 1);
    return mep_file_raise(fh,
                          hand_out(fh->view.etype, etype) ?: hand_out(fh->view.filetype, filetype));
}

static int find_extent(MPI_File file, MPI_Datatype type, MPI_Aint *extent)
{
    MPI_Aint lower;
    MPI_Datatype external;
    int error = mep_check_file(file) ?: mep_check_datatype(type) ?: mep_check_pointer(extent);
    if (error || file->view.external_filetype == MPI_DATATYPE_NULL)
        return error ?: PMPI_Type_get_extent(type, &lower, extent);
    if (!(error = mep_external32_file_type(type, &external))) {
        error = PMPI_Type_get_extent(external, &lower, extent);
        MPIR_Type_free_impl(&external);
    }
    return error;
}

MEP_PROFILED(MPI_File_get_type_extent);
int PMPI_File_get_type_extent(MPI_File fh, MPI_Datatype datatype, MPI_Aint *extent)
{
    return mep_file_raise(fh, find_extent(fh, datatype, extent));
}

MEP_PROFILED(MPI_File_get_type_extent_c);
int PMPI_File_get_type_extent_c(MPI_File fh, MPI_Datatype datatype, MPI_Count *extent)
{
    MPI_Aint found = 0;
    int error = find_extent(fh, datatype, extent ? &found : NULL);
    if (!error && extent)
        *extent = found;
    return mep_file_raise(fh, error);
}

/* As in MPICH, a name can be registered, though no view can have it. */
static int register_name(const char *name, bool converts, bool has_extents)
{
    static char(*names)[MPI_MAX_DATAREP_STRING + 1];
    static size_t count;
    if (!name || !name[0] || strlen(name) > MPI_MAX_DATAREP_STRING)
        return mep_error(MPI_ERR_ARG, "a representation's name has 1 to %d characters",
                         MPI_MAX_DATAREP_STRING);
    MEP_GUARD_BLOCK();
    bool taken = find_representation(name) < REPRESENTATIONS;
    for (size_t i = 0; i < count; i++)
        taken |= !strcmp(names[i], name);
    if (taken)
        return mep_error(MPI_ERR_DUP_DATAREP, "there is a representation \"%s\" already", name);
    if (converts)
        return mep_error(MPI_ERR_CONVERSION, "conversion functions are not supported");
    if (!has_extents)
        return mep_error(MPI_ERR_ARG, "dtype_file_extent_fn is NULL");
    names = mep_realloc(names, (count + 1) * sizeof *names);
    snprintf(names[count++], sizeof *names, "%s", name);
    return MPI_SUCCESS;
}

#define REGISTER_DATAREP(suffix)                                                                   \
    MEP_PROFILED(MPI_Register_datarep##suffix);                                                    \
    int PMPI_Register_datarep##suffix(                                                             \
        const char *datarep, MPI_Datarep_conversion_function##suffix *read_conversion_fn,          \
        MPI_Datarep_conversion_function##suffix *write_conversion_fn,                              \
        MPI_Datarep_extent_function *dtype_file_extent_fn, void *extra_state)                      \
    {                                                                                              \
        (void)extra_state;                                                                         \
        return mep_file_raise(MPI_FILE_NULL,                                                       \
                              register_name(datarep, read_conversion_fn || write_conversion_fn,    \
                                            dtype_file_extent_fn));                                \
    }

REGISTER_DATAREP()
REGISTER_DATAREP(_c)
