/* On four nodes of four ranks, the counters show which ranks do a collective's network work.
 * ranks: 16
 * env: MPIR_CVAR_NUM_CLIQUES=4 MPIR_CVAR_CLIQUES_BY_BLOCK=1
 * configurations: shm
 */
#include "../../support/endpoint.h"
#include "../../support/forced.h"

enum { RANKS = 16, BYTES = 4 * KIB, ROOT = 5, TERMS = 64 * KIB };

static void broadcast(MPI_Comm comm)
{
    void *data = blank(BYTES);
    if (rank == ROOT)
        memcpy(data, payload(ROOT, 0), BYTES);
    MPI_Bcast(data, BYTES, MPI_BYTE, ROOT, comm);
    expect_received(data, payload(ROOT, 0), BYTES);
    free(data);
}

static void allreduce(MPI_Comm comm)
{
    static int terms[TERMS];
    for (int i = 0; i < TERMS; i++)
        terms[i] = i + rank;
    MPI_Allreduce(MPI_IN_PLACE, terms, TERMS, MPI_INT, MPI_SUM, comm);
    for (int i = 0; i < TERMS; i++)
        expect(terms[i], RANKS * i + RANKS * (RANKS - 1) / 2);
}

static long long bytes_to_other_nodes(void)
{
    return reported(MPI_COMM_WORLD, "mep_endpoint_bytes_sent") -
           reported(MPI_COMM_WORLD, "mep_endpoint_bytes_shared");
}

/* `shares` has a digit for each rank: how many times it sends `unit` bytes. */
static void expect_senders(const char *collective, void (*call)(MPI_Comm), const char *algorithm,
                           long long unit, const char *shares)
{
    adjust(MPI_COMM_WORLD, collective, algorithm);
    long long before = bytes_to_other_nodes();
    call(MPI_COMM_WORLD);
    long long sent = bytes_to_other_nodes() - before;
    expect(strcmp(last_algorithm(MPI_COMM_WORLD), algorithm), 0);
    expect(sent, (shares[rank + rank / 4] - '0') * unit);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    /* Until the boards are open, members send each other messages too. */
    for (int i = 0; i < 5; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    expect_senders("bcast", broadcast, "leader/k=4", BYTES, "0000 0300 0000 0000");
    expect_senders("bcast", broadcast, "flat", BYTES, "0000 0111 0000 0000");
    expect_senders("bcast", broadcast, "flat/senders=2", BYTES, "0000 0210 0000 0000");
    expect_senders("bcast", broadcast, "leader", BYTES, "0000 0200 0000 1000");
    expect_senders("bcast", broadcast, "knomial/k=2", BYTES, "0000 0110 0000 1000");
    expect_senders("bcast", broadcast, "knary/k=2", BYTES, "0000 0110 1000 0000");
    /* Halving and doubling among four nodes sends one and a half times a lane. */
    long long eighth = TERMS * sizeof(int) / 8;
    expect_senders("allreduce", allreduce, "pipeline", eighth, "3333 3333 3333 3333");
    expect_senders("allreduce", allreduce, "pipeline/senders=2", eighth, "6600 6600 6600 6600");
    return MPI_Finalize();
}
