/* MPI_Isendrecv and MPI_Isendrecv_replace shift strided data round a ring and along a line, report
 * the status and the error of the receive, and leave the type usable. They can be cancelled.
 * ranks: 3
 * configurations: shm ofi
 */
#include "../../support/check.h"

enum { MAX_COUNT = 50000, TAG = 3 };

static int out[2 * MAX_COUNT], in[2 * MAX_COUNT];

static int value(int owner, int index)
{
    return owner * 2 * MAX_COUNT + index;
}

static void shift(MPI_Datatype strided, int count, bool ring, bool replace, bool large)
{
    int to = ring || rank < size - 1 ? (rank + 1) % size : MPI_PROC_NULL;
    int from = ring || rank > 0 ? (rank + size - 1) % size : MPI_PROC_NULL;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Request request;
    MPI_Status status;
    for (int i = 0; i < 2 * MAX_COUNT; i++)
        in[i] = out[i] = value(rank, i);

    if (replace && large)
        MPI_Isendrecv_replace_c(in, count, strided, to, TAG, from, MPI_ANY_TAG, comm, &request);
    else if (replace)
        MPI_Isendrecv_replace(in, count, strided, to, TAG, from, MPI_ANY_TAG, comm, &request);
    else if (large)
        MPI_Isendrecv_c(out, count, strided, to, TAG, in, count, strided, from, TAG, comm,
                        &request);
    else
        MPI_Isendrecv(out, count, strided, to, TAG, in, count, strided, from, TAG, comm, &request);
    MPI_Wait(&request, &status);

    int received = from == MPI_PROC_NULL ? 0 : count;
    expect_status(&status, from, from == MPI_PROC_NULL ? MPI_ANY_TAG : TAG, received * sizeof *in);
    for (int i = 0; i < 2 * MAX_COUNT; i++)
        expect(in[i], value(i % 2 == 0 && i / 2 < received ? from : rank, i));
}

static MPI_Request start_ring(int count, int to, int from, bool replace)
{
    MPI_Request request;
    for (int i = 0; i < count; i++)
        in[i] = out[i] = value(rank, i);
    if (replace)
        MPI_Isendrecv_replace(in, count, MPI_INT, to, TAG, from, TAG + 1, MPI_COMM_WORLD, &request);
    else
        MPI_Isendrecv(out, count, MPI_INT, to, TAG, in, count, MPI_INT, from, TAG + 1,
                      MPI_COMM_WORLD, &request);
    return request;
}

static bool cancel(MPI_Request request)
{
    MPI_Status status;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    return was_cancelled(&status);
}

/* A message this long waits for its receive, so a cancelled one never arrives. */
static void cancel_both(bool replace, bool receives)
{
    int to = (rank + 1) % size, from = (rank + size - 1) % size, found;
    expect(cancel(start_ring(2 * MAX_COUNT, to, receives ? from : MPI_PROC_NULL, replace)), true);
    expect(in[1], value(rank, 1));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Iprobe(from, TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    expect(found, false);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Once the receive has its message, the send goes on too. */
static void cancel_too_late(bool replace)
{
    static int late[2 * MAX_COUNT];
    int to = (rank + 1) % size, from = (rank + size - 1) % size;
    MPI_Status status;
    MPI_Request request = start_ring(LENGTH(late), to, from, replace);
    MPI_Ssend(&rank, 1, MPI_INT, to, TAG + 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Cancel(&request);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Recv(late, LENGTH(late), MPI_INT, from, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, &status);
    expect(was_cancelled(&status), false);
    expect(in[0], from);
    expect(late[1], value(from, 1));
}

/* The receive is cancelled, and the short message has left. */
static void cancel_after_send(bool replace)
{
    int from = (rank + size - 1) % size, word;
    MPI_Request request = start_ring(1, (rank + 1) % size, from, replace);
    MPI_Recv(&word, 1, MPI_INT, from, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    expect(cancel(request), true);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void truncation(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Isendrecv(out, 2, MPI_INT, (rank + 1) % size, TAG, in, 1, MPI_INT, MPI_ANY_SOURCE, TAG,
                  MPI_COMM_WORLD, &request);
    expect(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
}

int main(void)
{
    static const int counts[] = {0, 1, 5, MAX_COUNT};
    MPI_Datatype strided;
    start(MPI_THREAD_MULTIPLE);
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &strided);
    MPI_Type_commit(&strided);
    for (int i = 0; i < LENGTH(counts); i++)
        for (int form = 0; form < 8; form++)
            shift(strided, counts[i], form & 1, form & 2, form & 4);
    MPI_Type_free(&strided);
    for (int replace = 0; replace < 2; replace++) {
        cancel_after_send(replace);
        cancel_too_late(replace);
        cancel_both(replace, true);
        cancel_both(replace, false);
    }
    truncation();
    return MPI_Finalize();
}
