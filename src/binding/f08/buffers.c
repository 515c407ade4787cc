#include "binding/call.h"

#include "adapter/rma/calls.h"
#include "adapter/rma/window.h"
#include "binding/f08/copies.h"

/* No error code: the arguments are such that the call will fail before it touches the buffer. */
enum { INVALID = -1 };

/* Some elements of a datatype, at an offset in a section's contiguous copy. */
struct block {
    MPI_Count offset, count;
    MPI_Datatype type;
};

struct bounds {
    MPI_Count size, extent, low, high; /* the last two of the data alone */
};

static bool is_usable(MPI_Datatype handle)
{
    if (mep_check_datatype(handle))
        return false;
    const MPIR_Datatype *type = mep_object(handle, MPIR_DATATYPE, &MPIR_Datatype_mem);
    return !type || MPIR_DATATYPE_IS_PREDEFINED(handle) || type->is_committed;
}

static struct bounds bounds_of(MPI_Datatype type)
{
    MPI_Aint size, extent, low, true_extent;
    MPIR_Datatype_get_size_macro(type, size);
    MPIR_Datatype_get_extent_macro(type, extent);
    MPIR_Type_get_true_extent_impl(type, &low, &true_extent);
    return (struct bounds){size, extent, low, low + true_extent};
}

/* Whether a block has no data outside the first `bytes`. */
static bool is_within(struct block block, MPI_Count bytes)
{
    struct bounds bounds = bounds_of(block.type);
    __int128 reach = (__int128)(block.count - 1) * bounds.extent;
    return (__int128)block.offset + bounds.low + MPL_MIN(reach, 0) >= 0 &&
           (__int128)block.offset + bounds.high + MPL_MAX(reach, 0) <= bytes;
}

static int check_within(struct block block, const struct mep_section *section)
{
    if (is_within(block, section->bytes))
        return MPI_SUCCESS;
    return mep_error(
        MPI_ERR_COUNT,
        "a count of %lld, from byte %lld on, does not fit an array section of %td bytes",
        (long long)block.count, (long long)block.offset, section->bytes);
}

static bool is_inter(const MPIR_Comm *comm)
{
    return comm->comm_kind == MPIR_COMM_KIND__INTERCOMM;
}

static bool is_root(const struct mep_f08_call *call, const MPIR_Comm *comm)
{
    return comm && call->root == (is_inter(comm) ? MPI_ROOT : comm->rank);
}

static bool is_used(const struct mep_f08_call *call, const struct mep_f08_buffer *buffer,
                    const MPIR_Comm *comm)
{
    switch (buffer->users) {
    case MEP_ONLY_ROOT:
        return is_root(call, comm);
    case MEP_ROOTS_PEERS:
        return call->root >= 0;
    case MEP_BROADCAST:
        return call->root >= 0 || is_root(call, comm);
    default:
        return !buffer->unused;
    }
}

/* None, if they depend on a communicator that is invalid. */
static int count_blocks(enum mep_block_count blocks, MPIR_Comm *comm)
{
    int sources = 0, targets = 0, weighted;
    if (!comm)
        return blocks < MEP_PER_PEER || blocks > MEP_OWN_BLOCK;
    switch (blocks) {
    case MEP_PER_PEER:
        return is_inter(comm) ? comm->remote_size : comm->local_size;
    case MEP_PER_MEMBER:
        return comm->local_size;
    case MEP_PER_SOURCE:
    case MEP_PER_TARGET:
        if (MPIR_Topology_get(comm))
            MPIR_Topo_canon_nhb_count(comm, &sources, &targets, &weighted);
        return blocks == MEP_PER_SOURCE ? sources : targets;
    default:
        return 1;
    }
}

static MPI_Count value_at(struct mep_integers integers, int index)
{
    return integers.width == sizeof(int) ? ((const int *)integers.values)[index]
                                         : ((const MPI_Count *)integers.values)[index];
}

/* Turns a block into the bytes that it takes when packed. */
static struct block packed(const struct mep_f08_buffer *buffer, struct block block)
{
    MPI_Count bytes = block.count * bounds_of(block.type).size;
    if (buffer->blocks == MEP_EXTERNAL)
        PMPI_Pack_external_size_c("external32", block.count, block.type, &bytes);
    return (struct block){buffer->position, MPL_MIN(bytes, buffer->room_bytes - buffer->position),
                          MPI_BYTE};
}

