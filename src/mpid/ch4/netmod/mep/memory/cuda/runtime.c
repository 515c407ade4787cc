/* CUDA's driver API as MEP's GPU runtime. */
#include "memory/gpu/runtime.h"

#include "engine/endpoint.h"
#include "memory/cuda/cuda_calls.h"
#include "memory/cuda/cuda_types.h"
#include "memory/cuda/gdr.h"
#include <dlfcn.h>
#include <pthread.h>

#define DRIVER "libcuda.so.1"
#define POINTER(name, suffix, ...) CUresult (*name)(__VA_ARGS__);

enum { MAX_DEVICES = 64 };

static struct {
    MEP_CUDA_CALLS(POINTER)
    MEP_CUDA_NEWER_CALLS(POINTER)
} cuda;

static bool bind_calls(void *driver)
{
    const char *missing = NULL;
#define BIND(name, suffix, ...) cuda.name = dlsym(driver, #name suffix);
#define REQUIRE(name, suffix, ...) missing = cuda.name ? missing : #name suffix;
    MEP_CUDA_CALLS(BIND)
    MEP_CUDA_NEWER_CALLS(BIND)
    MEP_CUDA_CALLS(REQUIRE)
    if (missing)
        mep_say(DRIVER " has no %s, so device buffers will not work: use CUDA 11 or later",
                missing);
    return !missing;
}

static void check(CUresult result, const char *action)
{
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return;
    cuda.cuGetErrorName(result, &name);
    mep_die("the CUDA driver failed to %s: %s (%d)", action, name ? name : "unknown error",
            (int)result);
}

static bool has_devices(void)
{
    int devices = 0;
    return !cuda.cuInit(0) && !cuda.cuDeviceGetCount(&devices) && devices > 0;
}

static bool bus(int ordinal, char *text, int room)
{
    CUdevice device;
    return !cuda.cuDeviceGet(&device, ordinal) && !cuda.cuDeviceGetPCIBusId(text, room, device);
}

/* ---- Contexts ---- */

static void enter(struct mep_gpu_context *context)
{
    check(cuda.cuCtxPushCurrent((CUcontext)context), "enter a buffer's context");
}

static void leave(void)
{
    CUcontext context;
    check(cuda.cuCtxPopCurrent(&context), "leave a buffer's context");
}

static uint64_t context_id(struct mep_gpu_context *context)
{
    unsigned long long id = (uintptr_t)context;
    if (cuda.cuCtxGetId)
        check(cuda.cuCtxGetId((CUcontext)context, &id), "identify a context");
    return id;
}

/* For memory from a pool or from cuMemMap, which belongs to no context. */
static CUcontext primary_context(int ordinal)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static CUcontext retained[MAX_DEVICES];
    if ((unsigned)ordinal >= MAX_DEVICES)
        mep_die("a buffer is on CUDA device %d, and the limit is %d", ordinal, MAX_DEVICES - 1);
    pthread_mutex_lock(&lock);
    if (!retained[ordinal]) {
        CUdevice device;
        check(cuda.cuDeviceGet(&device, ordinal), "find a device");
        check(cuda.cuDevicePrimaryCtxRetain(&retained[ordinal], device), "open a context");
    }
    CUcontext context = retained[ordinal];
    pthread_mutex_unlock(&lock);
    return context;
}

/* ---- Where a buffer lies ---- */

/* A cudaMemcpy to a device may return before its data has landed, and our streams would overtake
 * it. SYNC_MEMOPS rules that out from now on, so only memory that cannot have it costs a wait for
 * the default stream each time. Returns whether the memory has it. */
static bool await_program_copies(struct mep_gpu_context *context, CUdeviceptr address,
                                 bool synchronous)
{
    static atomic_uint setters; /* that have not yet waited for the copies before */
    const unsigned on = 1;
    if (synchronous && !setters)
        return true;
    enter(context);
    setters += !synchronous;
    bool set =
        synchronous || !cuda.cuPointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address);
    check(cuda.cuStreamSynchronize(NULL), "finish the program's own work");
    setters -= !synchronous;
    leave();
    return set;
}

static bool has_address(const void *address)
{
    unsigned type = 0, managed = 0;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    return !cuda.cuPointerGetAttributes(sizeof names / sizeof *names, names,
                                        (void *[]){&type, &managed}, (uintptr_t)address) &&
           (type == CU_MEMORYTYPE_DEVICE || managed);
}

static bool describe(const void *address, struct mep_gpu_buffer *buffer)
{
    CUdeviceptr first = (uintptr_t)address;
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
    if (cuda.cuPointerGetAttributes(sizeof names / sizeof *names, names, values, first) ||
        (type != CU_MEMORYTYPE_DEVICE && !managed))
        return false;
    buffer->context =
        (struct mep_gpu_context *)(context ? context : primary_context(buffer->ordinal));
    buffer->id = id;
    buffer->driver_only = !await_program_copies(buffer->context, first, synchronous) || managed;
    buffer->shareable = shareable;
    return true;
}

