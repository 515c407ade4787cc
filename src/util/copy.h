/* Copying memory. Any thread may call these. */
#ifndef MEP_COPY_H
#define MEP_COPY_H

#include "util/system.h"
#include <string.h>

/* Elsewhere mep_copy_non_temporal is an ordinary copy. */
#ifdef __x86_64__
enum { MEP_HAS_NON_TEMPORAL = true };
#else
enum { MEP_HAS_NON_TEMPORAL = false };
#endif

/* Learns the size of the cache. Call it before threads copy, so that they share no written line. */
void mep_copy_setup(void);

/* Copies part of a message of `total` bytes to where it will stay. If the message would not fit
 * the cache anyway, the stores bypass it, which saves reading each line before it
 * is overwritten. */
void mep_copy_part(void *restrict to, const void *restrict from, size_t bytes, size_t total);

/* The same with streaming stores whatever the size, in the widest vectors that the CPU has. */
void mep_copy_non_temporal(void *restrict to, const void *restrict from, size_t bytes);

/* memcpy, without the call for the lengths at which the call would be most of the cost. */
MEP_INLINE void mep_copy(void *restrict to, const void *restrict from, size_t bytes)
{
    if (bytes - 8 <= 8) {
        memcpy(to, from, 8);
        memcpy((char *)to + bytes - 8, (const char *)from + bytes - 8, 8);
    } else if (bytes - 4 < 4) {
        memcpy(to, from, 4);
        memcpy((char *)to + bytes - 4, (const char *)from + bytes - 4, 4);
    } else if (bytes) {
        memcpy(to, from, bytes);
    }
}

/* Writes what another core will read. */
MEP_INLINE void mep_copy_to_peer(void *restrict to, const void *restrict from, size_t bytes,
                                 bool non_temporal)
{
    if (MEP_UNLIKELY(non_temporal))
        mep_copy_non_temporal(to, from, bytes);
    else
        mep_copy(to, from, bytes);
}

#endif
