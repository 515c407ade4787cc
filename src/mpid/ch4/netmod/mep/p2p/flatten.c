#include "p2p/flatten.h"

#include "p2p/typemap.h"
#include "util/message.h"
#include "util/system.h"
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* No window reaches so far, and differences of such places do not overflow. */
#define MOST_PLACE (PTRDIFF_MAX / 2)

struct writer {
    char *start;
    size_t bytes, count;
    void *written; /* a tree of struct numbered */
};

struct numbered {
    const struct mep_typemap *typemap;
    uint64_t number;
};

static int compare(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;
    return ((uintptr_t)a->typemap > (uintptr_t)b->typemap) -
           ((uintptr_t)a->typemap < (uintptr_t)b->typemap);
}

static uint64_t number_of(const struct writer *writer, const struct mep_typemap *typemap)
{
    struct numbered **found = tfind(&(struct numbered){typemap, 0}, &writer->written, compare);
    return found ? (*found)->number : 0;
}

static void put(struct writer *writer, const void *data, size_t bytes)
{
    if (writer->start)
        memcpy(writer->start + writer->bytes, data, bytes);
    writer->bytes += bytes;
}

static void write_typemap(struct writer *writer, const struct mep_typemap *typemap)
{
    for (size_t i = 0; typemap->depth > 1 && i < typemap->count; i++) {
        if (typemap->runs[i].typemap && !number_of(writer, typemap->runs[i].typemap))
            write_typemap(writer, typemap->runs[i].typemap);
    }
    struct mep_flat_typemap header = {typemap->count, typemap->unit_bytes};
    put(writer, &header, sizeof header);
    for (size_t i = 0; i < typemap->count; i++) {
        if (typemap->unit_bytes) {
            put(writer, &(int64_t){mep_typemap_places(typemap)[i]}, sizeof(int64_t));
            continue;
        }
        const struct mep_run *run = &typemap->runs[i];
        struct mep_flat_run flat = {run->start, run->stride, run->block_bytes, run->blocks,
                                    number_of(writer, run->typemap)};
        put(writer, &flat, sizeof flat);
    }
    struct numbered *numbered = mep_alloc(sizeof *numbered);
    *numbered = (struct numbered){typemap, ++writer->count};
    if (!tsearch(numbered, &writer->written, compare))
        mep_die("no memory is left for the parts of a datatype");
}

size_t mep_layout_flatten(const struct mep_layout *layout, void *to)
{
    struct writer writer = {.start = to};
    write_typemap(&writer, layout->typemap);
    tdestroy(writer.written, free);
    return writer.bytes;
}

struct known {
    struct mep_typemap *typemap;
    struct mep_hull hull;
};

struct reader {
    const char *next, *end;
    struct known *known;
    size_t count, room;
};

static void get(struct reader *reader, void *data, size_t bytes)
{
    memcpy(data, reader->next, bytes);
    reader->next += bytes;
}

static bool widen(struct mep_hull *hull, __int128 start, __int128 end)
{
    if (start < -MOST_PLACE || end > MOST_PLACE)
        return false;
    hull->start = start < hull->start ? (int64_t)start : hull->start;
    hull->end = end > hull->end ? (int64_t)end : hull->end;
    return true;
}

static bool read_places(struct reader *reader, struct known *new, size_t count)
{
    struct mep_typemap *typemap = new->typemap;
    int64_t place, low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        get(reader, &place, sizeof place);
        mep_typemap_places(typemap)[i] = place;
        low = place < low ? place : low;
        high = place > high ? place : high;
    }
    typemap->count = count;
    typemap->outline.first = *mep_typemap_places(typemap);
    return !__builtin_mul_overflow(count, typemap->unit_bytes, &typemap->bytes) &&
           widen(&new->hull, low, (__int128)high + typemap->unit_bytes);
}

static bool read_run(struct reader *reader, struct known *new)
{
    struct mep_flat_run run;
    get(reader, &run, sizeof run);
    struct mep_typemap *typemap = new->typemap;
    size_t before = typemap->bytes, bytes;
    if (run.typemap > reader->count ||
        __builtin_mul_overflow(run.block_bytes, run.blocks, &bytes) || !bytes ||
        bytes > PTRDIFF_MAX - before)
        return false;
    struct known block = run.typemap ? reader->known[run.typemap - 1]
                                     : (struct known){NULL, {0, (int64_t)run.block_bytes}};
    __int128 first = run.start, last = first + (__int128)(run.blocks - 1) * run.stride;
    if ((block.typemap && block.typemap->bytes != run.block_bytes) ||
        !widen(&new->hull, (first < last ? first : last) + block.hull.start,
               (first < last ? last : first) + block.hull.end))
        return false;
    if (!typemap->count)
        typemap->outline.first = run.start + (block.typemap ? block.typemap->outline.first : 0);
    if (block.typemap && block.typemap->depth >= typemap->depth)
        typemap->depth = block.typemap->depth + 1;
    typemap->runs[typemap->count++] =
        (struct mep_run){run.start,  run.stride, run.block_bytes,
                         run.blocks, before,     mep_typemap_hold(block.typemap)};
    typemap->bytes += bytes;
    return typemap->depth <= MEP_MAX_LAYOUT_DEPTH;
}

static int read_typemap(struct reader *reader)
{
    struct mep_flat_typemap header;
    if ((size_t)(reader->end - reader->next) < sizeof header)
        return -EINVAL;
    get(reader, &header, sizeof header);
    size_t entry_bytes = header.unit_bytes ? sizeof(int64_t) : sizeof(struct mep_flat_run);
    if (!header.count || header.count > (size_t)(reader->end - reader->next) / entry_bytes)
        return -EINVAL;
    struct known new = {mep_typemap_new(header.count, header.unit_bytes), {INT64_MAX, INT64_MIN}};
    if (!new.typemap)
        return -ENOMEM;
    bool valid = !header.unit_bytes || read_places(reader, &new, header.count);
    while (valid && new.typemap->count < header.count)
        valid = read_run(reader, &new);
    if (reader->count == reader->room) {
        reader->room = 2 * reader->room + 4;
        reader->known = mep_realloc(reader->known, reader->room * sizeof *reader->known);
    }
    reader->known[reader->count++] = new;
    return valid && new.typemap->bytes <= PTRDIFF_MAX ? 0 : -EINVAL;
}

int mep_layout_unflatten(const void *from, size_t bytes, ptrdiff_t extent,
                         struct mep_layout *layout, struct mep_hull *hull)
{
    struct reader reader = {.next = from, .end = (const char *)from + bytes};
    int error;
    do
        error = read_typemap(&reader);
    while (!error && reader.next < reader.end);
    if (!error) {
        struct known element = reader.known[--reader.count];
        *layout = mep_layout_of(element.typemap, extent);
        *hull = element.hull;
    }
    while (reader.count)
        mep_typemap_release(reader.known[--reader.count].typemap);
    free(reader.known);
    return error;
}
