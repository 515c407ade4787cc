/* A request is complete when the counter that its `cc_ptr` names is 0. Until the result is on the
 * device, that is a counter of ours which never is. */
#include "adapter/gpu/staging.h"

#include "mep_gpu.h"
#include <pthread.h>

struct pending {
    struct mep_list link; /* in `awaited`, or else a list of its own */
    struct mep_staging staging;
    MPIR_Request *request;
    MPIR_Request *schedule; /* what MPICH completes */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list awaited = {&awaited, &awaited};
static int progress_hook = -1;
static MPIR_cc_t never = MPL_ATOMIC_INT_T_INITIALIZER(1);

void mep_staging_load(const struct mep_staging *staging)
{
    mep_shadow_load(staging->send);
    if (staging->reads_receive)
        mep_shadow_load(staging->receive);
}

static void store(const struct mep_staging *staging, int error)
{
    if (!error)
        mep_shadow_store(staging->receive, staging->result_bytes);
}

static void release(const struct mep_staging *staging)
{
    mep_shadow_free(staging->send);
    mep_shadow_free(staging->receive);
}

static struct pending *take_finished(void)
{
    struct pending *found = NULL;
    pthread_mutex_lock(&lock);
    for (struct mep_list *link = awaited.next; link != &awaited && !found; link = link->next) {
        struct pending *pending = MEP_CONTAINER(link, struct pending, link);
        found = MPIR_cc_is_complete(&pending->schedule->cc) ? pending : NULL;
    }
    if (found) {
        mep_list_remove(&found->link);
        mep_list_init(&found->link);
    }
    if (mep_list_empty(&awaited))
        MPIR_Progress_hook_deactivate(progress_hook);
    pthread_mutex_unlock(&lock);
    return found;
}

static int progress(int *made_progress)
{
    for (struct pending *pending; (pending = take_finished()); *made_progress = true) {
        MPIR_Request *request = pending->request, *schedule = pending->schedule;
        store(&pending->staging, schedule->status.MPI_ERROR);
        if (request == schedule) {
            release(&pending->staging);
            free(pending);
        }
        __atomic_store_n(&request->cc_ptr, &schedule->cc, __ATOMIC_RELEASE);
    }
    return MPI_SUCCESS;
}

static void await(struct pending *pending, MPIR_Request *schedule)
{
    pending->schedule = schedule;
    pending->request->cc_ptr = &never;
    pthread_mutex_lock(&lock);
    /* Only now, since every poll looks at each hook that there is. */
    if (progress_hook < 0 && MPIR_Progress_hook_register(progress, &progress_hook))
        mep_die("MPICH has no room for the progress of collectives on device buffers");
    mep_list_append(&awaited, &pending->link);
    MPIR_Progress_hook_activate(progress_hook);
    pthread_mutex_unlock(&lock);
}

static struct pending *new_pending(struct mep_staging staging, MPIR_Request *request)
{
    struct pending *pending = mep_alloc(sizeof *pending);
    *pending = (struct pending){.staging = staging, .request = request};
    mep_list_init(&pending->link);
    return pending;
}

int mep_staging_after_blocking(struct mep_staging staging, int error)
{
    store(&staging, error);
    release(&staging);
    return error;
}

int mep_staging_after_nonblocking(struct mep_staging staging, int error, MPIR_Request **request)
{
    if (error || (!staging.send && !staging.receive) || !*request ||
        MPIR_Request_is_complete(*request))
        return mep_staging_after_blocking(staging, error);
    await(new_pending(staging, *request), *request);
    return MPI_SUCCESS;
}

int mep_staging_after_persistent(struct mep_staging staging, int error, MPIR_Request **request)
{
    if (error)
        release(&staging);
    else if (staging.send || staging.receive)
        (*request)->u.persist_coll.coll.host_sendbuf = new_pending(staging, *request);
    return error;
}

static struct pending *pending_of(const MPIR_Request *request)
{
    return request->u.persist_coll.coll.host_sendbuf;
}

void mep_hook_gpu_starting(MPIR_Request *request)
{
    mep_staging_load(&pending_of(request)->staging);
}

void mep_hook_gpu_started(MPIR_Request *request)
{
    await(pending_of(request), request->u.persist_coll.real_request);
}

void mep_hook_gpu_freed(MPIR_Request *request)
{
    struct pending *pending = pending_of(request);
    pthread_mutex_lock(&lock);
    mep_list_remove(&pending->link);
    pthread_mutex_unlock(&lock);
    release(&pending->staging);
    free(pending);
}
