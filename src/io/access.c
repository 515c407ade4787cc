/* What all reads and writes do before and after their transfer, and the blocking ones. */
#include "io/access.h"

#include "adapter/gpu/shadow.h"
#include "mep_datatypes.h"

static bool is_external(const struct mep_access *access)
{
    return access->file->view.external_filetype != MPI_DATATYPE_NULL;
}

static int check_call(const struct mep_access *access)
{
    MPI_File file = access->file;
    int error = access->form & MEP_SHARED ? mep_check_file(file) : mep_check_seekable(file);
    if (error)
        return error;
    if (access->count < 0)
        return mep_error(MPI_ERR_COUNT, "the count %lld is negative", (long long)access->count);
    if ((error = mep_check_committed(access->type)))
        return error;
    if (access->form & MEP_WRITE && file->mode & MPI_MODE_RDONLY)
        return mep_error(MPI_ERR_READ_ONLY, "%s is open with MPI_MODE_RDONLY", file->name);
    if (!(access->form & MEP_WRITE) && file->mode & MPI_MODE_WRONLY)
        return mep_error(MPI_ERR_ACCESS, "%s is open with MPI_MODE_WRONLY", file->name);
    return MPI_SUCCESS;
}

/* How many bytes the data has in the file. */
static int measure(const struct mep_access *access, size_t *bytes)
{
    const struct mep_view *view = &access->file->view;
    int64_t total;
    MPI_Aint lower, extent;
    if (__builtin_mul_overflow(access->count, mep_type_bytes(1, access->type), &total))
        return mep_error(MPI_ERR_COUNT, "%lld elements have too many bytes",
                         (long long)access->count);
    if (total && !access->buffer && !PMPI_Type_get_true_extent(access->type, &lower, &extent) &&
        !lower)
        return mep_error(MPI_ERR_BUFFER, "the buffer is NULL");
    if (is_external(access))
        total = mep_external32_size(access->count, access->type);
    if (total % view->etype_bytes)
        return mep_error(MPI_ERR_IO, "%lld bytes are no whole number of the view's etypes",
                         (long long)total);
    if (total && view->empty && access->form & MEP_WRITE)
        return mep_error(MPI_ERR_IO, "the view has no place for data");
    *bytes = view->empty ? 0 : (size_t)total;
    return MPI_SUCCESS;
}

static int place(const struct mep_access *access, size_t bytes, size_t *position)
{
    MPI_File file = access->file;
    if (access->form & MEP_AT)
        return mep_view_position(&file->view, access->offset, position);
    if (!(access->form & MEP_SHARED))
        *position = atomic_fetch_add_explicit(&file->pointer, bytes, memory_order_relaxed);
    else if (access->form & MEP_COLLECTIVE)
        *position = mep_shared_add_in_order(file, bytes);
    else if (bytes)
        return mep_shared_add(file, bytes, position);
    return MPI_SUCCESS;
}

/* Finds the data a place in host memory, in the file's representation. Returns a cause. */
static int stage(struct mep_access *access, size_t bytes)
{
    struct mep_file_transfer *transfer = &access->transfer;
    if (mep_file_map_offset(transfer->map, transfer->position) == MEP_NO_OFFSET ||
        mep_file_map_offset(transfer->map, transfer->position + bytes - 1) == MEP_NO_OFFSET)
        return EOVERFLOW;
    if (mep_gpu_suspected())
        access->shadow =
            mep_shadow_new(access->buffer, mep_typed_blocks_of(1, access->count, access->type));
    if (access->shadow && transfer->writing)
        mep_shadow_load(access->shadow);
    access->buffer = mep_shadow_address(access->shadow, access->buffer);
    if (!is_external(access)) {
        transfer->data = mep_span_of(access->buffer, access->count, access->type);
        return 0;
    }
    if (!(access->external = malloc(bytes)))
        return ENOMEM;
    if (transfer->writing)
        mep_external32_pack(access->buffer, access->count, access->type, access->external);
    transfer->data = (struct mep_span){access->external, bytes, NULL};
    return 0;
}

