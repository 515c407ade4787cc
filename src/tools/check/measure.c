/* Times a link, a host's memory, and threads. It judges nothing but the data. */
#include "check.h"

#include "util/system.h"
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LONG_BYTES = 4 << 20, BURST = 64, BATCHES = 8 };
/* Beyond any cache, and within any host's memory. */
enum { HOST_COPY_BYTES = 1 << 30, RANK_COPY_BYTES = 64 << 20 };

/* One of two ranks, or a thread of it. */
struct side {
    _Alignas(MEP_LINE_BYTES) MPI_Comm comm;
    int rank;
    void (*act)(struct side *side);
    double budget_s, best_s, mean_s; /* the last two for one act */
    char *sent, *received;
    uint64_t sequence;
    unsigned thread, threads;
    pthread_barrier_t *ready;
};

/* In batches, so that the best is free of the system's noise. Rank 0 says how long each is. */
static void time_acts(struct side *side)
{
    double start_s = MPI_Wtime(), spent_s = 0, acts = 0;
    side->best_s = INFINITY;
    for (int batch = 1;;) {
        MPI_Bcast(&batch, 1, MPI_INT, 0, side->comm);
        if (!batch)
            break;
        double before_s = MPI_Wtime();
        for (int i = 0; i < batch; i++)
            side->act(side);
        double took_s = MPI_Wtime() - before_s;
        /* The partner may have begun a short batch's work before the clock started. */
        if (took_s >= side->budget_s / BATCHES)
            side->best_s = fmin(side->best_s, took_s / batch);
        acts += batch;
        spent_s = MPI_Wtime() - start_s;
        batch = spent_s >= side->budget_s           ? 0
                : took_s < side->budget_s / BATCHES ? 2 * batch
                                                    : batch;
    }
    side->mean_s = spent_s / acts;
    side->best_s = fmin(side->best_s, side->mean_s);
}

static void bounce(struct side *side)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == side->rank)
            MPI_Send(side->sent, 8, MPI_BYTE, !side->rank, 0, side->comm);
        else
            MPI_Recv(side->received, 8, MPI_BYTE, !side->rank, 0, side->comm, MPI_STATUS_IGNORE);
    }
}

static void swap_long(struct side *side)
{
    MPI_Sendrecv(side->sent, LONG_BYTES, MPI_BYTE, !side->rank, 0, side->received, LONG_BYTES,
                 MPI_BYTE, !side->rank, 0, side->comm, MPI_STATUS_IGNORE);
}

void measure_link(double budget_s, double figures[MEASURES])
{
    struct side side = {.budget_s = budget_s};
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &side.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, side.rank < 2 && size > 1 ? 0 : MPI_UNDEFINED, 0, &side.comm);
    if (side.comm == MPI_COMM_NULL)
        return;
    side.sent = buffer_new(LONG_BYTES);
    side.received = buffer_new(LONG_BYTES);
    fill_pattern(side.sent, LONG_BYTES, side.rank);
    swap_long(&side);
    side.act = bounce;
    time_acts(&side);
    figures[LATENCY_US] = side.best_s / 2 * 1e6;
    fill_pattern(side.received, LONG_BYTES, side.rank);
    side.act = swap_long;
    time_acts(&side);
    figures[MB_PER_S] = LONG_BYTES / side.best_s / 1e6;
    expect_pattern(side.received, LONG_BYTES, !side.rank, "MPI_Sendrecv under load");
    MPI_Comm_free(&side.comm);
}

void measure_memory(double budget_s, double figures[MEASURES])
{
    int rank, size, copies = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    size_t bytes = mep_min(RANK_COPY_BYTES, HOST_COPY_BYTES / size);
    char *buffers[] = {buffer_new(bytes), memset(buffer_new(bytes), 0, bytes)};
    fill_pattern(buffers[0], bytes, rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double start_s = MPI_Wtime();
    do {
        buffer_copy(buffers[!(copies % 2)], buffers[copies % 2], bytes);
        copies++;
    } while (MPI_Wtime() - start_s < budget_s);
    double rate = (double)bytes * copies / (MPI_Wtime() - start_s) / 1e6;
    MPI_Reduce(&rate, &figures[MB_PER_S], 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    expect_pattern(buffers[copies % 2], bytes, rank, "memcpy");
}

static void swap_burst(struct side *side)
{
    uint64_t sent[BURST], received[BURST];
    MPI_Request requests[2 * BURST];
    MPI_Status statuses[2 * BURST];
    for (int i = 0; i < BURST; i++)
        MPI_Irecv(&received[i], 1, MPI_UINT64_T, !side->rank, 0, side->comm, &requests[i]);
    for (int i = 0; i < BURST; i++) {
        sent[i] = ++side->sequence * side->threads + side->thread;
        MPI_Isend(&sent[i], 1, MPI_UINT64_T, !side->rank, 0, side->comm, &requests[BURST + i]);
    }
    MPI_Waitall(2 * BURST, requests, statuses);
    if (memcmp(sent, received, sizeof sent) != 0) {
        printf(SAYS_WRONG "thread %u has not received its own messages in order\n", side->thread);
        exit(EXIT_FAILURE);
    }
}

static void *run_thread(void *argument)
{
    struct side *side = argument;
    mep_cpu_visit(side->thread, side->threads);
    /* Connections are made before the clock starts. */
    swap_burst(side);
    swap_burst(side);
    pthread_barrier_wait(side->ready);
    time_acts(side);
    return NULL;
}

/* Bursts in a second, by threads that each have a communicator. */
static double rate_of(unsigned threads, double budget_s)
{
    struct side *sides = mep_alloc_lines(threads * sizeof *sides);
    pthread_t *handles = mep_alloc(threads * sizeof *handles);
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, threads);
    for (unsigned t = 0; t < threads; t++) {
        sides[t] = (struct side){.act = swap_burst,
                                 .budget_s = budget_s,
                                 .thread = t,
                                 .threads = threads,
                                 .ready = &ready};
        MPI_Comm_dup(MPI_COMM_WORLD, &sides[t].comm);
        MPI_Comm_rank(MPI_COMM_WORLD, &sides[t].rank);
    }
    for (unsigned t = 0; t < threads; t++) {
        int error = pthread_create(&handles[t], NULL, run_thread, &sides[t]);
        if (error)
            mep_die("cannot start a thread: %s", strerror(error));
    }
    double rate = 0;
    for (unsigned t = 0; t < threads; t++)
        pthread_join(handles[t], NULL);
    for (unsigned t = 0; t < threads; t++) {
        rate += 1 / sides[t].mean_s;
        MPI_Comm_free(&sides[t].comm);
    }
    pthread_barrier_destroy(&ready);
    free(handles);
    free(sides);
    return rate;
}

void measure_threads(int threads, double budget_s, double figures[MEASURES])
{
    double alone = rate_of(1, budget_s);
    figures[SPEEDUP] = rate_of(threads, budget_s) / alone;
}
