/* A libcuda.so.1 for machines without a GPU. It is built with NVIDIA's header, not with MEP's
 * declarations, and is stricter than the real driver:
 *
 * - Device addresses fault when the CPU touches them, and end the process if given to CMA.
 * - A queued copy reads and writes only when its stream is waited for, or is asked again later.
 * - So does a cuMemcpy to a device, unless the memory has SYNC_MEMOPS.
 * - Memory of a pool or of cuMemMap cannot have that, has no context, and has no IPC handle.
 * - Freed addresses are used again at once.
 * - It ends the process if memory is freed while another has it mapped. Where that is allowed, the
 *   mapping shows the old memory, and the new one at that address cannot be mapped beside it.
 * - A reset ends the context's allocations, mappings, streams and events.
 *
 * Variables: STAND_IN_DELAY_US, and STAND_IN_NO_DEVICE, _NO_IPC, _FREE_MAPPED, which allows that,
 * _PROMPT, with which copies end at once, and _ALLOCATIONS, after which cuMemAlloc fails.
 */
#include "stand-in.h"
#include "stand-in-copies.h"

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
#include <unistd.h>

/* Every process has its slots at one address, so that a peer's device pointers are known too. */
#define FIRST_ADDRESS ((CUdeviceptr)1 << 45)
enum { SLOTS = 256, SLOT_BYTES = 1 << 26, PAGE_BYTES = 1 << 16, DEPTH = 8 };

enum kind { UNUSED, PLAIN, POOLED, VIRTUAL, MANAGED, IMPORTED };

struct handle {
    int pid, file;
    size_t bytes;
    CUdeviceptr base;
    unsigned long long id;
};

struct slot {
    enum kind kind;
    int file;
    size_t bytes;
    char *data; /* a page of its own follows, with the number of importers */
    unsigned long long id;
    bool synchronous;
    struct handle origin; /* if it is imported */
};

struct CUctx_st {
    unsigned long long id;
};

struct pinned {
    struct pinned *next;
    CUdeviceptr start;
    _Atomic CUdeviceptr end; /* 0 once it is unpinned */
};

struct stand_in_counts stand_in_counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialized;
static struct slot slots[SLOTS];
static unsigned long long last_id;
static struct pinned *_Atomic all_pinned;
static struct CUctx_st primary = {1};
static _Thread_local int depth;

void stand_in_fail(const char *what)
{
    fprintf(stderr, "stand-in driver: %s\n", what);
    abort();
}

void need_context(void)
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

static bool has_context(const struct slot *slot)
{
    return slot->kind && slot->kind != POOLED && slot->kind != VIRTUAL;
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static _Atomic int *importers(const struct slot *slot)
{
    return (void *)(slot->data + whole_pages(slot->bytes));
}

char *resolve(CUdeviceptr address, size_t bytes)
{
    const struct slot *slot = slot_of(address);
    if (!is_device(address))
        return (char *)address;
    return slot && offset_of(address) + bytes <= slot->bytes ? slot->data + offset_of(address)
                                                             : NULL;
}

bool lands_late(CUdeviceptr address)
{
    return slot_of(address) && !slot_of(address)->synchronous;
}

unsigned long long context_id(void)
{
    return primary.id;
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

/* A place in ../network/make-sysfs. */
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
    slots[i] = (struct slot){kind, file, bytes, data, ++last_id, false, {0}};
    pthread_mutex_unlock(&lock);
    *address = FIRST_ADDRESS + (CUdeviceptr)i * SLOT_BYTES;
    return CUDA_SUCCESS;
}

static CUresult vacate(struct slot *slot)
{
    cuCtxSynchronize();
    munmap(slot->data, whole_pages(slot->bytes) + PAGE_BYTES);
    close(slot->file);
    pthread_mutex_lock(&lock);
    slot->kind = UNUSED;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

/* The handle stays the same. */
CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    depth++;
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->kind == IMPORTED)
            --*importers(slot);
        if (has_context(slot))
            vacate(slot);
    }
    depth--;
    primary.id++;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    const char *most = getenv("STAND_IN_ALLOCATIONS");
    if (most && stand_in_counts.allocations >= strtol(most, NULL, 10))
        return CUDA_ERROR_OUT_OF_MEMORY;
    stand_in_counts.allocations++;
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

