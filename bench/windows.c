/* The one-sided kernels. Rank 0 flushes each operation on rank 1, which waits inside MPI. */
#include "kernel.h"

enum { TARGET = 1 };

static void open_window(struct worker *worker, unsigned options)
{
    void *base;
    require(worker->bytes > 0, "a window needs a size");
    worker->operations = 1;
    buffers_reserve(worker, worker->bytes, false);
    worker->exposed = options & OWN_WINDOW ? allocate(worker->bytes) : NULL;
    if (worker->exposed)
        MPI_Win_create(worker->exposed, worker->bytes, 1, MPI_INFO_NULL, worker->comm,
                       &worker->window);
    else
        MPI_Win_allocate(worker->bytes, 1, MPI_INFO_NULL, worker->comm, &base, &worker->window);
    MPI_Win_lock_all(0, worker->window);
}

static void close_window(struct worker *worker)
{
    MPI_Win_unlock_all(worker->window);
    MPI_Win_free(&worker->window);
    free(worker->exposed);
}

static void write_target(struct worker *worker)
{
    MPI_Put(worker->out, worker->bytes, MPI_BYTE, TARGET, 0, worker->bytes, MPI_BYTE,
            worker->window);
    MPI_Win_flush(TARGET, worker->window);
}

static void read_target(struct worker *worker)
{
    MPI_Get(worker->in, worker->bytes, MPI_BYTE, TARGET, 0, worker->bytes, MPI_BYTE,
            worker->window);
    MPI_Win_flush(TARGET, worker->window);
}

/* Only the untimed step reads the data back. */
static void put(struct worker *worker)
{
    if (worker->rank == TARGET)
        return;
    fill(worker, worker->out, worker->round);
    write_target(worker);
    if (worker->whole) {
        read_target(worker);
        check(worker, worker->in, worker->round);
    }
}

static void open_get(struct worker *worker, unsigned options)
{
    open_window(worker, options);
    fill_whole(worker->out, worker->bytes, worker->round);
    if (worker->rank != TARGET)
        write_target(worker);
}

static void get(struct worker *worker)
{
    int last = worker->bytes - 1;
    if (worker->rank == TARGET)
        return;
    worker->in[last] = ~worker->out[last];
    read_target(worker);
    check_data(worker->whole ? memcmp(worker->in, worker->out, worker->bytes) == 0
                             : worker->in[last] == worker->out[last]);
}

/* The target's word counts the steps. */
static void open_counter(struct worker *worker, unsigned options)
{
    require(worker->bytes == sizeof worker->round, "the counter has 8 bytes");
    open_window(worker, options);
    memcpy(worker->out, &worker->round, sizeof worker->round);
    if (worker->rank != TARGET)
        write_target(worker);
}

static void fetch_and_add(struct worker *worker)
{
    uint64_t one = 1, before;
    if (worker->rank == TARGET)
        return;
    MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, TARGET, 0, MPI_SUM, worker->window);
    MPI_Win_flush(TARGET, worker->window);
    check_data(before == worker->round);
}

const struct kernel window_kernels[] = {
    {"put", open_window, put, close_window, 0},
    {"get", open_get, get, close_window, 0},
    {"fetch-and-op", open_counter, fetch_and_add, close_window, 0},
    {"put-created", open_window, put, close_window, OWN_WINDOW},
    {"get-created", open_get, get, close_window, OWN_WINDOW},
    {"fetch-and-op-created", open_counter, fetch_and_add, close_window, OWN_WINDOW},
    {0},
};
