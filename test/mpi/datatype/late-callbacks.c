/* A datatype's delete callback may communicate, whichever operation holds the last reference, and
 * runs on the program's thread.
 * ranks: 2
 * configurations: shm ofi
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX and Linux */
#include "../../support/check.h"
#include <pthread.h>
#include <unistd.h>

enum { COUNT = 100000 };
enum operation { SEND, RECEIVE, FREED_RECEIVE, GET, GET_ACCUMULATE, OPERATIONS };

static pthread_t main_thread;
static int deletions, sparse[2 * COUNT], dense[COUNT];

static int talk(MPI_Datatype type, int key, void *value, void *state)
{
    (void)type, (void)key, (void)value, (void)state;
    int echo = -1;
    expect(pthread_equal(pthread_self(), main_thread) != 0, true);
    MPI_Sendrecv(&deletions, 1, MPI_INT, 0, 1, &echo, 1, MPI_INT, 0, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    expect(echo, deletions++);
    return MPI_SUCCESS;
}

static void originate(enum operation operation, MPI_Win window, int key)
{
    MPI_Datatype type;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Type_set_attr(type, key, NULL);
    if (operation == SEND)
        MPI_Isend(sparse, 1, type, 1, 0, MPI_COMM_WORLD, &request);
    else if (operation == GET)
        MPI_Get(sparse, 1, type, 1, 0, COUNT, MPI_INT, window);
    else if (operation == GET_ACCUMULATE)
        MPI_Get_accumulate(NULL, 0, MPI_INT, sparse, 1, type, 1, 0, COUNT, MPI_INT, MPI_NO_OP,
                           window);
    else
        MPI_Irecv(sparse, 1, type, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    if (operation == FREED_RECEIVE)
        MPI_Request_free(&request);
    /* Time for the background thread to be the one that ends it. */
    usleep(deletions < OPERATIONS ? 0 : 20000);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void)
{
    int key;
    MPI_Win window;
    main_thread = pthread_self();
    start(MPI_THREAD_SINGLE);
    dense[COUNT - 1] = 7;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, talk, &key, NULL);
    MPI_Win_create(dense, sizeof dense, sizeof *dense, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    for (int round = 0; round < 2 * OPERATIONS; round++) {
        enum operation operation = round % OPERATIONS;
        sparse[2 * COUNT - 2] = operation == SEND ? 7 : 0;
        if (rank == 0)
            originate(operation, window, key);
        else if (operation == SEND)
            MPI_Recv(dense, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else if (operation < GET)
            MPI_Ssend(dense, COUNT, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Win_fence(0, window);
        expect(deletions, rank ? 0 : round + 1);
        expect(rank ? dense[COUNT - 1] : sparse[2 * COUNT - 2], 7);
    }
    MPI_Win_free(&window);
    MPI_Type_free_keyval(&key);
    return MPI_Finalize();
}
