/* File handles, their error handlers, and errors. */
#include "io/file.h"

#include <mpir_ext.h>

static const uint64_t MAGIC = 0x656c69662070656d;

static MPI_Errhandler default_handler = MPI_ERRORS_RETURN;

/* Fortran's handle n is entry n - 1. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_File *table;
static MPI_Fint table_size;

static bool is_file(MPI_File file)
{
    return file && file->magic == MAGIC;
}

MPI_File mep_file_new(void)
{
    MPI_File file = mep_alloc_lines(sizeof *file);
    file->magic = MAGIC;
    file->descriptor = file->shared.counter = -1;
    file->view = mep_view_of_bytes();
    pthread_mutex_init(&file->range_lock, NULL);
    pthread_mutex_init(&file->shared.lock, NULL);
    mep_list_init(&file->backlog.collective);
    mep_list_init(&file->backlog.for_worker);
    mep_list_init(&file->backlog.transferred);
    MPIR_File_get_errhandler_impl(MPI_FILE_NULL, &file->handler);
    return file;
}

void mep_file_free(MPI_File file)
{
    if (file->number) {
        MEP_GUARD(&table_lock);
        table[file->number - 1] = MPI_FILE_NULL;
    }
    PMPI_Errhandler_free(&file->handler);
    PMPI_Comm_free(&file->comm);
    mep_view_destroy(&file->view);
    mep_exchange_free(file->exchange);
    mep_sieving_close(file);
    free(file->aggregators);
    free(file->name);
    explicit_bzero(&file->magic, sizeof file->magic);
    free(file);
}

MEP_PROFILED(MPI_File_c2f);
MPI_Fint PMPI_File_c2f(MPI_File file)
{
    if (!is_file(file))
        return 0;
    MEP_GUARD(&table_lock);
    if (!file->number) {
        MPI_Fint index = 0;
        while (index < table_size && table[index])
            index++;
        if (index == table_size)
            table = mep_realloc(table, ++table_size * sizeof(MPI_File));
        table[index] = file;
        file->number = index + 1;
    }
    return file->number;
}

MEP_PROFILED(MPI_File_f2c);
MPI_File PMPI_File_f2c(MPI_Fint file)
{
    MEP_GUARD(&table_lock);
    return file > 0 && file <= table_size ? table[file - 1] : MPI_FILE_NULL;
}

/* MPICH's calls on error handlers use these two. */
int MPIR_ROMIO_Get_file_errhand(MPI_File file, MPI_Errhandler *handler)
{
    *handler = is_file(file) ? file->handler : default_handler;
    return MPI_SUCCESS;
}

int MPIR_ROMIO_Set_file_errhand(MPI_File file, MPI_Errhandler handler)
{
    *(is_file(file) ? &file->handler : &default_handler) = handler;
    return MPI_SUCCESS;
}

int mep_check_file(MPI_File file)
{
    if (!is_file(file))
        return mep_error(MPI_ERR_FILE, "the handle is no open file's");
    mep_file_backlog_advance(file);
    return MPI_SUCCESS;
}

int mep_check_seekable(MPI_File file)
{
    if (is_file(file) && file->mode & MPI_MODE_SEQUENTIAL)
        return mep_error(MPI_ERR_UNSUPPORTED_OPERATION, "%s is open with MPI_MODE_SEQUENTIAL",
                         file->name);
    return mep_check_file(file);
}

int mep_check_committed(MPI_Datatype type)
{
    int error = mep_check_datatype(type);
    if (error || HANDLE_IS_BUILTIN(type))
        return error;
    MPIR_Datatype *object;
    MPIR_Datatype_get_ptr(type, object);
    return object->is_committed ? MPI_SUCCESS
                                : mep_error(MPI_ERR_TYPE, "datatype %#x is not committed", type);
}

int mep_file_raise_in(const char *function, MPI_File file, int error)
{
    if (!error)
        return MPI_SUCCESS;
    MPI_Errhandler handler;
    MPIR_ROMIO_Get_file_errhand(file, &handler);
    if (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT || !mep_is_running())
        MPIR_Handle_fatal_error(NULL, function, error);
    if (HANDLE_IS_BUILTIN(handler))
        return error;
    MPIR_Errhandler *object;
    MPIR_Errhandler_get_ptr(handler, object);
    file = is_file(file) ? file : MPI_FILE_NULL;
    bool is_cxx = object->language == MPIR_LANG__CXX;
    /* As in MPICH, a handler in C may change the code that the call returns. */
    if (object->language == MPIR_LANG__C)
        object->errfn.C_File_Handler_function(&file, &error);
    else
        MPIR_File_call_errhandler_impl(file, error);
    /* The binding for C++ would call its handler again. */
    return is_cxx ? MPI_SUCCESS : error;
}

static int class_of(int cause)
{
    // clang-format off
    switch (cause) {
    case EACCES: case EPERM: return MPI_ERR_ACCESS;
    case ENAMETOOLONG: case EISDIR: case ENOTDIR: case ELOOP: return MPI_ERR_BAD_FILE;
    case ENOENT: return MPI_ERR_NO_SUCH_FILE;
    case EEXIST: return MPI_ERR_FILE_EXISTS;
    case EBUSY: case ETXTBSY: return MPI_ERR_FILE_IN_USE;
    case EROFS: return MPI_ERR_READ_ONLY;
    case ENOSPC: return MPI_ERR_NO_SPACE;
    case EDQUOT: return MPI_ERR_QUOTA;
    case ENOMEM: return MPI_ERR_NO_MEM;
    default: return MPI_ERR_IO;
    }
    // clang-format on
}

int mep_file_error(int cause, const char *verb, const char *name)
{
    /* The end of a long name says most, and must leave room for the cause. */
    size_t length = strlen(name), shown = mep_min(length, 150);
    return cause ? mep_error(class_of(cause), "cannot %s %s%s: %s", verb,
                             shown < length ? "..." : "", name + length - shown, strerror(cause))
                 : MPI_SUCCESS;
}

int mep_file_agree_on(MPI_Comm comm, int error, int64_t value, const char *what)
{
    int64_t most[] = {MPIR_ERR_GET_CLASS(error), value, ~value};
    mep_must(PMPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_INT64_T, MPI_MAX, comm));
    if (error)
        return error;
    if (most[0])
        return mep_error((int)most[0], "the call failed on another rank");
    return most[1] == ~most[2] ? MPI_SUCCESS
                               : mep_error(MPI_ERR_NOT_SAME, "the ranks differ in %s", what);
}

int mep_file_agree(MPI_Comm comm, int error)
{
    return mep_file_agree_on(comm, error, 0, "nothing");
}

void mep_must(int error)
{
    if (error)
        MPIR_Handle_fatal_error(NULL, "MPI-IO", error);
}
