/* The point-to-point kernels. Rank 2n works with rank 2n + 1. */
#include "kernel.h"

/* A burst is MAX_BURST messages, or as many as fit into BURST_BYTES. A halo's face is every other
 * block of an array. */
enum { MAX_BURST = 64, BURST_BYTES = 16 << 20, BLOCK_BYTES = 128 };

static void open_pingpong(struct worker *worker, unsigned options)
{
    worker->operations = 2;
    buffers_reserve(worker, worker->bytes, options & ALLOC_MEM);
}

static void pingpong(struct worker *worker)
{
    int partner = worker->rank ^ 1;
    bool first = worker->rank < partner;
    for (int leg = 0; leg < 2; leg++) {
        if (first == (leg == 0)) {
            fill(worker, worker->out, worker->round);
            MPI_Send(worker->out, worker->bytes, MPI_BYTE, partner, 0, worker->comm);
        } else {
            MPI_Recv(worker->in, worker->bytes, MPI_BYTE, partner, 0, worker->comm,
                     MPI_STATUS_IGNORE);
            check(worker, worker->in, worker->round);
        }
    }
}

static void open_burst(struct worker *worker, unsigned options)
{
    int fit = BURST_BYTES / (worker->bytes ? worker->bytes : 1);
    worker->operations = fit > MAX_BURST ? MAX_BURST : (fit ? fit : 1);
    buffers_reserve(worker, (size_t)worker->operations * worker->bytes, options & ALLOC_MEM);
}

static void post_receives(struct worker *worker, int source, MPI_Request requests[])
{
    for (int i = 0; i < worker->operations; i++)
        MPI_Irecv(worker->in + (size_t)i * worker->bytes, worker->bytes, MPI_BYTE, source, 0,
                  worker->comm, &requests[i]);
}

/* Messages that the program does not write all come from one buffer. */
static void post_sends(struct worker *worker, int target, MPI_Request requests[])
{
    for (int i = 0; i < worker->operations; i++) {
        unsigned char *data = worker->out + (worker->whole ? (size_t)i * worker->bytes : 0);
        if (worker->whole || i == 0)
            fill(worker, data, worker->round + i);
        MPI_Isend(data, worker->bytes, MPI_BYTE, target, 0, worker->comm, &requests[i]);
    }
}

static void check_burst(const struct worker *worker)
{
    for (int i = worker->whole ? 0 : worker->operations - 1; i < worker->operations; i++)
        check(worker, worker->in + (size_t)i * worker->bytes,
              worker->round + (worker->whole ? i : 0));
}

static void stream(struct worker *worker)
{
    MPI_Request requests[MAX_BURST];
    int partner = worker->rank ^ 1;
    if (worker->rank < partner) {
        post_sends(worker, partner, requests);
        MPI_Waitall(worker->operations, requests, MPI_STATUSES_IGNORE);
        MPI_Recv(NULL, 0, MPI_BYTE, partner, 1, worker->comm, MPI_STATUS_IGNORE);
    } else {
        post_receives(worker, partner, requests);
        MPI_Waitall(worker->operations, requests, MPI_STATUSES_IGNORE);
        check_burst(worker);
        MPI_Send(NULL, 0, MPI_BYTE, partner, 1, worker->comm);
    }
}

static void self(struct worker *worker)
{
    MPI_Request requests[2 * MAX_BURST];
    post_receives(worker, worker->rank, requests);
    post_sends(worker, worker->rank, requests + worker->operations);
    MPI_Waitall(2 * worker->operations, requests, MPI_STATUSES_IGNORE);
    check_burst(worker);
}

static void open_halo(struct worker *worker, unsigned options)
{
    require(worker->bytes && worker->bytes % BLOCK_BYTES == 0, "a face is whole blocks");
    worker->operations = 1;
    buffers_reserve(worker, 4 * (size_t)worker->bytes, options & ALLOC_MEM);
    MPI_Type_vector(worker->bytes / BLOCK_BYTES, BLOCK_BYTES, 2 * BLOCK_BYTES, MPI_BYTE,
                    &worker->face);
    MPI_Type_commit(&worker->face);
}

/* Visits every block of both faces, or else only the first and the last. */
static void visit_blocks(const struct worker *worker, bool incoming)
{
    size_t blocks = 2 * (size_t)worker->bytes / BLOCK_BYTES;
    for (size_t block = 0; block < blocks; block += worker->whole ? 1 : blocks - 1) {
        size_t at = 2 * block * BLOCK_BYTES;
        if (incoming)
            check_whole(worker->in + at, BLOCK_BYTES, worker->round + block);
        else
            fill_whole(worker->out + at, BLOCK_BYTES, worker->round + block);
    }
}

/* Each rank sends a face to either neighbour on a ring. */
static void halo(struct worker *worker)
{
    MPI_Request requests[4];
    int neighbours[2] = {(worker->rank + 1) % worker->size,
                         (worker->rank + worker->size - 1) % worker->size};
    size_t extent = 2 * (size_t)worker->bytes;
    visit_blocks(worker, false);
    for (int side = 0; side < 2; side++)
        MPI_Irecv(worker->in + side * extent, 1, worker->face, neighbours[!side], side,
                  worker->comm, &requests[side]);
    for (int side = 0; side < 2; side++)
        MPI_Isend(worker->out + side * extent, 1, worker->face, neighbours[side], side,
                  worker->comm, &requests[2 + side]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    visit_blocks(worker, true);
}

static void close_halo(struct worker *worker)
{
    MPI_Type_free(&worker->face);
}

const struct kernel message_kernels[] = {
    {"pingpong", open_pingpong, pingpong, NULL, 0},
    {"pingpong-used", open_pingpong, pingpong, NULL, USED},
    {"pingpong-alloc-mem", open_pingpong, pingpong, NULL, USED | ALLOC_MEM},
    {"stream", open_burst, stream, NULL, 0},
    {"stream-used", open_burst, stream, NULL, USED},
    {"self", open_burst, self, NULL, 0},
    {"halo", open_halo, halo, close_halo, 0},
    {0},
};
