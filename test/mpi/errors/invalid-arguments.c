/* The most used calls, which have fast entry points, still refuse each invalid argument with its
 * error class, and the communicator works afterwards.
 * ranks: 2
 * configurations: shm ofi split
 */
#include "../../support/ring.h"
#include <limits.h>

#define expect_refused(error_class, ...) expect_refused_at(__LINE__, error_class, __VA_ARGS__)

static void expect_refused_at(int line, int error_class, void *buffer, int count, MPI_Datatype type,
                              int peer, int tag, MPI_Comm comm)
{
    MPI_Request request;
    int code = MPI_Send(buffer, count, type, peer, tag, comm);
    expect_at(__FILE__, line, "MPI_Send's error", class_of(code), error_class);
    code = MPI_Isend(buffer, count, type, peer, tag, comm, &request);
    expect_at(__FILE__, line, "MPI_Isend's error", class_of(code), error_class);
    if (peer == MPI_ANY_SOURCE || tag == MPI_ANY_TAG)
        return;
    code = MPI_Recv(buffer, count, type, peer, tag, comm, MPI_STATUS_IGNORE);
    expect_at(__FILE__, line, "MPI_Recv's error", class_of(code), error_class);
    code = MPI_Irecv(buffer, count, type, peer, tag, comm, &request);
    expect_at(__FILE__, line, "MPI_Irecv's error", class_of(code), error_class);
}

static void sends_and_receives(struct ring ring)
{
    MPI_Comm comm = ring.comm;
    MPI_Datatype uncommitted;
    int data[2] = {0}, peer = ring.to, members, *tag_limit, found;
    MPI_Comm_size(comm, &members);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &tag_limit, &found);
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);

    expect_refused(MPI_ERR_BUFFER, NULL, 1, MPI_INT, peer, 0, comm);
    expect_refused(MPI_ERR_COUNT, data, -1, MPI_INT, peer, 0, comm);
    expect_refused(MPI_ERR_TYPE, data, 1, MPI_DATATYPE_NULL, peer, 0, comm);
    expect_refused(MPI_ERR_TYPE, data, 1, uncommitted, peer, 0, comm);
    expect_refused(MPI_ERR_TYPE, data, 1, (MPI_Datatype)MPI_COMM_WORLD, peer, 0, comm);
    expect_refused(MPI_ERR_RANK, data, 1, MPI_INT, members, 0, comm);
    expect_refused(MPI_ERR_RANK, data, 1, MPI_INT, -7, 0, comm);
    expect_refused(MPI_ERR_RANK, data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm);
    expect_refused(MPI_ERR_TAG, data, 1, MPI_INT, peer, -7, comm);
    expect_refused(MPI_ERR_TAG, data, 1, MPI_INT, peer, MPI_ANY_TAG, comm);
    if (*tag_limit < INT_MAX)
        expect_refused(MPI_ERR_TAG, data, 1, MPI_INT, peer, *tag_limit + 1, comm);
    expect_refused(MPI_ERR_COMM, data, 1, MPI_INT, peer, 0, MPI_COMM_NULL);
    expect_refused(MPI_ERR_COMM, data, 1, MPI_INT, peer, 0, (MPI_Comm)MPI_INT);
    expect(class_of(MPI_Isend(data, 1, MPI_INT, peer, 0, comm, NULL)), MPI_ERR_ARG);
    expect(class_of(MPI_Irecv(data, 1, MPI_INT, peer, 0, comm, NULL)), MPI_ERR_ARG);
    expect(class_of(MPI_Recv(data, 1, MPI_INT, peer, 0, comm, NULL)), MPI_ERR_ARG);

    MPI_Type_free(&uncommitted);
    exchange(ring, 100, 0);
}

static void freed_communicator(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD), stale = comm;
    int data = 0;
    MPI_Comm_free(&comm);
    expect_refused(MPI_ERR_COMM, &data, 1, MPI_INT, 0, 0, stale);
}

static void waits(struct ring ring)
{
    MPI_Request requests[2] = {start_send(ring, 8, 0), (MPI_Request)MPI_COMM_WORLD};
    receive(ring, 8, 0);
    expect(class_of(MPI_Wait(NULL, MPI_STATUS_IGNORE)), MPI_ERR_ARG);
    expect(class_of(MPI_Wait(&requests[0], NULL)), MPI_ERR_ARG);
    expect(class_of(MPI_Wait(&requests[1], MPI_STATUS_IGNORE)), MPI_ERR_REQUEST);
    expect(class_of(MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE)), MPI_ERR_COUNT);
    expect(class_of(MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE)), MPI_ERR_ARG);
    expect(class_of(MPI_Waitall(1, requests, NULL)), MPI_ERR_ARG);
    expect(class_of(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)), MPI_ERR_REQUEST);
    expect(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_each_ring(sends_and_receives);
    on_each_ring(waits);
    freed_communicator();
    return MPI_Finalize();
}
