/* Opening, closing and deleting files. */
#include "io/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* What rank 0 tells the others. */
struct open_findings {
    int64_t bytes, block_bytes;
    uint32_t magic; /* of the file system */
    bool on_nfs, can_mark;
    char counter_name[PATH_MAX + 64];
};

/* Scripts for other MPIs name the file system so. Any other colon is part of the name. */
static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {"ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (!strncasecmp(name, prefixes[i], strlen(prefixes[i])))
            return name + strlen(prefixes[i]);
    }
    return name;
}

/* The program may change its directory before the file is deleted. */
static char *absolute(const char *name)
{
    char directory[PATH_MAX], *path;
    bool as_is = name[0] == '/' || !name[0] || !getcwd(directory, sizeof directory);
    if (asprintf(&path, "%s%s%s", as_is ? "" : directory, as_is ? "" : "/", name) < 0)
        mep_die("no memory is left for the name of a file");
    return path;
}

static int check_mode(int mode)
{
    if (__builtin_popcount(mode & (MPI_MODE_RDONLY | MPI_MODE_RDWR | MPI_MODE_WRONLY)) != 1)
        return mep_error(MPI_ERR_AMODE, "the mode needs exactly one of MPI_MODE_RDONLY, "
                                        "MPI_MODE_RDWR and MPI_MODE_WRONLY");
    if (mode & MPI_MODE_RDONLY && mode & (MPI_MODE_CREATE | MPI_MODE_EXCL))
        return mep_error(MPI_ERR_AMODE, "MPI_MODE_RDONLY cannot create a file");
    if (mode & MPI_MODE_RDWR && mode & MPI_MODE_SEQUENTIAL)
        return mep_error(MPI_ERR_AMODE, "MPI_MODE_SEQUENTIAL does not go with MPI_MODE_RDWR");
    return MPI_SUCCESS;
}

static int open_descriptor(MPI_File file, const char *name, int flags)
{
    /* Data sieving reads what lies between the blocks that it writes. */
    flags |= O_CLOEXEC;
    file->descriptor = open(name, flags | (file->mode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR), 0666);
    file->readable = file->descriptor >= 0;
    if (!file->readable && errno == EACCES && file->mode & MPI_MODE_WRONLY)
        file->descriptor = open(name, flags | O_WRONLY, 0666);
    return mep_file_error(file->descriptor < 0 ? errno : 0, "open", name);
}

static bool is_on_one_node(MPI_File file)
{
    int first, node;
    MPID_Get_node_id(mep_find_comm(file->comm), 0, &first);
    for (int rank = 1; rank < file->size; rank++) {
        MPID_Get_node_id(mep_find_comm(file->comm), rank, &node);
        if (node != first)
            return false;
    }
    return true;
}

/* Only the file's own directory is known to be seen from several nodes. */
static void name_counter(MPI_File file, struct open_findings *found)
{
    const char *slash = strrchr(file->name, '/'), *directory = file->name;
    int length = slash ? (int)(slash + 1 - directory) : 0;
    snprintf(found->counter_name, sizeof found->counter_name, "%.*s.", length, directory);
    if (access(found->counter_name, W_OK) && is_on_one_node(file))
        length = (int)strlen(directory = "/dev/shm/");
    snprintf(found->counter_name, sizeof found->counter_name, "%.*s.mep-pointer-%016" PRIx64,
             length, directory, mep_random());
}

/* A file's striping can be chosen only as it is made. */
static bool create_striped(const char *name, struct mep_striping wish)
{
    if (wish.unit_bytes == MEP_UNSAID && wish.servers == MEP_UNSAID && wish.first_server < 0)
        return false;
    const struct mep_file_driver *driver = mep_file_driver_for(name);
    return driver && driver->create && driver->create(name, wish);
}

static int open_first(MPI_File file, const char *name, MPI_Info info, struct open_findings *found)
{
    struct stat status;
    struct statfs system;
    int flags = 0;
    mep_hints_read(file, info);
    if (file->mode & MPI_MODE_CREATE && !create_striped(name, file->hints.striping))
        flags = file->mode & MPI_MODE_EXCL ? O_CREAT | O_EXCL : O_CREAT;
    int error = open_descriptor(file, name, flags);
    if (error)
        return error;
    if (fstat(file->descriptor, &status) || fstatfs(file->descriptor, &system))
        return mep_file_error(errno, "open", name);
    found->bytes = status.st_size;
    found->block_bytes = status.st_blksize;
    found->magic = (uint32_t)system.f_type;
    found->on_nfs = system.f_type == NFS_SUPER_MAGIC;
    mep_sieving_open(file);
    found->can_mark = file->markers.directory;
    if (file->size > 1)
        name_counter(file, found);
    return mep_file_error(S_ISDIR(status.st_mode) ? EISDIR : 0, "open", name);
}

