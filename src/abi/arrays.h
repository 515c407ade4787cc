/* libmpi's version of an array, for the time of one call. It lies on the entry point's stack.
 *
 * A function that begins one returns what libmpi is to be passed: NULL for NULL. A negative length
 * counts as 0, and is left for libmpi to refuse. */
#ifndef MEP_ABI_ARRAYS_H
#define MEP_ABI_ARRAYS_H

#include <stdlib.h>

#include "abi/values.h"

struct mep_abi_array {
    size_t length;
    void *items;
    _Alignas(16) char room[2048];
};

static inline void mep_abi_array_free(struct mep_abi_array *array)
{
    if (array->items != array->room)
        free(array->items);
}

int *mep_abi_constants_in(struct mep_abi_array *array, const struct mep_abi_set *set,
                          const int values[], MPI_Count length);
int *mep_abi_handles_in(struct mep_abi_array *array, const mep_abi_handle_t handles[],
                        MPI_Count length);

/* For libmpi to fill. The other two then convert as much as it has written. */
int *mep_abi_results(struct mep_abi_array *array, const void *users, MPI_Count length);
void mep_abi_constants_out(const struct mep_abi_array *array, const struct mep_abi_set *set,
                           int values[]);
void mep_abi_handles_out(const struct mep_abi_array *array, const struct mep_abi_set *set,
                         mep_abi_handle_t handles[]);

MPI_Request *mep_abi_requests_in(struct mep_abi_array *array, const mep_abi_handle_t requests[],
                                 MPI_Count length);
void mep_abi_requests_out(const struct mep_abi_array *array, mep_abi_handle_t requests[]);

MPI_Status *mep_abi_statuses_in(struct mep_abi_array *array, const struct mep_abi_status statuses[],
                                MPI_Count length);
void mep_abi_statuses_out(const struct mep_abi_array *array, struct mep_abi_status statuses[]);

#endif
