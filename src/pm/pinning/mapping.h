/* The meaning of --map-by, --rank-by and --bind-to, in Open MPI's and in Hydra's dialect. No I/O.
 */
#ifndef MEP_MAPPING_H
#define MEP_MAPPING_H

#include "pm/cli/command.h"
#include "pm/pinning/placement.h"
#include "util/pinning.h"

struct mep_mapping {
    struct mep_dealing dealing;
    struct mep_pinning pinning;
    bool spans;      /* a host takes one rank for each part of pinning.cycle, and then the next */
    bool pins;       /* the options say how to pin, and so overrule the settings */
    bool hydra_pins; /* they ask for what only Hydra does, and go to it as they are */
    struct mep_words idle; /* what has no effect then, or only then */
};

/* Returns 0 or -EINVAL. */
int mep_mapping_parse(const struct mep_job_options *options, struct mep_mapping *mapping,
                      struct mep_problem *problem);

#endif
