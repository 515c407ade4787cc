/* A sum that rounds is the same in every form of the call, with boards and without, and on a node
 * that works in levels. Its topology is loaded once.
 * ranks: 11
 * configurations: shm mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include "../../support/endpoint.h"
#include <dlfcn.h>

enum { MOST_TERMS = 22000, CALLS = 9, BOARDS = 256 };
enum kind { ALLREDUCE, REDUCE, REDUCE_SCATTER, SCAN, KINDS };

static double terms[MOST_TERMS], first[KINDS][MOST_TERMS], sums[MOST_TERMS];
static int loads;

int hwloc_topology_load(void *topology);
int hwloc_topology_load(void *topology)
{
    int (*load)(void *);
    *(void **)&load = dlsym(RTLD_NEXT, "hwloc_topology_load");
    loads++;
    return load(topology);
}

#define IN_FORM(name, Name, ...)                                                                   \
    (form == 0   ? MPI_##Name(__VA_ARGS__, comm)                                                   \
     : form == 1 ? MPI_I##name(__VA_ARGS__, comm, &request)                                        \
                 : MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request))

static void sum(enum kind kind, int form, int count, double *result, MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    memset(result, 0, sizeof sums);
    if (kind == ALLREDUCE)
        IN_FORM(allreduce, Allreduce, terms, result, count, MPI_DOUBLE, MPI_SUM);
    else if (kind == REDUCE)
        IN_FORM(reduce, Reduce, terms, result, count, MPI_DOUBLE, MPI_SUM, size - 2);
    else if (kind == SCAN)
        IN_FORM(scan, Scan, terms, result, count, MPI_DOUBLE, MPI_SUM);
    else
        IN_FORM(reduce_scatter_block, Reduce_scatter_block, terms, result, count / size, MPI_DOUBLE,
                MPI_SUM);
    if (form == 2)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == 2)
        MPI_Request_free(&request);
}

/* Returns whether the boards had a part in it. */
static bool compare(int count)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    long long shared = reported(comm, "mep_endpoint_bytes_shared");
    for (int call = 0; call < CALLS * KINDS; call++) {
        sum(call % KINDS, call % 3, count, sums, comm);
        expect(memcmp((void *)sums, (void *)first[call % KINDS], sizeof sums), 0);
    }
    shared = reported(comm, "mep_endpoint_bytes_shared") - shared;
    MPI_Comm_free(&comm);
    return shared > 0;
}

static void sum_first(int count)
{
    for (int kind = 0; kind < KINDS; kind++) {
        MPI_Comm comm = duplicate(MPI_COMM_WORLD);
        sum(kind, 0, count, first[kind], comm);
        MPI_Comm_free(&comm);
    }
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    loads = 0;
    uint64_t stream = rank;
    for (int i = 0; i < MOST_TERMS; i++)
        terms[i] = next_random(&stream) / 3.0 / (1 + (next_random(&stream) >> i % 31));
    for (int count = 22; count <= MOST_TERMS; count *= 10) {
        sum_first(count);
        expect(compare(count), true);
    }

    static MPI_Comm others[BOARDS];
    for (int i = 0; i < BOARDS; i++) {
        others[i] = duplicate(MPI_COMM_WORLD);
        for (int call = 0; call < 5; call++)
            MPI_Barrier(others[i]);
    }
    expect(compare(MOST_TERMS), false);
    for (int i = 0; i < BOARDS; i++)
        MPI_Comm_free(&others[i]);
    MPI_Allreduce(MPI_IN_PLACE, &loads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(loads, getenv("MPIR_CVAR_NUM_CLIQUES") ? 0 : 1);
    return MPI_Finalize();
}
