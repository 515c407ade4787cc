/* The transport between the ranks of one node. */
#ifndef MEP_SHM_H
#define MEP_SHM_H

#include "engine/endpoint.h"

/* Collective over the node, whose segment is attached. mep_job has its number of endpoints. */
void mep_shm_start(void);

extern const struct mep_transport mep_shm_transport;

#endif
