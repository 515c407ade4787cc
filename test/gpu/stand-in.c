/* A libcuda.so.1 for machines without a GPU. It is built with NVIDIA's header, not with MEP's
 * declarations, and is stricter than the real driver:
 *
 * - Device addresses fault when the CPU touches them, and end the process if given to CMA.
 * - A queued copy reads and writes only when its stream is waited for, or is asked again later.
 * - Freed addresses are used again at once.
 * - It ends the process if memory is freed while another has it mapped.
 *
 * Variables: STAND_IN_DELAY_US, and STAND_IN_NO_DEVICE, _NO_IPC and _FREE_MAPPED, which allows
 * that.
 */
#include "stand-in.h"

#include <cuda.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* Every process has its slots at one address, so that a peer's device pointers are known too. */
#define FIRST_ADDRESS ((CUdeviceptr)1 << 45)
enum { SLOTS = 256, SLOT_BYTES = 1 << 26, PAGE_BYTES = 1 << 16, MAX_PITCH = 1 << 20, DEPTH = 8 };

enum kind { UNUSED, PLAIN, POOLED, MANAGED, IMPORTED };

struct slot {
    enum kind kind;
    int file;
    size_t bytes;
    char *data; /* a page of its own follows, with the number of importers */
    unsigned long long id;
    bool synchronous;
};

struct handle {
    int pid, file;
    size_t bytes;
};

struct copy {
    struct copy *next;
    char *to, *from;
    size_t to_pitch, from_pitch, bytes, rows;
};

struct CUctx_st {
    unsigned long long id;
};

struct CUstream_st {
    unsigned long long context_id;
    struct copy *first, **end;
    long due_us; /* 0 until it is first asked */
};

struct pinned {
    struct pinned *next;
    CUdeviceptr start, end;
};

struct stand_in_counts stand_in_counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialized;
static struct slot slots[SLOTS];
static unsigned long long last_id;
static struct pinned *_Atomic all_pinned;
static _Atomic int busy_streams;
static struct CUctx_st primary = {1};
static _Thread_local int depth;

void stand_in_fail(const char *what)
{
    fprintf(stderr, "stand-in driver: %s\n", what);
    abort();
}

static void need_context(void)
{
    if (!depth)
        stand_in_fail("the thread has no current context");
}

static bool is_device(CUdeviceptr address)
{
    return address - FIRST_ADDRESS < (CUdeviceptr)SLOTS * SLOT_BYTES;
}

static size_t offset_of(CUdeviceptr address)
{
    return address % SLOT_BYTES;
}

