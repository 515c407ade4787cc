/* A status's fields, and its conversion to and from the form of the mpi_f08 module. */
#include "binding/call.h"
#include "mep_datatypes.h"

_Static_assert(sizeof(MPI_F08_status) == sizeof(MPI_Status) &&
                   sizeof(MPI_Fint[MPI_F_STATUS_SIZE]) == sizeof(MPI_Status),
               "a status has one layout in all languages");

static int check_status(const void *status)
{
    if (status && (status == MPI_STATUS_IGNORE || status == MPI_F_STATUS_IGNORE ||
                   status == MPI_F_STATUSES_IGNORE || status == &MPIR_F08_MPI_STATUS_IGNORE_OBJ ||
                   status == MPIR_F08_MPI_STATUSES_IGNORE_OBJ))
        return mep_error(MPI_ERR_ARG, "a status is needed, not MPI_STATUS_IGNORE");
    return mep_check_pointer(status);
}

static int get(const MPI_Status *status, size_t offset, int *value)
{
    int error = check_status(status);
    if (!error && !(error = mep_check_pointer(value)))
        memcpy(value, (const char *)status + offset, sizeof *value);
    return error;
}

static int set(MPI_Status *status, size_t offset, int value)
{
    int error = check_status(status);
    if (!error)
        memcpy((char *)status + offset, &value, sizeof value);
    return error;
}

static int set_elements(MPI_Status *status, MPI_Datatype type, MPI_Count count)
{
    int error = check_status(status);
    if (error || (error = mep_check_datatype(type)))
        return error;
    return mep_hook_set_elements(status, type, count);
}

static int convert(const void *from, void *to)
{
    int error = check_status(from);
    if (!error && !(error = check_status(to)))
        memmove(to, from, sizeof(MPI_Status));
    return error;
}

MEP_PROFILED(MPI_Status_get_error);
int PMPI_Status_get_error(const MPI_Status *status, int *error)
{
    return mep_raise(MEP_NO_HANDLE, get(status, offsetof(MPI_Status, MPI_ERROR), error));
}

MEP_PROFILED(MPI_Status_set_error);
int PMPI_Status_set_error(MPI_Status *status, int error)
{
    return mep_raise(MEP_NO_HANDLE, set(status, offsetof(MPI_Status, MPI_ERROR), error));
}

MEP_PROFILED(MPI_Status_get_source);
int PMPI_Status_get_source(const MPI_Status *status, int *source)
{
    return mep_raise(MEP_NO_HANDLE, get(status, offsetof(MPI_Status, MPI_SOURCE), source));
}

MEP_PROFILED(MPI_Status_set_source);
int PMPI_Status_set_source(MPI_Status *status, int source)
{
    return mep_raise(MEP_NO_HANDLE, set(status, offsetof(MPI_Status, MPI_SOURCE), source));
}

MEP_PROFILED(MPI_Status_get_tag);
int PMPI_Status_get_tag(const MPI_Status *status, int *tag)
{
    return mep_raise(MEP_NO_HANDLE, get(status, offsetof(MPI_Status, MPI_TAG), tag));
}

MEP_PROFILED(MPI_Status_set_tag);
int PMPI_Status_set_tag(MPI_Status *status, int tag)
{
    return mep_raise(MEP_NO_HANDLE, set(status, offsetof(MPI_Status, MPI_TAG), tag));
}

MEP_PROFILED(MPI_Status_set_elements_c);
int PMPI_Status_set_elements_c(MPI_Status *status, MPI_Datatype datatype, MPI_Count count)
{
    return mep_raise(MEP_NO_HANDLE, set_elements(status, datatype, count));
}

MEP_PROFILED(MPI_Status_c2f08);
int PMPI_Status_c2f08(const MPI_Status *c_status, MPI_F08_status *f08_status)
{
    return mep_raise(MEP_NO_HANDLE, convert(c_status, f08_status));
}

MEP_PROFILED(MPI_Status_f082c);
int PMPI_Status_f082c(const MPI_F08_status *f08_status, MPI_Status *c_status)
{
    return mep_raise(MEP_NO_HANDLE, convert(f08_status, c_status));
}

MEP_PROFILED(MPI_Status_f2f08);
int PMPI_Status_f2f08(const MPI_Fint *f_status, MPI_F08_status *f08_status)
{
    return mep_raise(MEP_NO_HANDLE, convert(f_status, f08_status));
}

MEP_PROFILED(MPI_Status_f082f);
int PMPI_Status_f082f(const MPI_F08_status *f08_status, MPI_Fint *f_status)
{
    return mep_raise(MEP_NO_HANDLE, convert(f08_status, f_status));
}
