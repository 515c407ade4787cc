/* The individual and the shared file pointer. */
#include "io/file.h"

#include <fcntl.h>
#include <unistd.h>

/* Adds to the counter, and gives its earlier value. Returns a cause. */
static int count(struct mep_shared_pointer *shared, int64_t bytes, int64_t *before)
{
    if (shared->counter < 0)
        shared->counter = open(shared->counter_name,
                               O_RDWR | O_CLOEXEC | O_NOFOLLOW | (bytes ? O_CREAT : 0), 0600);
    if (shared->counter < 0)
        return errno == ENOENT && !bytes ? 0 : errno;
    int cause = mep_lock_range(shared->counter, F_WRLCK, 0, 0);
    if (cause)
        return cause;
    /* A short write sets no errno. */
    errno = ENOSPC;
    if (pread(shared->counter, before, sizeof *before, 0) < 0 ||
        (bytes &&
         pwrite(shared->counter, &(int64_t){*before + bytes}, sizeof bytes, 0) != sizeof bytes))
        cause = errno;
    return mep_lock_range(shared->counter, F_UNLCK, 0, 0) ?: cause;
}

int mep_shared_add(MPI_File file, size_t bytes, size_t *position)
{
    struct mep_shared_pointer *shared = &file->shared;
    MEP_GUARD(&shared->lock);
    int64_t before = file->size == 1 ? shared->added : 0;
    int cause = file->size == 1 ? 0 : count(shared, (int64_t)bytes, &before);
    if (!cause)
        shared->added += (int64_t)bytes;
    *position = (size_t)(shared->base + before);
    return mep_file_error(cause, "keep the shared file pointer in", shared->counter_name);
}

size_t mep_shared_add_in_order(MPI_File file, size_t bytes)
{
    struct part {
        int64_t added, bytes;
    } own = {file->shared.added, (int64_t)bytes}, *all = mep_alloc(file->size * sizeof own);
    mep_file_backlog_await_collective(file);
    mep_must(PMPI_Allgather(&own, 2, MPI_INT64_T, all, 2, MPI_INT64_T, file->comm));
    MEP_GUARD(&file->shared.lock);
    int64_t position = file->shared.base;
    for (int rank = 0; rank < file->size; rank++) {
        position += all[rank].added + (rank < file->rank ? all[rank].bytes : 0);
        file->shared.base += all[rank].bytes;
    }
    free(all);
    return (size_t)position;
}

void mep_shared_destroy(struct mep_shared_pointer *shared)
{
    if (shared->counter >= 0) {
        close(shared->counter);
        unlink(shared->counter_name);
    }
    free(shared->counter_name);
}

static int aim(MPI_File file, size_t current, MPI_Offset offset, int whence, size_t *position)
{
    const struct mep_view *view = &file->view;
    MPI_Offset from = 0;
    if (whence == MPI_SEEK_CUR) {
        from = (MPI_Offset)(current / view->etype_bytes);
    } else if (whence == MPI_SEEK_END) {
        int error = mep_file_size(file, &from);
        if (error)
            return error;
        size_t end = view->empty ? 0 : mep_file_map_position(view->map, from);
        from = (MPI_Offset)(mep_round_up(end, view->etype_bytes) / view->etype_bytes);
    } else if (whence != MPI_SEEK_SET) {
        return mep_error(MPI_ERR_ARG, "%d is not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END",
                         whence);
    }
    /* A sum that overflows is negative too. */
    return mep_view_position(view, (MPI_Offset)((size_t)from + (size_t)offset), position);
}

MEP_PROFILED(MPI_File_seek);
int PMPI_File_seek(MPI_File fh, MPI_Offset offset, int whence)
{
    size_t position = 0;
    int error = mep_check_seekable(fh) ?: aim(fh, fh->pointer, offset, whence, &position);
    if (!error)
        fh->pointer = position;
    return mep_file_raise(fh, error);
}

static int seek_shared(MPI_File file, MPI_Offset offset, int whence)
{
    int64_t added = file->shared.added;
    size_t position = 0;
    mep_file_backlog_await_collective(file);
    /* After this all earlier writes have set the size of the file. */
    mep_must(PMPI_Allreduce(MPI_IN_PLACE, &added, 1, MPI_INT64_T, MPI_SUM, file->comm));
    int error = mep_file_agree_on(file->comm, MPI_SUCCESS, offset, "the offset")
                    ?: mep_file_agree_on(file->comm, MPI_SUCCESS, whence, "whence");
    if (!error && !file->rank)
        error = aim(file, (size_t)(file->shared.base + added), offset, whence, &position);
    if ((error = mep_file_agree(file->comm, error)))
        return error;
    mep_must(PMPI_Bcast(&position, sizeof position, MPI_BYTE, 0, file->comm));
    MEP_GUARD(&file->shared.lock);
    file->shared.base = (int64_t)position - added;
    return MPI_SUCCESS;
}

MEP_PROFILED(MPI_File_seek_shared);
int PMPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence)
{
    return mep_file_raise(fh, mep_check_seekable(fh) ?: seek_shared(fh, offset, whence));
}

MEP_PROFILED(MPI_File_get_position);
int PMPI_File_get_position(MPI_File fh, MPI_Offset *offset)
{
    int error = mep_check_seekable(fh) ?: mep_check_pointer(offset);
    if (!error && offset)
        *offset = (MPI_Offset)(fh->pointer / fh->view.etype_bytes);
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_get_position_shared);
int PMPI_File_get_position_shared(MPI_File fh, MPI_Offset *offset)
{
    size_t position = 0;
    int error = mep_check_seekable(fh) ?: mep_check_pointer(offset) ?: mep_shared_add(fh, 0, &position);
    if (!error && offset)
        *offset = (MPI_Offset)(position / fh->view.etype_bytes);
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_get_byte_offset);
int PMPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp)
{
    size_t position = 0;
    int error = mep_check_file(fh) ?: mep_check_pointer(disp) ?: mep_view_position(&fh->view, offset, &position);
    if (!error && disp)
        *disp = mep_file_map_offset(fh->view.map, position);
    return mep_file_raise(fh, error);
}
