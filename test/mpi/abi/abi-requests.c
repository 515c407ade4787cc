/* MPI_Request_get_status_all, _any and _some make progress and report, but leave requests alone.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/raised.h"

#define SELF MPI_COMM_SELF

static void expect_empty(const MPI_Status *status)
{
    expect_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    expect(status->MPI_ERROR, MPI_SUCCESS);
}

static void nothing_active(MPI_Comm comm)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int flag, index, indices[3], count;
    MPI_Recv_init(&flag, 1, MPI_INT, 0, 0, comm, &requests[1]);
    MPI_Barrier_init(comm, MPI_INFO_NULL, &requests[2]);
    for (int length = 0; length <= 3; length += 3) {
        memset(statuses, 1, sizeof statuses);
        MPI_Request_get_status_all(length, requests, &flag, statuses);
        expect(flag, true);
        for (int i = 0; i < length; i++)
            expect_empty(&statuses[i]);
        memset(statuses, 1, sizeof statuses);
        MPI_Request_get_status_any(length, requests, &index, &flag, statuses);
        expect(flag && index == MPI_UNDEFINED, true);
        expect_empty(statuses);
        MPI_Request_get_status_some(length, requests, &count, indices, statuses);
        expect(count, MPI_UNDEFINED);
    }
    MPI_Request_free(&requests[1]);
    MPI_Request_free(&requests[2]);
}

/* The two receives are on different endpoints, and only these calls drive them. */
static void one_by_one(MPI_Comm first, MPI_Comm second)
{
    if (rank == 1) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(payload(1, 0), MIB, MPI_BYTE, 0, 5, second);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(payload(1, 1), 10, MPI_BYTE, 0, 6, first);
        return;
    }
    void *small = blank(10), *large = blank(MIB);
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int flag, index, indices[3], count;
    MPI_Recv_init(small, 10, MPI_BYTE, 1, MPI_ANY_TAG, first, &requests[1]);
    MPI_Start(&requests[1]);
    MPI_Irecv(large, MIB, MPI_BYTE, MPI_ANY_SOURCE, 5, second, &requests[2]);
    MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
    expect(!flag && index == MPI_UNDEFINED, true);
    MPI_Request_get_status_some(3, requests, &count, indices, statuses);
    expect(count, 0);
    expect(MPIX_Request_is_complete(requests[2]), false);

    MPI_Barrier(MPI_COMM_WORLD);
    while (!flag)
        MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
    expect(index, 2);
    expect_status(statuses, 1, 5, MIB);
    expect_received(large, payload(1, 0), MIB);
    expect(MPIX_Request_is_complete(requests[2]), true);
    MPI_Request_get_status_some(3, requests, &count, indices, MPI_STATUSES_IGNORE);
    expect(count == 1 && indices[0] == 2, true);
    MPI_Request_get_status_all(3, requests, &flag, statuses);
    expect(flag, false);

    MPI_Barrier(MPI_COMM_WORLD);
    while (!flag)
        MPI_Request_get_status_all(3, requests, &flag, statuses);
    expect_empty(&statuses[0]);
    expect_status(&statuses[1], 1, 6, 10);
    expect_status(&statuses[2], 1, 5, MIB);
    MPI_Request_get_status_some(3, requests, &count, indices, statuses);
    expect(count == 2 && indices[0] == 1 && indices[1] == 2, true);
    expect_status(&statuses[0], 1, 6, 10);

    memset(statuses, 0, sizeof statuses);
    MPI_Waitall(3, requests, statuses);
    expect_status(&statuses[1], 1, 6, 10);
    expect_status(&statuses[2], 1, 5, MIB);
    MPI_Request_free(&requests[1]);
    free(small);
    free(large);
}

static void collective_and_file(MPI_Comm comm)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_File file;
    int sum, flag = false, written;
    MPI_File_open(comm, "requests.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_Iallreduce(&size, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
    MPI_File_iwrite_at(file, rank * KIB, payload(rank, 0), KIB, MPI_BYTE, &requests[1]);
    while (!flag)
        MPI_Request_get_status_all(2, requests, &flag, statuses);
    expect(sum, size * size);
    MPI_Get_count(&statuses[1], MPI_BYTE, &written);
    expect(written, KIB);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_File_close(&file);
}

static void failed_receive(MPI_Comm comm)
{
    MPI_Request requests[2];
    MPI_Status statuses[2] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
    int data[4] = {0}, flag, index, indices[2], count;
    MPI_Irecv(&data[0], 1, MPI_INT, rank, 0, comm, &requests[0]);
    MPI_Irecv(&data[1], 1, MPI_INT, rank, 1, comm, &requests[1]);
    MPI_Ssend(&data[2], 1, MPI_INT, rank, 0, comm);
    MPI_Ssend(&data[2], 2, MPI_INT, rank, 1, comm);
    expect_raised(MPI_Request_get_status_all(2, requests, &flag, statuses), MPI_ERR_IN_STATUS,
                  comm);
    expect(statuses[0].MPI_ERROR, MPI_SUCCESS);
    expect(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    expect_raised(MPI_Request_get_status_some(2, requests, &count, indices, statuses),
                  MPI_ERR_IN_STATUS, comm);
    expect_raised(MPI_Request_get_status_any(1, &requests[1], &index, &flag, statuses),
                  MPI_ERR_TRUNCATE, comm);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void invalid_arguments(MPI_Comm comm)
{
    MPI_Request request, stale, none = MPI_REQUEST_NULL, wrong = (MPI_Request)MPI_INT;
    MPI_Status status;
    int n;
    MPI_Irecv(&n, 1, MPI_INT, rank, 0, comm, &request);
    stale = request;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    expect_raised(MPI_Request_get_status_all(1, &stale, &n, &status), MPI_ERR_REQUEST, SELF);
    expect_raised(MPI_Request_get_status_any(1, &wrong, &n, &n, &status), MPI_ERR_REQUEST, SELF);
    expect_raised(MPI_Request_get_status_all(-1, &none, &n, &status), MPI_ERR_COUNT, SELF);
    expect_raised(MPI_Request_get_status_all(1, NULL, &n, &status), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Request_get_status_all(1, &none, NULL, &status), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Request_get_status_all(1, &none, &n, NULL), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Request_get_status_any(1, &none, NULL, &n, &status), MPI_ERR_ARG, SELF);
    expect_raised(MPI_Request_get_status_some(1, &none, &n, NULL, &status), MPI_ERR_ARG, SELF);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm first = duplicate(MPI_COMM_WORLD), second = duplicate(MPI_COMM_WORLD);
    nothing_active(first);
    one_by_one(first, second);
    collective_and_file(second);
    note_errors_of(first);
    note_errors_of(SELF);
    failed_receive(first);
    invalid_arguments(first);
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);
    return MPI_Finalize();
}
