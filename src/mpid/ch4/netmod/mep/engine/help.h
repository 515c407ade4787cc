/* Progress on endpoints that have work and nobody to do it. The caller holds no lock. */
#ifndef MEP_ENGINE_HELP_H
#define MEP_ENGINE_HELP_H

#include "engine/job.h"

/* Polls those of the `candidates` that need it, and returns the ones on which something happened.
 * A helper counts no visit and makes no claim: it must not be taken for the endpoint's user. */
uint64_t mep_help_endpoints(struct mep_job *job, uint64_t candidates, uint64_t now);

#endif
