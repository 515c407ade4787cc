/* Which handler gets the error of a failed request. The thread that frees such a request goes on to
 * its communicator's handler, and so keeps a freed one until that has returned. A file's handler
 * has seen the error by then. */
#include "adapter/adapter.h"

#include "binding/call.h"
#include "mep_binding.h"

struct kept_comm {
    MPIR_Comm *comm;
    struct kept_comm *next;
};

static _Thread_local struct kept_comm *all_kept;
static _Thread_local MPI_Comm last_failed = MPI_COMM_NULL;
static _Thread_local bool file_failed;

void mep_hook_release_after_error(MPIR_Comm *comm)
{
    last_failed = comm->handle;
    if (mep_comm_of(comm)->state != MEP_COMM_RETIRED) {
        MPIR_Comm_release(comm);
        return;
    }
    struct kept_comm *kept = mep_alloc(sizeof *kept);
    *kept = (struct kept_comm){comm, all_kept};
    all_kept = kept;
}

void mep_failed_note_file(void)
{
    file_failed = true;
}

bool mep_hook_error_route(int error_class, MPIR_Comm **comm)
{
    /* Any other class may be that of a later call, if the request's error was never reported. */
    if (!*comm && (error_class == MPI_ERR_IN_STATUS || error_class == MPI_ERR_TRUNCATE))
        *comm = mep_find_comm(last_failed);
    bool only_file = file_failed && !(*comm && (*comm)->handle == last_failed);
    file_failed = false;
    return !only_file;
}

void mep_hook_error_handled(void)
{
    last_failed = MPI_COMM_NULL;
    while (all_kept) {
        struct kept_comm kept = *all_kept;
        free(all_kept);
        all_kept = kept.next;
        MPIR_Comm_release(kept.comm);
    }
}
