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

/* A wait on a window for one rank, or for any of several. */
struct mep_awaited_epoch {
    MPIR_Win *window; /* NULL once the wait is over */
    const int *ranks;
    int count;
};

void mep_awaited_note_epoch(struct mep_awaited_epoch epoch);

mep_describe_fn mep_awaited_describe;

#endif
