#include "memory/gpu/stream.h"

#include "memory/gpu/rows.h"
#include "util/message.h"
#include "util/system.h"
#include <pthread.h>
#include <stdlib.h>

struct mep_stream {
    struct mep_stream *next;
    struct mep_gpu_context *context;
    uint64_t context_id;
    struct mep_gpu_queue *handle;
    struct mep_gpu_event **events; /* one for each mark, kept for the next taker */
    unsigned event_count, marks, reached;
};

struct copy {
    struct mep_gpu_queue *queue;
    enum mep_direction direction;
    uintptr_t buffer, other;
    bool mirrored;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_stream *idle;

struct mep_stream *mep_stream_take(struct mep_gpu_context *context)
{
    uint64_t context_id = mep_gpu_runtime.context_id(context);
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
    mep_gpu_runtime.enter(context);
    stream->handle = mep_gpu_runtime.new_queue();
    mep_gpu_runtime.leave();
    return stream;
}

static void queue_rows(const struct mep_gpu_rows *rows, void *argument)
{
    const struct copy *copy = argument;
    /* The source and then the destination. */
    uintptr_t start[2];
    ptrdiff_t pitch[2];
    int user = copy->direction == MEP_TO_BUFFER;
    start[user] = copy->buffer + rows->start;
    pitch[user] = rows->pitch;
    start[!user] = copy->other + (copy->mirrored ? rows->start : rows->packed_start);
    pitch[!user] = copy->mirrored ? rows->pitch : rows->packed_pitch;
    mep_gpu_runtime.copy(copy->queue,
                         &(struct mep_gpu_transfer){start[1], start[0], pitch[1], pitch[0],
                                                    rows->bytes, rows->count});
}

static void queue(struct mep_stream *stream, struct copy copy, const struct mep_layout *layout,
                  size_t offset, size_t bytes)
{
    mep_gpu_runtime.enter(stream->context);
    mep_rows_visit(layout, offset, bytes, queue_rows, &copy);
    mep_gpu_runtime.leave();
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

unsigned mep_stream_mark(struct mep_stream *stream)
{
    mep_gpu_runtime.enter(stream->context);
    if (stream->marks == stream->event_count) {
        stream->events = reallocarray(stream->events, ++stream->event_count, sizeof(void *));
        if (!stream->events)
            mep_die("no host memory is left for the events of a stream");
        stream->events[stream->marks] = mep_gpu_runtime.new_event();
    }
    mep_gpu_runtime.record(stream->events[stream->marks], stream->handle);
    mep_gpu_runtime.leave();
    return ++stream->marks;
}

bool mep_stream_has_reached(struct mep_stream *stream, unsigned mark, bool waits)
{
    if (mark <= stream->reached)
        return true;
    mep_gpu_runtime.enter(stream->context);
    if (mep_gpu_runtime.has_happened(stream->events[mark - 1], waits))
        stream->reached = mark;
    mep_gpu_runtime.leave();
    return stream->reached == mark;
}

static bool finish(struct mep_stream *stream, bool waits)
{
    mep_gpu_runtime.enter(stream->context);
    bool is_idle = mep_gpu_runtime.is_idle(stream->handle, waits);
    mep_gpu_runtime.leave();
    if (!is_idle)
        return false;
    stream->marks = stream->reached = 0;
    pthread_mutex_lock(&lock);
    stream->next = idle;
    idle = stream;
    pthread_mutex_unlock(&lock);
    return true;
}

bool mep_stream_try_finish(struct mep_stream *stream)
{
    return finish(stream, false);
}

void mep_stream_finish(struct mep_stream *stream)
{
    finish(stream, true);
}
