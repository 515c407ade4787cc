/* Two-phase I/O: when the ranks' data is interleaved, a few aggregators access the file for all.
 *
 * In a round, the aggregators' windows lie side by side. Each rank tells each aggregator its share
 * of the window, the shares travel, and all ranks agree on where the next round begins and on any
 * failure. So no rank ever leaves alone, and empty parts of the file cost nothing.
 *
 * Each step starts messages, and names the step that follows when they have ended. */
#include "io/access.h"
#include "io/aggregator.h"

enum { RUNS_TAG, DATA_TAG };
/* A smaller window is not worth another aggregator's system call. */
enum { LEAST_WINDOW_BYTES = 64 << 10 };

/* A rank's part of the file. `first` is negative if it is no use to an aggregator. */
struct file_range {
    int64_t first, end;
};

/* A rank's part of a window. It has no runs if it has no gaps. */
struct share {
    uint32_t start, end, bytes, runs;
};

struct mep_exchange {
    MPI_File file;
    struct mep_file_transfer *transfer; /* NULL between accesses */
    bool blocking, declined;
    void (*next)(struct mep_exchange *exchange);

    /* Those of this rank's own shares come first, and are awaited only when it has served. */
    struct mep_scratch requests;
    int request_count, own_requests;

    struct file_range range, *ranges;
    int64_t base; /* of the round's first window */
    size_t window_bytes;
    int windows;        /* in a round, for the first so many aggregators */
    int64_t base_bytes; /* of which the base is a multiple */
    struct mep_cursor cursor, round_start;
    struct share *own_shares, *shares; /* by the aggregator's rank, and by the rank to serve */
    struct mep_scratch own_runs, own_data;
    /* Each is the least of any rank. */
    struct {
        int64_t next, stop, negative_cause;
    } outcome;

    /* An aggregator serves the ranks in batches, since their shares may all overlap. */
    int index; /* among the aggregators, or -1 */
    struct mep_file_window window;
    int batch_start, batch_end;
    struct mep_scratch batch_runs, batch_data;
};

static void begin_round(struct mep_exchange *exchange);
static void begin_batch(struct mep_exchange *exchange);

static MPI_Request *add_request(struct mep_exchange *exchange)
{
    size_t count = (size_t)++exchange->request_count;
    return (MPI_Request *)mep_scratch_reserve(&exchange->requests, count * sizeof(MPI_Request)) +
           count - 1;
}

static void post(struct mep_exchange *exchange, bool sending, void *buffer, size_t bytes, int rank,
                 int tag)
{
    MPI_Comm comm = exchange->file->comm;
    MPI_Request *request = add_request(exchange);
    mep_must(sending ? PMPI_Isend_c(buffer, (MPI_Count)bytes, MPI_BYTE, rank, tag, comm, request)
                     : PMPI_Irecv_c(buffer, (MPI_Count)bytes, MPI_BYTE, rank, tag, comm, request));
}

/* Blocking collectives are the quicker, on a node above all. */
#define COLLECTIVE(exchange, blocking_call, nonblocking_call, ...)                                 \
    mep_must((exchange)->blocking                                                                  \
                 ? blocking_call(__VA_ARGS__, (exchange)->file->comm)                              \
                 : nonblocking_call(__VA_ARGS__, (exchange)->file->comm, add_request(exchange)))

/* A window starts at a stripe's border, so that two aggregators do not compete for a stripe. */
static size_t stripe_bytes(const struct mep_hints *hints)
{
    int64_t bytes = hints->striping.unit_bytes;
    return bytes <= hints->window_bytes ? (size_t)bytes : 1;
}

static int64_t window_offset(const struct mep_exchange *exchange, int64_t index)
{
    size_t distance = (size_t)index * exchange->window_bytes;
    return exchange->base + (int64_t)mep_min(distance, (size_t)(INT64_MAX - exchange->base));
}

static void end_round(struct mep_exchange *exchange)
{
    struct mep_file_transfer *transfer = exchange->transfer;
    bool stopped = exchange->outcome.stop != MEP_NO_OFFSET;
    size_t bytes = exchange->round_start.left - exchange->cursor.left;
    if (stopped)
        bytes = mep_cursor_skip(&exchange->round_start, exchange->outcome.stop);
    if (!transfer->writing && transfer->data.layout && bytes)
        mep_layout_unpack(transfer->data.layout, transfer->data.start, transfer->done,
                          exchange->own_data.memory, bytes);
    transfer->done += bytes;
    if (stopped && transfer->done < transfer->data.bytes)
        transfer->cause = (int)-exchange->outcome.negative_cause;
    if (!stopped && exchange->outcome.next != MEP_NO_OFFSET)
        exchange->next = begin_round;
}

