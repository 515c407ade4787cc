/* A shorter way than CMA into a neighbour that happens to be waiting in MPI. Any thread may call
 * these.
 *
 * An origin leaves pieces in the target's mailbox, where any poll of the target's serves them. If
 * none has within the time of a system call, the origin takes them back and uses CMA, and leaves
 * the mailbox alone for some operations. So it never waits for a target that computes.
 * test/model/mailbox.pml is the model of this. */
#ifndef MEP_RMA_MAILBOX_H
#define MEP_RMA_MAILBOX_H

#include "rma/window.h"

/* Counts one operation of the pause, if there is one. */
bool mep_mailbox_is_promising(struct mep_target *target);

/* Pieces as they travel, in two parts, of which the second needs no padding. */
struct mep_letter {
    const void *head, *tail;
    size_t head_bytes, tail_bytes;
    void *results;
    size_t result_bytes;
};

/* As mep_pieces_execute does. All must fit MEP_MAILBOX_BYTES. Returns false if nothing was done. */
bool mep_mailbox_execute(struct mep_target *target, const struct mep_letter *letter);

/* Asks the target to do a put or a get without gaps by its own CMA. If that returns true, the
 * second must follow, and tells whether it has. */
bool mep_mailbox_delegate(struct mep_target *target, const struct mep_piece *piece, void *buffer);
bool mep_mailbox_collect(struct mep_target *target);

/* Returns whether there was anything for this process. */
bool mep_mailbox_serve(const struct mep_job *job);

#endif
