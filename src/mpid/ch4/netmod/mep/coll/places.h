/* Where on their node ranks run. It goes by their binding at the start, and not by the CPU of the
 * moment, so that every run has the same hierarchy. Any thread may call these. */
#ifndef MEP_COLL_PLACES_H
#define MEP_COLL_PLACES_H

#include "coll/hierarchy.h"
#include "transport/shm/segment.h"

/* Tells the node how this rank is bound. */
void mep_place_publish(struct mep_segment *segment);

/* Loading the topology takes milliseconds, so the first rank to ask does it for all. */
struct mep_place mep_place_of(struct mep_segment *segment, unsigned member);

/* For a rank that has no segment. */
struct mep_place mep_place_of_self(void);

#endif
