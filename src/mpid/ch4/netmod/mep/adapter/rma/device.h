/* Windows and origins in device memory. The target serves what has no path here, by messages. */
#ifndef MEP_RMA_DEVICE_H
#define MEP_RMA_DEVICE_H

#include "adapter/rma/window.h"
#include "memory/cuda/ipc.h"

/* Whether the rank's own part is on a device. If so, `exported` tells its node how to map it. */
bool mep_window_export_device(const MPIR_Win *window, struct mep_ipc_handle *exported);
/* Gives another rank's part MEP_PATH_DEVICE, if it can be mapped. */
void mep_window_map_device(MPIR_Win *window, int rank, const struct mep_ipc_handle *exported);
/* Collective. */
int mep_window_unmap_devices(MPIR_Win *window);
/* For memory that is being attached to a dynamic window. */
void mep_window_note_device(const void *base, size_t bytes);

/* Returns false if the put or get needs nothing special. Otherwise `*result` is MPI_SUCCESS or
 * MEP_DECLINED. */
bool mep_rma_device_transfer(const struct mep_target *target, struct mep_span here,
                             struct mep_span there, bool putting, int *result);

#endif
