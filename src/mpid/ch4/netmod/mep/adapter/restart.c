/* MPI lets a session begin at any time.
 *
 * After the last session MPI stays up, and ends when the process exits. MPI_Finalize does end it,
 * so a later session starts the device anew. */
#include "adapter/adapter.h"
#include "adapter/pmi.h"
#include "binding/call.h"
#include "engine/background.h"
#include "engine/wait.h"
#include "mep_restart.h"

static bool started, restarted;
static pid_t lingering; /* the process, while it has no session: a forked child is another */

static void end_at_exit(void)
{
    if (lingering == getpid())
        MPIR_Finalize_impl();
}

int mep_hook_restart_prepare(void)
{
    if (!started || mep_job.endpoint_count)
        return MPI_SUCCESS;
    if (!mep_pmi_can_restart())
        return mep_error(MPI_ERR_OTHER, "the launcher takes no process back after MPI_Finalize; "
                                        "begin the session before it, or use MEP's mpirun");
    restarted = true;
    MPII_init_request();
    MPIR_context_id_restart();
    memset(MPIR_Comm_builtin, 0, MPIR_COMM_N_BUILTIN * sizeof *MPIR_Comm_builtin);
    memset(&MPIDI_global.avt_mgr, 0, sizeof MPIDI_global.avt_mgr);
    MPIR_Process.comm_parent = NULL;
    return MPI_SUCCESS;
}

int mep_hook_restarted(void)
{
    return restarted;
}

int mep_hook_session_begins(void)
{
    started = true;
    if (lingering && mep_job.endpoint_count)
        mep_hook_threads_start();
    lingering = 0;
    return mep_job.endpoint_count != 0;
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
    while (mep_wait_drain(&mep_job, &wait) || awaits_peers())
        continue;
}

int mep_hook_last_session_ends(void)
{
    static bool registered;
    finish_sends();
    /* They would keep a process alive whose own threads have all ended. */
    mep_background_stop(&mep_job);
    mep_relay_stop(&mep_job);
    registered = registered || !atexit(end_at_exit);
    lingering = registered ? getpid() : 0;
    return registered;
}
