/* The communicators of failed requests. The thread that frees such a request goes on to its
 * communicator's error handler, and so keeps a freed one until that has returned. */
#include "adapter/adapter.h"

#include "binding/call.h"
#include "mep_binding.h"

struct kept {
    MPIR_Comm *comm;
    struct kept *next;
};

static _Thread_local struct kept *all_kept;
static _Thread_local MPI_Comm last_failed = MPI_COMM_NULL;

void mep_hook_release_after_error(MPIR_Comm *comm)
{
    last_failed = comm->handle;
    if (mep_comm_of(comm)->state != MEP_COMM_RETIRED) {
        MPIR_Comm_release(comm);
        return;
    }
    struct kept *kept = mep_alloc(sizeof *kept);
    *kept = (struct kept){comm, all_kept};
    all_kept = kept;
}

MPIR_Comm *mep_hook_failed_comm(int error_class)
{
    /* Any other class may be that of a later call, if the request's error was never reported. */
    bool is_of_request = error_class == MPI_ERR_IN_STATUS || error_class == MPI_ERR_TRUNCATE;
    return is_of_request ? mep_find_comm(last_failed) : NULL;
}

void mep_hook_error_handled(void)
{
    last_failed = MPI_COMM_NULL;
    while (all_kept) {
        struct kept kept = *all_kept;
        free(all_kept);
        all_kept = kept.next;
        MPIR_Comm_release(kept.comm);
    }
}
