/* The predefined datatypes that MPICH 4.0.2 lacks or cannot look up. */
#include "binding/call.h"

#include "mep_standard.h"

static bool is_sized_logical(MPI_Datatype type)
{
    return type == MPI_LOGICAL1 || type == MPI_LOGICAL2 || type == MPI_LOGICAL4 ||
           type == MPI_LOGICAL8 || type == MPI_LOGICAL16;
}

bool mep_hook_is_half_real(MPI_Datatype type)
{
    return type == MPI_REAL2 || type == MPIX_BFLOAT16 || type == MPIX_C_FLOAT16;
}

bool mep_hook_is_half(MPI_Datatype type)
{
    return mep_hook_is_half_real(type) || type == MPI_COMPLEX4;
}

int mep_hook_newer_alignment(MPI_Datatype type)
{
    if (mep_hook_is_half(type))
        return 2;
    return is_sized_logical(type) || type == MPI_INTEGER16 ? MPIR_Datatype_get_basic_size(type) : 0;
}

int mep_hook_check_equal(MPI_Datatype type)
{
    (void)type;
    return mep_error(MPI_ERR_OP, "MEP does not support MPIX_EQUAL");
}

static const struct {
    MPI_Datatype value, index, pair;
} pairs[] = {
    {MPI_FLOAT, MPI_INT, MPI_FLOAT_INT},
    {MPI_DOUBLE, MPI_INT, MPI_DOUBLE_INT},
    {MPI_LONG_DOUBLE, MPI_INT, MPI_LONG_DOUBLE_INT},
    {MPI_SHORT, MPI_INT, MPI_SHORT_INT},
    {MPI_INT, MPI_INT, MPI_2INT},
    {MPI_LONG, MPI_INT, MPI_LONG_INT},
    {MPI_INTEGER, MPI_INTEGER, MPI_2INTEGER},
    {MPI_REAL, MPI_REAL, MPI_2REAL},
    {MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_2DOUBLE_PRECISION},
};

/* The standard's answer for a pair that MPI_MINLOC cannot reduce is MPI_DATATYPE_NULL. */
MEP_PROFILED(MPI_Type_get_value_index);
int PMPI_Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                              MPI_Datatype *pair_type)
{
    int error = mep_check_running();
    if (error || (error = mep_check_datatype(value_type)) ||
        (error = mep_check_datatype(index_type)) || (error = mep_check_pointer(pair_type)))
        return mep_raise(MEP_NO_HANDLE, error);
    *pair_type = MPI_DATATYPE_NULL;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        if (pairs[i].value == value_type && pairs[i].index == index_type)
            *pair_type = pairs[i].pair;
    return MPI_SUCCESS;
}
