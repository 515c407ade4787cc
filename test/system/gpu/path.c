/* path BYTES [MODE]: rank 0 moves that much between devices to rank 1, twice. On the stand-in, each
 * then prints what the driver did. The modes:
 *
 *   put            by MPI_Put
 *   short          the receive overruns its allocation
 *   pool, virtual  with memory of that kind
 *   anew           the second time with new memory and data, at the old address
 */
#include "device.h"
#include "stand-in.h"
#include <dlfcn.h>

static void move(const struct twins *data, int bytes, MPI_Win window)
{
    if (window != MPI_WIN_NULL) {
        if (rank == 0)
            MPI_Put(data->buffer, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
        MPI_Win_fence(0, window);
    } else if (rank == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(data->buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        MPI_Irecv(data->buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int bytes = (int)strtol(argv[1], NULL, 10);
    const char *mode = argc > 2 ? argv[2] : "";
    MPI_Win window = MPI_WIN_NULL;
    start(MPI_THREAD_SINGLE);
    start_device();
    enum memory kind = !strcmp(mode, "pool") ? POOLED : !strcmp(mode, "virtual") ? VIRTUAL : DEVICE;
    struct twins data = new_twins(kind, rank == 1 && !strcmp(mode, "short") ? 8 : bytes);
    if (!strcmp(mode, "put")) {
        MPI_Win_create(data.buffer, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_fence(0, window);
    }
    move(&data, bytes, window);
    if (!strcmp(mode, "anew")) {
        discard_twins(&data);
        data = new_twins(kind, bytes);
    }
    move(&data, bytes, window);

    const struct stand_in_counts *counts = dlsym(dlopen(NULL, RTLD_LAZY), "stand_in_counts");
    if (counts)
        printf("%s copies=%ld pinned=%ld overlapped=%ld waits=%ld opens=%ld mapped=%ld\n",
               rank ? "receiver" : "sender", counts->copies, counts->pinned, counts->overlapped,
               counts->waits, counts->opens, counts->mapped);
    if (window != MPI_WIN_NULL)
        MPI_Win_free(&window);
    MPI_Bcast(data.model, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    free_twins(&data);
    return MPI_Finalize();
}
