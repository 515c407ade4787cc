/* What a thread waits for, put into words when MEP_TIMEOUT ends the job.
 *
 * MEP's own waits say it in their struct mep_wait. MPICH's waits do not, so while the watch is on
 * each thread keeps notes of the requests that MPICH looked at before it began to wait. */
#ifndef MEP_AWAITED_H
#define MEP_AWAITED_H

#include "adapter/adapter.h"
#include "diag/watch.h"

void mep_awaited_note_request(MPIR_Request *request);
/* A probe has found nothing. */
void mep_awaited_note_probe(MPIR_Comm *comm, struct mep_key key);
/* The notes so far belong to this round of `wait`, or of a test if it is NULL. */
void mep_awaited_note_round(const struct mep_wait *wait, bool for_requests);

/* A call on a window that may wait for one rank, or else for a group, which is NULL for all. */
struct mep_awaited_epoch {
    MPIR_Win *window; /* NULL once the call is over */
    int rank;
    MPIR_Group *group;
};

void mep_awaited_note_epoch(struct mep_awaited_epoch epoch);
/* epochs.c: has those calls make their notes. */
void mep_awaited_watch_epochs(void);

mep_describe_fn mep_awaited_describe;

#endif
