/* MPI 5.0's questions about the ABI. This library has MPICH's, not the standard's, and was built
 * with its Fortran bindings, so their properties are fixed. All work before MPI_Init. */
#include "binding/call.h"

#include <mpii_fortlogical.h>

struct property {
    const char *key;
    int value;
};

#define SIZE(name, type)                                                                           \
    {                                                                                              \
        "mpi_" name "_size", MPIR_Datatype_get_basic_size(type)                                    \
    }
#define SUPPORTED(name, type)                                                                      \
    {                                                                                              \
        "mpi_" name "_supported", (type) != MPI_DATATYPE_NULL                                      \
    }

static const struct property c_properties[] = {
    SIZE("aint", MPI_AINT),
    SIZE("count", MPI_COUNT),
    SIZE("offset", MPI_OFFSET),
    {NULL, 0},
};

/* NOLINTBEGIN(misc-redundant-expression): a type that is not supported is MPI_DATATYPE_NULL. */
static const struct property fortran_properties[] = {
    SIZE("logical", MPI_LOGICAL),
    SIZE("integer", MPI_INTEGER),
    SIZE("real", MPI_REAL),
    SIZE("double_precision", MPI_DOUBLE_PRECISION),
    SUPPORTED("logical1", MPI_LOGICAL1),
    SUPPORTED("logical2", MPI_LOGICAL2),
    SUPPORTED("logical4", MPI_LOGICAL4),
    SUPPORTED("logical8", MPI_LOGICAL8),
    SUPPORTED("logical16", MPI_LOGICAL16),
    SUPPORTED("integer1", MPI_INTEGER1),
    SUPPORTED("integer2", MPI_INTEGER2),
    SUPPORTED("integer4", MPI_INTEGER4),
    SUPPORTED("integer8", MPI_INTEGER8),
    SUPPORTED("integer16", MPI_INTEGER16),
    SUPPORTED("real2", MPI_REAL2),
    SUPPORTED("real4", MPI_REAL4),
    SUPPORTED("real8", MPI_REAL8),
    SUPPORTED("real16", MPI_REAL16),
    SUPPORTED("complex4", MPI_COMPLEX4),
    SUPPORTED("complex8", MPI_COMPLEX8),
    SUPPORTED("complex16", MPI_COMPLEX16),
    SUPPORTED("complex32", MPI_COMPLEX32),
    SUPPORTED("double_complex", MPI_DOUBLE_COMPLEX),
    {NULL, 0},
};
/* NOLINTEND(misc-redundant-expression) */

static int describe(const struct property *property, MPI_Info *info)
{
    MPIR_Info *made;
    int error = mep_check_pointer(info);
    if (error || (error = MPIR_Info_alloc(&made)))
        return error;
    for (; property->key && !error; property++) {
        char value[16];
        if (strstr(property->key, "_size"))
            snprintf(value, sizeof value, "%d", property->value);
        else
            snprintf(value, sizeof value, "%s", property->value ? "true" : "false");
        error = MPIR_Info_set_impl(made, property->key, value);
    }
    if (error)
        MPIR_Info_free_impl(made);
    else
        *info = made->handle;
    return error;
}

static int check_booleans(int size, const void *logical_true, const void *logical_false)
{
    if (size != 1 && size != 2 && size != 4 && size != 8 && size != 16)
        return mep_error(MPI_ERR_ARG, "no kind of LOGICAL has %d bytes", size);
    int error = mep_check_pointer(logical_true);
    return error ? error : mep_check_pointer(logical_false);
}

static void store_logical(void *logical, int size, __int128 value)
{
    size_t skipped = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof value - (size_t)size : 0;
    memcpy(logical, (char *)&value + skipped, (size_t)size);
}

static int already_known(void)
{
    return mep_error(MPI_ERR_ABI, "Fortran's properties were fixed when the library was built");
}

MEP_PROFILED(MPI_Abi_get_version);
int PMPI_Abi_get_version(int *abi_major, int *abi_minor)
{
    int error = mep_check_pointer(abi_major);
    if (error || (error = mep_check_pointer(abi_minor)))
        return mep_raise(MEP_NO_HANDLE, error);
    *abi_major = *abi_minor = -1;
    return MPI_SUCCESS;
}

MEP_PROFILED(MPI_Abi_get_info);
int PMPI_Abi_get_info(MPI_Info *info)
{
    return mep_raise(MEP_NO_HANDLE, describe(c_properties, info));
}

MEP_PROFILED(MPI_Abi_get_fortran_info);
int PMPI_Abi_get_fortran_info(MPI_Info *info)
{
    return mep_raise(MEP_NO_HANDLE, describe(fortran_properties, info));
}

MEP_PROFILED(MPI_Abi_set_fortran_info);
int PMPI_Abi_set_fortran_info(MPI_Info info)
{
    if (HANDLE_GET_MPI_KIND(info) != MPIR_INFO || HANDLE_GET_KIND(info) == HANDLE_KIND_INVALID)
        return mep_raise(MEP_NO_HANDLE, mep_error(MPI_ERR_INFO, "%#x is not an info object", info));
    return mep_raise(MEP_NO_HANDLE, already_known());
}

MEP_PROFILED(MPI_Abi_get_fortran_booleans);
int PMPI_Abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false,
                                  int *is_set)
{
    int error = check_booleans(logical_size, logical_true, logical_false);
    if (error || (error = mep_check_pointer(is_set)))
        return mep_raise(MEP_NO_HANDLE, error);
    store_logical(logical_true, logical_size, MPII_F_TRUE);
    store_logical(logical_false, logical_size, MPII_F_FALSE);
    *is_set = true;
    return MPI_SUCCESS;
}

MEP_PROFILED(MPI_Abi_set_fortran_booleans);
int PMPI_Abi_set_fortran_booleans(int logical_size, void *logical_true, void *logical_false)
{
    int error = check_booleans(logical_size, logical_true, logical_false);
    return mep_raise(MEP_NO_HANDLE, error ? error : already_known());
}
