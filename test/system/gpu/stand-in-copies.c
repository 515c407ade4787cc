/* The copies and streams of the stand-in driver. */
#include "stand-in-copies.h"
#include "stand-in.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_PITCH = 1 << 20 };

struct copy {
    struct copy *next;
    char *to, *from;
    size_t to_pitch, from_pitch, bytes, rows;
};

struct CUstream_st {
    unsigned long long context_id;
    struct copy *first, **end;
    unsigned long queued, ended; /* copies, ever */
    long due_us;                 /* 0 until it is first asked */
};

struct CUevent_st {
    unsigned long long context_id;
    CUstream stream;
    unsigned long copies; /* that were queued before it */
};

static _Atomic int busy_streams;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct copy late_copy; /* all that the default stream holds */

static void land(void)
{
    if (late_copy.from)
        memcpy(late_copy.to, late_copy.from, late_copy.bytes);
    free(late_copy.from);
    late_copy.from = NULL;
}

CUresult cuCtxSynchronize(void)
{
    need_context();
    pthread_mutex_lock(&lock);
    land();
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    char *to = resolve(dst, ByteCount), *from = resolve(src, ByteCount);
    need_context();
    if (!to || !from)
        return CUDA_ERROR_INVALID_VALUE;
    char *stage = lands_late(dst) ? malloc(ByteCount) : NULL;
    pthread_mutex_lock(&lock);
    land();
    memcpy(stage ? stage : to, from, ByteCount);
    late_copy = (struct copy){.to = to, .from = stage, .bytes = ByteCount};
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    CUstream stream = *phStream = malloc(sizeof **phStream);
    need_context();
    if (!stream || Flags != CU_STREAM_NON_BLOCKING)
        stand_in_fail("a stream would wait for the program's kernels");
    *stream = (struct CUstream_st){.context_id = context_id(), .end = &stream->first};
    return CUDA_SUCCESS;
}

static void check_stream(CUstream stream)
{
    need_context();
    if (stream->context_id != context_id())
        stand_in_fail("a stream is used after its context was destroyed");
}

/* Until so many have ended. */
static CUresult run(CUstream stream, unsigned long copies)
{
    for (struct copy *copy; (copy = stream->first) && stream->ended < copies; stream->ended++) {
        for (size_t row = 0; row < copy->rows; row++)
            memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch,
                   copy->bytes);
        if (!(stream->first = copy->next)) {
            stream->end = &stream->first;
            busy_streams--;
        }
        free(copy);
    }
    stream->due_us = 0;
    return CUDA_SUCCESS;
}

static CUresult run_if_due(CUstream stream, unsigned long copies)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
    if (!stream->due_us) {
        const char *delay = getenv("STAND_IN_DELAY_US");
        stream->due_us = now_us + (delay ? strtol(delay, NULL, 10) : 100);
    }
    return now_us < stream->due_us ? CUDA_ERROR_NOT_READY : run(stream, copies);
}

static CUresult enqueue(CUstream stream, CUdeviceptr to, CUdeviceptr from, struct copy copy)
{
    check_stream(stream);
    copy.to = resolve(to, (copy.rows - 1) * copy.to_pitch + copy.bytes);
    copy.from = resolve(from, (copy.rows - 1) * copy.from_pitch + copy.bytes);
    if (!copy.to || !copy.from)
        return CUDA_ERROR_INVALID_VALUE;
    bool others_are_busy = stream->first ? busy_streams > 1 : busy_streams++ > 0;
    stand_in_counts.copies++;
    if (is_pinned(to) || is_pinned(from)) {
        stand_in_counts.pinned++;
        stand_in_counts.overlapped += others_are_busy;
        stand_in_counts.turns +=
            atomic_exchange(&stand_in_counts.has_stored, is_pinned(from)) && is_pinned(to);
    }
    /* What an earlier use has left there might pass for the data. */
    if (is_pinned(to) && copy.rows == 1)
        memset(copy.to, 0xa5, copy.bytes);
    struct copy *queued = *stream->end = malloc(sizeof copy);
    if (!queued)
        stand_in_fail("out of memory");
    *queued = copy;
    stream->end = &queued->next;
    stream->queued++;
    return getenv("STAND_IN_PROMPT") ? run(stream, stream->queued) : CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return enqueue(hStream, dst, src, (struct copy){.bytes = ByteCount, .rows = 1});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    const CUDA_MEMCPY2D *c = pCopy;
    if (c->srcMemoryType != CU_MEMORYTYPE_UNIFIED || c->dstMemoryType != CU_MEMORYTYPE_UNIFIED ||
        c->srcXInBytes || c->srcY || c->dstXInBytes || c->dstY || !c->Height ||
        c->srcPitch < c->WidthInBytes || c->dstPitch < c->WidthInBytes)
        stand_in_fail("a two-dimensional copy is malformed");
    if (c->srcPitch > MAX_PITCH || c->dstPitch > MAX_PITCH)
        return CUDA_ERROR_INVALID_VALUE;
    return enqueue(hStream, c->dstDevice, c->srcDevice,
                   (struct copy){.to_pitch = c->dstPitch,
                                 .from_pitch = c->srcPitch,
                                 .bytes = c->WidthInBytes,
                                 .rows = c->Height});
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    if (!hStream) {
        stand_in_counts.default_waits++;
        return cuCtxSynchronize();
    }
    check_stream(hStream);
    stand_in_counts.waits++;
    return run(hStream, hStream->queued);
}

CUresult cuStreamQuery(CUstream hStream)
{
    check_stream(hStream);
    return run_if_due(hStream, hStream->queued);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    CUevent event = *phEvent = malloc(sizeof **phEvent);
    need_context();
    if (!event || Flags != CU_EVENT_DISABLE_TIMING)
        stand_in_fail("an event would take the time");
    *event = (struct CUevent_st){.context_id = context_id()};
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    check_stream(hStream);
    if (hEvent->context_id != hStream->context_id)
        return CUDA_ERROR_INVALID_HANDLE;
    hEvent->stream = hStream;
    hEvent->copies = hStream->queued;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    check_stream(hEvent->stream);
    return run(hEvent->stream, hEvent->copies);
}

CUresult cuEventQuery(CUevent hEvent)
{
    check_stream(hEvent->stream);
    return run_if_due(hEvent->stream, hEvent->copies);
}
