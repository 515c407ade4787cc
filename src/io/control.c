/* A file's size, its consistency, and what it was opened with. */
#include "io/file.h"

#include <fcntl.h>
#include <unistd.h>

static int resize(MPI_File file, MPI_Offset size, bool allocate)
{
    int error = mep_check_seekable(file), cause = 0;
    if (error)
        return error;
    if (file->mode & MPI_MODE_RDONLY)
        return mep_error(MPI_ERR_READ_ONLY, "%s is open with MPI_MODE_RDONLY", file->name);
    mep_file_backlog_await(file);
    if (size < 0)
        error = mep_error(MPI_ERR_ARG, "the size %lld is negative", (long long)size);
    if ((error = mep_file_agree_on(file->comm, error, size, "the size")))
        return error;
    if (allocate && size && !file->rank)
        cause = posix_fallocate(file->descriptor, 0, size);
    /* Each client of NFS remembers a size. */
    if (!allocate && (!file->rank || file->on_nfs) && ftruncate(file->descriptor, size))
        cause = errno;
    file->unsynced |= !file->rank;
    return mep_file_agree(file->comm, mep_file_error(cause, "resize", file->name));
}

MEP_PROFILED(MPI_File_set_size);
int PMPI_File_set_size(MPI_File fh, MPI_Offset size)
{
    return mep_file_raise(fh, resize(fh, size, false));
}

MEP_PROFILED(MPI_File_preallocate);
int PMPI_File_preallocate(MPI_File fh, MPI_Offset size)
{
    return mep_file_raise(fh, resize(fh, size, true));
}

MEP_PROFILED(MPI_File_get_size);
int PMPI_File_get_size(MPI_File fh, MPI_Offset *size)
{
    return mep_file_raise(fh, mep_check_file(fh) ?: mep_check_pointer(size) ?: mep_file_size(fh, size));
}

MEP_PROFILED(MPI_File_sync);
int PMPI_File_sync(MPI_File fh)
{
    int error = mep_check_file(fh);
    if (error)
        return mep_file_raise(fh, error);
    mep_file_backlog_await(fh);
    /* EINVAL is the answer of /dev/null. */
    if (atomic_exchange(&fh->unsynced, false) && fsync(fh->descriptor) && errno != EINVAL)
        error = mep_file_error(errno, "sync", fh->name);
    /* What an aggregator has lost may be any rank's. */
    if (fh->others_wrote)
        error = mep_file_agree(fh->comm, error);
    fh->others_wrote = false;
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_set_atomicity);
int PMPI_File_set_atomicity(MPI_File fh, int flag)
{
    int error = mep_check_file(fh);
    if (error)
        return mep_file_raise(fh, error);
    mep_file_backlog_await(fh);
    if (!(error = mep_file_agree_on(fh->comm, MPI_SUCCESS, flag != 0, "the flag")))
        fh->atomic = flag;
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_get_atomicity);
int PMPI_File_get_atomicity(MPI_File fh, int *flag)
{
    int error = mep_check_file(fh) ?: mep_check_pointer(flag);
    if (!error && flag)
        *flag = fh->atomic;
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_get_amode);
int PMPI_File_get_amode(MPI_File fh, int *amode)
{
    int error = mep_check_file(fh) ?: mep_check_pointer(amode);
    if (!error && amode)
        *amode = fh->mode;
    return mep_file_raise(fh, error);
}

MEP_PROFILED(MPI_File_get_group);
int PMPI_File_get_group(MPI_File fh, MPI_Group *group)
{
    return mep_file_raise(fh, mep_check_file(fh) ?: PMPI_Comm_group(fh->comm, group));
}
