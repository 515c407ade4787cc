/* Streams of MEP's own, on which the driver copies while the caller goes on. A stream belongs to
 * whoever took it from the pool, which any thread may do. They do not wait for the program's. */
#ifndef MEP_CUDA_STREAM_H
#define MEP_CUDA_STREAM_H

#include "memory/cuda/driver.h"

struct mep_stream;

enum mep_direction { MEP_FROM_BUFFER, MEP_TO_BUFFER };

struct mep_stream *mep_stream_take(CUcontext context);

/* Queues a copy between `packed`, on the host or on a device, and a buffer's data from its byte
 * `offset` on. */
void mep_stream_copy(struct mep_stream *stream, enum mep_direction direction,
                     const struct mep_gpu_buffer *buffer, size_t offset, const void *packed,
                     size_t bytes);

/* The same with memory that lies `distance` bytes from the buffer and has the same gaps. */
void mep_stream_mirror(struct mep_stream *stream, enum mep_direction direction,
                       const struct mep_gpu_buffer *buffer, uintptr_t distance, size_t bytes);

/* Gives the stream back, and returns true, if its copies have ended. */
bool mep_stream_try_finish(struct mep_stream *stream);
/* Waits for that. */
void mep_stream_finish(struct mep_stream *stream);

#endif