static int find_footprint(const struct mep_f08_buffer *buffer, MPIR_Comm *comm,
                          const struct mep_section *section, struct mep_layout *footprint)
{
    int first = comm && buffer->blocks == MEP_OWN_BLOCK ? comm->rank : 0;
    int end = first + count_blocks(buffer->blocks, comm);
    MPI_Count next = 0;
    for (int i = first; i < end; i++) {
        struct block block = {next,
                              buffer->counts.values ? value_at(buffer->counts, i) : buffer->count,
                              buffer->types ? buffer->types[i] : buffer->type};
        if (!block.count)
            continue;
        if (block.count < 0 || !is_usable(block.type))
            return INVALID;
        struct bounds bounds = bounds_of(block.type);
        if (buffer->displacements.values)
            block.offset = value_at(buffer->displacements, i) * (buffer->types ? 1 : bounds.extent);
        if (buffer->blocks >= MEP_PACKED)
            block = packed(buffer, block);
        if (!bounds.size || block.count <= 0)
            continue;
        int error = check_within(block, section);
        if (error)
            return error;
        mep_footprint_add(footprint, block.offset, block.count, block.type);
        next += block.count * bounds.extent;
    }
    return MPI_SUCCESS;
}

static int seal(struct mep_layout *footprint)
{
    return mep_layout_seal(footprint, 0)
               ? mep_error(MPI_ERR_NO_MEM, "no room to describe the data of an array section")
               : MPI_SUCCESS;
}

static int use_copy(struct mep_f08_call *call, struct mep_f08_buffer *buffer, MPIR_Comm *comm,
                    const struct mep_section *section)
{
    struct mep_f08_copy copy = {
        .section = *section,
        .written = buffer->written && !(buffer->users == MEP_BROADCAST && is_root(call, comm))};
    int partitions = buffer->blocks == MEP_PER_PARTITION ? call->partitions : 1;
    int error = partitions > 0 ? find_footprint(buffer, comm, section, &copy.footprint) : INVALID;
    error = error ?: seal(&copy.footprint);
    if (!error && copy.footprint.bytes && partitions > 1) {
        copy.partition_bytes = buffer->count * bounds_of(buffer->type).extent;
        error = check_within((struct block){0, partitions * buffer->count, buffer->type}, section);
    }
    if (error || !copy.footprint.bytes) {
        mep_layout_destroy(&copy.footprint);
        return error;
    }
    buffer->address = mep_copies_add(&call->copies, copy, partitions);
    return buffer->address
               ? MPI_SUCCESS
               : mep_error(MPI_ERR_NO_MEM, "no memory for a copy of an array section of %td bytes",
                           section->bytes);
}

/* Whether no element of the datatype would straddle a gap. */
static bool tiles(MPI_Datatype type, const struct mep_section *section)
{
    struct bounds bounds = bounds_of(type);
    return bounds.low >= 0 && bounds.high <= bounds.extent &&
           section->dimensions[0].extent % bounds.extent == 0;
}

static int use_datatype(struct mep_f08_buffer *buffer, const struct mep_section *section)
{
    struct mep_layout footprint = {0};
    bool is_tiled = tiles(buffer->type, section);
    if (is_tiled)
        mep_layout_add(&footprint, 0, buffer->count * bounds_of(buffer->type).extent, 1, 0);
    else
        mep_footprint_add(&footprint, 0, buffer->count, buffer->type);
    int error = seal(&footprint)
                    ?: mep_section_datatype(section, &footprint, is_tiled ? buffer->type : MPI_BYTE,
                                            &buffer->made);
    mep_layout_destroy(&footprint);
    buffer->count = 1;
    buffer->type = buffer->made;
    return error;
}

/* Of all the buffer's blocks. */
static __int128 total_count(const struct mep_f08_call *call, const struct mep_f08_buffer *buffer,
                            MPIR_Comm *comm)
{
    __int128 count = 0;
    int first = comm && buffer->blocks == MEP_OWN_BLOCK ? comm->rank : 0;
    for (int i = first, end = first + count_blocks(buffer->blocks, comm); i < end; i++)
        count += buffer->counts.values ? value_at(buffer->counts, i) : buffer->count;
    return buffer->blocks == MEP_PER_PARTITION ? count * call->partitions : count;
}

/* A nonblocking call gets only the strides of class(*). An element is as long as the datatype,
 * unless that counts bytes or is too long. Then the elements are adjacent if the data would not fit
 * otherwise, for a stride with a gap is at least two elements. */
static int infer_element(const struct mep_f08_call *call, struct mep_f08_buffer *buffer,
                         MPIR_Comm *comm, MPI_Count extent)
{
    struct mep_fortran_array *array = &buffer->array;
    ptrdiff_t stride = labs(array->dimensions[0].stride_bytes);
    array->element_bytes = extent > 1 && extent < stride ? extent : stride;
    if (!extent || stride == 1 || (extent > 1 && extent <= stride))
        return MPI_SUCCESS;
    __int128 bytes = total_count(call, buffer, comm) * extent;
    ptrdiff_t room = mep_section_of(buffer->address, array).bytes;
    if (bytes <= 1 || room <= stride || (bytes > room / 2 && bytes <= room))
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_BUFFER, "gfortran does not pass the length of this class(*) array's "
                                     "elements; use their own datatype, or select type");
}

/* A class(t) array of an extended type looks like a pointer to a component of type t. Unless the
 * datatype has the length of either element, the data must be too long for the shorter one. */
