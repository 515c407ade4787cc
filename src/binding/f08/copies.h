/* The contiguous copies of one operation's sections, from its call to the end of its request.
 *
 * Only the bytes that the operation's counts and datatypes select are copied, since the program may
 * use the others meanwhile. Those of a result are copied in too, so what does not arrive, as from
 * MPI_PROC_NULL or beyond the end of a file, stays as it was. */
#ifndef MEP_BINDING_F08_COPIES_H
#define MEP_BINDING_F08_COPIES_H

#include "binding/f08/section.h"

struct mep_f08_copy {
    struct mep_section section;
    struct mep_layout footprint; /* of the first partition */
    ptrdiff_t partition_bytes;
    bool written;
};

/* Adds a copy, and takes over its footprint. `*where` starts as NULL. An operation that is not
 * partitioned has one partition. Returns the copy's address, or NULL if memory has run out. */
void *mep_copies_add(struct mep_f08_copies **where, struct mep_f08_copy copy, int partitions);

/* These take over the copies: of an operation that is over, and of one that has a request. */
void mep_copies_finish(struct mep_f08_copies *copies);
void mep_copies_attach(struct mep_f08_copies *copies, MPI_Request request);

#endif
