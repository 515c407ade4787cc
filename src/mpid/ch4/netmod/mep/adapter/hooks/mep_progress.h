/* The device's progress interface, which MPICH declares inline, passed on to progress.c.
 *
 * It takes the place of ch4_progress.h. Like mep_pre.h, a change here rebuilds all of MPICH. */
#ifndef MEP_PROGRESS_H
#define MEP_PROGRESS_H

/* A state that is NULL or lists no endpoint means the one that the thread used last. */
int mep_hook_test(MPID_Progress_state *state);
int mep_hook_wait(MPID_Progress_state *state);
int mep_hook_request_endpoint(MPIR_Request *request);

static inline void MPID_Progress_start(MPID_Progress_state *state)
{
    state->progress_made = 0;
    state->vci_count = 0;
}

static inline void MPID_Progress_end(MPID_Progress_state *state)
{
    (void)state;
}

static inline int MPID_Progress_test(MPID_Progress_state *state)
{
    return mep_hook_test(state);
}

static inline int MPID_Progress_poke(void)
{
    return mep_hook_test(NULL);
}

static inline int MPID_Progress_wait(MPID_Progress_state *state)
{
    return mep_hook_wait(state);
}

/* Only for code of ch4's that MEP does not call. */
static inline int MPIDI_progress_test_vci(int vci)
{
    (void)vci;
    return MPI_ERR_INTERN;
}

#endif
