/* late [ask]: a program that is not linked with CUDA. Rank 0 loads the driver in the middle of its
 * traffic, as the CUDA runtime does, and rank 1 never does. With "ask", it only prints MPI's
 * answer.
 */
#include "../../support/check.h"
#include <cuda.h>
#include <dlfcn.h>

#define TEXT(name) #name
#define DRIVER(name, ...) expect(((__typeof__(name) *)dlsym(driver, TEXT(name)))(__VA_ARGS__), 0)

enum { BYTES = 3 * MIB };

static bool is_loaded(void)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
}

/* Rank 1's message comes back after a stay in rank 0's buffer. */
static void bounce(void *buffer, int bytes)
{
    static int nth;
    const unsigned char *sent = payload(1, nth++);
    if (rank == 0) {
        MPI_Recv(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    void *back = blank(bytes);
    MPI_Send(sent, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(back, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(back, sent, bytes);
    free(back);
}

int main(int argc, char **argv)
{
    (void)argv;
    start(MPI_THREAD_SINGLE);
    if (argc > 1) {
        printf("cuda=%d hip=%d\n", MPIX_Query_cuda_support(), MPIX_Query_hip_support());
        return MPI_Finalize();
    }
    char host[8];
    bounce(host, sizeof host);
    /* Other libraries come and go. */
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(round ? "libresolv.so.2" : "libanl.so.1", RTLD_LAZY);
        expect(library != NULL, true);
        bounce(host, sizeof host);
        dlclose(library);
    }
    bounce(host, sizeof host);
    expect(is_loaded(), false);

    void *driver = rank == 0 ? dlopen("libcuda.so.1", RTLD_LAZY) : NULL;
    CUdeviceptr buffer = 0;
    /* Loaded, but not initialized. */
    if (getenv("TEST_PAUSE"))
        bounce(host, sizeof host);
    if (rank == 0) {
        CUdevice device;
        CUcontext context;
        DRIVER(cuInit, 0);
        DRIVER(cuDeviceGet, &device, 0);
        DRIVER(cuDevicePrimaryCtxRetain, &context, device);
        DRIVER(cuCtxPushCurrent, context);
        DRIVER(cuMemAlloc, &buffer, BYTES);
    }
    bounce((void *)buffer, 8);
    bounce((void *)buffer, BYTES);
    expect(is_loaded(), rank == 0);
    return MPI_Finalize();
}
