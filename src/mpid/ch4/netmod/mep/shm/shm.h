/* The transport between the ranks of one node. */
#ifndef MEP_SHM_H
#define MEP_SHM_H

#include "core/endpoint.h"

/* `peers` are the node's ranks, this one included, in the same order on each. mep_job has its rank
 * and its number of endpoints. The rest is as for mep_segment_open. */
int mep_shm_start(uint64_t token, const uint32_t peers[], unsigned count,
                  struct mep_problem *problem);

extern const struct mep_transport mep_shm_transport;

#endif
