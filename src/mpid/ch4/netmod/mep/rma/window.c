#include "rma/window.h"

#include "engine/background.h"
#include "memory/arena.h"
#include "p2p/send.h"
#include "rma/remote.h"
#include "transport/shm/cma.h"
#include <stdlib.h>
#include <sys/mman.h>

/* A longer table of targets takes memory only for the pages that are used. */
enum { SMALL_TABLE_BYTES = 4096 };

/* After the seats come their accumulate locks, and then for each a count of the others' posts. */
static size_t row_bytes(unsigned seat_count)
{
    return mep_round_up(seat_count, MEP_APART_BYTES);
}

size_t mep_window_shared_bytes(unsigned seat_count)
{
    return seat_count * (sizeof(struct mep_rma_seat) + sizeof(struct mep_accumulate_lock) +
                         row_bytes(seat_count));
}

static _Atomic uint8_t *posts_between(const struct mep_window *window, unsigned target,
                                      unsigned origin)
{
    _Atomic uint8_t *rows = (void *)(window->accumulate_locks + window->seat_count);
    return &rows[origin * row_bytes(window->seat_count) + target];
}

static size_t table_bytes(const struct mep_window *window)
{
    return (size_t)window->size * sizeof *window->targets;
}

static void enlist(struct mep_window *window)
{
    struct mep_endpoint *endpoint = window->endpoint;
    if (window->id >= endpoint->window_room) {
        size_t room = 2 * (size_t)window->id + 1;
        endpoint->windows = mep_realloc(endpoint->windows, room * sizeof(void *));
        memset(endpoint->windows + endpoint->window_room, 0,
               (room - endpoint->window_room) * sizeof(void *));
        endpoint->window_room = room;
    }
    endpoint->windows[window->id] = window;
}

struct mep_window *mep_window_find(const struct mep_endpoint *endpoint, uint32_t id)
{
    return id < endpoint->window_room ? endpoint->windows[id] : NULL;
}

static bool spans_network(const struct mep_window *window)
{
    return (unsigned)window->size > window->seat_count && window->endpoint->job->network;
}

static void describe_own_part(struct mep_window *window)
{
    const struct mep_job *job = window->endpoint->job;
    struct mep_rma_seat *own = &window->seats[window->seat];
    struct mep_gpu_buffer device;
    own->bytes = window->bytes;
    own->address = window->is_dynamic ? (uintptr_t)&window->attached
                                      : (uintptr_t)window->base - (uintptr_t)window->parts;
    own->unit = window->unit;
    own->rank = window->rank;
    own->member = job->segment ? job->segment->self : 0;
    own->is_on_device =
        mep_gpu_suspected() && mep_gpu_find(window->base, window->bytes, NULL, &device);
    if (own->is_on_device)
        own->device = mep_ipc_export(&device);
}

void mep_window_open(struct mep_window *window)
{
    size_t bytes = table_bytes(window);
    window->targets = bytes > SMALL_TABLE_BYTES ? mep_alloc_pages(bytes) : mep_alloc_lines(bytes);
    window->accumulate_locks = (void *)(window->seats + window->seat_count);
    window->admission.run = mep_window_admit;
    mep_list_init(&window->busy);
    mep_list_init(&window->locked);
    mep_list_init(&window->waiting);
    describe_own_part(window);

    mep_endpoint_enter(window->endpoint);
    enlist(window);
    if (spans_network(window)) {
        mep_endpoint_expose(window->endpoint, 1);
        if (window->bytes && !window->seats[window->seat].is_on_device)
            mep_remote_register(window);
    }
    window->is_exposed = spans_network(window);
    mep_endpoint_leave(window->endpoint);
}

void mep_window_unmap_devices(struct mep_window *window)
{
    for (unsigned seat = 0; seat < window->seat_count; seat++) {
        const struct mep_target *target = mep_window_peek(window, window->seats[seat].rank);
        if (target && target->mapping)
            mep_ipc_release(target->mapping, mep_settings.cuda_ipc == MEP_IPC_KEEP);
    }
}

void mep_window_close(struct mep_window *window)
{
    struct mep_endpoint *endpoint = window->endpoint;
    mep_endpoint_enter(endpoint);
    endpoint->windows[window->id] = NULL;
    mep_task_cancel(endpoint, &window->admission);
    for (struct mep_target *target = window->first_target, *next; target; target = next) {
        next = target->next;
        mep_outbox_destroy(target);
        mep_target_drop_deferred(target);
        mep_remote_forget(target);
        free(target->attached.ranges.items);
        free(target);
    }
    mep_remote_deregister(window);
    if (window->is_exposed)
        mep_endpoint_expose(endpoint, -1);
    mep_endpoint_leave(endpoint);

    free(window->spare_op);
    free(window->attached.ranges.items);
    if (table_bytes(window) > SMALL_TABLE_BYTES)
        munmap(window->targets, table_bytes(window));
    else
        free(window->targets);
}

