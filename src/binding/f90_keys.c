/* The extra_state of the keys and generalized requests that Fortran has made. */
#include "binding/call.h"

MPICH_API_PUBLIC void mep_fortran_keep_state(int keyval);
void mep_fortran_keep_request_state(struct MPIR_Grequest_fns **functions);

/* The bindings pass the address of the caller's extra_state, which may be gone by the time of a
 * callback. The key keeps its value instead. */
void mep_fortran_keep_state(int keyval)
{
    MPII_Keyval *key;
    MPII_Keyval_get_ptr(keyval, key);
    memcpy(&key->extra_state, key->extra_state, sizeof(MPI_Aint));
}

struct fortran_request {
    struct MPIR_Grequest_fns mpich, user; /* MPICH frees the first, and with it the whole */
    MPI_Aint state;
};

/* Programs also count on a callback's changing their variable, so a change goes there too. */
static void keep_change(struct fortran_request *request, MPI_Aint before)
{
    if (request->state != before)
        *(MPI_Aint *)request->user.grequest_extra_state = request->state;
}

static void query_request(void *own, MPI_Fint *status, MPI_Fint *error)
{
    struct fortran_request *request = own;
    MPI_Aint before = request->state;
    request->user.U.F.query_fn(&request->state, status, error);
    keep_change(request, before);
}

static void free_request(void *own, MPI_Fint *error)
{
    struct fortran_request *request = own;
    MPI_Aint before = request->state;
    request->user.U.F.free_fn(&request->state, error);
    keep_change(request, before);
}

static void cancel_request(void *own, MPI_Fint *complete, MPI_Fint *error)
{
    struct fortran_request *request = own;
    MPI_Aint before = request->state;
    request->user.U.F.cancel_fn(&request->state, complete, error);
    keep_change(request, before);
}

void mep_fortran_keep_request_state(struct MPIR_Grequest_fns **functions)
{
    struct fortran_request *request = mep_realloc(*functions, sizeof *request);
    request->user = request->mpich;
    memcpy(&request->state, request->user.grequest_extra_state, sizeof request->state);
    request->mpich.grequest_extra_state = request;
    request->mpich.U.F.query_fn = query_request;
    request->mpich.U.F.free_fn = free_request;
    request->mpich.U.F.cancel_fn = cancel_request;
    *functions = &request->mpich;
}
