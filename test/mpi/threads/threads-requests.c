/* One thread starts, completes and frees persistent collectives, partitioned transfers and
 * generalized requests, while another makes the progress that completes them.
 * ranks: 1
 * env: MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0
 * configurations: shm
 */
#include "../../support/check.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ROUNDS = 20000, TAG = 1 };

static const MPI_Comm self = MPI_COMM_SELF;
static _Atomic MPI_Request to_complete = MPI_REQUEST_NULL;
static atomic_int frees;
static atomic_bool finished;

static void *make_progress(void *unused)
{
    while (!finished) {
        MPI_Iprobe(0, TAG + 1, self, &(int){0}, MPI_STATUS_IGNORE);
        MPI_Request request = atomic_exchange(&to_complete, MPI_REQUEST_NULL);
        if (request != MPI_REQUEST_NULL)
            MPI_Grequest_complete(request);
    }
    return unused;
}

static void collective(int value)
{
    MPI_Request request;
    int result = -1;
    MPI_Allreduce_init(&value, &result, 1, MPI_INT, MPI_SUM, self, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    expect(result, value);
}

/* The send's first message is on its way while the receive starts. */
static void partitioned(int value)
{
    MPI_Request requests[2];
    int result = -1;
    MPI_Precv_init(&result, 1, 1, MPI_INT, 0, TAG, self, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(&value, 1, 1, MPI_INT, 0, TAG, self, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    expect(result, value);
}

static int query(void *unused, MPI_Status *status)
{
    (void)unused, (void)status;
    return MPI_SUCCESS;
}

static int count_free(void *unused)
{
    (void)unused;
    frees++;
    return MPI_SUCCESS;
}

static int cancel(void *unused, int complete)
{
    (void)unused, (void)complete;
    return MPI_SUCCESS;
}

/* Completes the one before, unless the other thread has. */
static void hand_over(MPI_Request request)
{
    MPI_Request earlier = atomic_exchange(&to_complete, request);
    if (earlier != MPI_REQUEST_NULL)
        MPI_Grequest_complete(earlier);
}

int main(void)
{
    pthread_t thread;
    start(MPI_THREAD_MULTIPLE);
    pthread_create(&thread, NULL, make_progress, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request generalized;
        collective(round);
        partitioned(round);
        MPI_Grequest_start(query, count_free, cancel, NULL, &generalized);
        hand_over(generalized);
        MPI_Request_free(&generalized);
    }
    hand_over(MPI_REQUEST_NULL);
    finished = true;
    pthread_join(thread, NULL);
    expect(frees, ROUNDS);
    return MPI_Finalize();
}
