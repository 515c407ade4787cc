/* Most programs load the driver only after MPI_Init, at their first CUDA call. So where one is
 * installed, an address that may be a device's has us ask the dynamic linker for news. */
#include "memory/cuda/driver.h"

#include "engine/endpoint.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#define DRIVER "libcuda.so.1"

enum { MAX_DEVICES = 64 };
enum driver_state { IGNORED, AWAITED, LOADED };

bool mep_gpu_ruled_out;
struct mep_cuda mep_cuda;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum driver_state state;
static bool is_warner, is_threaded;

static void bind_calls(void *driver)
{
    const char *missing = NULL;
#define BIND(name, suffix, ...) mep_cuda.name = dlsym(driver, #name suffix);
#define REQUIRE(name, suffix, ...) missing = mep_cuda.name ? missing : #name suffix;
    MEP_CUDA_CALLS(BIND)
    MEP_CUDA_NEWER_CALLS(BIND)
    MEP_CUDA_CALLS(REQUIRE)
    if (missing)
        mep_say(DRIVER " has no %s, so device buffers will not work: use CUDA 11 or later",
                missing);
    /* MPIX_Query_cuda_support may find a driver that was off the search path at start. */
    if (mep_gpu_ruled_out && !missing)
        mep_gpu_ruled_out = false;
    /* Release, paired with the acquire in is_loaded, for mep_cuda. */
    atomic_store_explicit(&state, missing ? IGNORED : LOADED, memory_order_release);
}

/* Returns whether dlopen found it. */
static bool open_driver(int flags)
{
    void *driver = dlopen(DRIVER, RTLD_LAZY | flags);
    if (!driver)
        return false;
    pthread_mutex_lock(&lock);
    if (state != LOADED)
        bind_calls(driver);
    pthread_mutex_unlock(&lock);
    return true;
}

static int count_loads(struct dl_phdr_info *library, size_t bytes, void *loads)
{
    (void)bytes;
    *(unsigned long long *)loads = library->dlpi_adds;
    return 1;
}

/* The count is read first, so a driver is either found here or raises it again. */
static void look_for_driver(void)
{
    static atomic_ullong loads_seen;
    static atomic_uint askers;
    static _Thread_local bool has_asked;
    /* Threads would queue for the linker's lock, so they had better ask the driver. */
    if (!has_asked) {
        has_asked = true;
        if (askers++ && is_threaded && open_driver(0))
            return;
    }
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads != loads_seen && !open_driver(RTLD_NOLOAD))
        loads_seen = loads;
}

static bool is_loaded(void)
{
    if (atomic_load_explicit(&state, memory_order_relaxed) == AWAITED)
        look_for_driver();
    return atomic_load_explicit(&state, memory_order_acquire) == LOADED;
}

/* Whether only the driver can tell where the address lies. */
static bool needs_driver(const void *address)
{
    if (mep_host_is_known(address) || atomic_load_explicit(&state, memory_order_relaxed) == IGNORED)
        return false;
    mep_host_learn();
    return !mep_host_is_known(address) && is_loaded();
}

/* This loads nothing, and reports an error only if the file is not on the search path. */
static bool is_installed(void)
{
    dlerror();
    return dlopen(DRIVER, RTLD_LAZY | RTLD_NOLOAD) || !dlerror();
}

bool mep_gpu_warns(void)
{
    return is_warner;
}

void mep_gpu_start(bool warns, bool threaded)
{
    is_warner = warns;
    is_threaded = threaded;
    state = mep_settings.cuda == MEP_SWITCH_AUTO && is_installed() ? AWAITED : IGNORED;
    const char *why = mep_settings.cuda == MEP_SWITCH_ON && !open_driver(0) ? dlerror() : NULL;
    mep_gpu_ruled_out = state == IGNORED;
    if (why && warns)
        mep_say("%s is on, but all buffers are taken for host memory: %s",
                mep_setting_origin(&mep_settings, "MEP_CUDA"), why);
}

/* Streams and pinned memory are left to the process's exit: the program may have destroyed their
 * contexts by now. */
void mep_gpu_stop(void)
{
    state = IGNORED;
    mep_gpu_ruled_out = false;
}

bool mep_gpu_wants_nic(void)
{
    if (mep_settings.cuda == MEP_SWITCH_OFF || mep_settings.gpudirect == MEP_SWITCH_OFF)
        return false;
    return mep_settings.cuda == MEP_SWITCH_ON || mep_settings.gpudirect == MEP_SWITCH_ON ||
           dlopen(DRIVER, RTLD_LAZY | RTLD_NOLOAD);
}

