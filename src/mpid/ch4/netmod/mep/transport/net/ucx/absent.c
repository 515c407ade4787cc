/* Stands in for the driver in a build that had no headers of UCX's. */
#include "transport/net/driver.h"
#include <errno.h>

static int refuse(const char *job, struct mep_problem *problem)
{
    (void)job;
    return mep_problem_set(problem, -ENOENT,
                           "MEP_FABRICS asks for UCX, but MEP was built without UCX's headers "
                           "(Debian: libucx-dev)");
}

const struct mep_driver mep_ucx_driver = {.start = refuse};
