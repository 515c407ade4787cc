/* Sums that round are the same on all ranks, in every call, and however the data moves.
 * ranks: 5
 * configurations: shm ofi mixed
 */
#include "../../support/forced.h"
#include <math.h>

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

/* A maximum with a NaN depends on which term is on the left. */
static void meet_nan(const char *algorithm)
{
    struct {
        double value;
        int place;
    } pair = {rank == 1 ? (double)NAN : rank, rank};
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Request request;
    adjust(comm, "allreduce", algorithm);
    MPI_Allreduce(&pair.value, &first[0], 1, MPI_DOUBLE, MPI_MAX, comm);
    MPI_Iallreduce(&pair.value, &first[1], 1, MPI_DOUBLE, MPI_MAX, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MAXLOC, comm);
    first[2] = pair.value;
    first[3] = pair.place;
    memcpy(sums, first, 4 * sizeof *sums);
    MPI_Bcast(sums, 4, MPI_DOUBLE, 0, comm);
    expect_first(4);
    MPI_Comm_free(&comm);
}

static void add_strided(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower, extent;
    MPI_Type_get_extent(*type, &lower, &extent);
    for (MPI_Aint at = 0; at != *count * extent; at += extent)
        *(double *)((char *)inout + at) += *(double *)((char *)in + at);
}

/* Each rank has its own stride, which may be none or run backwards. */
static void sum_with_own_gaps(void)
{
    enum { COUNT = 5000 };
    MPI_Aint stride = (MPI_Aint[]){1, 3, -2}[rank % 3], middle = MOST_TERMS / 2;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Type_create_resized(MPI_DOUBLE, 0, stride * (MPI_Aint)sizeof(double), &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_strided, true, &op);
    for (int i = 0; i < COUNT; i++)
        first[middle + i * stride] = i + rank;
    MPI_Allreduce(&first[middle], &sums[middle], COUNT, type, op, MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        expect(sums[middle + i * stride], size * i + size * (size - 1) / 2);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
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
    meet_nan("auto");
    meet_nan("recursive_doubling");
    sum_with_own_gaps();
    return MPI_Finalize();
}
