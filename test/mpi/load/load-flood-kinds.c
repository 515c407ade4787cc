/* Past the bound on unreceived data, no correct program deadlocks, loses a message or keeps the
 * data, however it floods.
 * ranks: 4
 * env: MEP_UNRECEIVED_LIMIT=1M
 * configurations: shm ofi mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for POSIX's functions */
#include "load.h"
#include <unistd.h>

/* A flood has 96 MiB. What the transports buffer counts as growth too. */
enum { BYTES = 12 * KIB, COUNT = 8 * KIB, GROWTH_MIB = 64 };

static void all_flood_one_that_is_outside_mpi(void)
{
    MPI_Request *requests = rank ? start_flood(COUNT, BYTES, 0, MPI_COMM_WORLD) : NULL;
    if (rank == 0)
        usleep(100000);
    /* Even the shortest messages of collectives now wait for their receives. */
    for (int root = 0; root < size; root++) {
        int sum = 0, value = rank == root, ranks[4];
        MPI_Request request;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Bcast(&value, 1, MPI_INT, root, MPI_COMM_WORLD);
        MPI_Iallreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, MPI_COMM_WORLD);
        expect(sum, size * size);
        expect(ranks[root], root);
    }
    if (rank)
        await_flood(COUNT, requests);
    for (int from = size - 1; rank == 0 && from > 0; from--)
        receive_flood(COUNT, BYTES, from, MPI_COMM_WORLD);
}

static void exchange(int count, int bytes, int partner)
{
    MPI_Request *requests = start_flood(count, bytes, partner, MPI_COMM_WORLD);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, partner, count, NULL, 0, MPI_BYTE, partner, count,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    receive_flood(count, bytes, partner, MPI_COMM_WORLD);
    await_flood(count, requests);
}

static void two_flood_each_other(void)
{
    if (rank < 2)
        exchange(COUNT, BYTES, 1 - rank);
}

static void one_floods_itself(void)
{
    if (rank == 0)
        exchange(COUNT, BYTES, rank);
}

static void envelopes_are_the_flood(void)
{
    /* An envelope has room for 64 bytes. */
    const int sizes[] = {0, 64, 65};
    for (int i = 0; rank < 2 && i < LENGTH(sizes); i++)
        exchange(20000, sizes[i], 1 - rank);
}

/* Nobody would wait for a receive that this very thread has yet to post. */
static void blocking_send_to_self_is_not_held_back(void)
{
    enum { FEW = 512 };
    for (int n = 0; n < FEW; n++)
        MPI_Send(payload(rank, n), BYTES, MPI_BYTE, rank, n, MPI_COMM_WORLD);
    receive_flood(FEW, BYTES, rank, MPI_COMM_WORLD);
}

static void buffered_sends_end_before_their_receives(void)
{
    enum { FEW = 1024, ROOM = FEW * (BYTES + MPI_BSEND_OVERHEAD) };
    void *buffer = allocate(1, ROOM);
    int room;
    MPI_Buffer_attach(buffer, ROOM);
    for (int n = 0; rank == 0 && n < FEW; n++)
        MPI_Bsend(payload(rank, n), BYTES, MPI_BYTE, 1, n, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        receive_flood(FEW, BYTES, 0, MPI_COMM_WORLD);
    MPI_Buffer_detach(&buffer, &room);
    free(buffer);
}

/* The data of a broadcast between nodes travels as messages, and its root need never wait. */
static void root_runs_ahead(void)
{
    static unsigned char data[BYTES];
    if (rank == size - 1) {
        int found;
        for (double until = MPI_Wtime() + 0.2; MPI_Wtime() < until;)
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    for (int n = 0; n < COUNT; n++) {
        memcpy(data, payload(rank, n), BYTES);
        MPI_Bcast(data, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
        expect(memcmp(data, payload(0, n), BYTES), 0);
    }
}

/* The origin must not queue without bound for a target that sleeps. */
static void accumulates_flood_a_target(void)
{
    enum { SHORT_ONES = 100000, INTS = BYTES / sizeof(int) };
    static int sums[INTS], ones[2 * INTS];
    MPI_Datatype gaps;
    MPI_Win window;
    for (int i = 0; i < LENGTH(ones); i++)
        ones[i] = 1;
    MPI_Type_vector(INTS / 64, 64, 128, MPI_INT, &gaps);
    MPI_Type_commit(&gaps);
    MPI_Win_create(sums, sizeof sums, sizeof *sums, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1)
        usleep(200000);
    for (int n = 0; rank == 0 && n < COUNT; n++)
        MPI_Accumulate(ones, 1, gaps, 1, 0, INTS, MPI_INT, MPI_SUM, window);
    for (int n = 0; rank == 0 && n < SHORT_ONES; n++)
        MPI_Accumulate(ones, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_fence(0, window);
    expect(sums[0], rank == 1 ? COUNT + SHORT_ONES : 0);
    expect(sums[INTS - 1], rank == 1 ? COUNT : 0);
    MPI_Win_free(&window);
    MPI_Type_free(&gaps);
}

/* The answers to gets with gaps must not pile up while the origin does not listen. */
static void gets_flood_a_target(void)
{
    static unsigned char exposed[2 * BYTES];
    unsigned char *got = NULL;
    MPI_Datatype gaps;
    MPI_Win window;
    MPI_Type_vector(BYTES / 256, 256, 512, MPI_BYTE, &gaps);
    MPI_Type_commit(&gaps);
    memset(exposed, rank, sizeof exposed);
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0) {
        got = allocate(COUNT, BYTES);
        for (int n = 0; n < COUNT; n++)
            MPI_Get(got + (size_t)n * BYTES, BYTES, MPI_BYTE, 1, 0, 1, gaps, window);
        usleep(200000);
    }
    MPI_Win_fence(0, window);
    for (size_t i = 0; rank == 0 && i < (size_t)COUNT * BYTES; i += 251)
        expect(got[i], 1);
    free(got);
    MPI_Win_free(&window);
    MPI_Type_free(&gaps);
}

int main(void)
{
    void (*const floods[])(void) = {all_flood_one_that_is_outside_mpi,
                                    two_flood_each_other,
                                    one_floods_itself,
                                    envelopes_are_the_flood,
                                    blocking_send_to_self_is_not_held_back,
                                    buffered_sends_end_before_their_receives,
                                    root_runs_ahead,
                                    accumulates_flood_a_target};
    start(MPI_THREAD_SINGLE);
    MPI_Barrier(MPI_COMM_WORLD);
    long before_mib = peak_mib();
    for (int i = 0; i < LENGTH(floods); i++) {
        floods[i]();
        MPI_Barrier(MPI_COMM_WORLD);
        printf("rank %d has grown by %ld MiB after flood %d\n", rank, peak_mib() - before_mib, i);
        expect_below(peak_mib() - before_mib, GROWTH_MIB);
    }
    /* Last, since the origin needs room for all that it gets. */
    gets_flood_a_target();
    if (rank)
        expect_below(peak_mib() - before_mib, GROWTH_MIB);
    return MPI_Finalize();
}
