/* The arguments and results whose constants stand among addresses or other numbers. arguments.txt
 * says where each function is used. Any thread may call them. */
#ifndef MEP_ABI_SPECIAL_H
#define MEP_ABI_SPECIAL_H

#include "abi/values.h"

static inline void *mep_abi_buffer(const void *buffer)
{
    return (uintptr_t)buffer == ABI_IN_PLACE ? MPI_IN_PLACE : (void *)buffer;
}

void *mep_abi_attached(void *buffer);
void mep_abi_detached(void *buffer_addr);
int *mep_abi_weights(const int *weights);

/* `keyval` is the standard's, and `attribute_val` holds what libmpi has found under it. */
void mep_abi_attribute(int keyval, void *attribute_val);

/* Converts the constants among the integers that MPI_Type_get_contents gave for a type. */
void mep_abi_contents(MPI_Datatype type, int integers[]);

int mep_abi_file_toint(mep_abi_handle_t file);
mep_abi_handle_t mep_abi_file_fromint(int file);

#endif
