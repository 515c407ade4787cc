/* CUDA IPC: another process's device memory, mapped into this one. Any thread may call these. */
#ifndef MEP_CUDA_IPC_H
#define MEP_CUDA_IPC_H

#include "memory/cuda/driver.h"

/* What the owner of a buffer tells a rank on its node. */
struct mep_ipc_handle {
    uint64_t address; /* of the data; 0 if it cannot be shared */
    uint64_t base;    /* of its allocation, all of which the handle stands for */
    uint64_t id;
    CUipcMemHandle handle;
};

_Static_assert(sizeof(struct mep_ipc_handle) == 88, "wire format");

struct mep_ipc_mapping;
struct mep_job;

/* Whether a peer's memory is worth asking for. */
bool mep_ipc_reaches(const struct mep_job *job, uint32_t peer);

struct mep_ipc_handle mep_ipc_export(const struct mep_gpu_buffer *buffer);

/* Returns NULL if the driver refuses. Otherwise the data is at `*address` until the release. */
struct mep_ipc_mapping *mep_ipc_map(uint32_t peer, const struct mep_ipc_handle *exported,
                                    CUcontext context, char **address);
/* After this the owner may free the memory. */
void mep_ipc_release(struct mep_ipc_mapping *mapping);

#endif
