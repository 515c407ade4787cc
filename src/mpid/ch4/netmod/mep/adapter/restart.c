/* MPI lets a session begin after the last one has ended, but MPICH can start only once. So it stays
 * up then, and ends when the process exits. */
#include "adapter/adapter.h"

static bool started;
static pid_t lingering; /* the process, while it has no session: a forked child is another */

static void end_at_exit(void)
{
    if (lingering == getpid())
        MPIR_Finalize_impl();
}

int mep_hook_session_begins(void)
{
    bool running = started;
    if (started && !mep_job.endpoint_count) {
        mep_say("MPI cannot start again after MPI_Finalize; keep a session open across it");
        exit(1);
    }
    started = true;
    lingering = 0;
    return running;
}

int mep_hook_last_session_ends(void)
{
    static bool registered;
    registered = registered || !atexit(end_at_exit);
    lingering = registered ? getpid() : 0;
    return registered;
}