bool mep_gpu_bus(int ordinal, char *text, int room)
{
    CUdevice device;
    return !mep_cuda.cuDeviceGet(&device, ordinal) &&
           !mep_cuda.cuDeviceGetPCIBusId(text, room, device);
}

bool mep_gpu_is_supported(void)
{
    int devices = 0;
    return mep_settings.cuda != MEP_SWITCH_OFF && open_driver(0) && is_loaded() &&
           !mep_cuda.cuInit(0) && !mep_cuda.cuDeviceGetCount(&devices) && devices > 0;
}

void mep_gpu_check(CUresult result, const char *action)
{
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return;
    mep_cuda.cuGetErrorName(result, &name);
    mep_die("the CUDA driver failed to %s: %s (%d)", action, name ? name : "unknown error",
            (int)result);
}

/* For memory from a pool or from cuMemMap, which belongs to no context. */
static CUcontext primary_context(int ordinal)
{
    static CUcontext retained[MAX_DEVICES];
    if ((unsigned)ordinal >= MAX_DEVICES)
        mep_die("a buffer is on CUDA device %d, and the limit is %d", ordinal, MAX_DEVICES - 1);
    pthread_mutex_lock(&lock);
    if (!retained[ordinal]) {
        CUdevice device;
        mep_gpu_check(mep_cuda.cuDeviceGet(&device, ordinal), "find a device");
        mep_gpu_check(mep_cuda.cuDevicePrimaryCtxRetain(&retained[ordinal], device),
                      "open a context");
    }
    CUcontext context = retained[ordinal];
    pthread_mutex_unlock(&lock);
    return context;
}

/* A cudaMemcpy to a device may return before its data has landed, and our streams would overtake
 * it. SYNC_MEMOPS rules that out from now on, so only memory that cannot have it costs a wait for
 * the default stream each time. Returns whether the memory has it. */
static bool await_program_copies(CUcontext context, CUdeviceptr address, bool synchronous)
{
    static atomic_uint setters; /* that have not yet waited for the copies before */
    const unsigned on = 1;
    if (synchronous && !setters)
        return true;
    mep_gpu_enter(context);
    setters += !synchronous;
    bool set = synchronous ||
               !mep_cuda.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address);
    mep_gpu_check(mep_cuda.cuStreamSynchronize(NULL), "finish the program's own work");
    setters -= !synchronous;
    mep_gpu_leave();
    return set;
}

bool mep_gpu_has_address(const void *address)
{
    unsigned type = 0, managed = 0;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    return address && needs_driver(address) &&
           !mep_cuda.cuPointerGetAttributes(sizeof names / sizeof *names, names,
                                            (void *[]){&type, &managed}, (uintptr_t)address) &&
           (type == CU_MEMORYTYPE_DEVICE || managed);
}

bool mep_gpu_find(const void *start, size_t bytes, const struct mep_layout *layout,
                  struct mep_gpu_buffer *buffer)
{
    *buffer = (struct mep_gpu_buffer){.start = (char *)start, .layout = layout};
    if (!bytes)
        return false;
    CUdeviceptr first = (uintptr_t)start + (layout ? mep_layout_first(layout) : 0);
    if (!needs_driver((const void *)(uintptr_t)first))
        return false;

    unsigned type = 0, managed = 0, shareable = 0, synchronous = 0;
    unsigned long long id = 0;
    CUcontext context = NULL;
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_CONTEXT,     CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS};
    void *values[] = {&type, &managed, &id, &buffer->ordinal, &context, &shareable, &synchronous};
    /* A stub fails, and so does a driver until the program initializes it. */
    if (mep_cuda.cuPointerGetAttributes(sizeof names / sizeof *names, names, values, first) ||
        (type != CU_MEMORYTYPE_DEVICE && !managed))
        return false;
    buffer->context = context ? context : primary_context(buffer->ordinal);
    buffer->id = id;
    buffer->driver_only = !await_program_copies(buffer->context, first, synchronous) || managed;
    buffer->shareable = shareable;
    return true;
}

void mep_gpu_enter(CUcontext context)
{
    mep_gpu_check(mep_cuda.cuCtxPushCurrent(context), "enter a buffer's context");
}

void mep_gpu_leave(void)
{
    CUcontext context;
    mep_gpu_check(mep_cuda.cuCtxPopCurrent(&context), "leave a buffer's context");
}

uint64_t mep_gpu_context_id(CUcontext context)
{
    unsigned long long id = (uintptr_t)context;
    if (mep_cuda.cuCtxGetId)
        mep_gpu_check(mep_cuda.cuCtxGetId(context, &id), "identify a context");
    return id;
}