/* A mapping needs a context, and only a rank whose own part is on a device has named one. */
static enum mep_path map_device(struct mep_target *target, const struct mep_rma_seat *seat)
{
    const struct mep_window *window = target->window;
    struct mep_gpu_buffer own;
    char *address;
    if (!window->seats[window->seat].is_on_device ||
        !mep_gpu_find(window->base, window->bytes, NULL, &own) ||
        !mep_ipc_reaches(window->endpoint->job, target->peer, own.context) ||
        !(target->mapping = mep_ipc_map(target->peer, &seat->device, own.context, &address)))
        return MEP_PATH_PACKETS;
    target->address = (uintptr_t)address;
    return MEP_PATH_DEVICE;
}

static enum mep_path find_path(struct mep_target *target, const struct mep_rma_seat *seat)
{
    const struct mep_window *window = target->window;
    const struct mep_segment *segment = window->endpoint->job->segment;
    target->address = window->is_dynamic ? 0 : (uintptr_t)window->parts + seat->address;
    if (window->parts || target->rank == window->rank)
        return MEP_PATH_MAPPED;
    if (seat->is_on_device)
        return map_device(target, seat);
    if (!mep_cma_probe(segment, seat->member))
        return MEP_PATH_PACKETS;
    char *view =
        seat->bytes ? mep_arena_view(segment, seat->member, seat->address, seat->bytes) : NULL;
    if (!view)
        return MEP_PATH_CMA;
    target->address = (uintptr_t)view;
    return MEP_PATH_MAPPED;
}

struct mep_target *mep_window_target(struct mep_window *window, int rank)
{
    MEP_ASSERT(mep_lock_is_held(&window->endpoint->lock));
    struct mep_target *target = mep_window_peek(window, rank);
    if (target)
        return target;
    struct mep_whereabouts where = window->locate(window, rank);
    target = mep_alloc_lines(sizeof *target);
    target->rank = rank;
    target->seat = where.seat;
    target->peer = where.peer;
    target->window = window;
    target->next = window->first_target;
    window->first_target = target;
    mep_list_init(&target->deferred);
    mep_outbox_init(target);
    if (where.seat != MEP_NO_SEAT) {
        const struct mep_rma_seat *seat = &window->seats[where.seat];
        target->bytes = seat->bytes;
        target->unit = seat->unit;
        target->member = seat->member;
        atomic_init(&target->is_known, true);
        atomic_init(&target->path, find_path(target, seat));
    }
    atomic_store_explicit(&window->targets[rank], target, memory_order_release);
    return target;
}

static void signal_by_packet(struct mep_target *target, unsigned flags)
{
    struct mep_header header = mep_window_header(target->window, flags, 0);
    mep_send_packet(mep_target_conn(target), &header, sizeof header, NULL, 0, NULL, NULL);
}

void mep_target_inquire(struct mep_target *target)
{
    if (target->was_inquired)
        return;
    target->was_inquired = true;
    target->window->inquiries++;
    signal_by_packet(target, MEP_RMA_INQUIRY | MEP_URGENT);
}

static void ring(const struct mep_window *window, unsigned seat)
{
    const struct mep_job *job = window->endpoint->job;
    mep_doorbell_ring(seat == window->seat
                          ? job->doorbell
                          : &job->segment->directory->members[window->seats[seat].member].doorbell,
                      window->endpoint->index, MEP_BELL_WAITER);
}

void mep_window_release(const struct mep_window *window, unsigned seat, enum mep_lock_kind kind)
{
    if (!mep_claim_release(&window->seats[seat], kind))
        return;
    for (unsigned other = 0; other < window->seat_count; other++)
        ring(window, other);
}

void mep_target_post(struct mep_target *target)
{
    const struct mep_window *window = target->window;
    if (target->seat == MEP_NO_SEAT) {
        signal_by_packet(target, MEP_RMA_POST);
        return;
    }
    /* Release, paired with the acquire in mep_target_take_post, for the window's data. */
    atomic_store_explicit(posts_between(window, window->seat, (unsigned)target->seat),
                          ++target->posts, memory_order_release);
    ring(window, (unsigned)target->seat);
}

bool mep_target_take_post(struct mep_target *target)
{
    const struct mep_window *window = target->window;
    uint8_t posts =
        target->seat == MEP_NO_SEAT
            ? target->posts
            : atomic_load_explicit(posts_between(window, (unsigned)target->seat, window->seat),
                                   memory_order_acquire);
    if (posts == target->posts_used)
        return false;
    target->posts_used++;
    return true;
}

void mep_target_complete(struct mep_target *target)
{
    if (target->seat == MEP_NO_SEAT || mep_target_is_busy(target)) {
        mep_outbox_close(target, MEP_RMA_COMPLETE);
        return;
    }
    /* Release, paired with the acquire in MPI_Win_wait, for the window's data. */
    atomic_fetch_add_explicit(&target->window->seats[target->seat].completions, 1,
                              memory_order_release);
    ring(target->window, (unsigned)target->seat);
}
