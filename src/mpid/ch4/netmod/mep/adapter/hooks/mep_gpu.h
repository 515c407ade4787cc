/* Calls that a patch adds to MPICH for device memory. They are in adapter/gpu. */
#ifndef MEP_GPU_H
#define MEP_GPU_H

/* Part of a typed buffer: its data from byte `offset` on. */
struct mep_typed {
    const void *buffer;
    MPI_Aint count;
    MPI_Datatype type;
    MPI_Aint offset;
};

#define MEP_TYPED(buffer, count, type, offset) ((struct mep_typed){buffer, count, type, offset})
#define MEP_BYTES(buffer, bytes) MEP_TYPED(buffer, bytes, MPI_BYTE, 0)

/* hooks.c. The first returns false, and does nothing, if both buffers are the host's. A copy ends
 * with the shorter side. */
bool mep_hook_gpu_copy(struct mep_typed to, struct mep_typed from, MPI_Aint *copied);
int mep_hook_gpu_reduce_local(const void *in, void *inout, MPI_Aint count, MPI_Datatype type,
                              MPI_Op op);
bool mep_hook_gpu_is_supported(void);

#endif