/* Rank 0 goes first, so that it alone creates the file. */
static int open_all(MPI_File file, const char *given, MPI_Info info)
{
    struct open_findings found = {0};
    const char *name = without_prefix(given);
    file->name = absolute(name);
    int error =
        mep_file_agree(file->comm, file->rank ? MPI_SUCCESS : open_first(file, name, info, &found));
    if (error)
        return error;
    found.on_nfs |= !strncasecmp(given, "nfs:", 4);
    mep_must(PMPI_Bcast(&found, sizeof found, MPI_BYTE, 0, file->comm));
    /* A client of NFS may remember that there was no such file. */
    if (file->rank)
        error =
            open_descriptor(file, name, found.on_nfs && file->mode & MPI_MODE_CREATE ? O_CREAT : 0);
    if ((error = mep_file_agree(file->comm, error)))
        return error;

    file->driver = mep_file_driver_of(found.magic);
    file->on_nfs = found.on_nfs;
    file->has_markers = found.can_mark;
    if (file->rank && found.can_mark)
        mep_sieving_open(file);
    size_t name_bytes = strlen(found.counter_name) + 1;
    file->shared.counter_name = memcpy(mep_alloc(name_bytes), found.counter_name, name_bytes);
    if (file->mode & MPI_MODE_APPEND)
        file->pointer = file->shared.base = found.bytes;
    mep_hints_start(file, info, found.block_bytes);
    return MPI_SUCCESS;
}

static int open_file(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *result)
{
    int error = mep_check_running();
    if (result)
        *result = MPI_FILE_NULL;
    if (error || (error = mep_check_comm(comm)))
        return error;
    if (mep_find_comm(comm)->comm_kind != MPIR_COMM_KIND__INTRACOMM)
        return mep_error(MPI_ERR_COMM, "a file cannot be opened on an intercommunicator");
    if (!name || !result)
        return mep_error(MPI_ERR_ARG, "%s is NULL", name ? "fh" : "filename");
    MPI_Comm own;
    if ((error = PMPI_Comm_dup(comm, &own)))
        return error;

    MPI_File file = mep_file_new();
    file->comm = own;
    file->mode = mode;
    /* The user's handler is not for our messages. */
    PMPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    PMPI_Comm_rank(own, &file->rank);
    PMPI_Comm_size(own, &file->size);
    error = mep_file_agree_on(own, check_mode(mode) ?: mep_check_info(info), mode, "the mode");
    if (!error && !(error = open_all(file, name, info))) {
        *result = file;
        return MPI_SUCCESS;
    }
    if (file->descriptor >= 0)
        close(file->descriptor);
    mep_file_free(file);
    return error;
}

MEP_PROFILED(MPI_File_open);
int PMPI_File_open(MPI_Comm comm, const char *filename, int amode, MPI_Info info, MPI_File *fh)
{
    return mep_file_raise(MPI_FILE_NULL, open_file(comm, filename, amode, info, fh));
}

MEP_PROFILED(MPI_File_close);
int PMPI_File_close(MPI_File *fh)
{
    MPI_File file = fh ? *fh : MPI_FILE_NULL;
    int error = mep_check_file(file);
    if (error || !file)
        return mep_file_raise(MPI_FILE_NULL, error);
    mep_file_backlog_destroy(file);
    /* NFS may tell only now that the disk is full. */
    error = mep_file_error(close(file->descriptor) ? errno : 0, "close", file->name);
    file->descriptor = -1;
    error = mep_file_agree(file->comm, error);
    if (file->mode & MPI_MODE_DELETE_ON_CLOSE) {
        int cause = !file->rank && unlink(file->name) && errno != ENOENT ? errno : 0;
        error = mep_file_agree(file->comm, error ?: mep_file_error(cause, "delete", file->name));
    }
    error = mep_file_raise(file, error);
    mep_shared_destroy(&file->shared);
    mep_file_free(file);
    *fh = MPI_FILE_NULL;
    return error;
}

MEP_PROFILED(MPI_File_delete);
int PMPI_File_delete(const char *filename, MPI_Info info)
{
    int error = mep_check_running() ?: mep_check_pointer(filename) ?: mep_check_info(info);
    if (!error && filename && unlink(without_prefix(filename)))
        error = mep_file_error(errno, "delete", filename);
    return mep_file_raise(MPI_FILE_NULL, error);
}
