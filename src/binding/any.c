/* MPI_Waitany and MPI_Testany. A short array is searched whole. In a long one the requests are
 * watched, and a search reads only the marks and one slice, which in time makes up for any mark
 * that is missing. So N calls take about N steps. */
#include "binding/requests.h"

#include "adapter/watchlist.h"
#include "binding/call.h"
#include "diag/watch.h"

enum { SLICE = 32 };
enum { NONE = -1 };

struct search {
    int count;
    const MPI_Request *handles;
    struct mep_watchlist *list; /* NULL for a short array */
    uint64_t endpoints;
    int found;        /* a complete request, or NONE */
    int pending;      /* likewise */
    bool has_new;     /* a pending one that was not watched */
    bool needs_mpich; /* a handle is invalid, or its request has to be polled */
};

#define HINT(field) atomic_load_explicit(&search->list->field, memory_order_relaxed)
#define SET_HINT(field, value)                                                                     \
    atomic_store_explicit(&search->list->field, value, memory_order_relaxed)

/* Of any kind of request, which counts as done even if it has failed. */
static enum mep_request_state state_of_other(struct search *search, MPI_Request handle)
{
    MPIR_Request *request = mep_find_request(handle);
    if (!request || request->kind == MPIR_REQUEST_KIND__MPROBE ||
        MPIR_Request_has_poll_fn(request)) {
        search->needs_mpich = true;
        return MEP_REQUEST_IDLE;
    }
    if (!MPIR_Request_is_active(request) || (request->kind == MPIR_REQUEST_KIND__PREQUEST_COLL &&
                                             !request->u.persist_coll.real_request))
        return MEP_REQUEST_IDLE;
    if (MPIR_Request_is_complete(request))
        return MEP_REQUEST_DONE;
    search->endpoints |= mep_endpoint_bit((unsigned)mep_request_endpoint(request));
    return MEP_REQUEST_PENDING;
}

static void watch(struct search *search, MPIR_Request *real, int index)
{
    _Atomic uint16_t *field = &mep_request_of(real)->watch;
    uint16_t value = mep_watchlist_watch(search->list, index);
    if (atomic_load_explicit(field, memory_order_relaxed) != value) {
        atomic_store_explicit(field, value, memory_order_relaxed);
        search->has_new = true;
    }
}

MEP_INLINE void look_at(struct search *search, int index)
{
    MPIR_Request *real;
    enum mep_request_state state = mep_request_state(search->handles[index], &real);
    if (state == MEP_REQUEST_PENDING) {
        search->endpoints |= mep_request_attend(real, MEP_NEED_TESTED);
        if (search->list)
            watch(search, real, index);
    } else if (MEP_UNLIKELY(state == MEP_REQUEST_OTHER)) {
        state = state_of_other(search, search->handles[index]);
    }
    if (state == MEP_REQUEST_PENDING)
        search->pending = index;
    else if (state == MEP_REQUEST_DONE && search->found == NONE)
        search->found = index;
    else if (state == MEP_REQUEST_DONE && search->list && index != search->found)
        mep_watchlist_mark(mep_watchlist_watch(search->list, index));
}

static void look_at_all(struct search *search)
{
    search->endpoints = 0;
    for (int i = 0; i < search->count; i++)
        look_at(search, i);
}

static void look_at_hint(struct search *search, int index)
{
    if (index >= 0 && index < search->count)
        look_at(search, index);
}

static void look_at_marks(struct search *search)
{
    for (int first; search->found == NONE && (first = mep_watchlist_take(search->list)) >= 0;) {
        for (int64_t i = first; i < search->count && search->found == NONE; i += MEP_WATCH_BITS)
            look_at(search, (int)i);
        /* The mark may stand for more. */
        if (search->found != NONE && search->count - search->found > MEP_WATCH_BITS)
            mep_watchlist_mark(mep_watchlist_watch(search->list, first));
    }
}

/* Goes on past the slice until it is sure that not all requests are idle. */
static void look_at_slice(struct search *search)
{
    int index = HINT(cursor);
    for (int seen = 0;
         seen < search->count && search->found == NONE && (seen < SLICE || search->pending == NONE);
         seen++, index++) {
        index = index < search->count ? index : 0;
        look_at(search, index);
    }
    SET_HINT(cursor, index);
}

