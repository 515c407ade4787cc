/* Nonblocking accesses. A short independent one ends in its call, and a long one goes to the file's
 * worker thread. Collective ones advance in order whenever any thread makes progress in MPI. */
#include "io/access.h"

#include "util/checker.h"
#include <signal.h>

/* Below this, a copy into the page cache is quicker than the start of a thread and its wait. */
enum { WORKER_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list busy_files = {&busy_files, &busy_files};
static int progress_hook = -1;

static struct mep_access *first_of(const struct mep_list *list)
{
    return mep_list_empty(list) ? NULL : MEP_CONTAINER(list->next, struct mep_access, link);
}

static void *work(void *argument)
{
    MPI_File file = argument;
    mep_checker_enter();
    pthread_mutex_lock(&lock);
    for (struct mep_access *access; (access = first_of(&file->backlog.for_worker));) {
        pthread_mutex_unlock(&lock);
        mep_file_transfer_run(file, &access->transfer);
        pthread_mutex_lock(&lock);
        mep_list_remove(&access->link);
        mep_list_append(&file->backlog.transferred, &access->link);
    }
    file->backlog.worker_runs = false;
    pthread_mutex_unlock(&lock);
    mep_checker_leave(false);
    return NULL;
}

/* With the lock held. */
static void give_to_worker(struct mep_access *access)
{
    struct mep_file_backlog *backlog = &access->file->backlog;
    if (!backlog->worker_runs) {
        sigset_t all, before;
        if (backlog->has_worker)
            pthread_join(backlog->worker, NULL);
        /* The program's signals are not for this thread. */
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        backlog->worker_runs = !pthread_create(&backlog->worker, NULL, work, access->file);
        backlog->has_worker = backlog->worker_runs;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    if (!backlog->worker_runs)
        mep_file_transfer_run(access->file, &access->transfer);
    mep_list_append(backlog->worker_runs ? &backlog->for_worker : &backlog->transferred,
                    &access->link);
}

/* With the lock held, which it lets go meanwhile. Returns whether anything happened. */
static bool advance_collective(struct mep_file_backlog *backlog, struct mep_access *access)
{
    bool is_long = access->transfer.data.bytes >= WORKER_BYTES;
    backlog->claimed = true;
    pthread_mutex_unlock(&lock);
    enum mep_exchange_state state = mep_exchange_advance(access, false);
    if (state == MEP_EXCHANGE_DECLINED && !is_long)
        mep_file_transfer_run(access->file, &access->transfer);
    pthread_mutex_lock(&lock);
    backlog->claimed = false;
    if (state == MEP_EXCHANGE_DONE || state == MEP_EXCHANGE_DECLINED) {
        mep_list_remove(&access->link);
        backlog->collective_count--;
        if (state == MEP_EXCHANGE_DECLINED && is_long)
            give_to_worker(access);
        else
            mep_list_append(&backlog->transferred, &access->link);
    }
    return state != MEP_EXCHANGE_WAITS;
}

/* With the lock held. Returns an access that has been transferred, if there is one. */
static struct mep_access *advance_files(int *made_progress)
{
    for (struct mep_list *link = busy_files.next; link != &busy_files; link = link->next) {
        struct mep_file_backlog *backlog = MEP_CONTAINER(link, struct mep_file_backlog, link);
        struct mep_access *access = first_of(&backlog->collective);
        if (access && !backlog->claimed)
            *made_progress |= advance_collective(backlog, access);
        if (!(access = first_of(&backlog->transferred)))
            continue;
        mep_list_remove(&access->link);
        if (backlog->count == 1)
            mep_list_remove(link);
        if (mep_list_empty(&busy_files))
            MPIR_Progress_hook_deactivate(progress_hook);
        backlog->count--;
        return access;
    }
    return NULL;
}

static int progress(int *made_progress)
{
    /* An exchange tests its messages, which leads here again. */
    static _Thread_local bool inside;
    while (!inside && !pthread_mutex_trylock(&lock)) {
        inside = true;
        struct mep_access *access = advance_files(made_progress);
        inside = false;
        pthread_mutex_unlock(&lock);
        if (!access)
            break;
        MPI_Status *status = &access->request->status;
        status->MPI_ERROR =
            mep_file_raise_in(access->function, access->file, mep_access_end(access, status));
        MPIR_Grequest_complete_impl(access->request);
        free(access);
        *made_progress = true;
    }
    return MPI_SUCCESS;
}

static void enqueue(struct mep_access *access, bool collective)
{
    struct mep_file_backlog *backlog = &access->file->backlog;
    MEP_GUARD(&lock);
    if (progress_hook < 0)
        mep_must(MPIR_Progress_hook_register(progress, &progress_hook));
    MPIR_Progress_hook_activate(progress_hook);
    if (!backlog->count++)
        mep_list_append(&busy_files, &backlog->link);
    backlog->collective_count += collective;
    if (collective)
        mep_list_append(&backlog->collective, &access->link);
    else
        give_to_worker(access);
}

/* MPICH passes the request's own status, which has been filled in. Whichever call gets an error
 * from here goes on to fail. */
static int query(void *unused, MPI_Status *status)
{
    (void)unused;
    if (status->MPI_ERROR)
        mep_failed_note_file();
    return status->MPI_ERROR;
}

static int forget(void *unused)
{
    (void)unused;
    return MPI_SUCCESS;
}

static int decline_to_cancel(void *unused, int complete)
{
    (void)unused, (void)complete;
    return MPI_SUCCESS;
}

static MPIR_Request *new_request(MPI_Request *handle)
{
    MPIR_Request *request;
    mep_must(MPIR_Grequest_start_impl(query, forget, decline_to_cancel, NULL, &request));
    MPIR_Status_set_empty(&request->status);
    request->status.MPI_ERROR = MPI_SUCCESS;
    *handle = request->handle;
    return request;
}

static int start(struct mep_access *access, MPI_Request *handle)
{
    if (!handle)
        return mep_check_pointer(handle);
    *handle = MPI_REQUEST_NULL;
    int error = mep_access_begin(access);
    if (error)
        return error;
    bool collective = mep_exchange_is_possible(access);
    if (!collective && access->transfer.data.bytes < WORKER_BYTES) {
        MPI_Status status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
        mep_file_transfer_run(access->file, &access->transfer);
        if ((error = mep_access_end(access, &status)))
            return error;
        MPIR_Request *request = new_request(handle);
        request->status = status;
        return MPIR_Grequest_complete_impl(request);
    }

    access->request = new_request(handle);
    enqueue(memcpy(mep_alloc(sizeof *access), access, sizeof *access), collective);
    return collective ? progress(&(int){0}) : MPI_SUCCESS;
}

int mep_access_nonblocking(struct mep_access access, MPI_Request *request)
{
    return mep_file_raise_in(access.function, access.file, start(&access, request));
}

static const struct mep_endpoint *endpoint_of(MPI_File file)
{
    return mep_comm_of(mep_find_comm(file->comm))->receiver;
}

void mep_file_backlog_advance(MPI_File file)
{
    if (mep_is_running())
        mep_must(file->backlog.count ? MPID_Progress_poke()
                                     : mep_progress_glance(endpoint_of(file)));
}

static void await(MPI_File file, const _Atomic unsigned *count)
{
    struct mep_wait wait = {0};
    while (*count)
        mep_must(mep_progress_round(&wait, mep_endpoint_bit(endpoint_of(file)->index)));
}

void mep_file_backlog_await_collective(MPI_File file)
{
    await(file, &file->backlog.collective_count);
}

void mep_file_backlog_await(MPI_File file)
{
    await(file, &file->backlog.count);
}

void mep_file_backlog_destroy(MPI_File file)
{
    mep_file_backlog_await(file);
    if (file->backlog.has_worker)
        pthread_join(file->backlog.worker, NULL);
}
