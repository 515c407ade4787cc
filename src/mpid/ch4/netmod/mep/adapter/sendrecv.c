/* Cancelling MPI_Isendrecv, which MPICH runs as a schedule. The status is the receive's, so the
 * send is cancelled only with the receive: an operation that reports success has sent its message.
 */
#include "adapter/request.h"

#include "mep_completion.h"

void mep_hook_sendrecv_started(MPIR_Request *request, MPIR_Sched_t schedule)
{
    request->kind = MPIR_REQUEST_KIND__SENDRECV;
    request->u.nbc.coll.sched = schedule;
}

static bool was_cancelled(MPIR_Request *request)
{
    return request && MPIR_Request_is_complete(request) &&
           MPIR_STATUS_GET_CANCEL_BIT(request->status);
}

/* The request of a half is NULL once that is over. */
static int cancel_halves(const struct MPIDU_Sched_send *send,
                         const struct MPIDU_Sched_recv *receive)
{
    int error = receive->rreq ? MPIR_Cancel_impl(receive->rreq) : MPI_SUCCESS;
    if (!error && send->sreq && (receive->src == MPI_PROC_NULL || was_cancelled(receive->rreq)))
        error = MPIR_Cancel_impl(send->sreq);
    return error;
}

int mep_hook_sendrecv_cancel(MPIR_Request *request)
{
    const struct MPIDU_Sched *schedule = request->u.nbc.coll.sched;
    int error = MPI_SUCCESS;
    /* Progress completes and frees a schedule under this lock. */
    MPID_THREAD_CS_ENTER(VCI, MPIDIU_THREAD_SCHED_LIST_MUTEX);
    if (!MPIR_Request_is_complete(request))
        error = cancel_halves(&schedule->entries[0].u.send, &schedule->entries[1].u.recv);
    MPID_THREAD_CS_EXIT(VCI, MPIDIU_THREAD_SCHED_LIST_MUTEX);
    return error;
}
