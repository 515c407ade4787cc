/* On the stand-in, for two ranks: long collectives move device buffers in chunks, through memory
 * that is pinned once, and short ones on the host take the short way although CUDA is running. With
 * the argument "node", the ranks share one. */
#include "device.h"
#include "stand-in.h"
#include <dlfcn.h>

enum { BYTES = 16 * MIB, CHUNKS = 16, COUNT = BYTES / sizeof(int) };
enum call { ALLREDUCE, IALLREDUCE, BCAST, ALLTOALL, CALLS };

static struct stand_in_counts *counts;

static void make(enum call call, void *out, void *in)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (call == ALLREDUCE)
        MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else if (call == IALLREDUCE)
        MPI_Iallreduce(MPI_IN_PLACE, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    else if (call == BCAST)
        MPI_Bcast(in, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
    else
        MPI_Alltoall(out, COUNT / 2, MPI_INT, in, COUNT / 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void count_copies(enum call call, const struct twins *out, const struct twins *in)
{
    long copies = counts->copies, pinned = counts->pinned, turns = counts->turns;
    counts->has_stored = false;
    make(call, out->buffer, in->buffer);
    /* Each chunk crosses once in each direction. */
    expect(counts->copies - copies, call == BCAST ? CHUNKS : 2 * CHUNKS);
    expect(counts->pinned - pinned, counts->copies - copies);
    /* Results leave before all input has come. */
    expect(call == BCAST || counts->turns > turns, true);
    make(call, out->model, in->model);
    expect_alike(in);
}

/* Only on the short way does a call that ends at once get no request of its own. */
static void short_way_on_host(void)
{
    MPI_Request requests[2];
    char *data = blank(MIB);
    for (int i = 0; i < 2; i++)
        MPI_Ibcast(data + i, 1, MPI_CHAR, 0, MPI_COMM_WORLD, &requests[i]);
    expect(rank || requests[0] == requests[1], true);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free(data);
}

/* A request that is never started holds its pinned memory, and touches hardly any of it. */
static void idle_memory_is_bounded(const struct twins *data)
{
    /* Each takes twice BYTES, since the buffer does not begin with a cache line. */
    enum { KEPT = 1024 * MIB / (2 * BYTES), REQUESTS = KEPT + 8 };
    MPI_Request requests[REQUESTS];
    for (int i = 0; i < REQUESTS; i++)
        MPI_Bcast_init(data->buffer, COUNT, MPI_INT, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[i]);
    for (int i = 0; i < REQUESTS; i++)
        MPI_Request_free(&requests[i]);
    expect(counts->unpins, 0);
    /* What stays, with this new size, is within 1 GiB. */
    MPI_Allreduce(MPI_IN_PLACE, data->buffer, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    expect(counts->unpins, REQUESTS - (KEPT - 1));
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    start_device();
    counts = dlsym(RTLD_DEFAULT, "stand_in_counts");
    /* A communicator's first calls do without the boards. */
    for (int i = 0; i < 100; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && !strcmp(argv[1], "node"))
        short_way_on_host();
    struct twins out = new_twins(DEVICE, BYTES), in = new_twins(DEVICE, BYTES);
    for (enum call call = 0; call < CALLS; call++)
        count_copies(call, &out, &in);
    expect(counts->pins, 2);
    idle_memory_is_bounded(&in);
    free_twins(&out);
    discard_twins(&in);
    return MPI_Finalize();
}