static struct slot *slot_of(CUdeviceptr address)
{
    struct slot *slot = is_device(address) ? &slots[(address - FIRST_ADDRESS) / SLOT_BYTES] : NULL;
    return slot && slot->kind && offset_of(address) < slot->bytes ? slot : NULL;
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static _Atomic int *importers(const struct slot *slot)
{
    return (void *)(slot->data + whole_pages(slot->bytes));
}

/* Where the CPU finds these bytes, or NULL if they leave their allocation. */
static char *resolve(CUdeviceptr address, size_t bytes)
{
    const struct slot *slot = slot_of(address);
    if (!is_device(address))
        return (char *)address;
    return slot && offset_of(address) + bytes <= slot->bytes ? slot->data + offset_of(address)
                                                             : NULL;
}

CUresult cuInit(unsigned Flags)
{
    if (getenv("STAND_IN_NO_DEVICE"))
        return CUDA_ERROR_NO_DEVICE;
    if (!initialized &&
        mmap((void *)FIRST_ADDRESS, (size_t)SLOTS * SLOT_BYTES, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        stand_in_fail("the device's addresses are taken");
    initialized = true;
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return initialized ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 0;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

/* A place in ../network/four-nodes.xml. */
CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    snprintf(pciBusId, len, "0000:4A:00.0");
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    *pctx = &primary;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

/* The handle stays the same, but the streams are gone. */
CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    primary.id++;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    *ctxId = ctx->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    if (++depth > DEPTH)
        stand_in_fail("contexts are pushed and not popped");
    return ctx == &primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    need_context();
    depth--;
    *pctx = &primary;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    need_context();
    return CUDA_SUCCESS;
}

static CUresult occupy(CUdeviceptr *address, enum kind kind, int file, size_t bytes)
{
    size_t file_bytes = whole_pages(bytes) + PAGE_BYTES;
    need_context();
    if (file < 0 || bytes > SLOT_BYTES || ftruncate(file, (off_t)file_bytes))
        stand_in_fail("cannot make an allocation");
    char *data = mmap(NULL, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int i = 0;
    pthread_mutex_lock(&lock);
    while (i < SLOTS && slots[i].kind)
        i++;
    if (i == SLOTS || data == MAP_FAILED)
        stand_in_fail("there are too many allocations");
    slots[i] = (struct slot){kind, file, bytes, data, ++last_id, false};
    pthread_mutex_unlock(&lock);
    *address = FIRST_ADDRESS + (CUdeviceptr)i * SLOT_BYTES;
    return CUDA_SUCCESS;
}

static CUresult vacate(struct slot *slot)
{
    need_context();
    munmap(slot->data, whole_pages(slot->bytes) + PAGE_BYTES);
    close(slot->file);
    pthread_mutex_lock(&lock);
    slot->kind = UNUSED;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    return occupy(dptr, PLAIN, memfd_create("device", MFD_CLOEXEC), bytesize);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    (void)hStream;
    return occupy(dptr, POOLED, memfd_create("pool", MFD_CLOEXEC), bytesize);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    (void)flags;
    return occupy(dptr, MANAGED, memfd_create("managed", MFD_CLOEXEC), bytesize);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    struct slot *slot = slot_of(dptr);
    if (!slot || slot->kind == IMPORTED)
        return CUDA_ERROR_INVALID_VALUE;
    if (*importers(slot) && !getenv("STAND_IN_FREE_MAPPED"))
        stand_in_fail("memory is freed while another process has it mapped");
    return vacate(slot);
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    need_context();
    if (!slot_of(dptr))
        return CUDA_ERROR_NOT_FOUND;
    *pbase = dptr - offset_of(dptr);
    *psize = slot_of(dptr)->bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    struct pinned *pinned = malloc(sizeof *pinned);
    need_context();
    if (!pinned || Flags != CU_MEMHOSTREGISTER_PORTABLE)
        stand_in_fail("cannot pin memory for all contexts");
    pthread_mutex_lock(&lock);
    *pinned = (struct pinned){all_pinned, (uintptr_t)p, (uintptr_t)p + bytesize};
    all_pinned = pinned;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static bool is_pinned(CUdeviceptr address)
{
    const struct pinned *pinned = all_pinned;
    while (pinned && (address < pinned->start || address >= pinned->end))
        pinned = pinned->next;
    return pinned;
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    static const struct slot none;
    const struct slot *slot = slot_of(ptr) ? slot_of(ptr) : &none;
    if (!initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    for (unsigned i = 0; i < numAttributes; i++) {
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            *(CUcontext *)data[i] = slot->kind && slot->kind != POOLED ? &primary : NULL;
            break;
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
            *(unsigned *)data[i] = slot->kind ? CU_MEMORYTYPE_DEVICE : is_pinned(ptr);
            break;
        case CU_POINTER_ATTRIBUTE_BUFFER_ID:
            *(unsigned long long *)data[i] = slot->id;
            break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED:
            *(unsigned *)data[i] = slot->kind == MANAGED;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)data[i] = slot->kind ? 0 : CU_DEVICE_INVALID;
            break;
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
            *(int *)data[i] = slot->kind == PLAIN;
            break;
        default:
            stand_in_fail("an attribute is not known");
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    struct slot *slot = slot_of(ptr);
    if (!slot || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CUDA_ERROR_INVALID_VALUE;
    slot->synchronous = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

void *stand_in_map(uintptr_t start, size_t bytes)
{
    const struct slot *slot = slot_of(start);
    if (!slot || slot->kind == POOLED || offset_of(start) + bytes > whole_pages(slot->bytes))
        return NULL;
    if (slot->kind != PLAIN || !slot->synchronous)
        stand_in_fail("memory is mapped that is managed, imported or without SYNC_MEMOPS");
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, slot->file,
                (off_t)offset_of(start));
}

char *stand_in_reach(const void *start, size_t bytes)
{
    const struct slot *slot = slot_of((uintptr_t)start);
    if (!slot || slot->kind == MANAGED || !slot->synchronous)
        stand_in_fail("a NIC is given memory that is the host's, managed or without SYNC_MEMOPS");
    return slot->kind == PLAIN ? resolve((uintptr_t)start, bytes) : NULL;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    char *to = resolve(dst, ByteCount), *from = resolve(src, ByteCount);
    need_context();
    if (!to || !from)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(to, from, ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    CUstream stream = *phStream = malloc(sizeof **phStream);
    need_context();
    if (!stream || Flags != CU_STREAM_NON_BLOCKING)
        stand_in_fail("a stream would wait for the program's kernels");
    *stream = (struct CUstream_st){.context_id = primary.id, .end = &stream->first};
    return CUDA_SUCCESS;
}

static void check_stream(CUstream stream)
{
    need_context();
    if (stream->context_id != primary.id)
        stand_in_fail("a stream is used after its context was destroyed");
}

static CUresult enqueue(CUstream stream, CUdeviceptr to, CUdeviceptr from, struct copy copy)
{
    check_stream(stream);
    copy.to = resolve(to, (copy.rows - 1) * copy.to_pitch + copy.bytes);
    copy.from = resolve(from, (copy.rows - 1) * copy.from_pitch + copy.bytes);
    if (!copy.to || !copy.from)
        return CUDA_ERROR_INVALID_VALUE;
    bool others_are_busy = stream->first ? busy_streams > 1 : busy_streams++ > 0;
    stand_in_counts.copies++;
    if (is_pinned(to) || is_pinned(from)) {
        stand_in_counts.pinned++;
        stand_in_counts.overlapped += others_are_busy;
    }
    struct copy *queued = *stream->end = malloc(sizeof copy);
    if (!queued)
        stand_in_fail("out of memory");
    *queued = copy;
    stream->end = &queued->next;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return enqueue(hStream, dst, src, (struct copy){.bytes = ByteCount, .rows = 1});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    const CUDA_MEMCPY2D *c = pCopy;
    if (c->srcMemoryType != CU_MEMORYTYPE_UNIFIED || c->dstMemoryType != CU_MEMORYTYPE_UNIFIED ||
        c->srcXInBytes || c->srcY || c->dstXInBytes || c->dstY || !c->Height ||
        c->srcPitch < c->WidthInBytes || c->dstPitch < c->WidthInBytes)
        stand_in_fail("a two-dimensional copy is malformed");
    if (c->srcPitch > MAX_PITCH || c->dstPitch > MAX_PITCH)
        return CUDA_ERROR_INVALID_VALUE;
    return enqueue(hStream, c->dstDevice, c->srcDevice,
                   (struct copy){.to_pitch = c->dstPitch,
                                 .from_pitch = c->srcPitch,
                                 .bytes = c->WidthInBytes,
                                 .rows = c->Height});
}

static CUresult run(CUstream stream)
{
    busy_streams -= stream->first != NULL;
    for (struct copy *copy = stream->first, *next; copy; copy = next) {
        for (size_t row = 0; row < copy->rows; row++)
            memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch,
                   copy->bytes);
        next = copy->next;
        free(copy);
    }
    *stream = (struct CUstream_st){.context_id = stream->context_id, .end = &stream->first};
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    check_stream(hStream);
    stand_in_counts.waits++;
    return run(hStream);
}

CUresult cuStreamQuery(CUstream hStream)
{
    struct timespec now;
    check_stream(hStream);
    clock_gettime(CLOCK_MONOTONIC, &now);
    long now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
    if (!hStream->due_us) {
        const char *delay = getenv("STAND_IN_DELAY_US");
        hStream->due_us = now_us + (delay ? strtol(delay, NULL, 10) : 100);
    }
    return now_us < hStream->due_us ? CUDA_ERROR_NOT_READY : run(hStream);
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    const struct slot *slot = slot_of(dptr);
    need_context();
    if (!slot || slot->kind != PLAIN)
        stand_in_fail("memory is exported that is not capable of it");
    memcpy(pHandle, &(struct handle){getpid(), slot->file, slot->bytes}, sizeof(struct handle));
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    struct handle from;
    char path[64];
    memcpy(&from, &handle, sizeof from);
    if (from.pid == getpid() || Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        stand_in_fail("a handle is opened by its maker, or with the wrong flags");
    if (getenv("STAND_IN_NO_IPC"))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", from.pid, from.file);
    occupy(pdptr, IMPORTED, open(path, O_RDWR | O_CLOEXEC), from.bytes);
    ++*importers(slot_of(*pdptr));
    stand_in_counts.opens++;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    struct slot *slot = slot_of(dptr);
    if (!slot || slot->kind != IMPORTED || offset_of(dptr))
        return CUDA_ERROR_INVALID_VALUE;
    --*importers(slot);
    return vacate(slot);
}

/* The kernel would only return an error, from which MEP might recover unseen. */
#define GUARD(call)                                                                                \
    ssize_t call(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,                       \
                 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)             \
    {                                                                                              \
        if (is_device((uintptr_t)lvec->iov_base) || is_device((uintptr_t)rvec->iov_base))          \
            stand_in_fail("a device pointer has reached CMA");                                     \
        return syscall(SYS_##call, pid, lvec, liovcnt, rvec, riovcnt, flags);                      \
    }

GUARD(process_vm_readv)
GUARD(process_vm_writev)
