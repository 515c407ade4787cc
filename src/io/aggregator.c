#include "io/aggregator.h"

#include "util/copy.h"
#include "util/message.h"

void *mep_scratch_reserve(struct mep_scratch *scratch, size_t bytes)
{
    if (bytes > scratch->room || !scratch->memory) {
        scratch->room = bytes + bytes / 2 + 1;
        scratch->memory = mep_realloc(scratch->memory, scratch->room);
    }
    return scratch->memory;
}

/* `layout` says which bytes, unless it is NULL and they are those from `start` on. */
static size_t transfer(struct mep_file_window *window, MPI_File file, bool writing, size_t start,
                       size_t bytes, const struct mep_layout *layout)
{
    struct mep_file_transfer transfer = {
        .writing = writing,
        .data = {(char *)window->data.memory + start, bytes, layout},
        .map = {window->offset + (int64_t)start, layout},
        .sieve_bytes = window->high - window->low};
    const struct mep_file_driver *driver = file->driver;
    int64_t offset = window->offset + (int64_t)window->low, length = (int64_t)transfer.sieve_bytes;
    if (driver && driver->begin_range)
        driver->begin_range(file->descriptor, writing, offset, length);
    mep_file_transfer_run(file, &transfer);
    if (driver && driver->end_range)
        driver->end_range(file->descriptor, offset, length);
    window->cause = transfer.cause;
    if (transfer.done < bytes)
        window->stop = mep_file_map_offset(transfer.map, transfer.done);
    return transfer.done;
}

void mep_file_window_open(struct mep_file_window *window, MPI_File file, bool writing)
{
    size_t words = window->high / 64 + 1;
    mep_scratch_reserve(&window->data, window->high);
    if (writing)
        memset(mep_scratch_reserve(&window->written, words * 8), 0, words * 8);
    else
        window->high = window->low +
                       transfer(window, file, false, window->low, window->high - window->low, NULL);
}

void mep_file_window_mark(struct mep_file_window *window, size_t start, size_t end)
{
    uint64_t *words = window->written.memory;
    size_t first = start / 64, last = (end - 1) / 64;
    uint64_t head = UINT64_MAX << start % 64, tail = UINT64_MAX >> (63 - (end - 1) % 64);
    if (first == last) {
        words[first] |= head & tail;
        return;
    }
    words[first] |= head;
    memset(words + first + 1, 0xff, (last - first - 1) * sizeof *words);
    words[last] |= tail;
}

/* The next byte that is written, or that is not, or else the window's end. */
static size_t find(const struct mep_file_window *window, size_t at, bool written)
{
    const uint64_t *words = window->written.memory;
    for (; at < window->high; at = (at / 64 + 1) * 64) {
        uint64_t rest = (written ? words[at / 64] : ~words[at / 64]) >> at % 64;
        if (rest)
            return at + (size_t)__builtin_ctzll(rest);
    }
    return window->high;
}

void mep_file_window_write(struct mep_file_window *window, MPI_File file)
{
    if (find(window, window->low, false) == window->high) {
        transfer(window, file, true, window->low, window->high - window->low, NULL);
        return;
    }
    struct mep_layout layout = {0};
    size_t bytes = 0;
    for (size_t start = window->low, end; start < window->high; start = find(window, end, true)) {
        end = find(window, start, false);
        mep_layout_add(&layout, (ptrdiff_t)start, end - start, 1, 0);
        bytes += end - start;
    }
    if (mep_layout_seal(&layout, (ptrdiff_t)window->high))
        mep_die("no memory is left for the blocks of a collective write");
    transfer(window, file, true, 0, bytes, &layout);
    mep_layout_destroy(&layout);
}

void mep_file_window_scatter(struct mep_file_window *window, const struct mep_file_blocks *runs,
                             size_t count, const char *packed)
{
    for (const struct mep_file_blocks *run = runs; run < runs + count; run++) {
        for (size_t i = 0, at = run->start; i < run->blocks; i++, at += run->stride) {
            mep_copy((char *)window->data.memory + at, packed, run->block_bytes);
            mep_file_window_mark(window, at, at + run->block_bytes);
            packed += run->block_bytes;
        }
    }
}

size_t mep_file_window_gather(const struct mep_file_window *window,
                              const struct mep_file_blocks *runs, size_t count, char *packed)
{
    size_t done = 0;
    for (const struct mep_file_blocks *run = runs; run < runs + count; run++) {
        for (size_t i = 0, at = run->start; i < run->blocks && at < window->high;
             i++, at += run->stride) {
            size_t bytes = mep_min(run->block_bytes, window->high - at);
            mep_copy(packed + done, (char *)window->data.memory + at, bytes);
            done += bytes;
        }
    }
    return done;
}
