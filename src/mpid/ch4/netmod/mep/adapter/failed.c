/* Communicators that were freed before one of their requests failed. The thread that frees the
 * request goes on to their error handler, and so keeps them until that has returned. */
#include "adapter/adapter.h"

#include "mep_binding.h"

struct kept {
    MPIR_Comm *comm;
    struct kept *next;
};

static _Thread_local struct kept *all_kept;

void mep_hook_release_after_error(MPIR_Comm *comm)
{
    if (mep_comm_of(comm)->state != MEP_COMM_RETIRED) {
        MPIR_Comm_release(comm);
        return;
    }
    struct kept *kept = mep_alloc(sizeof *kept);
    *kept = (struct kept){comm, all_kept};
    all_kept = kept;
}

void mep_hook_error_handled(void)
{
    while (all_kept) {
        struct kept kept = *all_kept;
        free(all_kept);
        all_kept = kept.next;
        MPIR_Comm_release(kept.comm);
    }
}
