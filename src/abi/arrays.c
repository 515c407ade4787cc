#include "abi/arrays.h"

#include "abi/inside.h"

enum { NULLS_DIFFER = ABI_REQUEST_NULL ^ MPI_REQUEST_NULL };

static void *begin(struct mep_abi_array *array, const void *users, MPI_Count length,
                   size_t item_bytes)
{
    array->length = users && length > 0 ? (size_t)length : 0;
    array->items = array->length <= sizeof array->room / item_bytes
                       ? array->room
                       : mep_abi_alloc(array->length, item_bytes);
    return users ? array->items : NULL;
}

int *mep_abi_constants_in(struct mep_abi_array *array, const struct mep_abi_set *set,
                          const int values[], MPI_Count length)
{
    int *native = begin(array, values, length, sizeof *native);
    for (size_t i = 0; i < array->length; i++)
        native[i] = mep_abi_in(set, values[i]);
    return native;
}

int *mep_abi_handles_in(struct mep_abi_array *array, const mep_abi_handle_t handles[],
                        MPI_Count length)
{
    int *native = begin(array, handles, length, sizeof *native);
    for (size_t i = 0; i < array->length; i++)
        native[i] = mep_abi_native(handles[i]);
    return native;
}

int *mep_abi_results(struct mep_abi_array *array, const void *users, MPI_Count length)
{
    int *native = begin(array, users, length, sizeof *native);
    for (size_t i = 0; i < array->length; i++)
        native[i] = MEP_ABI_UNSET;
    return native;
}

void mep_abi_constants_out(const struct mep_abi_array *array, const struct mep_abi_set *set,
                           int values[])
{
    const int *native = array->items;
    for (size_t i = 0; i < array->length && native[i] != MEP_ABI_UNSET; i++)
        values[i] = mep_abi_out(set, native[i]);
}

void mep_abi_handles_out(const struct mep_abi_array *array, const struct mep_abi_set *set,
                         mep_abi_handle_t handles[])
{
    const int *native = array->items;
    for (size_t i = 0; i < array->length && native[i] != MEP_ABI_UNSET; i++)
        handles[i] = mep_abi_handle(set, native[i]);
}

/* Only the null request is predefined, so these two need no table and go in vectors. */
MPI_Request *mep_abi_requests_in(struct mep_abi_array *array, const mep_abi_handle_t requests[],
                                 MPI_Count length)
{
    MPI_Request *native = begin(array, requests, length, sizeof *native);
    size_t count = array->length;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        int request = (int)requests[i];
        native[i] = request ^ (-(request == ABI_REQUEST_NULL) & NULLS_DIFFER);
    }
    return native;
}

void mep_abi_requests_out(const struct mep_abi_array *array, mep_abi_handle_t requests[])
{
    const MPI_Request *native = array->items;
    size_t count = array->length;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        requests[i] = (uint32_t)(native[i] ^ (-(native[i] == MPI_REQUEST_NULL) & NULLS_DIFFER));
}

MPI_Status *mep_abi_statuses_in(struct mep_abi_array *array, const struct mep_abi_status statuses[],
                                MPI_Count length)
{
    MPI_Status *native = begin(array, statuses, length, sizeof *native);
    if (!native)
        return MPI_STATUSES_IGNORE;
    for (size_t i = 0; i < array->length; i++)
        mep_abi_status_in(&native[i], &statuses[i]);
    return native;
}

void mep_abi_statuses_out(const struct mep_abi_array *array, struct mep_abi_status statuses[])
{
    const MPI_Status *native = array->items;
    for (size_t i = 0; i < array->length; i++)
        mep_abi_status_out(&native[i], &statuses[i]);
}
