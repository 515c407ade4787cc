/* Many collectives are under way on one communicator, and end in any order. Blocking ones come
 * between them, and ranks start persistent ones in different orders.
 * ranks: 4
 * configurations: shm ofi mixed
 */
#include "../../support/check.h"

enum { CALLS = 300, PERSISTENT = 12, STARTS = 8, MOST_INTS = 20000, KINDS = 5 };

static struct call {
    int count, kind;
    int *out, *in;
} calls[CALLS];

static MPI_Request requests[CALLS];
static uint64_t own_stream;

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i];
}

static void fill(int number, int start)
{
    const struct call *call = &calls[number];
    for (int i = 0; i < size * call->count; i++) {
        call->out[i] = number + start + i * (rank + 1);
        call->in[i] = call->kind == 1 && rank == number % size ? call->out[i] : -1;
    }
}

#define BEGIN(name, Name, ...)                                                                     \
    (persistent ? MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &requests[number])           \
                : MPI_I##name(__VA_ARGS__, comm, &requests[number]))

/* The operation and the datatype are freed while the call still needs them. */
static void begin(int number, bool persistent, MPI_Comm comm)
{
    struct call *call = &calls[number];
    int count = call->count = number % 7 ? 1 + number % 50 : MOST_INTS;
    call->kind = number % KINDS;
    call->out = malloc(size * count * sizeof(int));
    call->in = malloc(size * count * sizeof(int));
    fill(number, 0);
    MPI_Op op;
    MPI_Datatype type;
    MPI_Op_create(add, true, &op);
    MPI_Type_contiguous(count, MPI_INT, &type);
    MPI_Type_commit(&type);
    if (call->kind == 0)
        BEGIN(allreduce, Allreduce, call->out, call->in, count, MPI_INT, number % 2 ? op : MPI_SUM);
    else if (call->kind == 1)
        BEGIN(bcast, Bcast, call->in, 1, type, number % size);
    else if (call->kind == 2)
        BEGIN(alltoall, Alltoall, call->out, 1, type, call->in, count, MPI_INT);
    else if (call->kind == 3)
        BEGIN(scan, Scan, call->out, call->in, count, MPI_INT, op);
    else
        BEGIN(allgather, Allgather, call->out, count, MPI_INT, call->in, 1, type);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
}

static void verify(int number, int start)
{
    const struct call *call = &calls[number];
    int count = call->count, base = number + start, summed = call->kind ? rank + 1 : size;
    for (int i = 0; i < (call->kind == 2 || call->kind == 4 ? size * count : count); i++) {
        if (call->kind == 1)
            expect(call->in[i], base + i * (number % size + 1));
        else if (call->kind == 2)
            expect(call->in[i], base + (rank * count + i % count) * (i / count + 1));
        else if (call->kind == 4)
            expect(call->in[i], base + i % count * (i / count + 1));
        else
            expect(call->in[i], summed * base + i * summed * (summed + 1) / 2);
    }
}

static void shuffle(int order[], int count)
{
    for (int i = 0; i < count; i++) {
        int other = (int)(next_random(&own_stream) % (i + 1));
        order[i] = i == other ? i : order[other];
        order[other] = i;
    }
}

static void finish(int count, int start)
{
    int order[CALLS];
    shuffle(order, count);
    for (int i = 0; i < count; i++) {
        for (int done = 0; i % 2 && !done;)
            MPI_Test(&requests[order[i]], &done, MPI_STATUS_IGNORE);
        MPI_Wait(&requests[order[i]], MPI_STATUS_IGNORE);
        verify(order[i], start);
    }
}

static void release(int count)
{
    for (int number = 0; number < count; number++) {
        free(calls[number].out);
        free(calls[number].in);
    }
}

static void sum_ranks(MPI_Comm comm)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    expect(sum, size * (size - 1) / 2);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    own_stream = rank;
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    for (int number = 0; number < CALLS; number++) {
        begin(number, false, comm);
        if (number % 100 == 70)
            sum_ranks(comm);
    }
    MPI_Comm_free(&comm);
    finish(CALLS, 0);
    release(CALLS);

    for (int number = 0; number < PERSISTENT; number++)
        begin(number, true, MPI_COMM_WORLD);
    for (int start = 0; start < STARTS; start++) {
        int order[PERSISTENT];
        shuffle(order, PERSISTENT);
        for (int i = 0; i < PERSISTENT; i++) {
            fill(order[i], start);
            MPI_Start(&requests[order[i]]);
            if (i == rank)
                sum_ranks(MPI_COMM_WORLD);
        }
        if (start % 2)
            MPI_Waitall(PERSISTENT, requests, MPI_STATUSES_IGNORE);
        finish(PERSISTENT, start);
    }
    for (int number = 0; number < PERSISTENT; number++)
        MPI_Request_free(&requests[number]);
    release(PERSISTENT);
    return MPI_Finalize();
}
