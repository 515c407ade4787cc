/* Sums that round are the same on all ranks, in every call, and however the data moves.
 * ranks: 5
 * configurations: shm ofi mixed
 */
#include "forced.h"

enum { MOST_TERMS = 300000, CALLS = 12 };

static double terms[MOST_TERMS], first[MOST_TERMS], sums[MOST_TERMS];

static void expect_first(int count)
{
    expect(memcmp((void *)sums, (void *)first, count * sizeof *sums), 0);
}

static void sum_repeatedly(int count)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Allreduce(terms, first, count, MPI_DOUBLE, MPI_SUM, comm);
    memcpy(sums, first, count * sizeof *sums);
    MPI_Bcast(sums, count, MPI_DOUBLE, size - 1, MPI_COMM_WORLD);
    expect_first(count);
    for (int call = 0; call < CALLS; call++) {
        memcpy(sums, terms, count * sizeof *sums);
        MPI_Allreduce(call % 3 ? terms : MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, comm);
        expect_first(count);
    }
    MPI_Comm_free(&comm);
}

/* On a node the order is that of the ranks, from the right, so it is the same in every run. */
static void sum_in_each_way(int count)
{
    const char *const ways[] = {"shm", "shm_split", "cma", "adaptive"};
    MPI_Comm node;
    int members;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &members);
    for (int member = members - 1; member >= 0; member--) {
        memcpy(sums, terms, count * sizeof *sums);
        MPI_Bcast(sums, count, MPI_DOUBLE, member, node);
        for (int i = 0; i < count; i++)
            first[i] = member == members - 1 ? sums[i] : sums[i] + first[i];
    }
    for (int way = 0; way < LENGTH(ways); way++) {
        adjust(node, "allreduce", ways[way]);
        MPI_Allreduce(terms, sums, count, MPI_DOUBLE, MPI_SUM, node);
        expect_first(count);
    }
    MPI_Comm_free(&node);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    uint64_t stream = rank;
    for (int i = 0; i < MOST_TERMS; i++)
        terms[i] = next_random(&stream) / 3.0 / (1 + (next_random(&stream) >> i % 31));
    for (int count = 3; count <= MOST_TERMS; count *= 10) {
        sum_repeatedly(count);
        sum_in_each_way(count);
    }
    return MPI_Finalize();
}
