/* The transport between the ranks of one node. */
#ifndef MEP_SHM_H
#define MEP_SHM_H

#include "engine/endpoint.h"

/* Collective over the node, whose segment is attached. The job has its number of endpoints. */
void mep_shm_start(struct mep_job *job);

extern const struct mep_transport mep_shm_transport;

#endif
