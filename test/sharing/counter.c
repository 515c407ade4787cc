#include "counter.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 64, TABLE_LINES = 1 << 17, LOGGED_LINES = 20 };

struct line {
    uintptr_t number; /* its address over LINE_BYTES; 0 in a free slot */
    void *reader, *writer;
};

/* Each thread fills a record of its own, so the counter needs no lock. */
struct record {
    long accesses, read_modify_writes, mutex_locks, used;
    void *last_read_modify_write, *last_mutex_lock;
    struct line lines[TABLE_LINES];
};

static struct record records[COUNTER_THREADS];
static _Thread_local struct record *recording;

void counter_start(int thread)
{
    recording = memset(&records[thread], 0, sizeof *records);
}

void counter_stop(void)
{
    recording = NULL;
}

/* The line's slot, or the free one where it belongs. */
static struct line *find(struct record *record, uintptr_t number)
{
    size_t slot = (number * 0x9e3779b97f4a7c15ULL >> 32) % TABLE_LINES;
    while (record->lines[slot].number && record->lines[slot].number != number)
        slot = (slot + 1) % TABLE_LINES;
    return &record->lines[slot];
}

void counter_note(enum access access, const volatile void *start, size_t bytes, void *code)
{
    struct record *record = recording;
    if (!record || !bytes)
        return;
    record->accesses++;
    if (access == READ_MODIFY_WRITE) {
        record->read_modify_writes++;
        record->last_read_modify_write = code;
    } else if (access == MUTEX_LOCK) {
        record->mutex_locks++;
        record->last_mutex_lock = code;
    }

    uintptr_t last = ((uintptr_t)start + bytes - 1) / LINE_BYTES;
    for (uintptr_t number = (uintptr_t)start / LINE_BYTES; number <= last; number++) {
        struct line *line = find(record, number);
        if (!line->number && ++record->used == TABLE_LINES) {
            fputs("counter: a thread touched more lines than TABLE_LINES\n", stderr);
            abort();
        }
        line->number = number;
        *(access == READ ? &line->reader : &line->writer) = code;
    }
}

/* Offsets are what addr2line wants. A return address is one past the call. */
static size_t offset_of(void *code)
{
    Dl_info library;
    return dladdr(code, &library) ? (size_t)((char *)code - (char *)library.dli_fbase) - 1 : 0;
}

static void compare(const struct line *one, const struct line *other, struct counts *counts,
                    FILE *log)
{
    if (!one->writer && !other->writer)
        return;
    if (one->writer && other->writer)
        counts->lines_written_by_both++;
    else
        counts->lines_written_and_read++;
    if (log && counts->lines_written_by_both + counts->lines_written_and_read <= LOGGED_LINES)
        fprintf(log, "line %p is %s at %#zx and %s at %#zx\n", (void *)(one->number * LINE_BYTES),
                one->writer ? "written" : "read",
                offset_of(one->writer ? one->writer : one->reader),
                other->writer ? "written" : "read",
                offset_of(other->writer ? other->writer : other->reader));
}

struct counts counter_collect(FILE *log)
{
    struct counts counts = {0};
    for (const struct record *record = records; record < records + COUNTER_THREADS; record++) {
        counts.accesses += record->accesses;
        counts.read_modify_writes += record->read_modify_writes;
        counts.mutex_locks += record->mutex_locks;
        if (log && record->read_modify_writes)
            fprintf(log, "a read-modify-write is at %#zx\n",
                    offset_of(record->last_read_modify_write));
        if (log && record->mutex_locks)
            fprintf(log, "a mutex is locked at %#zx\n", offset_of(record->last_mutex_lock));
    }
    for (const struct line *one = records[0].lines; one < records[0].lines + TABLE_LINES; one++) {
        const struct line *other = find(&records[1], one->number);
        if (one->number && other->number)
            compare(one, other, &counts, log);
    }
    return counts;
}
