/* MPICH under the background thread, which runs its handlers of active messages. */
#include "adapter/adapter.h"

#include "adapter/meeting.h"
#include "engine/background.h"
#include "engine/completion.h"
#include "p2p/spread.h"
#include "util/notice.h"

_Thread_local struct mep_endpoint *mep_serving_endpoint;

struct doomed_type {
    struct mep_completion completion;
    struct mep_endpoint *endpoint;
    MPI_Datatype handle;
};

int mep_hook_threads_start(void)
{
    /* Before the thread, since MPICH locks and counts atomically only if this is set. */
    MPIR_ThreadInfo.isThreaded = mep_job.threaded || mep_settings.progress;
    if (mep_settings.progress && !mep_background_is_running(&mep_job) &&
        mep_background_start(&mep_job))
        mep_notice(MEP_NOTICE_NO_THREAD);
    /* A recall must be answered whatever the program does. Ranks that start apart may also leave
     * when they like. */
    mep_job.spreads = mep_spread_is_possible(&mep_job) && mep_background_is_running(&mep_job) &&
                      !mep_meeting_is_apart();
    return MPIR_ThreadInfo.isThreaded;
}

void mep_hook_threads_stop(void)
{
    mep_background_stop(&mep_job);
}

static void free_type(struct mep_completion *completion)
{
    struct doomed_type *doomed = MEP_CONTAINER(completion, struct doomed_type, completion);
    /* The handler may still be looking at the datatype. */
    mep_endpoint_enter(doomed->endpoint);
    mep_endpoint_leave(doomed->endpoint);
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(doomed->handle, type);
    MPIR_Object_set_ref(type, 1);
    MPIR_Datatype_ptr_release(type);
    free(doomed);
}

int mep_hook_attributes_put_off(int handle)
{
    if (!mep_serving_endpoint || HANDLE_GET_MPI_KIND(handle) != MPIR_DATATYPE)
        return false;
    struct doomed_type *doomed = mep_alloc(sizeof *doomed);
    *doomed = (struct doomed_type){.endpoint = mep_serving_endpoint, .handle = handle};
    mep_completion_post(doomed->endpoint, &doomed->completion, free_type);
    return true;
}
