/* MPI lets a session begin after the last one has ended, but MPICH can start only once. So it stays
 * up then, and ends when the process exits. */
#include "adapter/adapter.h"
#include "core/wait.h"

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

static bool awaits_peers(void)
{
    bool awaits = false;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++) {
        mep_endpoint_enter(mep_job.endpoints[i]);
        awaits |= mep_job.endpoints[i]->handles.open != 0;
        mep_endpoint_leave(mep_job.endpoints[i]);
    }
    return awaits;
}

/* The program may next reuse the buffers of sends whose requests it has freed. */
static void finish_sends(void)
{
    struct mep_wait wait = {0};
    while (mep_wait_drain(&wait) || awaits_peers())
        continue;
}

int mep_hook_last_session_ends(void)
{
    static bool registered;
    finish_sends();
    registered = registered || !atexit(end_at_exit);
    lingering = registered ? getpid() : 0;
    return registered;
}
