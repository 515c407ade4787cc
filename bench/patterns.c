/* Kernels that communicate as applications do. Each rank sends to the next on a ring. */
#include "kernel.h"

/* A cube has EDGE^3 doubles. Scattered particles have three each. */
enum { FACES = 6, PARTITIONS = 16, MANY = 2048, SHUFFLE = 1237, EDGE = 64, WINDOW = 64 };

static int next_of(const struct worker *worker)
{
    return (worker->rank + 1) % worker->size;
}

static int previous_of(const struct worker *worker)
{
    return (worker->rank + worker->size - 1) % worker->size;
}

static unsigned char *slot(const struct worker *worker, unsigned char *buffer, int index)
{
    return buffer + (size_t)index * worker->bytes;
}

static void open_slots(struct worker *worker, int slots, int operations)
{
    worker->operations = operations;
    buffers_reserve(worker, (size_t)slots * worker->bytes, false);
    worker->requests = allocate(2 * (size_t)slots * sizeof(MPI_Request));
    worker->persistent_count = 0;
}

static void close_slots(struct worker *worker)
{
    for (int i = 0; i < worker->persistent_count; i++)
        MPI_Request_free(&worker->requests[i]);
    free(worker->requests);
}

static void check_slots(const struct worker *worker, int slots)
{
    for (int i = 0; i < slots; i++)
        check(worker, slot(worker, worker->in, i), worker->round + i);
}

static void open_sendrecv(struct worker *worker, unsigned options)
{
    (void)options;
    open_slots(worker, 1, 1);
}

static void sendrecv(struct worker *worker)
{
    fill(worker, worker->out, worker->round);
    MPI_Sendrecv(worker->out, worker->bytes, MPI_BYTE, next_of(worker), 0, worker->in,
                 worker->bytes, MPI_BYTE, previous_of(worker), 0, worker->comm, MPI_STATUS_IGNORE);
    check_slots(worker, 1);
}

static void open_persistent(struct worker *worker, unsigned options)
{
    (void)options;
    open_slots(worker, FACES, 1);
    worker->persistent_count = 2 * FACES;
    for (int face = 0; face < FACES; face++) {
        MPI_Recv_init(slot(worker, worker->in, face), worker->bytes, MPI_BYTE, previous_of(worker),
                      face, worker->comm, &worker->requests[face]);
        MPI_Send_init(slot(worker, worker->out, face), worker->bytes, MPI_BYTE, next_of(worker),
                      face, worker->comm, &worker->requests[FACES + face]);
    }
}

static void persistent(struct worker *worker)
{
    for (int face = 0; face < FACES; face++)
        fill(worker, slot(worker, worker->out, face), worker->round + face);
    MPI_Startall(2 * FACES, worker->requests);
    MPI_Waitall(2 * FACES, worker->requests, MPI_STATUSES_IGNORE);
    check_slots(worker, FACES);
}

