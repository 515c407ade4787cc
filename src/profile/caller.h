/* Where the program made an MPI call, when the frames of a binding, such as Fortran's, lie between.
 *
 * Unwinding the stack takes microseconds. So a thread remembers, for each return address in a
 * binding, how long that frame is and where it has its own return address. */
#ifndef MEP_PROFILE_CALLER_H
#define MEP_PROFILE_CALLER_H

#include <stdint.h>

enum { MEP_ADDRESS_BUCKETS = 512 };

/* One thread's. It starts zeroed. */
struct mep_callers {
    struct mep_known_frame *buckets[MEP_ADDRESS_BUCKETS];
    struct mep_known_frame *spares;
    unsigned spare_count;
};

static inline unsigned mep_address_bucket(const void *address)
{
    return (unsigned)((uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> 32) %
           MEP_ADDRESS_BUCKETS;
}

/* The innermost return address that lies outside MEP, from that of the function which says this. */
#define MEP_CALLER(callers)                                                                        \
    mep_caller_find(callers, __builtin_return_address(0), __builtin_dwarf_cfa())

const void *mep_caller_find(struct mep_callers *callers, const void *address, const char *stack);

#endif
