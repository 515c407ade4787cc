/* One rank's reads and writes. Short blocks are sieved: one call moves them with their gaps. */
#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A longer gap costs more to copy than a system call does. */
enum { MOST_GAP_BYTES = 64 << 10 };

/* A range of the file that one call moves, and how much of it is data. */
struct chunk {
    int64_t start, end;
    size_t bytes;
};

int mep_lock_range(int descriptor, int type, int64_t offset, int64_t bytes)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes};
    return TEMP_FAILURE_RETRY(fcntl(descriptor, F_OFD_SETLKW, &range)) ? errno : 0;
}

static int lock(MPI_File file, bool writing, int64_t start, int64_t end)
{
    pthread_mutex_lock(&file->range_lock);
    int cause = mep_lock_range(file->descriptor, writing ? F_WRLCK : F_RDLCK, start, end - start);
    if (cause)
        pthread_mutex_unlock(&file->range_lock);
    if (cause == ENOSYS || cause == ENOLCK || cause == EOPNOTSUPP)
        file->lacks_locks = true;
    return cause;
}

static int unlock(MPI_File file)
{
    int cause = mep_lock_range(file->descriptor, F_UNLCK, 0, 0);
    pthread_mutex_unlock(&file->range_lock);
    return cause;
}

int mep_file_size(MPI_File file, MPI_Offset *size)
{
    struct stat status;
    bool locked = file->on_nfs && !lock(file, !file->readable, 0, 1);
    int cause = fstat(file->descriptor, &status) ? errno : 0;
    if (locked)
        unlock(file);
    *size = cause ? 0 : status.st_size;
    return mep_file_error(cause, "find the size of", file->name);
}

/* Returns how many bytes it moved before the end of the file or a failure. */
static size_t move(MPI_File file, bool writing, char *buffer, struct chunk chunk, int *cause)
{
    int64_t at = chunk.start;
    while (at < chunk.end) {
        char *next = buffer + (at - chunk.start);
        ssize_t moved = writing ? pwrite(file->descriptor, next, chunk.end - at, at)
                                : pread(file->descriptor, next, chunk.end - at, at);
        if (moved > 0) {
            at += moved;
        } else if (!moved || errno != EINTR) {
            *cause = moved ? errno : writing ? EIO : 0;
            break;
        }
    }
    return (size_t)(at - chunk.start);
}

static void copy(struct mep_span to, size_t to_offset, struct mep_span from, size_t from_offset,
                 size_t bytes)
{
    if (!to.layout && !from.layout) {
        memcpy(to.start + to_offset, from.start + from_offset, bytes);
    } else if (!to.layout) {
        mep_layout_pack(from.layout, from.start, from_offset, to.start + to_offset, bytes);
    } else if (!from.layout) {
        mep_layout_unpack(to.layout, to.start, to_offset, from.start + from_offset, bytes);
    } else {
        mep_layout_copy(to, to_offset, from, from_offset, bytes);
    }
}

static bool has_gaps(struct chunk chunk)
{
    return chunk.bytes < (size_t)(chunk.end - chunk.start);
}

static struct chunk next_chunk(const struct mep_file_transfer *transfer, struct mep_cursor *cursor,
                               size_t most_gap)
{
    struct chunk chunk = {cursor->offset, cursor->offset, 0};
    size_t room = transfer->sieve_bytes;
    if (!transfer->data.layout && mep_cursor_block_bytes(cursor) > room)
        room = mep_cursor_block_bytes(cursor);
    int64_t limit = chunk.start + (int64_t)mep_min(room, (size_t)INT64_MAX - (size_t)chunk.start);
    while (cursor->offset < limit && cursor->offset >= chunk.end &&
           (size_t)(cursor->offset - chunk.end) <= most_gap) {
        struct mep_run run = mep_cursor_take(cursor, limit, most_gap);
        chunk.end = mep_run_end(&run);
        chunk.bytes += run.blocks * run.block_bytes;
    }
    return chunk;
}

/* Moves the chunk that `cursor` is at, by way of the sieve if need be. Returns the bytes of data.
 */
