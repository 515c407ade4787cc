/* Another process's device memory, mapped into this one. Any thread may call these. */
#ifndef MEP_GPU_IPC_H
#define MEP_GPU_IPC_H

#include "memory/gpu/gpu.h"

struct mep_ipc_mapping;
struct mep_job;

/* Whether a peer's memory is worth asking for. */
bool mep_ipc_reaches(const struct mep_job *job, uint32_t peer, struct mep_gpu_context *context);

struct mep_ipc_handle mep_ipc_export(const struct mep_gpu_buffer *buffer);

/* Returns NULL if the driver refuses. Otherwise the data is at `*address` until the release. */
struct mep_ipc_mapping *mep_ipc_map(uint32_t peer, const struct mep_ipc_handle *exported,
                                    struct mep_gpu_context *context, char **address);
/* After this the owner may free the memory, unless the mapping is kept for a later call. */
void mep_ipc_release(struct mep_ipc_mapping *mapping, bool keeps);

/* After a refusal of memory that any peer in reach could map: ask that one no more. */
void mep_ipc_give_up(uint32_t peer, struct mep_gpu_context *context);

#endif
