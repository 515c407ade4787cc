#include "abi/special.h"

#include "abi/inside.h"

static __attribute__((constructor)) void announce(void)
{
    mep_abi_set_spawn_class(ABI_ERR_SPAWN);
}

void *mep_abi_attached(void *buffer)
{
    return (uintptr_t)buffer == ABI_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC : buffer;
}

void mep_abi_detached(void *buffer_addr)
{
    void **buffer = buffer_addr;
    if (*buffer == MPI_BUFFER_AUTOMATIC)
        *buffer = (void *)ABI_BUFFER_AUTOMATIC;
}

int *mep_abi_weights(const int *weights)
{
    return (uintptr_t)weights == ABI_UNWEIGHTED      ? MPI_UNWEIGHTED
           : (uintptr_t)weights == ABI_WEIGHTS_EMPTY ? MPI_WEIGHTS_EMPTY
                                                     : (int *)weights;
}

void mep_abi_attribute(int keyval, void *attribute_val)
{
    const struct mep_abi_set *set = keyval == ABI_HOST || keyval == ABI_IO ? &mep_abi_rank
                                    : keyval == ABI_LASTUSEDCODE           ? &mep_abi_error
                                    : keyval == ABI_WIN_CREATE_FLAVOR      ? &mep_abi_flavor
                                    : keyval == ABI_WIN_MODEL              ? &mep_abi_model
                                                                           : NULL;
    const int **value = attribute_val;
    if (set)
        *value = mep_abi_find(set, **value) ?: *value;
}

static void convert(const struct mep_abi_set *set, int values[], int count)
{
    for (int i = 0; i < count; i++)
        values[i] = mep_abi_out(set, values[i]);
}

void mep_abi_contents(MPI_Datatype type, int integers[])
{
    MPI_Count count, others;
    int combiner;
    mep_native_Type_get_envelope_c(type, &count, &others, &others, &others, &combiner);
    /* From the end, since the constructors with large counts have fewer integers at the start. */
    if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY)
        convert(&mep_abi_order, &integers[count - 1], 1);
    if (combiner == MPI_COMBINER_DARRAY) {
        int dimensions = integers[2];
        convert(&mep_abi_block_size, &integers[count - 1 - 2 * dimensions], dimensions);
        convert(&mep_abi_distribution, &integers[count - 1 - 3 * dimensions], dimensions);
    }
}

/* libmpi numbers files from 1, and the standard reserves the numbers below this. */
enum { FIRST_FILE = 4096 };

int mep_abi_file_toint(mep_abi_handle_t file)
{
    int number = mep_native_File_toint(mep_abi_native_file(file));
    return number ? FIRST_FILE + number : ABI_FILE_NULL;
}

mep_abi_handle_t mep_abi_file_fromint(int file)
{
    return mep_abi_file(mep_native_File_fromint(file > FIRST_FILE ? file - FIRST_FILE : 0));
}
