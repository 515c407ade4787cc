/* MPI's one-sided operations: their checks, and the choice between the node and the outbox. */
#include "adapter/rma/calls.h"

#include "adapter/request.h"
#include "adapter/rma/window.h"
#include "memory/gpu/copy.h"

/* ch4 passes each call the target's address and hints, which MEP keeps itself. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A buffer in MPI's terms. */
struct local {
    const void *start;
    int count;
    MPI_Datatype type;
};

struct remote {
    MPIR_Win *window;
    int rank;
    MPI_Aint displacement;
    int count;
    MPI_Datatype type;
};

/* Returns false if the numbers overflow. No data has the hull from 0 to 0. */
static bool find_hull(struct remote data, int64_t place, struct mep_hull *hull)
{
    int64_t low = 0, high = MPIR_Datatype_get_basic_size(data.type), extent = high, reach;
    *hull = (struct mep_hull){0};
    if (data.count && !HANDLE_IS_BUILTIN(data.type)) {
        MPIR_Datatype *type;
        MPIR_Datatype_get_ptr(data.type, type);
        low = type->true_lb;
        high = type->size ? type->true_ub : low;
        extent = type->extent;
    }
    if (!data.count || low == high)
        return true;
    return low < high && !__builtin_mul_overflow(data.count - 1, extent, &reach) &&
           !__builtin_add_overflow(low, reach < 0 ? reach : 0, &low) &&
           !__builtin_add_overflow(high, reach > 0 ? reach : 0, &high) &&
           !__builtin_add_overflow(low, place, &hull->start) &&
           !__builtin_add_overflow(high, place, &hull->end) && hull->start >= 0;
}

/* Sets the target's data, and returns whether that lies within `room` bytes. */
static bool place_data(struct remote data, int32_t unit, uint64_t room,
                       struct mep_rma_access *access)
{
    int64_t place;
    if (__builtin_mul_overflow(data.displacement, unit, &place) ||
        !find_hull(data, place, &access->hull) || (uint64_t)access->hull.end > room)
        return false;
    struct mep_span span = mep_span_of(NULL, data.count, data.type);
    access->place = span.layout ? place : access->hull.start;
    access->layout = span.layout;
    access->bytes = span.bytes;
    return true;
}

static bool is_known(const struct mep_target *target)
{
    /* Acquire, paired with the release in serve.c's card_arrived. */
    return atomic_load_explicit(&target->is_known, memory_order_acquire);
}

static bool fits(const struct mep_win *win, struct mep_target *target, struct remote data,
                 struct mep_rma_access *access)
{
    if (win->core.is_dynamic)
        return place_data(data, 1, INT64_MAX, access) &&
               mep_target_may_have_attached(target, access);
    if (!is_known(target) && win->common_unit) {
        bool fits_all = place_data(data, win->common_unit, win->least_bytes, access);
        if (fits_all || win->least_bytes == win->most_bytes)
            return fits_all;
    }
    if (!is_known(target)) {
        mep_endpoint_enter(win->core.endpoint);
        mep_target_inquire(target);
        mep_endpoint_leave(win->core.endpoint);
        for (struct mep_wait wait = {0}; !is_known(target);)
            mep_win_wait_round(win, &wait, &target->rank, 1);
    }
    return place_data(data, target->unit, target->bytes, access);
}

/* Checks the epoch and the bounds. */
static int admit(struct remote data, struct mep_target **target, struct mep_rma_access *access)
{
    struct mep_win *win = mep_win_of(data.window);
    *target = mep_window_peek(&win->core, data.rank);
    if (mep_win_epoch(win) == MEP_EPOCH_AFTER_FENCE)
        atomic_store_explicit(&win->epoch, MEP_EPOCH_FENCE, memory_order_relaxed);
    if (MEP_UNLIKELY(!mep_win_is_open(win, *target)))
        return mep_win_error(MPI_ERR_RMA_SYNC, "no epoch gives access to the target");
    if (MEP_UNLIKELY(!*target)) {
        mep_endpoint_enter(win->core.endpoint);
        *target = mep_window_target(&win->core, data.rank);
        mep_endpoint_leave(win->core.endpoint);
    }
    if (MEP_LIKELY(fits(win, *target, data, access)))
        return MPI_SUCCESS;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_RMA_RANGE, "**rmarange", "%s",
                                win->core.is_dynamic
                                    ? "the target has not attached that memory"
                                    : "the data would lie outside the target's window");
}

/* Returns its length. */
static size_t describe(struct local data, struct mep_gpu_buffer *buffer)
{
    struct mep_span span = mep_span_of(data.start, data.count, data.type);
    *buffer = (struct mep_gpu_buffer){.start = span.start, .layout = span.layout};
    if (mep_gpu_suspected())
        mep_gpu_find(span.start, span.bytes, span.layout, buffer);
    return span.bytes;
}

