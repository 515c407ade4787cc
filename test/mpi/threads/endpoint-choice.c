/* Each constructor gives the least-loaded endpoint, the lowest on a tie, the same on all ranks,
 * and a freed communicator gives its place back. The library is compared with a table of loads.
 * ranks: 3
 * env: MEP_ENDPOINTS=4
 * configurations: shm ofi mixed split
 */
#include "../../support/endpoint.h"
#include <omp.h>

enum { POOL = 4, SEED = 7 };
enum constructor {
    DUP,
    IDUP,
    DUP_WITH_INFO,
    SPLIT,
    SPLIT_TYPE,
    CREATE,
    CREATE_GROUP,
    CART_CREATE,
    CONSTRUCTORS
};

/* MPI_COMM_WORLD and MPI_COMM_SELF count as one user. */
static int load[POOL] = {1};

static int take_least_loaded(void)
{
    int least = 0;
    for (int e = 1; e < POOL; e++) {
        if (load[e] < load[least])
            least = e;
    }
    load[least]++;
    return least;
}

static void release(MPI_Comm *comm)
{
    load[agreed_endpoint(*comm)]--;
    MPI_Comm_free(comm);
}

static MPI_Comm construct(enum constructor constructor)
{
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm comm;
    MPI_Group group;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_group(world, &group);
    if (constructor == DUP)
        MPI_Comm_dup(world, &comm);
    else if (constructor == IDUP)
        MPI_Comm_idup(world, &comm, &request);
    else if (constructor == DUP_WITH_INFO)
        comm = duplicate_with("unknown_key", "2");
    else if (constructor == SPLIT)
        MPI_Comm_split(world, rank % 2, -rank, &comm);
    else if (constructor == SPLIT_TYPE)
        MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    else if (constructor == CREATE)
        MPI_Comm_create(world, group, &comm);
    else if (constructor == CREATE_GROUP)
        MPI_Comm_create_group(world, group, 0, &comm);
    else
        MPI_Cart_create(world, 1, &size, (int[]){true}, false, &comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Group_free(&group);
    return comm;
}

static MPI_Comm construct_and_check(enum constructor constructor)
{
    MPI_Comm comm = construct(constructor);
    int endpoint = agreed_endpoint(comm), least = take_least_loaded();
    if (endpoint != least)
        fprintf(stderr, "constructor %d chose badly\n", constructor);
    expect(endpoint, least);
    expect_working(comm);
    return comm;
}

static void first_duplicates(void)
{
    MPI_Comm comms[POOL];
    expect(reported(MPI_COMM_WORLD, "mep_endpoints"), POOL);
    expect(agreed_endpoint(MPI_COMM_WORLD), 0);
    expect(agreed_endpoint(MPI_COMM_SELF), 0);
    for (int c = 0; c < POOL; c++) {
        comms[c] = construct_and_check(DUP);
        expect(agreed_endpoint(comms[c]), (c + 1) % POOL);
    }
    release(&comms[2]);
    comms[2] = construct_and_check(DUP);
    expect(agreed_endpoint(comms[2]), 3);
    for (int c = 0; c < POOL; c++)
        release(&comms[c]);
}

/* Runs far past the size of the pool, and leaves holes all over it. */
static void random_lifetimes(void)
{
    enum { SLOTS = 2 * CONSTRUCTORS, STEPS = 40 };
    MPI_Comm comms[SLOTS];
    uint64_t random = SEED;
    for (int s = 0; s < SLOTS; s++)
        comms[s] = construct_and_check(s % CONSTRUCTORS);
    for (int step = 0; step < STEPS; step++) {
        MPI_Comm *comm = &comms[next_random(&random) % SLOTS];
        if (*comm != MPI_COMM_NULL)
            release(comm);
        else
            *comm = construct_and_check(next_random(&random) % CONSTRUCTORS);
    }
    for (int s = 0; s < SLOTS; s++) {
        if (comms[s] != MPI_COMM_NULL)
            release(&comms[s]);
    }
}

/* Communicators made at the same time may take the places in any order. */
static void check_batch_and_release(MPI_Comm *comms, int count)
{
    int surplus[POOL] = {0};
    for (int c = 0; c < count; c++) {
        surplus[agreed_endpoint(comms[c])]++;
        surplus[take_least_loaded()]--;
        expect_working(comms[c]);
    }
    for (int e = 0; e < POOL; e++)
        expect(surplus[e], 0);
    for (int c = 0; c < count; c++)
        release(&comms[c]);
}

static void concurrent_constructors(void)
{
    enum { PARENTS = 3, EACH = 2, COUNT = PARENTS * EACH };
    MPI_Comm parents[PARENTS], comms[COUNT];
    MPI_Request requests[COUNT];
    for (int p = 0; p < PARENTS; p++)
        parents[p] = construct_and_check(DUP);

    for (int c = 0; c < COUNT; c++)
        MPI_Comm_idup(MPI_COMM_WORLD, &comms[c], &requests[c]);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    check_batch_and_release(comms, COUNT);

    for (int nth = 0; nth < PARENTS; nth++) {
        int p = (nth + rank) % PARENTS;
        MPI_Comm_idup(parents[p], &comms[p], &requests[p]);
    }
    MPI_Waitall(PARENTS, requests, MPI_STATUSES_IGNORE);
    check_batch_and_release(comms, PARENTS);

#pragma omp parallel num_threads(PARENTS)
    {
        int thread = omp_get_thread_num();
        expect(omp_get_num_threads(), PARENTS);
        for (int c = 0; c < EACH; c++)
            comms[thread * EACH + c] = duplicate(parents[thread]);
    }
    check_batch_and_release(comms, COUNT);

    for (int p = 0; p < PARENTS; p++)
        release(&parents[p]);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    first_duplicates();
    random_lifetimes();
    concurrent_constructors();
    first_duplicates();
    return MPI_Finalize();
}
