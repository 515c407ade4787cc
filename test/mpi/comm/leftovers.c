/* A message that nobody received before its communicator was freed arrives on no later one.
 * ranks: 4
 * configurations: shm ofi mixed split
 */
#include "../../support/check.h"
#include <omp.h>

enum { ROUNDS = 80, THREADS = 2, LEFT = -1 };
enum { GENERATIONS = 4096 };
enum constructor { DUP, IDUP, SPLIT, CREATE_GROUP, FROM_GROUP, INTER, MERGE, CONSTRUCTORS };

/* Between the even and the odd ranks. */
static MPI_Comm join_halves(MPI_Comm parent)
{
    MPI_Comm half, comm;
    MPI_Comm_split(parent, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, parent, !(rank % 2), 0, &comm);
    MPI_Comm_free(&half);
    return comm;
}

static MPI_Comm construct(MPI_Comm parent, enum constructor constructor)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Group group;
    char name[16];
    snprintf(name, sizeof name, "thread %d", omp_get_thread_num());
    MPI_Comm_group(parent, &group);
    if (constructor == DUP) {
        comm = duplicate(parent);
    } else if (constructor == IDUP) {
        MPI_Comm_idup(parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (constructor == SPLIT) {
        MPI_Comm_split(parent, 0, rank, &comm);
    } else if (constructor == CREATE_GROUP) {
        MPI_Comm_create_group(parent, group, 0, &comm);
    } else if (constructor == FROM_GROUP) {
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    } else if (constructor == INTER) {
        comm = join_halves(parent);
    } else {
        MPI_Comm inter = join_halves(parent);
        MPI_Intercomm_merge(inter, rank % 2, &comm);
        MPI_Comm_free(&inter);
    }
    MPI_Group_free(&group);
    return comm;
}

static void leave_messages(MPI_Comm parent)
{
    int left[100] = {LEFT};
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm comm = construct(parent, round % CONSTRUCTORS);
        int got = LEFT, own, peers;
        MPI_Comm_rank(comm, &own);
        MPI_Comm_size(comm, &peers);
        int next = (own + 1) % peers, previous = (own + peers - 1) % peers;
        MPI_Sendrecv(&round, 1, MPI_INT, next, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                     comm, MPI_STATUS_IGNORE);
        expect(got, round);
        MPI_Send(left, 1, MPI_INT, next, 0, comm);
        MPI_Send(left, LENGTH(left), MPI_INT, next, 1, comm);
        /* In the other rounds they may still be under way. */
        if (round % 2)
            MPI_Probe(previous, 1, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
}

/* Rank 0 sends when rank 1 has freed the communicator, made and freed `reuses` others, and holds so
 * many more that one of them has the id. */
static void send_late(enum constructor constructor, int reuses)
{
    MPI_Comm old = construct(MPI_COMM_WORLD, constructor), later[ROUNDS];
    if (rank == 1)
        MPI_Comm_free(&old);
    for (int i = 0; rank == 1 && i < reuses; i++) {
        later[0] = duplicate(MPI_COMM_SELF);
        MPI_Comm_free(&later[0]);
    }
    for (int i = 0; i < ROUNDS; i++)
        later[i] = duplicate(MPI_COMM_SELF);
    MPI_Barrier(MPI_COMM_WORLD);
    int target = constructor == INTER ? 0 : constructor == MERGE ? size / 2 : 1;
    if (rank == 0)
        MPI_Send(&(int){LEFT}, 1, MPI_INT, target, 0, old);
    if (rank != 1)
        MPI_Comm_free(&old);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < ROUNDS; i++) {
        int found;
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, later[i], &found, MPI_STATUS_IGNORE);
        expect(found, false);
        MPI_Comm_free(&later[i]);
    }
}

/* Those of freed communicators must not count against the limit for ever: the sends would wait. */
static void leave_more_than_the_limit(void)
{
    for (int round = 0; round < 400; round++) {
        MPI_Comm comm = duplicate(MPI_COMM_WORLD);
        for (int i = 0; rank == 0 && i < 32; i++)
            MPI_Send(payload(0, 0), 8 * KIB, MPI_BYTE, 1, 0, comm);
        MPI_Comm_free(&comm);
    }
}

static void leave_partitioned_sends(void)
{
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm = duplicate(MPI_COMM_WORLD);
        MPI_Request request, unmatched;
        int value = rank ? LEFT : round;
        if (rank == 0) {
            MPI_Psend_init(&value, 1, 1, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &request);
            MPI_Psend_init(&value, 1, 1, MPI_INT, 1, 0, comm, MPI_INFO_NULL, &unmatched);
            MPI_Request_free(&unmatched);
        } else if (rank == 1) {
            MPI_Precv_init(&value, 1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &request);
        }
        if (rank < 2) {
            MPI_Start(&request);
            if (rank == 0)
                MPI_Pready(0, request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Request_free(&request);
            expect(value, round);
        }
        MPI_Comm_free(&comm);
    }
}

int main(void)
{
    MPI_Comm parents[THREADS];
    start(MPI_THREAD_MULTIPLE);
    for (int constructor = 0; constructor < CONSTRUCTORS; constructor++)
        send_late(constructor, 20);
    send_late(DUP, GENERATIONS - 1);
    /* From here on, the ids have their highest bit set. */
    send_late(DUP, GENERATIONS / 2);
    leave_more_than_the_limit();
    leave_partitioned_sends();
    leave_messages(MPI_COMM_WORLD);
    for (int thread = 0; thread < THREADS; thread++)
        parents[thread] = duplicate(MPI_COMM_WORLD);
#pragma omp parallel num_threads(THREADS)
    leave_messages(parents[omp_get_thread_num()]);
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_free(&parents[thread]);
    return MPI_Finalize();
}
