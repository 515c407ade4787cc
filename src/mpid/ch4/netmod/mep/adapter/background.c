/* MPICH under the background thread, which completes its requests. */
#include "adapter/adapter.h"

#include "adapter/meeting.h"
#include "engine/background.h"
#include "p2p/spread.h"
#include "util/notice.h"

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
