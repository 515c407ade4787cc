/* A trial's buffers, on the host or on a GPU. The driver is loaded as an application would. */
#include "check.h"

#include "memory/cuda/cuda_types.h"
#include "util/system.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static struct {
    CUresult (*init)(unsigned);
    CUresult (*error_name)(CUresult, const char **);
    CUresult (*count)(int *);
    CUresult (*get)(CUdevice *, int);
    CUresult (*bus)(char *, int, CUdevice);
    CUresult (*retain)(CUcontext *, CUdevice);
    CUresult (*push)(CUcontext);
    CUresult (*allocate)(CUdeviceptr *, size_t);
    CUresult (*copy)(CUdeviceptr, CUdeviceptr, size_t);
    CUresult (*synchronize)(void);
} cuda;

static CUcontext context;

static bool load(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return false;
    cuda.init = dlsym(driver, "cuInit");
    cuda.error_name = dlsym(driver, "cuGetErrorName");
    cuda.count = dlsym(driver, "cuDeviceGetCount");
    cuda.get = dlsym(driver, "cuDeviceGet");
    cuda.bus = dlsym(driver, "cuDeviceGetPCIBusId");
    cuda.retain = dlsym(driver, "cuDevicePrimaryCtxRetain");
    cuda.push = dlsym(driver, "cuCtxPushCurrent_v2");
    cuda.allocate = dlsym(driver, "cuMemAlloc_v2");
    cuda.copy = dlsym(driver, "cuMemcpy");
    cuda.synchronize = dlsym(driver, "cuCtxSynchronize");
    /* The youngest of them. */
    return cuda.retain;
}

static const char *name_of(CUresult result)
{
    const char *name = NULL;
    cuda.error_name(result, &name);
    return name ? name : "an unknown error";
}

static void must(CUresult result, const char *action)
{
    if (!result)
        return;
    printf("the CUDA driver failed to %s: %s\n", action, name_of(result));
    exit(EXIT_FAILURE);
}

void probe_gpus(void)
{
    int count = 0;
    if (!load())
        return;
    CUresult result = cuda.init(0) ?: cuda.count(&count);
    if (result)
        printf(SAYS_DEVICE "gpu0 down 0 the driver says %s\n", name_of(result));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        char bus[32];
        CUdevice device;
        result = cuda.get(&device, ordinal) ?: cuda.bus(bus, sizeof bus, device);
        printf(SAYS_DEVICE "gpu%d %s 0 %s\n", ordinal, result ? "down" : "up",
               result ? name_of(result) : bus);
    }
}

void choose_gpu(int ordinal)
{
    int count;
    CUdevice device;
    if (!load()) {
        puts("the CUDA driver cannot be loaded");
        exit(EXIT_FAILURE);
    }
    must(cuda.init(0), "start");
    must(cuda.count(&count), "count its devices");
    must(cuda.get(&device, count ? ordinal % count : 0), "find a device");
    must(cuda.retain(&context, device), "open a context");
    must(cuda.push(context), "enter a context");
}

void *buffer_new(size_t bytes)
{
    CUdeviceptr start;
    if (!context)
        return mep_alloc_pages(bytes);
    must(cuda.allocate(&start, bytes), "allocate memory");
    return (void *)(uintptr_t)start;
}

void buffer_copy(void *to, const void *from, size_t bytes)
{
    if (!context) {
        memcpy(to, from, bytes);
    } else if (bytes) {
        must(cuda.copy((uintptr_t)to, (uintptr_t)from, bytes), "copy");
        must(cuda.synchronize(), "finish a copy");
    }
}