static size_t move_chunk(MPI_File file, struct mep_file_transfer *transfer,
                         struct mep_cursor cursor, struct chunk chunk, char **sieve)
{
    struct mep_span data = transfer->data;
    size_t length = (size_t)(chunk.end - chunk.start), done = transfer->done;
    if (!data.layout && !has_gaps(chunk))
        return move(file, transfer->writing, data.start + done, chunk, &transfer->cause);
    if (!*sieve && !(*sieve = malloc(transfer->sieve_bytes))) {
        transfer->cause = ENOMEM;
        return 0;
    }

    /* The view, as if the whole file were in memory around the sieve. */
    struct mep_span view = {(char *)((uintptr_t)*sieve + transfer->map.origin - chunk.start), 0,
                            transfer->map.layout};
    if (transfer->writing) {
        size_t found =
            has_gaps(chunk) ? move(file, false, *sieve, chunk, &transfer->cause) : length;
        if (transfer->cause)
            return 0;
        memset(*sieve + found, 0, length - found);
        copy(view, transfer->position + done, data, done, chunk.bytes);
    }
    size_t moved = move(file, transfer->writing, *sieve, chunk, &transfer->cause);
    size_t bytes =
        moved == length ? chunk.bytes : mep_cursor_skip(&cursor, chunk.start + (int64_t)moved);
    if (!transfer->writing)
        copy(data, done, view, transfer->position + done, bytes);
    return bytes;
}

static size_t move_block_by_block(MPI_File file, const struct mep_file_transfer *transfer,
                                  struct mep_cursor cursor, size_t bytes, char **sieve, int *cause)
{
    struct mep_file_transfer rest = *transfer;
    for (cursor.left = bytes; cursor.left && !rest.cause;) {
        struct mep_cursor before = cursor;
        rest.done += move_chunk(file, &rest, before, next_chunk(&rest, &cursor, 0), sieve);
    }
    *cause = rest.cause;
    return rest.done - transfer->done;
}

static void move_chunks(MPI_File file, struct mep_file_transfer *transfer)
{
    struct mep_cursor cursor =
        mep_cursor_at(transfer->map, transfer->position, transfer->data.bytes);
    bool writing = transfer->writing, sieves = mep_sieving_is_on(file, writing), ended = false;
    /* On NFS a lock also refreshes the client's cache, and its release writes that back. */
    bool locks = !file->atomic && (file->on_nfs || (writing && sieves));
    char *sieve = NULL;
    while (cursor.left && !ended) {
        struct mep_cursor before = cursor;
        struct chunk chunk =
            next_chunk(transfer, &cursor, sieves && file->readable ? MOST_GAP_BYTES : 0);
        int cause =
            locks && !file->lacks_locks ? lock(file, writing, chunk.start, chunk.end) : ENOLCK;
        if (cause && locks && !file->lacks_locks) {
            transfer->cause = cause;
            break;
        }
        bool locked = !cause;
        int marker = 0;
        size_t bytes =
            writing && has_gaps(chunk) &&
                    !((locked || file->atomic) && mep_sieving_begin(file, &marker))
                ? move_block_by_block(file, transfer, before, chunk.bytes, &sieve, &transfer->cause)
                : move_chunk(file, transfer, before, chunk, &sieve);
        mep_sieving_end(marker);
        if (locked && (cause = unlock(file)))
            transfer->cause = transfer->cause ?: cause;
        transfer->done += bytes;
        ended = transfer->cause || bytes < chunk.bytes;
    }
    free(sieve);
}

void mep_file_transfer_run(MPI_File file, struct mep_file_transfer *transfer)
{
    if (!transfer->data.bytes)
        return;
    if (file->atomic) {
        size_t last = transfer->position + transfer->data.bytes - 1;
        int64_t start =
            file->view.ascends ? mep_file_map_offset(transfer->map, transfer->position) : 0;
        int64_t end = file->view.ascends ? mep_file_map_offset(transfer->map, last) + 1 : 0;
        if ((transfer->cause = lock(file, transfer->writing, start, end)))
            return;
    }
    move_chunks(file, transfer);
    int cause = file->atomic ? unlock(file) : 0;
    transfer->cause = transfer->cause ?: cause;
    if (transfer->writing)
        file->unsynced = true;
}
