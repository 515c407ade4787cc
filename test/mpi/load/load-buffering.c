/* Programs that count on a few megabytes of buffering end, with the lowest limit and behind any
 * backlog of nonblocking sends.
 * ranks: 3
 * env: MEP_UNRECEIVED_LIMIT=0
 * configurations: shm ofi
 */
#include "load.h"

enum { BYTES = 8 * KIB, FEW = 2 * MIB / BYTES, BACKLOG = 24 * MIB / BYTES };

static void send_blocking(int n, int to, MPI_Comm comm)
{
    MPI_Send(payload(rank, n), BYTES, MPI_BYTE, to, n, comm);
}

static void send_and_wait(int n, int to, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Isend(payload(rank, n), BYTES, MPI_BYTE, to, n, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void send_and_test(int n, int to, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Isend(payload(rank, n), BYTES, MPI_BYTE, to, n, comm, &request);
    for (int ended = false; !ended;)
        MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
}

/* The buffer has gaps, and is overwritten once the send has ended. */
static void send_persistent(int n, int to, MPI_Comm comm)
{
    static unsigned char data[BYTES + 1];
    MPI_Datatype halves;
    MPI_Request request;
    MPI_Type_vector(2, BYTES / 2, BYTES / 2 + 1, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    memcpy(data, payload(rank, n), BYTES);
    memmove(data + BYTES / 2 + 1, data + BYTES / 2, BYTES / 2);
    MPI_Send_init(data, 1, halves, to, n, comm, &request);
    MPI_Type_free(&halves);
    MPI_Start(&request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Request_free(&request);
    memset(data, 0, sizeof data);
}

static void all_send_before_they_receive(void (*send)(int n, int to, MPI_Comm comm), MPI_Comm comm)
{
    for (int n = 0; n < FEW * size; n++)
        send(n / size, n % size, comm);
    MPI_Barrier(comm);
    for (int from = 0; from < size; from++)
        receive_flood(FEW, BYTES, from, comm);
    MPI_Barrier(comm);
}

/* Each takes far more memory than its data. */
static void tiny_messages_add_up(MPI_Comm comm)
{
    enum { COUNT = 150000 };
    for (int n = 0; n < COUNT; n++)
        MPI_Send(&n, 1, MPI_INT, (rank + 1) % size, 0, comm);
    for (int n = 0, found; n < COUNT; n++) {
        MPI_Recv(&found, 1, MPI_INT, (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE);
        expect(found, n);
    }
    MPI_Barrier(comm);
}

static void collectives_and_one_sided_calls_end(MPI_Comm comm)
{
    int value = rank, sum = 0, one = 1;
    MPI_Request request;
    MPI_Win window;
    /* The root's part ends before the others have begun theirs. */
    if (rank)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Ibcast(&value, 1, MPI_INT, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int to = 1; rank == 0 && to < size; to++)
        MPI_Send(NULL, 0, MPI_BYTE, to, 0, comm);
    expect(value, 0);

    MPI_Win_create(&sum, sizeof sum, sizeof sum, MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    for (int to = 0; to < size; to++)
        MPI_Accumulate(&one, 1, MPI_INT, to, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    expect(sum, size);
    MPI_Win_free(&window);
}

int main(void)
{
    void (*const ways[])(int, int, MPI_Comm) = {send_blocking, send_and_wait, send_and_test,
                                                send_persistent};
    MPI_Comm other;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_dup(MPI_COMM_WORLD, &other);
    all_send_before_they_receive(send_blocking, other);
    tiny_messages_add_up(other);

    MPI_Request *backlog = start_flood(BACKLOG, BYTES, (rank + 1) % size, MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(ways); i++)
        all_send_before_they_receive(ways[i], other);
    collectives_and_one_sided_calls_end(other);

    /* A backlog that is tested takes only a part of the buffer. */
    for (int n = 0, ended; n < BACKLOG; n++)
        MPI_Test(&backlog[n], &ended, MPI_STATUS_IGNORE);
    all_send_before_they_receive(send_blocking, other);
    all_send_before_they_receive(send_and_wait, other);

    receive_flood(BACKLOG, BYTES, (rank + size - 1) % size, MPI_COMM_WORLD);
    await_flood(BACKLOG, backlog);
    MPI_Comm_free(&other);
    return MPI_Finalize();
}