static int truncated(size_t bytes, size_t room)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_TRUNCATE, "**truncate", "**truncate %d %d",
                                (int)mep_min(bytes, INT_MAX), (int)mep_min(room, INT_MAX));
}

static void complete_request(void *request)
{
    mep_request_complete(request);
}

static int add_to_outbox(struct mep_win *win, struct mep_target *target,
                         const struct mep_rma_access *access, size_t done, MPIR_Request **request)
{
    struct mep_endpoint *endpoint = win->core.endpoint;
    struct mep_notify notify = {0};
    mep_endpoint_enter(endpoint);
    if (MEP_UNLIKELY(!mep_outbox_has_room(target))) {
        for (struct mep_wait wait = {0}; !mep_outbox_has_room(target);) {
            mep_endpoint_leave(endpoint);
            mep_win_wait_round(win, &wait, &target->rank, 1);
            mep_endpoint_enter(endpoint);
        }
    }
    if (request) {
        *request = mep_request_new(endpoint, MPIR_REQUEST_KIND__RMA, win->mpich->comm_ptr);
        if (!*request) {
            mep_endpoint_leave(endpoint);
            return mep_request_limit_error();
        }
        mep_status_set(&(*request)->status, (struct mep_key){0, MPI_ANY_SOURCE, MPI_ANY_TAG}, 0, 0);
        notify = (struct mep_notify){complete_request, *request};
    }
    mep_win_extend_lock(win, target);
    mep_outbox_add(target, access, done, !mep_epoch_is_passive(mep_win_epoch(win)), notify);
    mep_endpoint_leave(endpoint);
    return MPI_SUCCESS;
}

/* `request` is NULL unless the call has one. */
static int issue(struct mep_target *target, const struct mep_rma_access *access,
                 MPIR_Request **request)
{
    struct mep_win *win = mep_win_around(target);
    bool is_lazy = !mep_epoch_is_passive(mep_win_epoch(win));
    size_t done =
        access->bytes && !access->is_for_nic ? mep_target_reach(target, access, is_lazy) : 0;
    if (done < access->bytes)
        return add_to_outbox(win, target, access, done, request);
    if (!request)
        return MPI_SUCCESS;
    *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
    mep_win_note_flush(win);
    return MPI_SUCCESS;
}

/* An initializer would clear all of it with a string instruction, which takes longer than a put. */
static void begin(struct mep_rma_access *access, enum mep_action action, bool fetches)
{
    access->action = action;
    access->fetches = fetches;
    access->is_for_nic = false;
    access->op = access->type = 0;
    access->element_bytes = 1;
    access->bytes = access->changed_bytes = 0;
    access->operand = access->result = (struct mep_gpu_buffer){0};
}

static int put(struct local origin, struct remote data, MPIR_Request **request)
{
    struct mep_rma_access access;
    begin(&access, MEP_PUT, false);
    struct mep_target *target;
    int error = admit(data, &target, &access);
    size_t bytes = error ? 0 : describe(origin, &access.operand);
    if (error || bytes > access.bytes)
        return error ?: truncated(bytes, access.bytes);
    access.bytes = access.changed_bytes = bytes;
    return issue(target, &access, request);
}

static int get(struct local origin, struct remote data, MPIR_Request **request)
{
    struct mep_rma_access access;
    begin(&access, MEP_GET, true);
    struct mep_target *target;
    int error = admit(data, &target, &access);
    size_t room = error ? 0 : describe(origin, &access.result);
    if (error || access.bytes > room)
        return error ?: truncated(access.bytes, room);
    return issue(target, &access, request);
}

/* The type of the elements, or MPI_DATATYPE_NULL if they differ. */
static MPI_Datatype element_of(MPI_Datatype handle)
{
    if (MPIR_DATATYPE_IS_PREDEFINED(handle))
        return handle;
    MPIR_Datatype *type;
    MPIR_Datatype_get_ptr(handle, type);
    return type->basic_type;
}

static int choose_action(struct mep_rma_access *access, MPI_Datatype operand)
{
    if (!access->changed_bytes)
        return MPI_SUCCESS;
    if (access->type == MPI_DATATYPE_NULL || access->type != element_of(operand) ||
        access->changed_bytes > access->bytes)
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_TYPE, "**dtypemismatch", 0);
    bool adds = access->op == MPI_SUM && !access->layout &&
                access->bytes == access->element_bytes && mep_type_is_word_integer(access->type);
    access->action = adds ? MEP_ADD : access->op == MPI_REPLACE ? MEP_REPLACE : MEP_COMBINE;
    return MPIR_OP_HDL_TO_DTYPE_FN(access->op)(access->type);
}

