/* What the entry points that start, test and wait for requests share. */
#ifndef MEP_BINDING_REQUESTS_H
#define MEP_BINDING_REQUESTS_H

#include "binding/entry.h"

/* The live request behind a handle if it is of one of two kinds, or NULL. */
MEP_INLINE MPIR_Request *mep_request_of_kinds(MPI_Request handle, MPIR_Request_kind_t one,
                                              MPIR_Request_kind_t other)
{
    MPIR_Request *request = mep_pooled_request(handle);
    if (MEP_UNLIKELY(!request))
        return NULL;
    /* In a freed request, a pointer lies over `kind`. */
    return MPL_atomic_relaxed_load_int(&request->ref_count) > 0 &&
                   (request->kind == one || request->kind == other)
               ? request
               : NULL;
}

MEP_INLINE MPIR_Request *mep_plain_request(MPI_Request handle)
{
    return mep_request_of_kinds(handle, MPIR_REQUEST_KIND__RECV, MPIR_REQUEST_KIND__SEND);
}

/* A persistent send or receive, unless it is buffered or its last start failed. */
MEP_INLINE MPIR_Request *mep_persistent_request(MPI_Request handle)
{
    MPIR_Request *request = mep_request_of_kinds(handle, MPIR_REQUEST_KIND__PREQUEST_RECV,
                                                 MPIR_REQUEST_KIND__PREQUEST_SEND);
    return request && MPIDI_PREQUEST(request, p_type) != MPIDI_PTYPE_BSEND &&
                   request->status.MPI_ERROR == MPI_SUCCESS
               ? request
               : NULL;
}

enum mep_request_state {
    MEP_REQUEST_IDLE,    /* null or inactive */
    MEP_REQUEST_PENDING, /* a send or receive */
    MEP_REQUEST_DONE,    /* one that has succeeded */
    MEP_REQUEST_OTHER,   /* one that has failed, another kind, or no request at all */
};

/* Sets `real` to the request that has the operation, if that is pending. */
MEP_INLINE enum mep_request_state mep_request_state(MPI_Request handle, MPIR_Request **real)
{
    if (handle == MPI_REQUEST_NULL)
        return MEP_REQUEST_IDLE;
    if (handle == MPIR_REQUEST_COMPLETE_SEND || handle == MPIR_REQUEST_NULL_RECV)
        return MEP_REQUEST_DONE;
    if (!(*real = mep_plain_request(handle))) {
        MPIR_Request *persistent = mep_persistent_request(handle);
        if (!persistent)
            return MEP_REQUEST_OTHER;
        if (!(*real = persistent->u.persist.real_request))
            return MEP_REQUEST_IDLE;
    }
    if (!MPIR_Request_is_complete(*real))
        return MEP_REQUEST_PENDING;
    return (*real)->status.MPI_ERROR == MPI_SUCCESS ? MEP_REQUEST_DONE : MEP_REQUEST_OTHER;
}

/* Says that the program looks at a pending send or receive, and returns its endpoint's bit. */
MEP_INLINE uint64_t mep_request_attend(MPIR_Request *real, enum mep_need need)
{
    if (real->kind == MPIR_REQUEST_KIND__SEND)
        mep_request_press(real, need);
    return mep_endpoint_bit(MPIR_REQUEST_POOL(real));
}

/* wait.c: ends requests that are idle or done, as MPI_Wait would. `statuses` may be
 * MPI_STATUSES_IGNORE. */
void mep_requests_finish(int count, MPI_Request handles[], MPI_Status statuses[]);

#endif