int mep_access_begin(struct mep_access *access)
{
    size_t bytes = 0, position = 0;
    int error = check_call(access) ?: measure(access, &bytes) ?: place(access, bytes, &position);
    if (error)
        return error;
    bool writing = access->form & MEP_WRITE;
    access->transfer =
        (struct mep_file_transfer){.writing = writing,
                                   .map = access->file->view.map,
                                   .position = position,
                                   .sieve_bytes = access->file->hints.sieve_bytes[writing]};
    /* A rank that fails here has no data, but still serves the others of a collective call. */
    access->transfer.cause = bytes ? stage(access, bytes) : 0;
    MPIR_Datatype_add_ref_if_not_builtin(access->type);
    return MPI_SUCCESS;
}

/* The size in memory of what was transferred. */
static size_t convert_back(const struct mep_access *access)
{
    const struct mep_file_transfer *transfer = &access->transfer;
    if (!access->external)
        return transfer->done;
    if (!transfer->writing)
        return (size_t)mep_external32_unpack(access->external, (MPI_Aint)transfer->done,
                                             access->buffer, access->count, access->type);
    size_t elements = transfer->done / (transfer->data.bytes / (size_t)access->count);
    return mep_type_bytes((MPI_Aint)elements, access->type);
}

int mep_access_end(struct mep_access *access, MPI_Status *status)
{
    bool writing = access->transfer.writing;
    size_t bytes = convert_back(access);
    if (access->shadow && !writing)
        mep_shadow_store(access->shadow, bytes);
    mep_shadow_free(access->shadow);
    free(access->external);
    MPIR_Datatype_release_if_not_builtin(access->type);
    if (status && status != MPI_STATUS_IGNORE) {
        MPIR_STATUS_SET_COUNT(*status, bytes);
        MPIR_STATUS_SET_CANCEL_BIT(*status, false);
    }
    int cause = access->transfer.cause;
    if (!cause)
        return MPI_SUCCESS;
    const char *verb = writing ? "write" : "read";
    if (access->file->atomic && access->file->lacks_locks)
        verb = "take the locks that atomic mode needs on";
    return mep_file_error(cause, verb, access->file->name);
}

static void transfer_now(struct mep_access *access)
{
    MPI_File file = access->file;
    struct mep_file_transfer *transfer = &access->transfer;
    bool alone = !mep_exchange_is_possible(access);
    if (!alone)
        mep_file_backlog_await_collective(file);
    if (alone || mep_exchange_advance(access, true) == MEP_EXCHANGE_DECLINED)
        mep_file_transfer_run(file, transfer);
    /* The individual pointer ends after the last etype that was there. */
    if (transfer->done < transfer->data.bytes && !(access->form & (MEP_AT | MEP_SHARED)))
        file->pointer -=
            transfer->data.bytes - mep_round_up(transfer->done, file->view.etype_bytes);
}

int mep_access_blocking(struct mep_access access, MPI_Status *status)
{
    int error = mep_access_begin(&access);
    if (!error) {
        transfer_now(&access);
        error = mep_access_end(&access, status);
    }
    return mep_file_raise_in(access.function, access.file, error);
}

int mep_access_split_begin(struct mep_access access)
{
    MPI_File file = access.file;
    int error = mep_check_file(file);
    if (!error && file->split.active)
        error = mep_error(MPI_ERR_IO, "a split collective on %s has not ended", file->name);
    if (error || (error = mep_access_begin(&access)))
        return mep_file_raise_in(access.function, file, error);
    transfer_now(&access);
    file->split.error = mep_access_end(&access, &file->split.status);
    file->split.active = true;
    return MPI_SUCCESS;
}

int mep_access_split_end(const char *function, MPI_File file, MPI_Status *status)
{
    int error = mep_check_file(file);
    if (!error && !file->split.active)
        error = mep_error(MPI_ERR_IO, "no split collective on %s has begun", file->name);
    if (error)
        return mep_file_raise_in(function, file, error);
    file->split.active = false;
    if (status && status != MPI_STATUS_IGNORE) {
        MPIR_STATUS_SET_COUNT(*status, MPIR_STATUS_GET_COUNT(file->split.status));
        MPIR_STATUS_SET_CANCEL_BIT(*status, false);
    }
    return mep_file_raise_in(function, file, file->split.error);
}
