/* The bytes of so many elements of a datatype, and whether that can be counted. */
#include "adapter/adapter.h"

size_t mep_type_bytes(MPI_Aint count, MPI_Datatype handle)
{
    MPI_Aint size = 0;
    if (count)
        MPIR_Datatype_get_size_macro(handle, size);
    return (size_t)count * (size_t)size;
}

static int add_bytes(MPI_Aint *sum, MPI_Aint blocks, MPI_Aint length, MPI_Datatype type)
{
    MPI_Aint bytes = (MPI_Aint)mep_type_bytes(blocks && length, type);
    if (!__builtin_mul_overflow(bytes, length, &bytes) &&
        !__builtin_mul_overflow(bytes, blocks, &bytes) && !__builtin_add_overflow(*sum, bytes, sum))
        return MPI_SUCCESS;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_COUNT, "**fail", "%s",
                                "the data has more bytes than an MPI_Aint can count");
}

int mep_hook_check_bytes(MPI_Aint blocks, MPI_Aint length, MPI_Datatype type)
{
    return add_bytes(&(MPI_Aint){0}, blocks, length, type);
}

int mep_hook_check_blocks(MPI_Aint blocks, const MPI_Aint lengths[], const MPI_Datatype types[],
                          int type_step)
{
    MPI_Aint sum = 0;
    int error = MPI_SUCCESS;
    for (MPI_Aint i = 0; i < blocks && !error; i++)
        error = add_bytes(&sum, 1, lengths[i], types[i * type_step]);
    return error;
}
