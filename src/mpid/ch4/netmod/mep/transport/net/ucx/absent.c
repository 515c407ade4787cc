/* Stands in for the driver in a build that had no headers of UCX's. */
#include "transport/net/driver.h"
#include <errno.h>

static int refuse(struct mep_network *network, const char *name, struct mep_problem *problem)
{
    (void)network, (void)name;
    return mep_problem_set(problem, -ENOENT,
                           "the network needs UCX, but MEP was built without UCX's headers "
                           "(Debian: libucx-dev)");
}

const struct mep_driver mep_ucx_driver = {.start = refuse};
