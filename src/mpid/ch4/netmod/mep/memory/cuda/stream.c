#include "memory/cuda/stream.h"

#include "memory/cuda/rows.h"
#include "util/system.h"
#include <pthread.h>

struct mep_stream {
    struct mep_stream *next;
    CUcontext context;
    uint64_t context_id;
    CUstream handle;
};

struct copy {
    CUstream stream;
    enum mep_direction direction;
    uintptr_t buffer, other;
    bool mirrored;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_stream *idle;

struct mep_stream *mep_stream_take(CUcontext context)
{
    uint64_t context_id = mep_gpu_context_id(context);
    struct mep_stream **place = &idle;
    pthread_mutex_lock(&lock);
    while (*place && (*place)->context_id != context_id)
        place = &(*place)->next;
    struct mep_stream *stream = *place;
    if (stream)
        *place = stream->next;
    pthread_mutex_unlock(&lock);
    if (stream)
        return stream;

    stream = mep_alloc(sizeof *stream);
    *stream = (struct mep_stream){.context = context, .context_id = context_id};
    mep_gpu_enter(context);
    mep_gpu_check(mep_cuda.cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING),
                  "create a stream");
    mep_gpu_leave();
    return stream;
}

/* Returns false if the driver cannot take the rows in one call: it limits the pitch, and wants all
 * rows in one allocation. */
static bool queue_at_once(CUstream stream, const struct mep_gpu_rows *rows,
                          const CUdeviceptr start[2], const ptrdiff_t pitch[2])
{
    if (rows->count == 1 || pitch[0] < (ptrdiff_t)rows->bytes || pitch[1] < (ptrdiff_t)rows->bytes)
        return false;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = start[0],
                          .srcPitch = (size_t)pitch[0],
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = start[1],
                          .dstPitch = (size_t)pitch[1],
                          .WidthInBytes = rows->bytes,
                          .Height = rows->count};
    return mep_cuda.cuMemcpy2DAsync(&copy, stream) == CUDA_SUCCESS;
}

static void queue_rows(const struct mep_gpu_rows *rows, void *argument)
{
    const struct copy *copy = argument;
    /* The source and then the destination. */
    CUdeviceptr start[2];
    ptrdiff_t pitch[2];
    int user = copy->direction == MEP_TO_BUFFER;
    start[user] = copy->buffer + rows->start;
    pitch[user] = rows->pitch;
    start[!user] = copy->other + (copy->mirrored ? rows->start : rows->packed_start);
    pitch[!user] = copy->mirrored ? rows->pitch : rows->packed_pitch;
    if (queue_at_once(copy->stream, rows, start, pitch))
        return;
    for (size_t i = 0; i < rows->count; i++, start[0] += pitch[0], start[1] += pitch[1])
        mep_gpu_check(mep_cuda.cuMemcpyAsync(start[1], start[0], rows->bytes, copy->stream),
                      "copy a buffer, which may be shorter than its count and datatype say");
}

static void queue(struct mep_stream *stream, struct copy copy, const struct mep_layout *layout,
                  size_t offset, size_t bytes)
{
    mep_gpu_enter(stream->context);
    mep_rows_visit(layout, offset, bytes, queue_rows, &copy);
    mep_gpu_leave();
}

void mep_stream_copy(struct mep_stream *stream, enum mep_direction direction,
                     const struct mep_gpu_buffer *buffer, size_t offset, const void *packed,
                     size_t bytes)
{
    struct copy copy = {stream->handle, direction, (uintptr_t)buffer->start, (uintptr_t)packed,
                        false};
    queue(stream, copy, buffer->layout, offset, bytes);
}

void mep_stream_mirror(struct mep_stream *stream, enum mep_direction direction,
                       const struct mep_gpu_buffer *buffer, uintptr_t distance, size_t bytes)
{
    uintptr_t start = (uintptr_t)buffer->start;
    struct copy copy = {stream->handle, direction, start, start + distance, true};
    queue(stream, copy, buffer->layout, 0, bytes);
}

static bool finish(struct mep_stream *stream, CUresult (*ask)(CUstream))
{
    mep_gpu_enter(stream->context);
    CUresult result = ask(stream->handle);
    mep_gpu_leave();
    if (result == CUDA_ERROR_NOT_READY)
        return false;
    mep_gpu_check(result, "finish a copy");
    pthread_mutex_lock(&lock);
    stream->next = idle;
    idle = stream;
    pthread_mutex_unlock(&lock);
    return true;
}

bool mep_stream_try_finish(struct mep_stream *stream)
{
    return finish(stream, mep_cuda.cuStreamQuery);
}

void mep_stream_finish(struct mep_stream *stream)
{
    finish(stream, mep_cuda.cuStreamSynchronize);
}
