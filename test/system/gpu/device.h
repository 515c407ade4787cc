/* What the tests of device buffers share. They use only the driver's public functions, so they run
 * alike on the stand-in and on a GPU. No context is current while MPI is called. */
#ifndef DEVICE_H
#define DEVICE_H

#include "../../support/check.h"
#include <cuda.h>

#define CU(call) expect(call, CUDA_SUCCESS)

enum memory { HOST, DEVICE, MANAGED, POOLED, VIRTUAL };

/* Bytes before a buffer in its allocation, which must stay as they are. */
enum { LEAD_BYTES = 264 };

/* A buffer, and a twin in host memory that starts with the same noise. An operation must leave the
 * two alike, gaps and all. */
struct twins {
    enum memory kind;
    size_t bytes; /* with the lead and a guard */
    char *buffer, *model;
};

static CUdevice device;
static CUcontext context;

static inline void start_device(void)
{
    int devices;
    CU(cuInit(0));
    CU(cuDeviceGetCount(&devices));
    CU(cuDeviceGet(&device, rank % devices));
    CU(cuDevicePrimaryCtxRetain(&context, device));
}

static inline void leave_context(void)
{
    CUcontext left;
    CU(cuCtxSynchronize());
    CU(cuCtxPopCurrent(&left));
}

static inline void copy_any(void *to, const void *from, size_t bytes)
{
    CU(cuCtxPushCurrent(context));
    CU(cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes));
    leave_context();
}

/* Small numbers, so that sums of ints do not overflow and sums of floats are exact. */
static inline void refill(const struct twins *twins, int seed)
{
    int *words = (void *)(twins->model - LEAD_BYTES);
    uint64_t state = (uint64_t)seed * 1000 + rank;
    for (size_t i = 0; i < twins->bytes / sizeof *words; i++)
        words[i] = (int)(next_random(&state) % (1 << 20));
    copy_any(twins->buffer - LEAD_BYTES, words, twins->bytes);
}

static inline CUmemAllocationProp on_own_device(void)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
}

static inline size_t whole_granules(size_t bytes)
{
    CUmemAllocationProp place = on_own_device();
    size_t granule;
    CU(cuMemGetAllocationGranularity(&granule, &place, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return (bytes + granule - 1) / granule * granule;
}

static inline CUresult map_virtual(CUdeviceptr *start, size_t bytes)
{
    CUmemAllocationProp place = on_own_device();
    CUmemGenericAllocationHandle memory;
    CU(cuMemAddressReserve(start, bytes, 0, 0, 0));
    CU(cuMemCreate(&memory, bytes, &place, 0));
    CU(cuMemMap(*start, bytes, 0, memory, 0));
    CU(cuMemRelease(memory));
    return cuMemSetAccess(
        *start, bytes, &(CUmemAccessDesc){place.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1);
}

static inline void free_on_device(CUdeviceptr start, enum memory kind, size_t bytes)
{
    if (kind == VIRTUAL) {
        CU(cuMemUnmap(start, whole_granules(bytes)));
        CU(cuMemAddressFree(start, whole_granules(bytes)));
    } else {
        CU(cuMemFree(start));
    }
}

static inline CUresult allocate_on_device(CUdeviceptr *start, enum memory kind, size_t bytes)
{
    if (kind == VIRTUAL)
        return map_virtual(start, whole_granules(bytes));
    if (kind == MANAGED)
        return cuMemAllocManaged(start, bytes, CU_MEM_ATTACH_GLOBAL);
    return kind == POOLED ? cuMemAllocAsync(start, bytes, NULL) : cuMemAlloc(start, bytes);
}

static inline struct twins new_twins(enum memory kind, size_t bytes)
{
    static _Atomic int made;
    CUdeviceptr start;
    bytes = LEAD_BYTES + bytes + GUARD_BYTES;
    CU(cuCtxPushCurrent(context));
    if (kind == HOST)
        start = (uintptr_t)blank(bytes);
    else
        CU(allocate_on_device(&start, kind, bytes));
    leave_context();
    struct twins twins = {kind, bytes, (char *)start + LEAD_BYTES,
                          (char *)blank(bytes) + LEAD_BYTES};
    refill(&twins, ++made);
    return twins;
}

#define expect_alike(twins) expect_alike_at(__FILE__, __LINE__, twins)

static inline void expect_alike_at(const char *file, int line, const struct twins *twins)
{
    char *found = blank(twins->bytes);
    copy_any(found, twins->buffer - LEAD_BYTES, twins->bytes);
    expect_received_at(file, line, found, twins->model - LEAD_BYTES, twins->bytes);
    free(found);
}

/* Checks them once more. */
#define free_twins(twins) (expect_alike(twins), discard_twins(twins))

static inline void discard_twins(const struct twins *twins)
{
    free(twins->model - LEAD_BYTES);
    CU(cuCtxPushCurrent(context));
    if (twins->kind == HOST)
        free(twins->buffer - LEAD_BYTES);
    else
        free_on_device((uintptr_t)twins->buffer - LEAD_BYTES, twins->kind, twins->bytes);
    leave_context();
}

/* Three ints in an extent of up to eight. None divides a segment. */
enum shape { DENSE, STRIDED, SHUFFLED, SHAPES };
enum { ELEMENT_BYTES = 3 * sizeof(int), EXTENT_BYTES = 8 * sizeof(int) };

static inline MPI_Datatype new_shape(enum shape shape)
{
    MPI_Datatype inner, type;
    if (shape == DENSE)
        MPI_Type_contiguous(3, MPI_INT, &inner);
    else if (shape == STRIDED)
        MPI_Type_vector(3, 1, 2, MPI_INT, &inner);
    else
        MPI_Type_indexed(2, (int[]){2, 1}, (int[]){5, 1}, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, (int[]){3, 6, 8}[shape] * (MPI_Aint)sizeof(int), &type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&type);
    return type;
}

#endif
