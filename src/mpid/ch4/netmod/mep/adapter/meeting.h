/* How the ranks of a job find each other when MPI starts.
 *
 * MPI_Init waits for all, and they then set the job up together. A session waits for them only a
 * moment. If they have not all come by then, every rank of the job starts apart: it takes the
 * terms of the first that gave up, leaves its address with mpirun, and asks there for the others'.
 */
#ifndef MEP_ADAPTER_MEETING_H
#define MEP_ADAPTER_MEETING_H

#include "boot/agree.h"

/* What ranks that start apart must share, and cannot negotiate. */
struct mep_first_terms {
    struct mep_card card;
    uint64_t place; /* see mep_nodes_place */
    uint32_t rank;
    uint32_t shuns_shm;
};

/* meeting.c. The first returns whether the ranks start together. If not, it replaces `terms` with
 * the job's. Any thread may call the others. */
bool mep_meeting_attend(struct mep_first_terms *terms);
bool mep_meeting_is_apart(void);
/* Whether the parent of this spawned job listens to other hosts. */
bool mep_meeting_parent_is_outward(void);

/* The rest are for ranks that start apart. This one replaces the bytes with those of the first of
 * the node's present ranks to call it. */
void mep_meeting_claim(void *data, size_t bytes);
/* Others may address this rank from now on, and read its card. */
void mep_meeting_ready(const void *card, size_t bytes);
void mep_meeting_card(uint32_t rank, void *card, size_t room);
/* Waits until a rank is ready. Returns an MPI error if it never will be. */
int mep_meeting_await(uint32_t rank);
/* Waits until all have started. Returns one that has ended instead, or -1. */
int mep_meeting_await_all(void);
/* Serves the other ranks until all that have started are leaving too. */
void mep_meeting_leave(void);

/* apart.c: what mep_hook_join does for such a rank, and the end of it. */
void mep_apart_join(const struct mep_first_terms *own, const struct mep_first_terms *terms);
void mep_apart_leave(void);

#endif
