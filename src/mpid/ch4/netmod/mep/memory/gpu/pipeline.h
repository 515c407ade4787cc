/* Moves a rendezvous message of which either end is on a device, or which has gaps and is to be
 * striped. A rank without a GPU takes part too. The caller holds the endpoint's lock. */
#ifndef MEP_GPU_PIPELINE_H
#define MEP_GPU_PIPELINE_H

#include "engine/endpoint.h"

/* For the job. */
void mep_pipeline_fetch(struct mep_op *op);
void mep_pipeline_serve(struct mep_op *op, const struct mep_control *request);

#endif
