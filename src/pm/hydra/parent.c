/* An mpirun that a process has started in order to spawn. That parent stands for rank 0 of the
 * first job, and speaks PMI with no proxy in between. */
#include "pm/hydra/mep_hydra.h"
#include "util/pmi.h"
#include <fcntl.h>
#include <stdlib.h>

int mep_parent_connection(void)
{
    static int connection = -1;
    if (getenv(MEP_PARENT_VARIABLE)) {
        unsetenv(MEP_PARENT_VARIABLE);
        connection = MEP_PARENT_CONNECTION;
        fcntl(connection, F_SETFD, FD_CLOEXEC);
        mep_pmi_send(connection, "cmd=ready\n");
    }
    return connection;
}

char *mep_parent_receive(void)
{
    return mep_pmi_receive(MEP_PARENT_CONNECTION);
}
