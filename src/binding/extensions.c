/* The extensions of later releases of MPICH that MEP can answer. functions.txt lists the others. */
#include "binding/call.h"
#include "binding/unsupported.h"

/* The failure of a process ends the job, so whoever can ask knows of none. */
MEP_PROFILED(MPIX_Comm_get_failed);
int PMPIX_Comm_get_failed(MPI_Comm comm, MPI_Group *failedgrp)
{
    int error = mep_check_comm(comm);
    if (error || (error = mep_check_pointer(failedgrp)))
        return mep_raise(comm, error);
    *failedgrp = MPI_GROUP_EMPTY;
    return MPI_SUCCESS;
}

MEP_PROFILED(MPIX_Comm_test_threadcomm);
int PMPIX_Comm_test_threadcomm(MPI_Comm comm, int *flag)
{
    int error = mep_check_comm(comm);
    if (error || (error = mep_check_pointer(flag)))
        return mep_raise(comm, error);
    *flag = false;
    return MPI_SUCCESS;
}

MEP_PROFILED(MPIX_Info_set_hex);
int PMPIX_Info_set_hex(MPI_Info info, const char *key, const void *value, int value_size)
{
    char text[MPI_MAX_INFO_VAL + 1] = "";
    int error = mep_check_pointer(value);
    if (!error && (value_size < 0 || value_size > MPI_MAX_INFO_VAL / 2))
        error = mep_error(MPI_ERR_INFO_VALUE, "a value cannot have %d bytes", value_size);
    if (error)
        return mep_raise(MEP_NO_HANDLE, error);
    for (int i = 0; i < value_size; i++)
        snprintf(text + 2 * i, 3, "%02X", ((const unsigned char *)value)[i]);
    return PMPI_Info_set(info, key, text);
}

int mep_unsupported(const char *function, int comm)
{
    return mep_raise_in(function, comm,
                        mep_error_at(function, 0, MPI_ERR_UNSUPPORTED_OPERATION,
                                     "MEP does not support %s", function));
}

int mep_hook_no_fault_tolerance(void)
{
    return mep_error(MPI_ERR_UNSUPPORTED_OPERATION,
                     "MEP does not survive the failure of a process");
}

/* Unsupported too, but its result is a pointer. */
MPICH_API_PUBLIC void *PMPIX_Async_get_state(void)
{
    mep_unsupported("MPIX_Async_get_state", MEP_NO_HANDLE);
    return NULL;
}
MEP_PROFILED(MPIX_Async_get_state) MPICH_API_PUBLIC;
