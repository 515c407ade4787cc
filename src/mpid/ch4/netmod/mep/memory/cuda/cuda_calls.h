/* The driver's functions that MEP calls: the name, what the exported symbol adds to it, and the
 * parameters. All return CUresult. test/system/gpu/declarations.c compares them with cuda.h. */
#ifndef MEP_CUDA_CUDA_CALLS_H
#define MEP_CUDA_CUDA_CALLS_H

#define MEP_CUDA_CALLS(X)                                                                          \
    X(cuInit, "", unsigned)                                                                        \
    X(cuGetErrorName, "", CUresult, const char **)                                                 \
    X(cuDeviceGetCount, "", int *)                                                                 \
    X(cuDeviceGet, "", CUdevice *, int)                                                            \
    X(cuDeviceGetPCIBusId, "", char *, int, CUdevice)                                              \
    X(cuDevicePrimaryCtxRetain, "", CUcontext *, CUdevice)                                         \
    X(cuCtxPushCurrent, "_v2", CUcontext)                                                          \
    X(cuCtxPopCurrent, "_v2", CUcontext *)                                                         \
    X(cuPointerGetAttributes, "", unsigned, CUpointer_attribute *, void **, CUdeviceptr)           \
    X(cuPointerSetAttribute, "", const void *, CUpointer_attribute, CUdeviceptr)                   \
    X(cuMemAlloc, "_v2", CUdeviceptr *, size_t)                                                    \
    X(cuMemGetAddressRange, "_v2", CUdeviceptr *, size_t *, CUdeviceptr)                           \
    X(cuMemHostRegister, "_v2", void *, size_t, unsigned)                                          \
    X(cuMemHostUnregister, "", void *)                                                             \
    X(cuMemcpyAsync, "", CUdeviceptr, CUdeviceptr, size_t, CUstream)                               \
    X(cuMemcpy2DAsync, "_v2", const CUDA_MEMCPY2D *, CUstream)                                     \
    X(cuStreamCreate, "", CUstream *, unsigned)                                                    \
    X(cuStreamQuery, "", CUstream)                                                                 \
    X(cuStreamSynchronize, "", CUstream)                                                           \
    X(cuEventCreate, "", CUevent *, unsigned)                                                      \
    X(cuEventRecord, "", CUevent, CUstream)                                                        \
    X(cuEventQuery, "", CUevent)                                                                   \
    X(cuEventSynchronize, "", CUevent)                                                             \
    X(cuIpcGetMemHandle, "", CUipcMemHandle *, CUdeviceptr)                                        \
    X(cuIpcOpenMemHandle, "_v2", CUdeviceptr *, CUipcMemHandle, unsigned)                          \
    X(cuIpcCloseMemHandle, "", CUdeviceptr)

/* Drivers before CUDA 12 lack these. */
#define MEP_CUDA_NEWER_CALLS(X) X(cuCtxGetId, "", CUcontext, unsigned long long *)

#endif
