/* Two threads let the library write one variable. The sanitizer must see that, or its silence about
 * the other programs means nothing. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>

static MPI_Request request;
static atomic_bool written;

static void post(MPI_Comm comm)
{
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, comm, &request);
}

static void *post_first(void *comm)
{
    post(*(MPI_Comm *)comm);
    /* Relaxed, so that it gives no order. */
    atomic_store_explicit(&written, 1, memory_order_relaxed);
    return NULL;
}

int main(void)
{
    int provided;
    pthread_t thread;
    MPI_Comm comms[2];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    /* A communicator's first call goes through MPICH, which is not instrumented. */
    for (int i = 0; i < 2; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        post(comms[i]);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, comms[i]);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    pthread_create(&thread, NULL, post_first, &comms[0]);
    while (!atomic_load_explicit(&written, memory_order_relaxed))
        continue;
    post(comms[1]);
    pthread_join(thread, NULL);
    return MPI_Finalize();
}
