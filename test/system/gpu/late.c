/* late [ask | threads]: a program that is not linked with CUDA. Rank 0 loads the driver in the
 * middle of its traffic, as the CUDA runtime does, and rank 1 never does. With "ask", it only
 * prints MPI's answer. With "threads", two threads have sent from the host's memory by then. The
 * variable TEST_LOADER has another thread do the loading, and TEST_DIRECT expects GPUDirect.
 */
#include "../../support/check.h"
#include "stand-in.h"
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#define TEXT(name) #name
#define DRIVER(name, ...) expect(((__typeof__(name) *)dlsym(driver, TEXT(name)))(__VA_ARGS__), 0)

enum { BYTES = 3 * MIB };

/* Where the stand-in puts its first allocation. */
#define FIRST_DEVICE_ADDRESS ((void *)((uintptr_t)1 << 45))

static void *driver;
static CUdeviceptr on_device;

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

/* Only the linker or the driver can tell that this is the host's, and it may soon be a device's. */
static void *bounce_mapped(void *address)
{
    void *page = mmap(address, KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bounce(page, 8);
    munmap(page, KIB);
    return NULL;
}

static void *load(void *unused)
{
    driver = dlopen("libcuda.so.1", RTLD_LAZY | (getenv("TEST_DIRECT") ? RTLD_GLOBAL : 0));
    return unused;
}

static void *allocate(void *unused)
{
    CUdevice device;
    CUcontext context;
    DRIVER(cuInit, 0);
    DRIVER(cuDeviceGet, &device, 0);
    DRIVER(cuDevicePrimaryCtxRetain, &context, device);
    DRIVER(cuCtxPushCurrent, context);
    DRIVER(cuMemAlloc, &on_device, BYTES);
    return unused;
}

static void run(void *(*work)(void *), bool in_thread)
{
    pthread_t thread;
    if (in_thread)
        expect(pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL), false);
    else
        work(NULL);
}

int main(int argc, char **argv)
{
    bool threads = argc > 1 && !strcmp(argv[1], "threads"), loader = getenv("TEST_LOADER");
    start(threads || loader ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    if (argc > 1 && !threads) {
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
        bounce_mapped(NULL);
        dlclose(library);
    }
    bounce(host, sizeof host);
    bounce_mapped(FIRST_DEVICE_ADDRESS);
    expect(is_loaded(), false);
    if (threads) {
        run(bounce_mapped, true);
        /* So that they do not queue for the linker's lock. */
        expect(rank == 1 || is_loaded(), true);
    }

    if (rank == 0)
        run(load, loader);
    /* Loaded, but not initialized. */
    if (getenv("TEST_PAUSE"))
        bounce_mapped(NULL);
    if (rank == 0)
        run(allocate, loader);
    bounce((void *)on_device, 8);
    bounce((void *)on_device, BYTES);
    if (rank == 0 && getenv("TEST_DIRECT"))
        expect(((struct stand_in_counts *)dlsym(driver, "stand_in_counts"))->copies, 0);
    bounce(host, sizeof host);
    bounce_mapped(NULL);
    expect(threads || is_loaded() == (rank == 0), true);
    return MPI_Finalize();
}
