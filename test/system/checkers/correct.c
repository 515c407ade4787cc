/* A correct program that moves data in every way, into fresh memory, and looks at all that arrives.
 * No checker may have anything to say about it. */
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <threads.h>

enum { LONG = 70000, THREADS = 3, ROUNDS = 9 };
static const int counts[] = {1, 100, 5000, LONG};
static int rank, size, next, previous;

static int *fresh(int count)
{
    return malloc(count * sizeof(int));
}

static int *fill(int *data, int count, int base)
{
    for (int i = 0; i < count; i++)
        data[i] = base + i;
    return data;
}

static void expect(const int *data, int count, int base)
{
    for (int i = 0; i < count; i++)
        assert(data[i] == base + i);
}

static void ring(MPI_Comm comm, int tag, int count, long pause_ns)
{
    int *out = fill(fresh(count), count, rank), *in = fresh(count);
    MPI_Request requests[2];
    MPI_Irecv(in, count, MPI_INT, previous, tag, comm, &requests[0]);
    MPI_Isend(out, count, MPI_INT, next, tag, comm, &requests[1]);
    /* Meanwhile the background thread moves the data. */
    thrd_sleep(&(struct timespec){0, pause_ns}, NULL);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    expect(in, count, previous);
    free(in);
    free(out);
}