static void agree(struct mep_exchange *exchange)
{
    exchange->outcome.next = exchange->cursor.offset;
    exchange->outcome.stop = exchange->window.stop;
    exchange->outcome.negative_cause = -exchange->window.cause;
    exchange->own_requests = 0;
    COLLECTIVE(exchange, PMPI_Allreduce, PMPI_Iallreduce, MPI_IN_PLACE, &exchange->outcome, 3,
               MPI_INT64_T, MPI_MIN);
    exchange->next = end_round;
}

/* The batch's runs have arrived, and for a write its data too. */
static void serve_batch(struct mep_exchange *exchange)
{
    const struct mep_file_blocks *runs = exchange->batch_runs.memory;
    char *data = exchange->batch_data.memory;
    for (int rank = exchange->batch_start; rank < exchange->batch_end; rank++) {
        struct share share = exchange->shares[rank];
        if (!share.runs)
            continue;
        if (exchange->transfer->writing)
            mep_file_window_scatter(&exchange->window, runs, share.runs, data);
        else
            post(exchange, true, data,
                 mep_file_window_gather(&exchange->window, runs, share.runs, data), rank, DATA_TAG);
        runs += share.runs;
        data += share.bytes;
    }
    exchange->next = begin_batch;
}

/* A share with no gaps moves straight to or from the window. */
static void serve_directly(struct mep_exchange *exchange, struct share share, int rank)
{
    struct mep_file_window *window = &exchange->window;
    bool writing = exchange->transfer->writing;
    size_t end = mep_min(share.end, window->high);
    if (writing)
        mep_file_window_mark(window, share.start, share.end);
    post(exchange, !writing, (char *)window->data.memory + share.start,
         end > share.start ? end - share.start : 0, rank, DATA_TAG);
}

static void begin_batch(struct mep_exchange *exchange)
{
    MPI_File file = exchange->file;
    bool writing = exchange->transfer->writing;
    if (exchange->batch_end == file->size) {
        if (writing)
            mep_file_window_write(&exchange->window, file);
        exchange->next = agree;
        return;
    }
    size_t run_count = 0, bytes = 0;
    exchange->batch_start = exchange->batch_end;
    while (exchange->batch_end < file->size && bytes < exchange->window_bytes) {
        struct share share = exchange->shares[exchange->batch_end++];
        run_count += share.runs;
        bytes += share.runs ? share.bytes : 0;
    }
    struct mep_file_blocks *runs =
        mep_scratch_reserve(&exchange->batch_runs, run_count * sizeof *runs);
    char *data = mep_scratch_reserve(&exchange->batch_data, bytes);
    for (int rank = exchange->batch_start; rank < exchange->batch_end; rank++) {
        struct share share = exchange->shares[rank];
        if (share.runs) {
            post(exchange, false, runs, share.runs * sizeof *runs, rank, RUNS_TAG);
            if (writing)
                post(exchange, false, data, share.bytes, rank, DATA_TAG);
            runs += share.runs;
            data += share.bytes;
        } else if (share.bytes) {
            serve_directly(exchange, share, rank);
        }
    }
    exchange->next = serve_batch;
}

static void post_own_shares(struct mep_exchange *exchange)
{
    const struct mep_file_transfer *transfer = exchange->transfer;
    struct mep_file_blocks *runs = exchange->own_runs.memory;
    size_t bytes = exchange->round_start.left - exchange->cursor.left;
    if (!bytes)
        return;
    char *data = transfer->data.layout ? mep_scratch_reserve(&exchange->own_data, bytes)
                                       : transfer->data.start + transfer->done;
    if (transfer->data.layout && transfer->writing)
        mep_layout_pack(transfer->data.layout, transfer->data.start, transfer->done, data, bytes);
    for (int i = 0; i < exchange->windows; i++) {
        int rank = exchange->file->aggregators[i];
        struct share share = exchange->own_shares[rank];
        if (share.runs)
            post(exchange, true, runs, share.runs * sizeof *runs, rank, RUNS_TAG);
        if (share.bytes)
            post(exchange, transfer->writing, data, share.bytes, rank, DATA_TAG);
        runs += share.runs;
        data += share.bytes;
    }
    exchange->own_requests = exchange->request_count;
}

