/* Operations, attributes and generalized requests. For the first two, MPICH lets the binding of
 * another language make the call. */
#include "abi/callbacks.h"

#include <mpii_cxxinterface.h>
#include <mpir_attr_generic.h>
#include <pthread.h>
#include <stdlib.h>

#include "abi/inside.h"

typedef void reduce_fn(const void *in, void *inout, void *count, mep_abi_handle_t *type);
typedef int copy_fn(mep_abi_handle_t object, int keyval, void *state, void *in, void *out,
                    int *flag);
typedef int delete_fn(mep_abi_handle_t object, int keyval, void *value, void *state);
typedef int query_fn(void *state, struct mep_abi_status *status);

/* One for each function, kept for good, since a collective may outlast MPI_Op_free. */
struct reduction {
    reduce_fn *function;
    bool is_large;
    struct reduction *next;
};

static void reduce(const void *in, void *inout, int count, MPI_Datatype native, const void *state)
{
    const struct reduction *reduction = state;
    mep_abi_handle_t type = mep_abi_handle(&mep_abi_Datatype, native);
    MPI_Count large = count;
    reduction->function(in, inout, reduction->is_large ? (void *)&large : &count, &type);
}

static struct reduction *reduction_for(reduce_fn *function, bool is_large)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct reduction *known;
    pthread_mutex_lock(&lock);
    struct reduction *found = known;
    while (found && (found->function != function || found->is_large != is_large))
        found = found->next;
    if (!found) {
        found = mep_abi_alloc(1, sizeof *found);
        *found = (struct reduction){function, is_large, known};
        known = found;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* libmpi cuts a long reduction into calls whose count is an int. */
static int create_operation(mep_abi_any_fn *function, bool is_large, int commute, MPI_Op *op)
{
    void *state = function ? reduction_for((reduce_fn *)function, is_large) : NULL;
    int error = mep_native_Op_create((MPI_User_function *)state, commute, op);
    if (!error)
        MPII_Op_set_cxx(*op, (mep_abi_any_fn *)reduce);
    return error;
}

int mep_abi_op_create(MPI_User_function *function, int commute, MPI_Op *op)
{
    return create_operation((mep_abi_any_fn *)function, false, commute, op);
}

int mep_abi_op_create_c(MPI_User_function_c *function, int commute, MPI_Op *op)
{
    return create_operation((mep_abi_any_fn *)function, true, commute, op);
}

/* No window is predefined, and libmpi's handles of different kinds differ. */
static mep_abi_handle_t attributes_owner(int native)
{
    bool is_comm = mep_abi_find(&mep_abi_Comm, native);
    return mep_abi_handle(is_comm ? &mep_abi_Comm : &mep_abi_Datatype, native);
}

static int copy_attribute(MPI_Comm_copy_attr_function *function, int object, int keyval,
                          void *state, MPIR_Attr_type type, void *value, void **copy, int *flag)
{
    (void)type;
    if ((uintptr_t)function == ABI_DUP_FN) {
        *copy = value;
        *flag = true;
        return MPI_SUCCESS;
    }
    copy_fn *users = (copy_fn *)(mep_abi_any_fn *)function;
    return mep_abi_in(&mep_abi_error,
                      users(attributes_owner(object), keyval, state, value, copy, flag));
}

static int delete_attribute(MPI_Comm_delete_attr_function *function, int object, int keyval,
                            MPIR_Attr_type type, void *value, void *state)
{
    (void)type;
    delete_fn *users = (delete_fn *)(mep_abi_any_fn *)function;
    return mep_abi_in(&mep_abi_error, users(attributes_owner(object), keyval, value, state));
}

void mep_abi_adopt_keyval(int keyval)
{
    MPII_Keyval_set_proxy(keyval, copy_attribute, delete_attribute);
}

struct generalized {
    query_fn *query;
    MPI_Grequest_free_function *release;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

static int query_request(void *state, MPI_Status *native)
{
    const struct generalized *request = state;
    /* libmpi's may be the user's, and undefined. */
    struct mep_abi_status status = {.source = ABI_ANY_SOURCE,
                                    .tag = ABI_ANY_TAG,
                                    .error = MEP_ABI_UNSET,
                                    .count_lo = native->count_lo,
                                    .count_hi_and_cancelled = native->count_hi_and_cancelled};
    int error = request->query(request->state, &status);
    status.source = mep_abi_native_rank(status.source);
    status.tag = mep_abi_native_tag(status.tag);
    status.error = status.error == MEP_ABI_UNSET ? native->MPI_ERROR
                                                 : mep_abi_in(&mep_abi_error, status.error);
    mep_abi_fields_in(native, &status);
    return mep_abi_in(&mep_abi_error, error);
}

static int free_request(void *state)
{
    struct generalized *request = state;
    int error = request->release ? request->release(request->state) : MPI_SUCCESS;
    free(request);
    return mep_abi_in(&mep_abi_error, error);
}

static int cancel_request(void *state, int complete)
{
    const struct generalized *request = state;
    return mep_abi_in(&mep_abi_error, request->cancel(request->state, complete));
}

int mep_abi_grequest_start(MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
                           MPI_Grequest_cancel_function *cancel, void *state, MPI_Request *handle)
{
    struct generalized *request = mep_abi_alloc(1, sizeof *request);
    *request = (struct generalized){(query_fn *)(mep_abi_any_fn *)query, release, cancel, state};
    int error = mep_native_Grequest_start(query ? query_request : NULL, free_request,
                                          cancel ? cancel_request : NULL, request, handle);
    if (error)
        free(request);
    return error;
}