static void one_way(int *data, int count)
{
    if (rank == 0) {
        MPI_Send(fill(data, count, 7), count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else if (rank == 1) {
        MPI_Recv(data, count, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(data, count, 7);
    }
}

static void messages(int count)
{
    ring(MPI_COMM_WORLD, 1, count, 0);
    ring(MPI_COMM_WORLD, 1, count, 20000000);
    int *data = fresh(count);
    one_way(data, count);
    free(data);
    MPI_Alloc_mem(count * (MPI_Aint)sizeof(int), MPI_INFO_NULL, &data);
    one_way(data, count);
    MPI_Free_mem(data);
}

/* Padding is never set, and programs send it all the same. */
static void padding(int count)
{
    struct padded {
        char letter;
        int number;
    } *items = malloc(count * sizeof *items);
    for (int i = 0; i < count; i++) {
        items[i].letter = 'a';
        items[i].number = rank + i;
    }
    MPI_Sendrecv_replace(items, count * (int)sizeof *items, MPI_BYTE, next, 2, previous, 2,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(items, count * (int)sizeof *items, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        assert(items[i].letter == 'a' && items[i].number == size - 1 + i);
    free(items);
}

static void derived(int count)
{
    MPI_Datatype evens, apart;
    MPI_Type_vector(count, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);
    int *out = fresh(2 * count - 1), *in = fresh(2 * count - 1), on_stack = 0;
    for (int i = 0; i < 2 * count; i += 2)
        out[i] = rank + i;
    MPI_Sendrecv(out, 1, evens, next, 3, in, 1, evens, previous, 3, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * count; i += 2)
        assert(in[i] == previous + i);

    /* What lies between the parts of this one is not the program's. */
    MPI_Aint places[2];
    MPI_Get_address(in, &places[0]);
    MPI_Get_address(&on_stack, &places[1]);
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &apart);
    MPI_Type_commit(&apart);
    MPI_Sendrecv((int[]){4, 5}, 2, MPI_INT, next, 3, MPI_BOTTOM, 1, apart, previous, 3,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    assert(in[0] == 4 && on_stack == 5);
    MPI_Type_free(&apart);
    MPI_Type_free(&evens);
    free(in);
    free(out);
}

static void collectives(int count)
{
    int *own = fill(fresh(count), count, rank * count), *all = fresh(size * count);
    int *other = fresh(size * count), *most = fresh(count), *part = fresh(count), unused;
    MPI_Allgather(own, count, MPI_INT, all, count, MPI_INT, MPI_COMM_WORLD);
    expect(all, size * count, 0);
    MPI_Alltoall(all, count, MPI_INT, other, count, MPI_INT, MPI_COMM_WORLD);
    expect(other + (size_t)next * count, count, rank * count);
    MPI_Request request;
    MPI_Iallreduce(own, most, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    thrd_sleep(&(struct timespec){0, 2000000}, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(most, count, (size - 1) * count);
    /* Only the root's buffer counts in these. */
    MPI_Scatter(rank ? &unused : all, count, MPI_INT, part, count, MPI_INT, 0, MPI_COMM_WORLD);
    expect(part, count, rank * count);
    MPI_Gather(rank ? own : MPI_IN_PLACE, count, MPI_INT, rank ? &unused : all, count, MPI_INT, 0,
               MPI_COMM_WORLD);
    MPI_Reduce(own, rank ? &unused : most, count, MPI_INT, MPI_MIN, 0, MPI_COMM_WORLD);
    expect(most, rank ? 0 : count, 0);
    MPI_Recv(&unused, count, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    free(own), free(all), free(other), free(most), free(part);
}

static void use_window(MPI_Win window, const int *base, int count)
{
    int *out = fill(fresh(count), count, rank), *in = fresh(count), before;
    MPI_Win_fence(0, window);
    MPI_Accumulate(out, 1, MPI_INT, rank, 0, 1, MPI_INT, MPI_REPLACE, window);
    MPI_Win_fence(0, window);
    MPI_Put(out, count, MPI_INT, next, 0, count, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    expect(base, count, previous);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window);
    MPI_Get(in, count, MPI_INT, next, 0, count, MPI_INT, window);
    MPI_Win_flush(next, window);
    MPI_Fetch_and_op(&size, &before, MPI_INT, next, 0, MPI_SUM, window);
    MPI_Win_unlock(next, window);
    expect(in, count, rank);
    assert(before == rank);
    MPI_Win_free(&window);
    free(in), free(out);
}

static void windows(int count)
{
    MPI_Win window;
    MPI_Aint bytes = count * (MPI_Aint)sizeof(int);
    int *base = fresh(count);
    MPI_Win_create(base, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    use_window(window, base, count);
    free(base);
    MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    use_window(window, base, count);
}

static void files(int count)
{
    MPI_File file;
    MPI_Datatype dealt;
    MPI_Request request;
    int *out = fill(fresh(count), count, rank), *in = fresh(count), *again = fresh(count);
    MPI_File_open(MPI_COMM_WORLD, "data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &dealt);
    MPI_Type_commit(&dealt);
    MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, dealt, "native",
                      MPI_INFO_NULL);
    MPI_File_write_all(file, out, count, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, in, count, MPI_INT, MPI_STATUS_IGNORE);
    expect(in, count, rank);
    MPI_File_iread_at(file, 0, again, count, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(again, count, rank);
    MPI_File_close(&file);
    MPI_Type_free(&dealt);
    free(again), free(in), free(out);
}

static struct worker {
    pthread_t thread;
    MPI_Comm comm;
    int number;
} workers[THREADS];
static int baton;

static void *work(void *argument)
{
    const struct worker *self = argument;
    for (int round = 0; round < ROUNDS; round++) {
        ring(self->comm, 0, round % 8 ? 100 : LONG / 8, 0);
        ring(MPI_COMM_WORLD, 10 + self->number, round % 8 ? 100 : LONG / 8, 0);
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "key", "value");
        MPI_Info_free(&info);
    }
    int sum;
    MPI_Allreduce(&self->number, &sum, 1, MPI_INT, MPI_SUM, self->comm);
    assert(sum == size * self->number);
    /* Only messages order these threads. */
    if (self->number > 0)
        MPI_Recv(NULL, 0, MPI_INT, 0, self->number, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    baton++;
    if (self->number < THREADS - 1)
        MPI_Send(NULL, 0, MPI_INT, 0, self->number + 1, MPI_COMM_SELF);
    return NULL;
}

static void threads(void)
{
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        MPI_Comm_free(&workers[i].comm);
    }
    assert(baton == THREADS);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        padding(counts[i]);
        messages(counts[i]);
        derived(counts[i]);
        collectives(counts[i]);
        windows(counts[i]);
    }
    files(5000);
    threads();
    MPI_Finalize();
    return 0;
}
