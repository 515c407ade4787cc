/* MPI-IO on device buffers. ROMIO's requests are generalized ones, and MPICH queries such a request
 * before it shows the user that it is complete. So that query is where a nonblocking
 * access ends. */
#include "adapter/gpu/staging.h"

#include "mep_gpu_files.h"
#include "mep_gpu_gate.h"
#include <pthread.h>

struct mep_file_access {
    struct mep_list link;
    struct mep_staging staging;
    struct MPIR_Grequest_fns *functions;
    void *state; /* ROMIO's, and all that a query is told */
    MPI_Grequest_query_function *query;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* One whose request was freed stays, since ROMIO may still use its copy. */
static struct mep_list unfinished = {&unfinished, &unfinished};

struct mep_file_access *mep_hook_gpu_file_begin(void **buffer, MPI_Aint count, MPI_Datatype type,
                                                int reading)
{
    struct mep_shadow *shadow =
        mep_gpu_suspected() ? mep_shadow_new(*buffer, mep_typed_blocks_of(1, count, type)) : NULL;
    if (!shadow)
        return NULL;
    struct mep_file_access *access = mep_alloc(sizeof *access);
    /* A read leaves as it is what lies past the end of the file. */
    access->staging = (struct mep_staging){
        .receive = shadow, .reads_receive = true, .result_bytes = reading ? SIZE_MAX : 0};
    mep_staging_load(&access->staging);
    *buffer = mep_shadow_address(shadow, *buffer);
    return access;
}

static int finish(struct mep_file_access *access, int error)
{
    mep_staging_after_blocking(access->staging, error);
    free(access);
    return error;
}

static struct mep_file_access *access_at(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_file_access, link);
}

static int query(void *state, MPI_Status *status)
{
    pthread_mutex_lock(&lock);
    /* The newest, since a freed request may have had this address. */
    struct mep_file_access *access = access_at(unfinished.prev);
    while (access->state != state)
        access = access_at(access->link.prev);
    mep_list_remove(&access->link);
    pthread_mutex_unlock(&lock);
    access->functions->U.C.query_fn = access->query;
    return finish(access, access->query(state, status));
}

void mep_hook_gpu_file_end(struct mep_file_access *access, const MPI_Request *request, int error)
{
    MPIR_Request *started = NULL;
    if (request && !error)
        MPIR_Request_get_ptr(*request, started);
    if (!started) {
        finish(access, error);
        return;
    }
    access->functions = started->u.ureq.greq_fns;
    access->state = access->functions->grequest_extra_state;
    access->query = access->functions->U.C.query_fn;
    access->functions->U.C.query_fn = query;
    pthread_mutex_lock(&lock);
    mep_list_append(&unfinished, &access->link);
    pthread_mutex_unlock(&lock);
}