/* What breaks the window's hints, or is not aligned, goes the usual way. */
static int issue_atomic(struct mep_target *target, struct mep_rma_access *access,
                        MPIR_Request **request)
{
    if (MEP_UNLIKELY(target->window->has_nic_atomics) && mep_type_is_word_integer(access->type) &&
        (access->action != MEP_COMBINE || access->op == MPI_SUM) &&
        (uint64_t)(access->hull.start | access->hull.end) % access->element_bytes == 0) {
        access->is_for_nic = true;
        if (access->action == MEP_COMBINE)
            access->action = MEP_ADD;
    }
    return issue(target, access, request);
}

/* `result` is NULL if none is wanted. */
static int accumulate(struct local origin, const struct local *result, struct remote data,
                      MPI_Op op, MPIR_Request **request)
{
    struct mep_rma_access access;
    begin(&access, MEP_READ, result);
    access.op = op;
    struct mep_target *target;
    int error = admit(data, &target, &access);
    if (error || !access.bytes)
        return error ?: issue(target, &access, request);
    access.type = element_of(data.type);
    access.element_bytes = access.type == MPI_DATATYPE_NULL ? 1 : mep_type_bytes(1, access.type);
    access.changed_bytes = op == MPI_NO_OP ? 0 : describe(origin, &access.operand);
    size_t room = result ? describe(*result, &access.result) : SIZE_MAX;
    if ((error = choose_action(&access, origin.type)) || access.bytes > room)
        return error ?: truncated(access.bytes, room);
    if (!result)
        access.bytes = access.changed_bytes;
    return issue_atomic(target, &access, request);
}

#define ORIGIN ((struct local){origin, origin_count, origin_type})
#define RESULT (&(struct local){result, result_count, result_type})
#define TARGET ((struct remote){window, rank, displacement, count, type})

int mep_rma_put(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    return put(ORIGIN, TARGET, NULL);
}

int mep_rma_rput(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                 MPIDI_av_entry_t *address, MPIDI_winattr_t attributes, MPIR_Request **request)
{
    return put(ORIGIN, TARGET, request);
}

int mep_rma_get(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    return get(ORIGIN, TARGET, NULL);
}

int mep_rma_rget(void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint displacement, int count, MPI_Datatype type, MPIR_Win *window,
                 MPIDI_av_entry_t *address, MPIDI_winattr_t attributes, MPIR_Request **request)
{
    return get(ORIGIN, TARGET, request);
}

int mep_rma_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                       MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                       MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    return accumulate(ORIGIN, NULL, TARGET, op, NULL);
}

int mep_rma_raccumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                        MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                        MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes,
                        MPIR_Request **request)
{
    return accumulate(ORIGIN, NULL, TARGET, op, request);
}

int mep_rma_get_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                           void *result, int result_count, MPI_Datatype result_type, int rank,
                           MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                           MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    return accumulate(ORIGIN, RESULT, TARGET, op, NULL);
}

int mep_rma_rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                            void *result, int result_count, MPI_Datatype result_type, int rank,
                            MPI_Aint displacement, int count, MPI_Datatype type, MPI_Op op,
                            MPIR_Win *window, MPIDI_av_entry_t *address, MPIDI_winattr_t attributes,
                            MPIR_Request **request)
{
    return accumulate(ORIGIN, RESULT, TARGET, op, request);
}

int mep_rma_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                         MPI_Aint displacement, MPI_Op op, MPIR_Win *window,
                         MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    return accumulate((struct local){origin, 1, type}, &(struct local){result, 1, type},
                      (struct remote){window, rank, displacement, 1, type}, op, NULL);
}

int mep_rma_compare_and_swap(const void *origin, const void *expected, void *result,
                             MPI_Datatype type, int rank, MPI_Aint displacement, MPIR_Win *window,
                             MPIDI_av_entry_t *address, MPIDI_winattr_t attributes)
{
    struct mep_rma_access access;
    begin(&access, MEP_SWAP, true);
    access.op = MPI_REPLACE;
    access.type = type;
    struct mep_target *target;
    int error = admit((struct remote){window, rank, displacement, 1, type}, &target, &access);
    if (error)
        return error;
    MEP_ASSERT(access.bytes <= MEP_SWAPPED_BYTES);
    access.element_bytes = access.changed_bytes = access.bytes;
    mep_span_pack(mep_span_of(origin, 1, type), access.swapped);
    mep_span_pack(mep_span_of(expected, 1, type), access.swapped + access.bytes);
    describe((struct local){result, 1, type}, &access.result);
    return issue_atomic(target, &access, NULL);
}