static int choose_element(const struct mep_f08_call *call, struct mep_f08_buffer *buffer,
                          MPIR_Comm *comm, MPI_Count extent)
{
    struct mep_fortran_array *array = &buffer->array;
    ptrdiff_t declared = array->element_bytes, room = mep_section_of(buffer->address, array).bytes;
    if (extent == declared)
        return MPI_SUCCESS;
    array->element_bytes = array->dynamic_bytes;
    __int128 bytes = total_count(call, buffer, comm) * extent;
    if (extent % array->dynamic_bytes == 0 || bytes <= declared || bytes > room || room == declared)
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_BUFFER,
                     "gfortran does not say whether this array's elements have %td bytes or %td; "
                     "use a datatype of their length, or select type",
                     declared, array->dynamic_bytes);
}

/* GNU Fortran's descriptors do not always say how long an element is. */
static int settle_element(const struct mep_f08_call *call, struct mep_f08_buffer *buffer,
                          MPIR_Comm *comm)
{
    struct mep_fortran_array *array = &buffer->array;
    if (!array->rank || (!array->polymorphic && array->dynamic_bytes <= array->element_bytes))
        return MPI_SUCCESS;
    MPI_Count extent = is_usable(buffer->type) ? bounds_of(buffer->type).extent : 0;
    if (!array->polymorphic)
        return choose_element(call, buffer, comm, extent);
    if (!array->element_bytes)
        return infer_element(call, buffer, comm, extent);
    if (buffer->type == MPI_CHARACTER && array->element_bytes == 1 &&
        mep_section_of(buffer->address, array).rank > 1)
        return mep_error(MPI_ERR_BUFFER, "gfortran does not pass the length of this class(*) "
                                         "array's strings; use select type");
    return MPI_SUCCESS;
}

static int prepare(struct mep_f08_call *call, struct mep_f08_buffer *buffer, MPIR_Comm *comm)
{
    if (!is_used(call, buffer, comm))
        return MPI_SUCCESS;
    if (buffer->array.temporary)
        return mep_error(MPI_ERR_BUFFER,
                         "gfortran passed a temporary copy of the buffer; make "
                         "this call in a file compiled without include/polymorphic");
    int error = settle_element(call, buffer, comm);
    struct mep_section section = mep_section_of(buffer->address, &buffer->array);
    if (error || section.rank == 1)
        return error;
    if (buffer->access == MEP_BY_COPY && buffer->blocks != MEP_ONE_BLOCK)
        return use_copy(call, buffer, comm, &section);

    struct block block = {0, buffer->count, buffer->type};
    if (block.count <= 0 || !is_usable(block.type) || !bounds_of(block.type).size ||
        is_within(block, section.dimensions[0].extent))
        return MPI_SUCCESS;
    if (buffer->access == MEP_BY_ADDRESS)
        return mep_error(MPI_ERR_BUFFER,
                         "the memory must be contiguous, but is an array section with gaps");
    if (buffer->access == MEP_BY_COPY ||
        (buffer->access == MEP_BY_SIGNATURE && !tiles(block.type, &section)))
        return use_copy(call, buffer, comm, &section);
    error = check_within(block, &section);
    return error ? error : use_datatype(buffer, &section);
}

static MPIR_Win *window_of(const struct mep_f08_call *call)
{
    MPIR_Win *window = mep_object(call->win, MPIR_WIN, &MPIR_Win_mem);
    return window && MPIR_Object_get_ref(window) > 0 ? window : NULL;
}

static int raise_error(const struct mep_f08_call *call, int error)
{
    if (call->file) {
        PMPI_File_call_errhandler(call->file, error);
        return error;
    }
    return window_of(call) ? MPIR_Err_return_win(window_of(call), call->name, error)
                           : mep_raise_in(call->name, call->comm, error);
}

int mep_f08_begin(struct mep_f08_call *call)
{
    if (!mep_is_running())
        return MPI_SUCCESS;
    MPIR_Comm *comm = mep_find_comm(call->comm);
    for (int i = 0; i < MEP_MAX_CALL_BUFFERS; i++) {
        int error = prepare(call, &call->buffers[i], comm);
        if (error && error != INVALID)
            return raise_error(call, error);
    }
    return MPI_SUCCESS;
}

int mep_f08_end(struct mep_f08_call *call, int error)
{
    for (int i = 0; i < MEP_MAX_CALL_BUFFERS; i++)
        if (call->buffers[i].made && call->buffers[i].made != MPI_DATATYPE_NULL)
            PMPI_Type_free(&call->buffers[i].made);
    if (!call->copies)
        return error;

    /* A one-sided operation seldom needs a copy, and then does not outlive its call. Nor does a
     * split collective, which moves all its data when it begins. */
    if (!error && call->win)
        mep_win_await_buffers(window_of(call));
    if (!error && call->request && !call->win)
        mep_copies_attach(call->copies, *call->request);
    else
        mep_copies_finish(call->copies);
    return error;
}
