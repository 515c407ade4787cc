/* Requests outlive MPI_Comm_free. The communicator is destroyed exactly once, and one made
 * meanwhile does not take its messages. Their errors still go to its handler.
 *
 * ranks: 2
 */
#include "../../support/ring.h"

enum { TAG = 1 };
enum completion { WAIT, WAITALL, WAITALL_IGNORING_STATUSES, TESTALL, COMPLETIONS };

static int keyval, deletions;

static int count_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm;
    (void)key;
    (void)value;
    (void)state;
    deletions++;
    /* A callback may call MPI, so no lock may be held around it. */
    exchange(ring_of(MPI_COMM_SELF), 8, TAG);
    return MPI_SUCCESS;
}

static void complete(MPI_Request requests[2], enum completion completion)
{
    MPI_Status statuses[2];
    if (completion == WAIT) {
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else if (completion == TESTALL) {
        for (int done = false; !done;)
            MPI_Testall(2, requests, &done, statuses);
    } else {
        MPI_Waitall(2, requests, completion == WAITALL ? statuses : MPI_STATUSES_IGNORE);
    }
}

static void free_then_complete(MPI_Comm parent, int bytes, enum completion completion)
{
    MPI_Request requests[2];
    struct ring ring = ring_of(duplicate(parent));
    void *buffer = blank(bytes);
    int before = deletions;
    MPI_Comm_set_attr(ring.comm, keyval, NULL);
    MPI_Irecv(buffer, bytes, MPI_BYTE, ring.from, TAG, ring.comm, &requests[0]);
    requests[1] = start_send(ring, bytes, TAG);
    MPI_Comm_free(&ring.comm);

    struct ring successor = ring_of(duplicate(parent));
    exchange(successor, 5, TAG);
    complete(requests, completion);
    expect_received(buffer, payload(ring.from, TAG), bytes);
    exchange(successor, 5, TAG);
    expect(deletions, before + 1);
    MPI_Comm_free(&successor.comm);
    free(buffer);
}

static void free_then_fail(enum completion completion)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    int got[2], before = deletions, error = MPI_SUCCESS, done = false;
    MPI_Comm_set_attr(comm, keyval, NULL);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Irecv(&got[0], 1, MPI_INT, !rank, TAG, comm, &requests[0]);
    MPI_Irecv(&got[1], 1, MPI_INT, !rank, TAG, comm, &requests[1]);
    MPI_Send((int[]){1, 2}, 2, MPI_INT, !rank, TAG, comm);
    MPI_Send((int[]){3}, 1, MPI_INT, !rank, TAG, comm);
    MPI_Comm_free(&comm);
    if (completion == WAIT) {
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        error = MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else if (completion == TESTALL) {
        while (!error && !done)
            error = MPI_Testall(2, requests, &done, statuses);
    } else {
        error = MPI_Waitall(2, requests, completion == WAITALL ? statuses : MPI_STATUSES_IGNORE);
    }
    expect(class_of(error), completion == WAIT ? MPI_ERR_TRUNCATE : MPI_ERR_IN_STATUS);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    expect(got[1], 3);
    expect(deletions, before + 1);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &keyval, NULL);
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        for (int completion = 0; completion < COMPLETIONS; completion++) {
            free_then_complete(MPI_COMM_WORLD, typical_sizes[s], completion);
            free_then_complete(MPI_COMM_SELF, typical_sizes[s], completion);
        }
    }
    for (int completion = 0; completion < COMPLETIONS; completion++)
        free_then_fail(completion);
    MPI_Comm_free_keyval(&keyval);
    MPI_Finalize();
    expect(deletions, (2 * LENGTH(typical_sizes) + 1) * COMPLETIONS);
    return 0;
}
