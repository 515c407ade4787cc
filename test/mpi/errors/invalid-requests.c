/* Calls on requests and messages refuse a handle that is stale or of another kind. Whatever else is
 * invalid goes to the handler of the request's communicator.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/raised.h"

#define on_self(error_class, call) expect_raised(call, error_class, MPI_COMM_SELF)
#define on_comm(error_class, call) expect_raised(call, error_class, comm)

static MPI_Comm comm;
static MPI_Status status, statuses[2];
static int flag, count, indices[2], in[4], out[4];

static void no_request(MPI_Request handle)
{
    MPI_Request pair[] = {MPI_REQUEST_NULL, handle};
    on_self(MPI_ERR_REQUEST, MPI_Test(&handle, &flag, &status));
    on_self(MPI_ERR_REQUEST, MPI_Wait(&handle, &status));
    on_self(MPI_ERR_REQUEST, MPI_Testall(2, pair, &flag, statuses));
    on_self(MPI_ERR_REQUEST, MPI_Waitall(2, pair, statuses));
    on_self(MPI_ERR_REQUEST, MPI_Testany(2, pair, indices, &flag, &status));
    on_self(MPI_ERR_REQUEST, MPI_Waitany(2, pair, indices, &status));
    on_self(MPI_ERR_REQUEST, MPI_Testsome(2, pair, &count, indices, statuses));
    on_self(MPI_ERR_REQUEST, MPI_Waitsome(2, pair, &count, indices, statuses));
    on_self(MPI_ERR_REQUEST, MPI_Request_get_status(handle, &flag, &status));
    on_self(MPI_ERR_REQUEST, MPI_Request_get_status_all(2, pair, &flag, statuses));
    on_self(MPI_ERR_REQUEST, MPI_Request_free(&handle));
    on_self(MPI_ERR_REQUEST, MPI_Cancel(&handle));
    on_self(MPI_ERR_REQUEST, MPI_Start(&handle));
    on_self(MPI_ERR_REQUEST, MPI_Startall(1, &handle));
    on_self(MPI_ERR_REQUEST, MPI_Pready(0, handle));
    on_self(MPI_ERR_REQUEST, MPI_Parrived(handle, 0, &flag));
    on_self(MPI_ERR_REQUEST, MPI_Grequest_complete(handle));
}

static void no_message(MPI_Message handle)
{
    MPI_Request request;
    on_self(MPI_ERR_REQUEST, MPI_Mrecv(in, 1, MPI_INT, &handle, &status));
    on_self(MPI_ERR_REQUEST, MPI_Imrecv(in, 1, MPI_INT, &handle, &request));
}

static void stale_handles(void)
{
    MPI_Request request, stale;
    MPI_Irecv(in, 1, MPI_INT, 0, 0, comm, &request);
    MPI_Send(out, 1, MPI_INT, 0, 0, comm);
    stale = request;
    MPI_Wait(&request, &status);
    no_request(stale);
    no_message((MPI_Message)stale);

    MPI_Recv_init(in, 1, MPI_INT, 0, 0, comm, &request);
    stale = request;
    MPI_Request_free(&request);
    no_request(stale);

    /* These have the top bits of a request, and an index past the end of each way to store one. */
    const unsigned never[] = {0x6c00ffff, 0xac00ffff, 0xec0fffff, 0xefffffff};
    for (int i = 0; i < LENGTH(never); i++) {
        no_request((MPI_Request)never[i]);
        no_message((MPI_Message)never[i]);
    }
    no_message(MPI_MESSAGE_NULL);
}

static MPI_Message probed(int bytes)
{
    MPI_Message message;
    MPI_Send(out, bytes, MPI_BYTE, 0, 0, comm);
    MPI_Mprobe(0, 0, comm, &message, &status);
    return message;
}