/* ---- Memory ---- */

static char *allocate(size_t bytes)
{
    CUdeviceptr start;
    return cuda.cuMemAlloc(&start, bytes) ? NULL : (char *)(uintptr_t)start;
}

static void pin(void *host, size_t bytes)
{
    cuda.cuMemHostRegister(host, bytes, CU_MEMHOSTREGISTER_PORTABLE);
}

/* It fails if the pinning did, or has ended with its context. */
static void unpin(void *host)
{
    cuda.cuMemHostUnregister(host);
}

static bool share(const void *address, struct mep_ipc_handle *handle)
{
    CUdeviceptr base;
    size_t bytes;
    CUipcMemHandle key;
    _Static_assert(sizeof key == sizeof handle->key, "wire format");
    if (cuda.cuMemGetAddressRange(&base, &bytes, (uintptr_t)address) ||
        cuda.cuIpcGetMemHandle(&key, base))
        return false;
    handle->base = base;
    handle->bytes = bytes;
    memcpy(handle->key, &key, sizeof key);
    return true;
}

static char *map(const struct mep_ipc_handle *handle)
{
    CUdeviceptr base;
    CUipcMemHandle key;
    memcpy(&key, handle->key, sizeof key);
    if (cuda.cuIpcOpenMemHandle(&base, key, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
        return NULL;
    return (char *)(uintptr_t)base;
}

static void unmap(char *base)
{
    check(cuda.cuIpcCloseMemHandle((uintptr_t)base), "unmap another rank's memory");
}

/* ---- Copies ---- */

static struct mep_gpu_queue *new_queue(void)
{
    CUstream stream;
    check(cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    return (struct mep_gpu_queue *)stream;
}

/* Returns false if the driver cannot take the rows in one call: it limits the pitch, and wants all
 * rows in one allocation. */
static bool copy_at_once(CUstream stream, const struct mep_gpu_transfer *transfer)
{
    if (transfer->rows == 1 || transfer->from_pitch < (ptrdiff_t)transfer->bytes ||
        transfer->to_pitch < (ptrdiff_t)transfer->bytes)
        return false;
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = transfer->from,
                          .srcPitch = (size_t)transfer->from_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = transfer->to,
                          .dstPitch = (size_t)transfer->to_pitch,
                          .WidthInBytes = transfer->bytes,
                          .Height = transfer->rows};
    return cuda.cuMemcpy2DAsync(&rows, stream) == CUDA_SUCCESS;
}

static void copy(struct mep_gpu_queue *queue, const struct mep_gpu_transfer *transfer)
{
    if (copy_at_once((CUstream)queue, transfer))
        return;
    CUdeviceptr to = transfer->to, from = transfer->from;
    for (size_t i = 0; i < transfer->rows;
         i++, to += transfer->to_pitch, from += transfer->from_pitch)
        check(cuda.cuMemcpyAsync(to, from, transfer->bytes, (CUstream)queue),
              "copy a buffer, which may be shorter than its count and datatype say");
}

static bool has_ended(CUresult result)
{
    if (result == CUDA_ERROR_NOT_READY)
        return false;
    check(result, "finish a copy");
    return true;
}

static bool is_idle(struct mep_gpu_queue *queue, bool waits)
{
    return has_ended((waits ? cuda.cuStreamSynchronize : cuda.cuStreamQuery)((CUstream)queue));
}

static struct mep_gpu_event *new_event(void)
{
    CUevent event;
    check(cuda.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
    return (struct mep_gpu_event *)event;
}

static void record(struct mep_gpu_event *event, struct mep_gpu_queue *queue)
{
    check(cuda.cuEventRecord((CUevent)event, (CUstream)queue), "record an event");
}

static bool has_happened(struct mep_gpu_event *event, bool waits)
{
    return has_ended((waits ? cuda.cuEventSynchronize : cuda.cuEventQuery)((CUevent)event));
}

const struct mep_gpu_runtime mep_gpu_runtime = {
    .library = DRIVER,
    .bind = bind_calls,
    .has_devices = has_devices,
    .has_address = has_address,
    .describe = describe,
    .bus = bus,
    .enter = enter,
    .leave = leave,
    .context_id = context_id,
    .suits_cpu = mep_gdr_is_for,
    .copy_by_cpu = mep_gdr_copy,
    .allocate = allocate,
    .pin = pin,
    .unpin = unpin,
    .new_queue = new_queue,
    .copy = copy,
    .is_idle = is_idle,
    .new_event = new_event,
    .record = record,
    .has_happened = has_happened,
    .share = share,
    .map = map,
    .unmap = unmap,
};
