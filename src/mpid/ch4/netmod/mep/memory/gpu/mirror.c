#include "memory/gpu/mirror.h"

#include "memory/gpu/pinned.h"
#include "memory/gpu/stream.h"
#include "util/system.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A shorter copy over PCIe takes less time than the calls around it. */
    LEAST_CHUNK_BYTES = 256 << 10,
    /* A buffer has about so many, unless they would be too short or too long. */
    CHUNKS = 16,
    CHUNKS_AHEAD = 2,
};

struct chunk {
    uintptr_t start, end; /* on the host */
    size_t result_bytes;
    unsigned mark;        /* that follows its load in the stream; 0 until that is queued */
    size_t written_bytes; /* by final writes since it was last stored */
    bool is_stored;
};

struct mep_mirror {
    struct mep_mirror *next;
    struct mep_gpu_context *context;
    uintptr_t distance;
    bool is_input, is_running, is_whole;
    struct mep_stream *loads; /* NULL until there is one, as is `stores` */
    pthread_mutex_t lock;     /* for `stores`, and the last two fields of the chunks */
    struct mep_stream *stores;
    size_t count;
    struct chunk chunks[]; /* by address */
};

/* Returns 0 if the buffer is better copied whole. */
static size_t chunk_bytes_for(const struct mep_mirrored *buffer)
{
    size_t bytes = 0;
    for (size_t i = 0; i < buffer->piece_count; i++) {
        if (buffer->pieces[i].layout)
            return 0;
        bytes += buffer->pieces[i].bytes;
    }
    /* Sorting the pieces would lose which are the first. */
    bool is_partial = buffer->result_bytes && buffer->result_bytes < bytes;
    if (bytes < 2 * (size_t)LEAST_CHUNK_BYTES || bytes / buffer->piece_count < LEAST_CHUNK_BYTES ||
        (is_partial && buffer->piece_count > 1))
        return 0;
    size_t chunk_bytes = mep_round_up(bytes / CHUNKS, LEAST_CHUNK_BYTES);
    return mep_min(chunk_bytes, MEP_CHUNK_BYTES);
}

static int by_start(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct mep_span *)left)->start,
              b = (uintptr_t)((const struct mep_span *)right)->start;
    return (a > b) - (a < b);
}

static void cut(struct mep_mirror *mirror, const struct mep_mirrored *buffer, size_t chunk_bytes)
{
    size_t array_bytes = buffer->piece_count * sizeof *buffer->pieces, left = buffer->result_bytes;
    struct mep_span *pieces = memcpy(mep_alloc(array_bytes), buffer->pieces, array_bytes);
    qsort(pieces, buffer->piece_count, sizeof *pieces, by_start);
    uintptr_t next = 0;
    for (size_t i = 0; i < buffer->piece_count; i++) {
        uintptr_t start = (uintptr_t)pieces[i].start + buffer->distance;
        uintptr_t end = start + pieces[i].bytes;
        /* Blocks that are sent may overlap. */
        for (next = start > next ? start : next; next < end;) {
            size_t bytes = mep_min(end - next, chunk_bytes);
            mirror->chunks[mirror->count++] = (struct chunk){
                .start = next, .end = next + bytes, .result_bytes = mep_min(bytes, left)};
            left -= mep_min(bytes, left);
            next += bytes;
        }
    }
    free(pieces);
}