/* Open MPI 5 has these calls, though it claims MPI 3.1. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_PARTITIONS
static void open_partitioned(struct worker *worker, unsigned options)
{
    (void)options;
    open_slots(worker, PARTITIONS, 1);
    worker->persistent_count = 2;
    MPI_Precv_init(worker->in, PARTITIONS, worker->bytes, MPI_BYTE, previous_of(worker), 0,
                   worker->comm, MPI_INFO_NULL, &worker->requests[0]);
    MPI_Psend_init(worker->out, PARTITIONS, worker->bytes, MPI_BYTE, next_of(worker), 0,
                   worker->comm, MPI_INFO_NULL, &worker->requests[1]);
}

static void partitioned(struct worker *worker)
{
    MPI_Startall(2, worker->requests);
    for (int part = 0; part < PARTITIONS; part++) {
        fill(worker, slot(worker, worker->out, part), worker->round + part);
        MPI_Pready(part, worker->requests[1]);
    }
    MPI_Waitall(2, worker->requests, MPI_STATUSES_IGNORE);
    check_slots(worker, PARTITIONS);
}
#endif

static void open_waitany(struct worker *worker, unsigned options)
{
    (void)options;
    open_slots(worker, MANY, MANY);
}

static void waitany(struct worker *worker)
{
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(slot(worker, worker->in, i), worker->bytes, MPI_BYTE, previous_of(worker), i,
                  worker->comm, &worker->requests[i]);
    MPI_Barrier(worker->comm);
    for (int i = 0; i < MANY; i++) {
        int tag = i * SHUFFLE % MANY;
        fill(worker, worker->out, worker->round + tag);
        MPI_Send(worker->out, worker->bytes, MPI_BYTE, next_of(worker), tag, worker->comm);
    }
    for (int i = 0, index; i < MANY; i++) {
        MPI_Waitany(MANY, worker->requests, &index, MPI_STATUS_IGNORE);
        check(worker, slot(worker, worker->in, index), worker->round + index);
    }
}

static void open_tags(struct worker *worker, unsigned options)
{
    (void)options;
    open_slots(worker, WINDOW, WINDOW);
}

/* All threads use MPI_COMM_WORLD. */
static void tags(struct worker *worker)
{
    for (int i = 0; i < WINDOW; i++)
        MPI_Irecv(slot(worker, worker->in, i), worker->bytes, MPI_BYTE, previous_of(worker),
                  worker->thread, MPI_COMM_WORLD, &worker->requests[i]);
    for (int i = 0; i < WINDOW; i++) {
        fill(worker, slot(worker, worker->out, i), worker->round + i);
        MPI_Isend(slot(worker, worker->out, i), worker->bytes, MPI_BYTE, next_of(worker),
                  worker->thread, MPI_COMM_WORLD, &worker->requests[WINDOW + i]);
    }
    MPI_Waitall(2 * WINDOW, worker->requests, MPI_STATUSES_IGNORE);
    check_slots(worker, WINDOW);
}

/* The point's size is that of an element. Both datatypes start with the cube's first. */
static void open_typed(struct worker *worker, unsigned options)
{
    require(worker->bytes == sizeof(double), "the elements are doubles");
    worker->operations = 1;
    buffers_reserve(worker, sizeof(double[EDGE][EDGE][EDGE]), false);
    if (options & SCATTERED) {
        int places[EDGE * EDGE] = {0};
        for (unsigned i = 1; i < EDGE * EDGE; i++)
            places[i] = places[i - 1] + 3 + (int)(i * 2654435761U % 29);
        MPI_Type_create_indexed_block(EDGE * EDGE, 3, places, MPI_DOUBLE, &worker->face);
    } else {
        MPI_Type_create_subarray(3, (int[]){EDGE, EDGE, EDGE}, (int[]){EDGE, EDGE, 1},
                                 (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, &worker->face);
    }
    MPI_Type_commit(&worker->face);
}

static void typed(struct worker *worker)
{
    fill(worker, worker->out, worker->round);
    MPI_Sendrecv(worker->out, 1, worker->face, next_of(worker), 0, worker->in, 1, worker->face,
                 previous_of(worker), 0, worker->comm, MPI_STATUS_IGNORE);
    check_slots(worker, 1);
}

static void close_typed(struct worker *worker)
{
    MPI_Type_free(&worker->face);
}

const struct kernel pattern_kernels[] = {
    {"sendrecv", open_sendrecv, sendrecv, close_slots, 0},
    {"persistent", open_persistent, persistent, close_slots, 0},
#ifdef HAS_PARTITIONS
    {"partitioned", open_partitioned, partitioned, close_slots, 0},
#endif
    {"waitany", open_waitany, waitany, close_slots, 0},
    {"tags", open_tags, tags, close_slots, 0},
    {"face", open_typed, typed, close_typed, 0},
    {"particles", open_typed, typed, close_typed, SCATTERED},
    {0},
};
