/* What a call is charged with, worked out from its arguments before MPI has checked them. Any that
 * is invalid counts for nothing. */
#ifndef MEP_BINDING_CHARGE_H
#define MEP_BINDING_CHARGE_H

#include "profile/tally.h"
#include <limits.h>
#include <mpi.h>

/* None sets `site`. `rank` is where the data goes, or MPI_PROC_NULL. */
struct mep_charge mep_charge_comm(MPI_Comm comm, int rank, uint64_t bytes);
struct mep_charge mep_charge_window(MPI_Win window, int rank, uint64_t bytes);
struct mep_charge mep_charge_request(MPI_Request request);
/* For persistent requests that are about to start. It counts their messages by itself. */
struct mep_charge mep_charge_start(int count, const MPI_Request requests[]);

MEP_INLINE struct mep_charge mep_charge_local(uint64_t bytes)
{
    return (struct mep_charge){.bytes = bytes, .peer = MEP_NO_PEER, .endpoint = MEP_NO_ENDPOINT};
}

uint64_t mep_data_bytes(MPI_Count count, MPI_Datatype type);

/* A collective's array of counts, with the size of an element. */
struct mep_counts {
    const void *array;
    size_t width;
};

#define MEP_COUNTS(array) ((struct mep_counts){array, sizeof *(array)})

/* The block of the caller's own rank, and the sum of the blocks for all ranks or all neighbours.
 * Those have one `type`, or else their own `types`. */
uint64_t mep_own_block_bytes(MPI_Comm comm, struct mep_counts counts, MPI_Datatype type);
uint64_t mep_all_blocks_bytes(MPI_Comm comm, bool neighbours, struct mep_counts counts,
                              MPI_Datatype type, const MPI_Datatype types[]);

/* The rest know how MPICH lays out its handles and statuses, which charge.c checks. */
enum { MEP_BUILTIN_TYPE_BITS = 0x13, MEP_HANDLE_KIND_SHIFT = 26, MEP_REQUEST_POOL_SHIFT = 20 };

/* Only with such a type does the handle tell the size for good. */
MEP_INLINE bool mep_type_is_builtin(MPI_Datatype type)
{
    return (unsigned)type >> MEP_HANDLE_KIND_SHIFT == MEP_BUILTIN_TYPE_BITS;
}

/* Where a memo cannot keep the arguments as they are, turns them into a count of bytes. */
MEP_INLINE void mep_restate(struct mep_arguments *arguments, MPI_Count count)
{
    if (mep_type_is_builtin(arguments->type) && count == arguments->count)
        return;
    uint64_t bytes = mep_data_bytes(count, arguments->type);
    arguments->count = (int)bytes;
    arguments->type = MPI_BYTE;
    if (bytes > INT_MAX)
        arguments->object = 0;
}

MEP_INLINE MPI_Request mep_first_request(int count, const MPI_Request requests[])
{
    return count > 0 && requests ? requests[0] : MPI_REQUEST_NULL;
}

/* The same for all requests of an endpoint, and no other object's handle. */
MEP_INLINE int mep_request_pool(MPI_Request request)
{
    return (int)((unsigned)request >> MEP_REQUEST_POOL_SHIFT);
}

MEP_INLINE uint64_t mep_received_bytes(int error, const MPI_Status *status)
{
    return error ? 0
                 : (uint64_t)((unsigned)status->count_hi_and_cancelled >> 1) << 32 |
                       (unsigned)status->count_lo;
}

#endif
