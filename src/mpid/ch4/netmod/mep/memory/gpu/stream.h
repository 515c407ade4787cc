/* Streams of MEP's own, on which the driver copies while the caller goes on. A stream belongs to
 * whoever took it from the pool, which any thread may do. They do not wait for the program's. */
#ifndef MEP_GPU_STREAM_H
#define MEP_GPU_STREAM_H

#include "memory/gpu/gpu.h"

struct mep_stream;

struct mep_stream *mep_stream_take(struct mep_gpu_context *context);

/* Queues a copy between `packed`, on the host or on a device, and a buffer's data from its byte
 * `offset` on. */
void mep_stream_copy(struct mep_stream *stream, enum mep_direction direction,
                     const struct mep_gpu_buffer *buffer, size_t offset, const void *packed,
                     size_t bytes);

/* The same with memory that lies `distance` bytes from the buffer and has the same gaps. */
void mep_stream_mirror(struct mep_stream *stream, enum mep_direction direction,
                       const struct mep_gpu_buffer *buffer, uintptr_t distance, size_t bytes);

/* Marks count from 1. A stream reaches one when the copies before it have ended. */
unsigned mep_stream_mark(struct mep_stream *stream);
bool mep_stream_has_reached(struct mep_stream *stream, unsigned mark, bool waits);

/* Gives the stream back, and returns true, if its copies have ended. */
bool mep_stream_try_finish(struct mep_stream *stream);
/* Waits for that. */
void mep_stream_finish(struct mep_stream *stream);

#endif