static void move_shares(struct mep_exchange *exchange)
{
    struct mep_file_window *window = &exchange->window;
    post_own_shares(exchange);
    window->low = SIZE_MAX;
    window->high = 0;
    window->stop = MEP_NO_OFFSET;
    window->cause = 0;
    for (int rank = 0; exchange->index >= 0 && rank < exchange->file->size; rank++) {
        struct share share = exchange->shares[rank];
        if (share.bytes)
            window->low = mep_min(window->low, share.start);
        if (share.end > window->high)
            window->high = share.end;
    }
    exchange->next = window->high ? begin_batch : agree;
    exchange->batch_end = 0;
    if (window->high) {
        window->offset = window_offset(exchange, exchange->index);
        mep_file_window_open(window, exchange->file, exchange->transfer->writing);
    }
}

/* Takes this rank's data in a window, and lists its runs after the `listed` earlier ones. */
static struct share take_share(struct mep_exchange *exchange, int index, size_t listed)
{
    int64_t offset = window_offset(exchange, index), limit = window_offset(exchange, index + 1);
    struct share share = {0};
    while (exchange->cursor.offset < limit) {
        struct mep_run run = mep_cursor_take(&exchange->cursor, limit, exchange->window_bytes);
        struct mep_file_blocks *runs =
            mep_scratch_reserve(&exchange->own_runs, (listed + share.runs + 1) * sizeof *runs);
        runs[listed + share.runs++] =
            (struct mep_file_blocks){run.start - offset, run.stride, run.block_bytes, run.blocks};
        share.start = runs[listed].start;
        share.end = (uint32_t)(mep_run_end(&run) - offset);
        share.bytes += run.blocks * run.block_bytes;
    }
    if (share.bytes == share.end - share.start)
        share.runs = 0;
    return share;
}

