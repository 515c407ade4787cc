/* MPI sees what a copy of the program's has written, and is not overwritten by it, as soon as that
 * copy has returned. */
#include "device.h"
#include "stand-in.h"
#include <dlfcn.h>

enum { COUNT = 15 * MIB, ROUNDS = 4 };
enum call { SEND, RECEIVE, ALLREDUCE, PACK, CALLS };

/* The last words of a long copy land last. */
static void check(enum call call, int *tail, int count, int value)
{
    int *got = blank(count * sizeof *got), position = 0, expected = value;
    if (call == SEND) {
        MPI_Sendrecv(tail, count, MPI_INT, !rank, 0, got, count, MPI_INT, !rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    } else if (call == RECEIVE) {
        expected = *got;
        MPI_Sendrecv(got, count, MPI_INT, !rank, 0, tail, count, MPI_INT, !rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        copy_any(got, tail, count * sizeof *got);
    } else if (call == ALLREDUCE) {
        MPI_Allreduce(tail, got, count, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    } else {
        MPI_Pack(tail, count, MPI_INT, got, count * (int)sizeof *got, &position, MPI_COMM_WORLD);
    }
    expect(got[0], expected);
    expect(got[count - 1], expected);
    free(got);
}

static int *allocate(enum memory kind)
{
    CUdeviceptr start;
    CU(cuCtxPushCurrent(context));
    CU(allocate_on_device(&start, kind, COUNT * sizeof(int)));
    leave_context();
    return (int *)start;
}

static void copy_without_waiting(int *to, const int *from, int count)
{
    CUcontext left;
    CU(cuCtxPushCurrent(context));
    CU(cuMemcpy((uintptr_t)to, (uintptr_t)from, count * sizeof *to));
    CU(cuCtxPopCurrent(&left));
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    start_device();
    const struct stand_in_counts *counts = dlsym(RTLD_DEFAULT, "stand_in_counts");
    /* A GPU needs a long copy to fall behind, and the stand-in does not. */
    int long_count = counts ? 100000 : COUNT, value = 0;
    int *host = blank(COUNT * sizeof *host), *source = allocate(DEVICE);
    for (enum memory kind = DEVICE; kind <= POOLED; kind++) {
        for (enum call call = 0; call < CALLS; call++) {
            int *buffer = allocate(kind), *end = buffer + COUNT;
            long waits = counts ? counts->default_waits : 0;
            for (int round = 0; round < ROUNDS; round++) {
                int count = round % 2 ? 50000 : 2;
                value++;
                for (int i = 0; i < long_count; i++)
                    host[i] = value;
                copy_any(source, host, long_count * sizeof *host);
                MPI_Barrier(MPI_COMM_WORLD);
                copy_without_waiting(end - long_count, round == 3 ? host : source, long_count);
                check(call, end - count, count, value);
            }
            /* Kernels on the default stream still overlap with later calls. */
            if (counts && kind != POOLED)
                expect(counts->default_waits - waits, 1);
            CU(cuCtxPushCurrent(context));
            CU(cuMemFree((uintptr_t)buffer));
            leave_context();
        }
    }
    free(host);
    return MPI_Finalize();
}
