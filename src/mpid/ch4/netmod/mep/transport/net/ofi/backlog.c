#include "transport/net/ofi/backlog.h"

#include "util/message.h"
#include "util/resources.h"
#include <sys/eventfd.h>
#include <unistd.h>

enum { LOOKS_OF_PATIENCE = 4 };
/* Longer than the 10 ms between two of rxm's looks at its listener. */
enum { TRIAL_STEPS = 25, TRIAL_STEP_US = 1000 };

void mep_backlog_open(struct mep_accept_backlog *backlog)
{
    backlog->listens = true;
    backlog->spare = eventfd(0, EFD_CLOEXEC);
}

void mep_backlog_close(struct mep_accept_backlog *backlog)
{
    if (backlog->listens && backlog->spare >= 0)
        close(backlog->spare);
    backlog->spare = -1;
}

void mep_backlog_look(struct mep_accept_backlog *backlog, struct fid_cq *queue)
{
    if (!backlog->listens)
        return;
    backlog->stuck_looks = mep_descriptors_are_exhausted() ? backlog->stuck_looks + 1 : 0;
    if (backlog->stuck_looks == LOOKS_OF_PATIENCE) {
        backlog->stuck_looks = 0;
        mep_backlog_close(backlog);
        for (int step = 0; step < TRIAL_STEPS; step++) {
            fi_cq_read(queue, NULL, 0);
            if (mep_descriptors_are_exhausted())
                mep_die("cannot accept a connection from another rank");
            usleep(TRIAL_STEP_US);
        }
    }
    if (backlog->spare < 0)
        mep_backlog_open(backlog);
}
