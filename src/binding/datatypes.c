/* The predefined datatypes that MPICH 4.0.2 lacks or cannot look up. */
#include "binding/call.h"

/* What programs built on later releases pass for MPI_INTEGER16, which mpi.h leaves null. */
enum { INTEGER16 = 0x4c001032 };

static bool is_sized_logical(MPI_Datatype type)
{
    return type == MPI_LOGICAL1 || type == MPI_LOGICAL2 || type == MPI_LOGICAL4 ||
           type == MPI_LOGICAL8 || type == MPI_LOGICAL16;
}

int mep_hook_newer_alignment(MPI_Datatype type)
{
    if (type == MPI_REAL2 || type == MPI_COMPLEX4 || type == MPIX_BFLOAT16)
        return 2;
    return is_sized_logical(type) || type == INTEGER16 ? MPIR_Datatype_get_basic_size(type) : 0;
}

/* True is 1 and false is 0, so a logical of any size can be reduced byte by byte. */
static void reduce_logically(MPIR_op_function *reduce, void *in, void *inout, MPI_Aint count,
                             MPI_Datatype type)
{
    if (is_sized_logical(type)) {
        count *= MPIR_Datatype_get_basic_size(type);
        type = MPI_UINT8_T;
    }
    reduce(in, inout, &count, &type);
}

void mep_hook_land(void *in, void *inout, MPI_Aint *count, MPI_Datatype *type)
{
    reduce_logically(MPIR_LAND, in, inout, *count, *type);
}

void mep_hook_lor(void *in, void *inout, MPI_Aint *count, MPI_Datatype *type)
{
    reduce_logically(MPIR_LOR, in, inout, *count, *type);
}

void mep_hook_lxor(void *in, void *inout, MPI_Aint *count, MPI_Datatype *type)
{
    reduce_logically(MPIR_LXOR, in, inout, *count, *type);
}

/* The three operations take the same types. */
int mep_hook_check_logical(MPI_Datatype type)
{
    if (is_sized_logical(type) || MPIR_LAND_check_dtype(type) == MPI_SUCCESS)
        return MPI_SUCCESS;
    return mep_error(MPI_ERR_OP, "the logical operations are not defined for this datatype");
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
