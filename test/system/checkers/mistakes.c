/* Makes the mistakes that its arguments name, all on rank 1 of two. A comment marks each line that
 * a checker must blame. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONG = 100000 };
static int rank, zeros[LONG];
static void *volatile last_block;

/* By way of a volatile, so that the compiler sees no mistake. */
static int *hidden(void *block)
{
    last_block = block;
    block = last_block;
    last_block = NULL;
    return block;
}

static int *fresh(int count)
{
    return hidden(malloc(count * sizeof(int)));
}

/* Returns whether this rank is to receive. */
static int sent(int count)
{
    if (rank == 0)
        MPI_Send(zeros, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return rank == 1;
}

static void short_buffer(void)
{
    int *data = fresh(1);
    if (sent(2))
        MPI_Recv(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* short */
    free(data);
}

static void short_alloc_mem(void)
{
    int *data;
    MPI_Alloc_mem((LONG - 1) * sizeof(int), MPI_INFO_NULL, &data);
    if (sent(LONG))
        MPI_Recv(data, LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* alloc-mem */
    MPI_Free_mem(data);
}

static void short_for_type(void)
{
    MPI_Datatype evens;
    MPI_Type_vector(50, 1, 2, MPI_INT, &evens);
    MPI_Type_commit(&evens);
    int *data = fresh(98);
    if (sent(50))
        MPI_Recv(data, 1, evens, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* derived */
    MPI_Type_free(&evens);
    free(data);
}

static void short_for_sum(void)
{
    int *data = fresh(4 - rank);
    MPI_Allreduce(zeros, data, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* sum */
    free(data);
}

static void freed(void)
{
    int *data = fresh(LONG);
    free(hidden(data));
    if (sent(LONG))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
        MPI_Recv(data, LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* freed */
}

static void freed_early(void)
{
    if (!sent(1))
        return;
    MPI_Request request;
    int *data = fresh(1);
    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    free(data);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* early */
}

static void unfilled(void)
{
    int *data = fresh(LONG);
    if (sent(LONG - 1)) {
        MPI_Recv(data, LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (data[LONG - 1] == 12345) /* unfilled */
            puts("by chance");
    }
    free(data);
}

static void leak(void)
{
    /* A stale pointer in a register may hide one block. */
    for (int i = 0; rank == 1 && i < 10; i++)
        hidden(malloc(1000)); /* leak */
}

static int counter;
static atomic_int counted;

static void *count_first(void *unused)
{
    MPI_Barrier(MPI_COMM_SELF);
    counter++;
    /* Relaxed, and so it orders nothing. */
    atomic_store_explicit(&counted, 1, memory_order_relaxed);
    return unused;
}

static pthread_t after_count(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, count_first, NULL);
    while (!atomic_load_explicit(&counted, memory_order_relaxed))
        continue;
    return thread;
}

static void race(void)
{
    if (rank == 0)
        return;
    pthread_t thread = after_count();
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    counter++; /* race */
    pthread_join(thread, NULL);
}

static void race_with_send(void)
{
    if (rank == 0) {
        MPI_Recv(&counter, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    pthread_t thread = after_count();
    MPI_Send(&counter, 1, MPI_INT, 0, 0, MPI_COMM_WORLD); /* send-race */
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*make)(void);
    } mistakes[] = {{"short", short_buffer},
                    {"alloc-mem", short_alloc_mem},
                    {"derived", short_for_type},
                    {"sum", short_for_sum},
                    {"freed", freed},
                    {"early", freed_early},
                    {"unfilled", unfilled},
                    {"leak", leak},
                    {"race", race},
                    {"send-race", race_with_send}};
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int word = 1; word < argc; word++) {
        for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
            if (!strcmp(argv[word], mistakes[i].name))
                mistakes[i].make();
        }
    }
    MPI_Finalize();
    return 0;
}