bool mep_mirror_add(struct mep_mirror **list, const struct mep_mirrored *buffer)
{
    size_t chunk_bytes = chunk_bytes_for(buffer), most = 0;
    if (!chunk_bytes)
        return false;
    for (size_t i = 0; i < buffer->piece_count; i++)
        most += 1 + buffer->pieces[i].bytes / chunk_bytes;
    struct mep_mirror *mirror = mep_alloc(sizeof *mirror + most * sizeof *mirror->chunks);
    *mirror = (struct mep_mirror){.next = *list,
                                  .context = buffer->context,
                                  .distance = buffer->distance,
                                  .is_input = buffer->is_input,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    cut(mirror, buffer, chunk_bytes);
    *list = mirror;
    return true;
}

void mep_mirror_free(struct mep_mirror *list)
{
    for (struct mep_mirror *mirror = list, *next; mirror; mirror = next) {
        next = mirror->next;
        free(mirror);
    }
}

/* The first chunk that ends after an address. */
static size_t find(const struct mep_mirror *mirror, uintptr_t address)
{
    size_t low = 0, high = mirror->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mirror->chunks[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void queue(const struct mep_mirror *mirror, struct mep_stream **stream,
                  enum mep_direction direction, uintptr_t host, size_t bytes)
{
    struct mep_gpu_buffer device = {.start = (char *)(host - mirror->distance)};
    if (!*stream)
        *stream = mep_stream_take(mirror->context);
    mep_stream_copy(*stream, direction, &device, 0, (void *)host, bytes);
}

/* Returns the chunk's mark. */
static unsigned queue_load(struct mep_mirror *mirror, struct chunk *chunk)
{
    if (!chunk->mark) {
        queue(mirror, &mirror->loads, MEP_FROM_BUFFER, chunk->start, chunk->end - chunk->start);
        chunk->mark = mep_stream_mark(mirror->loads);
    }
    return chunk->mark;
}

static bool load(struct mep_mirror *mirror, uintptr_t start, uintptr_t end, bool waits)
{
    if (!mirror->is_input)
        return true;
    size_t i = find(mirror, start);
    unsigned last = 0;
    for (; i < mirror->count && mirror->chunks[i].start < end; i++) {
        unsigned mark = queue_load(mirror, &mirror->chunks[i]);
        last = mark > last ? mark : last;
    }
    if (!last)
        return true;
    for (size_t ahead = mep_min(i + CHUNKS_AHEAD, mirror->count); i < ahead; i++)
        queue_load(mirror, &mirror->chunks[i]);
    return mep_stream_has_reached(mirror->loads, last, waits);
}

static void load_all(struct mep_mirror *mirror)
{
    load(mirror, 0, UINTPTR_MAX, true);
}

bool mep_mirror_load(struct mep_mirror *list, struct mep_span span, bool waits)
{
    uintptr_t start = (uintptr_t)span.start;
    bool is_there = true;
    /* What has gaps lies in no mirror. */
    for (struct mep_mirror *mirror = list; mirror && span.bytes && !span.layout;
         mirror = mirror->next)
        is_there &= load(mirror, start, start + span.bytes, waits);
    return is_there;
}

static void store(struct mep_mirror *mirror, struct chunk *chunk)
{
    if (chunk->result_bytes)
        queue(mirror, &mirror->stores, MEP_TO_BUFFER, chunk->start, chunk->result_bytes);
    chunk->written_bytes = 0;
    chunk->is_stored = true;
}

static void wrote(struct mep_mirror *mirror, uintptr_t start, uintptr_t end, bool is_final)
{
    pthread_mutex_lock(&mirror->lock);
    for (size_t i = find(mirror, start); i < mirror->count && mirror->chunks[i].start < end; i++) {
        struct chunk *chunk = &mirror->chunks[i];
        chunk->is_stored = false;
        if (!is_final || mirror->is_whole)
            continue;
        chunk->written_bytes +=
            mep_min(end, chunk->end) - (start > chunk->start ? start : chunk->start);
        if (chunk->written_bytes >= chunk->result_bytes)
            store(mirror, chunk);
    }
    pthread_mutex_unlock(&mirror->lock);
}

void mep_mirror_wrote(struct mep_mirror *list, struct mep_span span, bool is_final)
{
    uintptr_t start = (uintptr_t)span.start;
    for (struct mep_mirror *mirror = list; mirror && span.bytes && !span.layout;
         mirror = mirror->next)
        wrote(mirror, start, start + span.bytes, is_final);
}

void mep_mirror_stop_pipelining(struct mep_mirror *list)
{
    for (struct mep_mirror *mirror = list; mirror; mirror = mirror->next) {
        pthread_mutex_lock(&mirror->lock);
        mirror->is_whole = true;
        pthread_mutex_unlock(&mirror->lock);
        if (mirror->is_running)
            load_all(mirror);
    }
}

void mep_mirror_begin(struct mep_mirror *list)
{
    for (struct mep_mirror *mirror = list; mirror; mirror = mirror->next) {
        for (struct chunk *chunk = mirror->chunks; chunk < mirror->chunks + mirror->count; chunk++)
            *chunk = (struct chunk){
                .start = chunk->start, .end = chunk->end, .result_bytes = chunk->result_bytes};
        mirror->is_running = true;
        if (mirror->is_whole)
            load_all(mirror);
    }
}

static void finish(struct mep_stream **stream)
{
    if (*stream)
        mep_stream_finish(*stream);
    *stream = NULL;
}

void mep_mirror_end(struct mep_mirror *list, bool succeeded)
{
    for (struct mep_mirror *mirror = list; mirror; mirror = mirror->next) {
        finish(&mirror->loads);
        for (size_t i = 0; succeeded && i < mirror->count; i++) {
            struct chunk *chunk = &mirror->chunks[i];
            /* Input that was never loaded was not written either. */
            if ((mirror->is_whole || !chunk->is_stored) && (chunk->mark || !mirror->is_input))
                store(mirror, chunk);
        }
        finish(&mirror->stores);
        mirror->is_running = false;
    }
}