static void begin_round(struct mep_exchange *exchange)
{
    MPI_File file = exchange->file;
    size_t listed = 0;
    exchange->base = exchange->outcome.next - exchange->outcome.next % exchange->base_bytes;
    exchange->round_start = exchange->cursor;
    for (int i = 0; i < file->hints.aggregators; i++) {
        struct share share =
            i < exchange->windows ? take_share(exchange, i, listed) : (struct share){0};
        exchange->own_shares[file->aggregators[i]] = share;
        listed += share.runs;
    }
    COLLECTIVE(exchange, PMPI_Alltoall, PMPI_Ialltoall, exchange->own_shares, 4, MPI_UINT32_T,
               exchange->shares, 4, MPI_UINT32_T);
    exchange->next = move_shares;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct file_range *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

/* Clients that write to one server's part of a file take its lock from each other. So the stripes
 * are dealt out to a number of aggregators that divides that of the servers, or is a multiple. */
static void deal_stripes(struct mep_exchange *exchange, const struct mep_hints *hints)
{
    int64_t servers = hints->striping.servers, stripe = hints->striping.unit_bytes;
    int64_t count = (int64_t)mep_min(hints->aggregators, servers * hints->aggregators_per_server);
    while (servers % count && count % servers)
        count--;
    exchange->windows = (int)count;
    exchange->window_bytes = (size_t)(count > 1 ? stripe : hints->window_bytes / stripe * stripe);
    exchange->base_bytes = count * stripe;
}

static void decide(struct mep_exchange *exchange)
{
    MPI_File file = exchange->file;
    const struct mep_hints *hints = &file->hints;
    struct file_range *ranges = exchange->ranges;
    bool wanted =
        hints->aggregating[exchange->transfer->writing] == MEP_ENABLE || hints->only_collective;
    int64_t end = 0;
    qsort(ranges, file->size, sizeof *ranges, compare_ranges);
    for (int i = 0; i < file->size; i++) {
        wanted |= ranges[i].first < end;
        end = ranges[i].end > end ? ranges[i].end : end;
    }
    exchange->declined = !wanted || ranges[0].first < 0 || ranges[0].first == MEP_NO_OFFSET;
    if (exchange->declined)
        return;

    size_t stripe = stripe_bytes(hints);
    size_t total = (size_t)(end - ranges[0].first) + (size_t)ranges[0].first % stripe;
    size_t each = (total - 1) / (size_t)hints->aggregators + 1;
    exchange->window_bytes =
        mep_min(mep_round_up(each < LEAST_WINDOW_BYTES ? LEAST_WINDOW_BYTES : each, stripe),
                (size_t)hints->window_bytes / stripe * stripe);
    exchange->windows = (int)hints->aggregators;
    exchange->base_bytes = (int64_t)stripe;
    if (exchange->transfer->writing && hints->striping.servers > 0 && stripe >= LEAST_WINDOW_BYTES)
        deal_stripes(exchange, hints);
    exchange->outcome.next = ranges[0].first;
    exchange->next = begin_round;
    file->others_wrote |= exchange->transfer->writing;
}

static void survey(struct mep_exchange *exchange)
{
    const struct mep_file_transfer *transfer = exchange->transfer;
    size_t bytes = transfer->data.bytes;
    exchange->cursor = mep_cursor_at(transfer->map, transfer->position, bytes);
    exchange->range.first = bytes && !exchange->file->view.ascends ? -1 : exchange->cursor.offset;
    exchange->range.end =
        bytes ? mep_file_map_offset(transfer->map, transfer->position + bytes - 1) + 1 : 0;
    COLLECTIVE(exchange, PMPI_Allgather, PMPI_Iallgather, &exchange->range, 2, MPI_INT64_T,
               exchange->ranges, 2, MPI_INT64_T);
    exchange->next = decide;
}

static struct mep_exchange *new_exchange(MPI_File file)
{
    struct mep_exchange *exchange = mep_alloc_lines(sizeof *exchange);
    exchange->file = file;
    exchange->ranges = mep_alloc(file->size * sizeof(struct file_range));
    exchange->own_shares = mep_alloc_lines(file->size * sizeof(struct share));
    exchange->shares = mep_alloc(file->size * sizeof(struct share));
    exchange->index = (int)file->hints.aggregators - 1;
    while (exchange->index >= 0 && file->aggregators[exchange->index] != file->rank)
        exchange->index--;
    return exchange;
}

void mep_exchange_free(struct mep_exchange *exchange)
{
    if (!exchange)
        return;
    void *parts[] = {exchange->requests.memory,
                     exchange->ranges,
                     exchange->own_shares,
                     exchange->shares,
                     exchange->own_runs.memory,
                     exchange->own_data.memory,
                     exchange->window.data.memory,
                     exchange->window.written.memory,
                     exchange->batch_runs.memory,
                     exchange->batch_data.memory,
                     exchange};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        free(parts[i]);
}

bool mep_exchange_is_possible(const struct mep_access *access)
{
    /* In atomic mode each rank's access must happen as one, under one lock. */
    MPI_File file = access->file;
    return access->form & MEP_COLLECTIVE && file->size > 1 && !file->atomic &&
           file->hints.aggregating[access->transfer.writing] != MEP_DISABLE;
}

static bool messages_have_ended(struct mep_exchange *exchange)
{
    int ended = true;
    while (ended && exchange->request_count > exchange->own_requests) {
        MPI_Request *last = (MPI_Request *)exchange->requests.memory + exchange->request_count - 1;
        mep_must(exchange->blocking ? PMPI_Wait(last, MPI_STATUS_IGNORE)
                                    : PMPI_Test(last, &ended, MPI_STATUS_IGNORE));
        exchange->request_count -= ended;
    }
    return ended;
}

enum mep_exchange_state mep_exchange_advance(struct mep_access *access, bool blocking)
{
    MPI_File file = access->file;
    struct mep_exchange *exchange = file->exchange = file->exchange ?: new_exchange(file);
    enum mep_exchange_state state = MEP_EXCHANGE_WAITS;
    if (!exchange->transfer) {
        exchange->transfer = &access->transfer;
        exchange->blocking = blocking;
        exchange->next = survey;
    }
    while (exchange->next) {
        if (!messages_have_ended(exchange))
            return state;
        void (*step)(struct mep_exchange *) = exchange->next;
        exchange->next = NULL;
        step(exchange);
        state = MEP_EXCHANGE_ADVANCED;
    }
    exchange->transfer = NULL;
    /* It may have held a share of every window. */
    if (exchange->own_data.room > 2 * (size_t)file->hints.window_bytes) {
        free(exchange->own_data.memory);
        exchange->own_data = (struct mep_scratch){0};
    }
    return exchange->declined ? MEP_EXCHANGE_DECLINED : MEP_EXCHANGE_DONE;
}