/* The reservation has the memory, so that the calls between these two have nothing to do. */
CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    (void)alignment, (void)addr, (void)flags;
    return occupy(ptr, VIRTUAL, memfd_create("virtual", MFD_CLOEXEC), size);
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    struct slot *slot = slot_of(ptr);
    return slot && slot->kind == VIRTUAL && slot->bytes == size ? vacate(slot)
                                                                : CUDA_ERROR_INVALID_VALUE;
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
    if (is_pinned((uintptr_t)p))
        stand_in_fail("memory is pinned twice, or was unmapped while it was pinned");
    pthread_mutex_lock(&lock);
    *pinned = (struct pinned){all_pinned, (uintptr_t)p, (uintptr_t)p + bytesize};
    all_pinned = pinned;
    pthread_mutex_unlock(&lock);
    stand_in_counts.pins++;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    struct pinned *pinned = all_pinned;
    need_context();
    while (pinned && (pinned->start != (uintptr_t)p || !pinned->end))
        pinned = pinned->next;
    if (!pinned)
        stand_in_fail("memory is unpinned that was not pinned from that address on");
    pinned->end = 0;
    stand_in_counts.unpins++;
    return CUDA_SUCCESS;
}

bool is_pinned(CUdeviceptr address)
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
            *(CUcontext *)data[i] = has_context(slot) ? &primary : NULL;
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
        case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
            *(unsigned *)data[i] = slot->synchronous;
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
    if (!has_context(slot))
        return CUDA_ERROR_NOT_SUPPORTED;
    slot->synchronous = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

void *stand_in_map(uintptr_t start, size_t bytes)
{
    const struct slot *slot = slot_of(start);
    if (!slot || !has_context(slot) || offset_of(start) + bytes > whole_pages(slot->bytes))
        return NULL;
    if (slot->kind != PLAIN || !slot->synchronous)
        stand_in_fail("memory is mapped that is managed, imported or without SYNC_MEMOPS");
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, slot->file,
                (off_t)offset_of(start));
}

char *stand_in_reach(const void *start, size_t bytes)
{
    const struct slot *slot = slot_of((uintptr_t)start);
    need_context();
    if (!slot || slot->kind == MANAGED || !slot->synchronous)
        stand_in_fail("a NIC is given memory that is the host's, managed or without SYNC_MEMOPS");
    return slot->kind == PLAIN ? resolve((uintptr_t)start, bytes) : NULL;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    const struct slot *slot = slot_of(dptr);
    need_context();
    if (!slot || slot->kind != PLAIN)
        stand_in_fail("memory is exported that is not capable of it");
    struct handle handle = {getpid(), slot->file, slot->bytes, dptr - offset_of(dptr), slot->id};
    memcpy(pHandle, &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    struct handle from;
    char path[64];
    memcpy(&from, &handle, sizeof from);
    if (from.pid == getpid() || Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        stand_in_fail("a handle is opened by its maker, or with the wrong flags");
    stand_in_counts.opens++;
    if (getenv("STAND_IN_NO_IPC"))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++) {
        if (slot->kind == IMPORTED && slot->origin.pid == from.pid &&
            slot->origin.base == from.base && slot->origin.id != from.id)
            return CUDA_ERROR_ALREADY_MAPPED;
    }
    snprintf(path, sizeof path, "/proc/%d/fd/%d", from.pid, from.file);
    occupy(pdptr, IMPORTED, open(path, O_RDWR | O_CLOEXEC), from.bytes);
    ++*importers(slot_of(*pdptr));
    slot_of(*pdptr)->origin = from;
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