static void messages(void)
{
    MPI_Request request;
    MPI_Datatype spaced;
    MPI_Message message = probed(sizeof out), stale = message;
    on_comm(MPI_ERR_COUNT, MPI_Mrecv(in, -1, MPI_INT, &message, &status));
    on_comm(MPI_ERR_TYPE, MPI_Mrecv(in, 1, MPI_DATATYPE_NULL, &message, &status));
    on_comm(MPI_ERR_BUFFER, MPI_Imrecv(NULL, 1, MPI_INT, &message, &request));
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&(MPI_Request){(MPI_Request)message}));
    on_comm(MPI_ERR_TRUNCATE, MPI_Mrecv(in, 1, MPI_INT, &message, &status));
    no_message(stale);

    MPI_Type_vector(2, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    message = probed(sizeof(int) + 1);
    on_comm(MPI_ERR_TYPE, MPI_Mrecv(in, 1, spaced, &message, &status));
    MPI_Type_free(&spaced);
}

static void persistent(void)
{
    MPI_Request requests[2];
    MPI_Recv_init(in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in + 1, 1, MPI_INT, 0, 0, comm, &requests[1]);
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&requests[1]));
    MPI_Start(&requests[1]);
    on_comm(MPI_ERR_REQUEST, MPI_Start(&requests[1]));
    on_comm(MPI_ERR_REQUEST, MPI_Startall(2, requests));
    on_comm(MPI_ERR_ARG, MPI_Request_get_status(requests[1], NULL, &status));
    MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Send(out, 1, MPI_INT, 0, 0, comm);
    expect(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void partitioned(void)
{
    MPI_Request send, receive;
    on_comm(MPI_ERR_ARG, MPI_Psend_init(out, -1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &send));
    on_comm(MPI_ERR_ARG, MPI_Precv_init(in, 0, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &receive));
    MPI_Psend_init(out, 4, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &send);
    MPI_Precv_init(in, 2, 2, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &receive);
    on_comm(MPI_ERR_REQUEST, MPI_Pready(0, send));
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&send));
    MPI_Start(&send);
    MPI_Start(&receive);
    on_comm(MPI_ERR_REQUEST, MPI_Start(&send));
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&send));
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&receive));
    on_comm(MPI_ERR_REQUEST, MPI_Pready(0, receive));
    on_comm(MPI_ERR_REQUEST, MPI_Parrived(send, 0, &flag));
    on_comm(MPI_ERR_ARG, MPI_Pready(-1, send));
    on_comm(MPI_ERR_ARG, MPI_Pready(4, send));
    on_comm(MPI_ERR_ARG, MPI_Pready_range(0, 4, send));
    on_comm(MPI_ERR_ARG, MPI_Pready_range(2, 1, send));
    on_comm(MPI_ERR_ARG, MPI_Pready_list(2, (int[]){0, 4}, send));
    on_comm(MPI_ERR_ARG, MPI_Pready_list(-1, indices, send));
    on_comm(MPI_ERR_ARG, MPI_Parrived(receive, 2, &flag));
    on_comm(MPI_ERR_ARG, MPI_Parrived(receive, 0, NULL));
    /* None of those has marked a partition. */
    expect(MPI_Pready_range(0, 3, send), MPI_SUCCESS);
    on_comm(MPI_ERR_ARG, MPI_Pready(0, send));
    expect(MPI_Wait(&send, &status), MPI_SUCCESS);
    expect(MPI_Wait(&receive, &status), MPI_SUCCESS);
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
}

static void collective(void)
{
    MPI_Request request;
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    on_comm(MPI_ERR_REQUEST, MPI_Cancel(&request));
    expect(MPI_Wait(&request, &status), MPI_SUCCESS);
    MPI_Request_free(&request);

    /* A complete one may have no communicator left. */
    MPI_Ibarrier(MPI_COMM_SELF, &request);
    on_self(MPI_ERR_REQUEST, MPI_Cancel(&request));
    on_self(MPI_ERR_REQUEST, MPI_Request_free(&request));
    expect(MPI_Wait(&request, &status), MPI_SUCCESS);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    comm = duplicate(MPI_COMM_WORLD);
    note_errors_of(comm);
    note_errors_of(MPI_COMM_SELF);
    stale_handles();
    messages();
    persistent();
    partitioned();
    collective();
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