static void search_long(struct search *search, bool whole)
{
    /* MPI may have run before, with more of them. */
    search->endpoints =
        HINT(endpoints) & UINT64_MAX >> (MEP_MAX_ENDPOINTS - mep_job.endpoint_count);
    if (!whole && HINT(array) == search->handles) {
        /* Programs put a new request, or their last one, where one has just ended. */
        look_at_hint(search, HINT(last));
        search->has_new = false;
        look_at_marks(search);
        if (search->found == NONE && search->pending == NONE)
            look_at_hint(search, HINT(witness));
        look_at_slice(search);
        whole = search->has_new;
    } else {
        whole = true;
    }
    if (whole)
        look_at_all(search);
    SET_HINT(array, search->needs_mpich ? NULL : search->handles);
    SET_HINT(endpoints, search->endpoints);
    if (search->pending != NONE)
        SET_HINT(witness, search->pending);
    if (search->found != NONE)
        SET_HINT(last, search->found);
}

/* Returns whether there is something to wait for. */
static bool search_once(struct search *search, bool whole)
{
    search->found = search->pending = NONE;
    search->has_new = false;
    if (search->list)
        search_long(search, whole);
    else
        look_at_all(search);
    return search->found == NONE && search->pending != NONE && !search->needs_mpich;
}

/* Under MEP_TIMEOUT or MEP_REPORT, MPICH's versions keep the notes of what is waited for. */
static bool is_served(int count, const MPI_Request handles[], const int *index,
                      const MPI_Status *status)
{
    return mep_is_running() && count > 0 && handles && index && status &&
           !mep_watch_is_on(&mep_job);
}

static struct search search_in(int count, const MPI_Request handles[])
{
    return (struct search){.count = count,
                           .handles = handles,
                           .list = count > SLICE ? mep_watchlist_for(handles) : NULL};
}

/* Returns false, and does nothing, if the request that was found takes MPICH. */
static bool report(const struct search *search, MPI_Request handles[], int *index,
                   MPI_Status *status)
{
    MPIR_Request *real;
    if (search->found == NONE) {
        *index = MPI_UNDEFINED;
        if (search->pending == NONE)
            MPIR_Status_set_empty(status);
        return true;
    }
    *index = search->found;
    if (mep_request_state(handles[*index], &real) != MEP_REQUEST_DONE)
        return false;
    mep_requests_finish(1, &handles[*index], status);
    return true;
}

MEP_ENTRY(MPI_Waitany, waitany);
int PMPI_Waitany(int count, MPI_Request array_of_requests[], int *indx, MPI_Status *status)
{
    if (!is_served(count, array_of_requests, indx, status))
        return mep_general_waitany(count, array_of_requests, indx, status);
    struct search search = search_in(count, array_of_requests);
    /* No mark may be missing when the thread goes to sleep. */
    for (struct mep_wait wait = {0}; search_once(&search, wait.armed);) {
        int error = mep_progress_round(&wait, search.endpoints);
        if (error)
            return mep_outcome(__func__, NULL, error);
    }
    if (search.needs_mpich)
        return mep_general_waitany(count, array_of_requests, indx, status);
    return report(&search, array_of_requests, indx, status)
               ? MPI_SUCCESS
               : mep_general_waitany(1, &array_of_requests[*indx], &(int){0}, status);
}

MEP_ENTRY(MPI_Testany, testany);
int PMPI_Testany(int count, MPI_Request array_of_requests[], int *indx, int *flag,
                 MPI_Status *status)
{
    if (!flag || !is_served(count, array_of_requests, indx, status))
        return mep_general_testany(count, array_of_requests, indx, flag, status);
    struct search search = search_in(count, array_of_requests);
    bool is_pending = search_once(&search, false);
    if (is_pending) {
        int error = mep_progress_test(search.endpoints);
        if (error)
            return mep_outcome(__func__, NULL, error);
        is_pending = search_once(&search, false);
    }
    if (search.needs_mpich)
        return mep_general_testany(count, array_of_requests, indx, flag, status);
    *flag = !is_pending;
    return report(&search, array_of_requests, indx, status)
               ? MPI_SUCCESS
               : mep_general_testany(1, &array_of_requests[*indx], &(int){0}, flag, status);
}
