/* Threads that share a communicator and differ in tag or peer are spread over the endpoints. A
 * wildcard, probe or cancel then still finds all messages, in the order in which they were sent.
 * ranks: 3
 * configurations: shm shm-auto ofi mixed split
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "../../support/endpoint.h"
#include "../../support/spread.h"

#include <pthread.h>

enum { THREADS = 3, WINDOW = 8, LEFT = 24, LONG_BYTES = 200 * KIB, MOST_STEPS = 2000 };
enum { IDLE_TAG = 50, LATE_TAG = 51 };
enum wildcard { RECEIVE_ANY_TAG, RECEIVE_ANY, PROBE_ANY, MATCH_ANY, WILDCARDS };

static MPI_Comm comm;
static bool by_peer, may_spread, is_over;
static enum wildcard wildcard;
static pthread_barrier_t barrier;
static int next, previous;

static int bytes_of(int nth)
{
    return nth % 5 == 4 ? LONG_BYTES : nth % 5 * 40;
}

/* The threads take turns, as they might not on a busy machine. */
static void exchange_window(int thread, int step)
{
    int to = by_peer ? (rank + thread) % size : next, tag = by_peer ? 0 : thread;
    int from = by_peer ? (rank + size - thread) % size : previous;
    int in[WINDOW], out[WINDOW];
    MPI_Request requests[2 * WINDOW];
    for (int i = 0; i < WINDOW; i++) {
        out[i] = (step * THREADS + thread) * WINDOW + i;
        MPI_Irecv(&in[i], 1, MPI_INT, from, tag, comm, &requests[i]);
        pthread_barrier_wait(&barrier);
        (i % 3 ? MPI_Isend : MPI_Issend)(&out[i], 1, MPI_INT, to, tag, comm, &requests[WINDOW + i]);
    }
    MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
    expect(memcmp(in, out, sizeof in), 0);
}

static void *work_until_spread(void *argument)
{
    int thread = (int)(intptr_t)argument;
    for (int step = 0; !is_over; step++) {
        exchange_window(thread, step);
        if (pthread_barrier_wait(&barrier)) {
            /* One thread may be left at home, which it then has to itself. */
            is_over =
                !may_spread || reported(comm, "mep_spread_senders") >= (by_peer ? size - 1 : 1);
            MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
            expect(step < MOST_STEPS, true);
        }
        pthread_barrier_wait(&barrier);
    }
    exchange_window(thread, 0);
    return NULL;
}

static MPI_Request left[LEFT];

/* Each send is another thread's than the last, and has another tag. */
static void *send_in_turn(void *argument)
{
    int thread = (int)(intptr_t)argument;
    for (int nth = 0; nth < LEFT; nth++) {
        if (nth % THREADS == thread)
            MPI_Isend(payload(rank, nth), bytes_of(nth), MPI_BYTE, next, nth * 5 % 7, comm,
                      &left[nth]);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void run_threads(void *(*body)(void *))
{
    pthread_t threads[THREADS];
    for (intptr_t t = 0; t < THREADS; t++)
        expect(pthread_create(&threads[t], NULL, body, (void *)t), 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
}

static void receive_next(int nth)
{
    void *buffer = blank(LONG_BYTES);
    MPI_Status status;
    MPI_Message message;
    int source = wildcard == RECEIVE_ANY_TAG ? previous : MPI_ANY_SOURCE, tag = MPI_ANY_TAG;
    if (wildcard == PROBE_ANY) {
        int found;
        MPI_Probe(previous, nth * 5 % 7, comm, &status);
        /* A message that has been seen stays in sight. */
        MPI_Iprobe(source, tag, comm, &found, &status);
        expect(found, true);
        source = status.MPI_SOURCE;
        tag = status.MPI_TAG;
    }
    if (wildcard == MATCH_ANY) {
        MPI_Mprobe(source, tag, comm, &message, &status);
        MPI_Mrecv(buffer, LONG_BYTES, MPI_BYTE, &message, &status);
    } else {
        MPI_Recv(buffer, LONG_BYTES, MPI_BYTE, source, tag, comm, &status);
    }
    expect_status(&status, previous, nth * 5 % 7, bytes_of(nth));
    expect_received(buffer, payload(previous, nth), bytes_of(nth));
    free(buffer);
}

static void expect_cancelled(MPI_Request *request)
{
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    expect(was_cancelled(&status), true);
}

/* `info` has assertions, which are taken back before the first wildcard. */
static void spread_and_gather(MPI_Info info)
{
    MPI_Request idle, late, unwanted;
    int value = -1;
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Irecv(NULL, 0, MPI_BYTE, previous, IDLE_TAG, comm, &idle);
    MPI_Irecv(&value, 1, MPI_INT, previous, LATE_TAG, comm, &late);
    is_over = false;
    run_threads(work_until_spread);
    MPI_Barrier(MPI_COMM_WORLD);
    if (info != MPI_INFO_NULL) {
        MPI_Info_set(info, "mpi_assert_no_any_tag", "false");
        MPI_Info_set(info, "mpi_assert_no_any_source", "false");
        MPI_Comm_set_info(comm, info);
    }

    run_threads(send_in_turn);
    MPI_Issend(NULL, 0, MPI_BYTE, next, 60, comm, &unwanted);
    for (int nth = 0; nth < LEFT; nth++)
        receive_next(nth);
    MPI_Waitall(LEFT, left, MPI_STATUSES_IGNORE);
    /* Threads with a peer each may use any tags. */
    if (!by_peer || wildcard != RECEIVE_ANY_TAG)
        expect(reported(comm, "mep_spread_senders"), 0);
    MPI_Barrier(MPI_COMM_WORLD);

    expect_cancelled(&idle);
    expect_cancelled(&unwanted);
    MPI_Send(&rank, 1, MPI_INT, next, LATE_TAG, comm);
    MPI_Wait(&late, MPI_STATUS_IGNORE);
    expect(value, previous);
    MPI_Comm_free(&comm);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    may_spread = can_spread();
    MPI_Allreduce(MPI_IN_PLACE, &may_spread, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int round = 0; round < 2 * WILDCARDS; round++) {
        by_peer = round % 2;
        wildcard = round / 2;
        spread_and_gather(MPI_INFO_NULL);
    }
    MPI_Info info = info_with("mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "mpi_assert_no_any_source", "true");
    by_peer = false;
    spread_and_gather(info);
    MPI_Info_free(&info);
    return MPI_Finalize();
}
