/* The probes, and the receives of what they have matched. */
#include "binding/transfer.h"

#include "binding/call.h"
#include "diag/watch.h"

/* Under MEP_TIMEOUT or MEP_REPORT, MPICH's versions keep the notes of what is waited for. */
MEP_INLINE bool is_served(struct mep_transfer probe, const MPI_Status *status)
{
    return mep_has_source(probe) && status && !mep_watch_is_on(&mep_job);
}

/* With `message`, the probe is a matched one. */
static int look(const struct mep_transfer *probe, int *found, MPI_Message *message,
                MPI_Status *status)
{
    MPIR_Request *request;
    int error = mep_transfer_probe(probe, found, message ? &request : NULL, status);
    if (message)
        *message = *found ? request->handle : MPI_MESSAGE_NULL;
    return error;
}

static int probe_once(const char *name, struct mep_transfer probe, int *found, MPI_Message *message,
                      MPI_Status *status)
{
    if (!found || !is_served(probe, status))
        return MEP_UNSERVED;
    int error = look(&probe, found, message, status);
    if (!error && !*found)
        error = mep_progress_test(mep_endpoint_bit(mep_recent_endpoint));
    return mep_outcome(name, probe.comm, error);
}

static int probe_until_found(const char *name, struct mep_transfer probe, MPI_Message *message,
                             MPI_Status *status)
{
    if (!is_served(probe, status))
        return MEP_UNSERVED;
    /* Another thread may free the communicator meanwhile. */
    MPIR_Comm_add_ref(probe.comm);
    int found, error = look(&probe, &found, message, status);
    for (struct mep_wait wait = {0}; !error && !found;) {
        error = mep_progress_round(&wait, mep_endpoint_bit(mep_recent_endpoint));
        error = error ? error : look(&probe, &found, message, status);
    }
    error = mep_outcome(name, probe.comm, error);
    MPIR_Comm_release(probe.comm);
    return error;
}

static struct mep_transfer probe_of(int source, int tag, MPI_Comm comm)
{
    return mep_transfer_of(NULL, 0, MPI_BYTE, source, tag, comm);
}

/* Returns the receive's request, or NULL and does nothing. */
static MPIR_Request *start_matched(void *buffer, MPI_Count count, MPI_Datatype type,
                                   MPI_Message *message, unsigned mode)
{
    MPIR_Request *request =
        message && mep_is_running_on_host(buffer) ? mep_pooled_request(*message) : NULL;
    if (!request || MPIR_Object_get_ref(request) <= 0 ||
        request->kind != MPIR_REQUEST_KIND__MPROBE ||
        !mep_has_data((struct mep_transfer){.buffer = buffer, .count = count, .type = type}))
        return NULL;
    mep_transfer_receive_matched(buffer, count, type, mode, request);
    *message = MPI_MESSAGE_NULL;
    return request;
}

static int receive_matched(const char *name, void *buffer, MPI_Count count, MPI_Datatype type,
                           MPI_Message *message, MPI_Status *status)
{
    MPIR_Request *request =
        status ? start_matched(buffer, count, type, message, MEP_MODE_BLOCKING) : NULL;
    if (!request)
        return MEP_UNSERVED;
    /* The request may hold the last reference, which outlasts it only if it has failed. */
    MPI_Comm comm = request->comm->handle;
    int error = mep_wait_for_own(request, status);
    return MEP_UNLIKELY(error) ? mep_raise_in(name, comm, error) : MPI_SUCCESS;
}

static int ireceive_matched(void *buffer, MPI_Count count, MPI_Datatype type, MPI_Message *message,
                            MPI_Request *handle)
{
    MPIR_Request *request = handle ? start_matched(buffer, count, type, message, 0) : NULL;
    if (!request)
        return MEP_UNSERVED;
    *handle = request->handle;
    return MPI_SUCCESS;
}

MEP_ENTRY(MPI_Iprobe, iprobe);
int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    int result = probe_once(__func__, probe_of(source, tag, comm), flag, NULL, status);
    return result == MEP_UNSERVED ? mep_general_iprobe(source, tag, comm, flag, status) : result;
}

MEP_ENTRY(MPI_Improbe, improbe);
int PMPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                 MPI_Status *status)
{
    int result = message ? probe_once(__func__, probe_of(source, tag, comm), flag, message, status)
                         : MEP_UNSERVED;
    return result == MEP_UNSERVED ? mep_general_improbe(source, tag, comm, flag, message, status)
                                  : result;
}

MEP_ENTRY(MPI_Probe, probe);
int PMPI_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    int result = probe_until_found(__func__, probe_of(source, tag, comm), NULL, status);
    return result == MEP_UNSERVED ? mep_general_probe(source, tag, comm, status) : result;
}

MEP_ENTRY(MPI_Mprobe, mprobe);
int PMPI_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    int result = message ? probe_until_found(__func__, probe_of(source, tag, comm), message, status)
                         : MEP_UNSERVED;
    return result == MEP_UNSERVED ? mep_general_mprobe(source, tag, comm, message, status) : result;
}

MEP_ENTRY(MPI_Mrecv, mrecv);
int PMPI_Mrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Status *status)
{
    int result = receive_matched(__func__, buf, count, datatype, message, status);
    return result == MEP_UNSERVED ? mep_general_mrecv(buf, count, datatype, message, status)
                                  : result;
}

MEP_ENTRY(MPI_Mrecv_c, mrecv_c);
int PMPI_Mrecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                 MPI_Status *status)
{
    int result = receive_matched(__func__, buf, count, datatype, message, status);
    return result == MEP_UNSERVED ? mep_general_mrecv_c(buf, count, datatype, message, status)
                                  : result;
}

MEP_ENTRY(MPI_Imrecv, imrecv);
int PMPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                MPI_Request *request)
{
    int result = ireceive_matched(buf, count, datatype, message, request);
    return result == MEP_UNSERVED ? mep_general_imrecv(buf, count, datatype, message, request)
                                  : result;
}

MEP_ENTRY(MPI_Imrecv_c, imrecv_c);
int PMPI_Imrecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
                  MPI_Request *request)
{
    int result = ireceive_matched(buf, count, datatype, message, request);
    return result == MEP_UNSERVED ? mep_general_imrecv_c(buf, count, datatype, message, request)
                                  : result;
}
