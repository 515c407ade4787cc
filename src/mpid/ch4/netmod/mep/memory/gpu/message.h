/* Sends and receives whose buffer is on a device. The caller holds the endpoint's lock.
 *
 * Such an operation gets a layout that stands for the device. Like any buffer with gaps, its data
 * is then never given to memcpy, to CMA or, unasked, to a NIC. */
#ifndef MEP_GPU_MESSAGE_H
#define MEP_GPU_MESSAGE_H

#include "engine/endpoint.h"
#include "memory/gpu/stream.h"

/* Takes the place of mep_send. */
void mep_gpu_send(struct mep_endpoint *endpoint, uint32_t peer, struct mep_op *op,
                  const struct mep_gpu_buffer *buffer);

/* For a receive that is ready to start. */
void mep_gpu_adopt(struct mep_op *op, const struct mep_gpu_buffer *buffer);

/* The buffer of any operation, on a device or not. */
struct mep_gpu_buffer mep_gpu_buffer_of(const struct mep_op *op);

/* Whether the NIC is to move these `bytes` of a device operation itself. */
bool mep_gpu_is_direct(struct mep_conn *conn, const struct mep_op *op, enum mep_direction direction,
                       size_t bytes);

#endif
