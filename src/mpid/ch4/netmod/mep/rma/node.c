/* Operations on a target of the same node, which need nothing of the target.
 *
 * Three things spare CMA its system call:
 * - A target that is waiting in MPI does the operation itself, or half of a long copy: mailbox.h.
 * - In the epoch of a fence or of MPI_Win_start, a short put or accumulate is left in a packet.
 * - Under a lock, short operations gather from the second after a flush on, and are done together.
 */
#include "memory/arena.h"
#include "memory/gpu/copy.h"
#include "rma/mailbox.h"
#include "rma/word.h"
#include "transport/shm/cma.h"
#include <stdlib.h>

enum {
    /* Others' accumulates wait no longer than it takes to do this much. */
    PIECE_BYTES = 256 << 10,
    SHORT_BYTES = 1024,
    /* A batch saves this much the trip to the mailbox, or the system call. */
    BATCHED_BYTES = 4 << 10,
    /* From here on, a system call on each side beats two copies through the mailbox. */
    SHARED_BYTES = 32 << 10,
    MOST_SHARED_BYTES = 2 << 20,
};

static void copy_mapped(const struct mep_rma_access *access, uint64_t address, bool is_imported)
{
    bool is_put = access->action == MEP_PUT;
    struct mep_gpu_buffer there = {.start = (char *)(uintptr_t)(address + (uint64_t)access->place),
                                   .layout = access->layout};
    if (mep_gpu_suspected())
        mep_gpu_find(there.start, access->bytes, there.layout, &there);
    there.driver_only |= is_imported;
    const struct mep_gpu_buffer *to = is_put ? &there : &access->result;
    const struct mep_gpu_buffer *from = is_put ? &access->operand : &there;
    if (to->layout && from->layout && !to->context && !from->context)
        mep_layout_copy((struct mep_span){to->start, access->bytes, to->layout}, 0,
                        (struct mep_span){from->start, access->bytes, from->layout}, 0,
                        access->bytes);
    else
        mep_gpu_copy(to, 0, from, 0, access->bytes);
}

static int copy_by_cma(const struct mep_target *target, const struct mep_rma_access *access,
                       size_t offset, size_t bytes)
{
    const struct mep_segment *segment = target->window->endpoint->job->segment;
    uint64_t there = target->address + (uint64_t)access->place + offset;
    return access->action == MEP_PUT
               ? mep_cma_write(segment, target->member, there, access->operand.start + offset,
                               bytes)
               : mep_cma_read(segment, target->member, access->result.start + offset, there, bytes);
}

/* A target that waits copies the second half of each part. */
static size_t copy_long(struct mep_target *target, const struct mep_rma_access *access)
{
    char *buffer = access->action == MEP_PUT ? access->operand.start : access->result.start;
    size_t done = 0;
    for (size_t part; done < access->bytes; done += part) {
        part = mep_min(access->bytes - done, MOST_SHARED_BYTES);
        size_t own = part / 2;
        struct mep_piece rest = {.action = access->action,
                                 .bytes = (uint32_t)(part - own),
                                 .place = access->place + (int64_t)(done + own)};
        bool shares = mep_mailbox_is_promising(target) &&
                      mep_mailbox_delegate(target, &rest, buffer + done + own);
        int error = copy_by_cma(target, access, done, shares ? own : part);
        if (shares && !mep_mailbox_collect(target) && !error)
            error = copy_by_cma(target, access, done + own, rest.bytes);
        if (error)
            break;
    }
    return done;
}

void mep_window_accumulate(const struct mep_window *window, unsigned seat, uint64_t address,
                           const struct mep_piece *piece, const void *operand, void *result)
{
    MEP_ASSERT(mep_lock_is_held(&window->endpoint->lock));
    struct mep_site site = {window->endpoint->job, address, MEP_OWN_PROCESS};
    void *place = (void *)(uintptr_t)(address + (uint64_t)piece->place);
    if (!piece->run_count && mep_is_word(place, piece->bytes) &&
        !(mep_gpu_suspected() && mep_gpu_has_address(place))) {
        mep_word_accumulate(window, seat, place, piece, operand, result);
    } else {
        mep_accumulate_lock_close(window->accumulate_locks, window->seat_count, seat);
        mep_piece_execute(site, piece, operand, result);
        mep_accumulate_lock_open(window->accumulate_locks, seat);
    }
}

/* Returns 0 or CMA's refusal. */
static int execute(struct mep_target *target, struct mep_site site, bool by_mailbox,
                   const struct mep_piece *piece, const void *operand, void *result)
{
    const struct mep_window *window = target->window;
    unsigned seat = (unsigned)target->seat;
    if (site.member == MEP_OWN_PROCESS) {
        mep_endpoint_enter(window->endpoint);
        mep_window_accumulate(window, seat, site.address, piece, operand, result);
        mep_endpoint_leave(window->endpoint);
        return 0;
    }
    struct mep_letter letter = {piece,
                                operand,
                                mep_piece_head_bytes(piece),
                                mep_piece_operand_bytes(piece),
                                result,
                                mep_piece_result_bytes(piece)};
    bool is_atomic = mep_action_is_atomic(piece->action);
    if (is_atomic)
        mep_accumulate_lock_close(window->accumulate_locks, window->seat_count, seat);
    int error = by_mailbox && mep_mailbox_execute(target, &letter)
                    ? 0
                    : mep_piece_execute(site, piece, operand, result);
    if (is_atomic)
        mep_accumulate_lock_open(window->accumulate_locks, seat);
    return error;
}

static void cut_for(const struct mep_rma_access *access, size_t offset, bool by_mailbox,
                    struct mep_cut *cut)
{
    /* The result follows the operand there, and the runs may take half. */
    size_t room = by_mailbox ? MEP_MAILBOX_BYTES : SIZE_MAX, most = PIECE_BYTES;
    if (by_mailbox && access->fetches) {
        room = access->layout || access->changed_bytes ? room / 2 : MEP_LINE_BYTES;
        most = MEP_MAILBOX_BYTES - room;
    }
    mep_access_cut(access, offset, most, room, cut);
}

/* `stage` has room for an operand and a result of `room` bytes each. */
static size_t execute_pieces(struct mep_target *target, struct mep_site site,
                             const struct mep_rma_access *access, char *stage, size_t room)
{
    struct mep_cut cut;
    size_t done = 0;
    for (; done < access->bytes; done += cut.piece.bytes) {
        bool by_mailbox = site.member != MEP_OWN_PROCESS && mep_mailbox_is_promising(target);
        cut_for(access, done, by_mailbox, &cut);
        bool changes = done < access->changed_bytes;
        const void *operand = changes ? mep_access_operand(access, done) : NULL;
        if (changes && !operand) {
            mep_gpu_read(&access->operand, done, stage, cut.piece.bytes);
            operand = stage;
        }
        bool stages_result = access->fetches && !mep_buffer_is_plain(&access->result);
        char *result = stages_result     ? stage + room
                       : access->fetches ? access->result.start + done
                                         : NULL;
        if (execute(target, site, by_mailbox, &cut.piece, operand, result))
            break;
        if (stages_result)
            mep_gpu_write(&access->result, done, result, cut.piece.bytes);
    }
    return done;
}

static size_t reach_in_pieces(struct mep_target *target, struct mep_site site,
                              const struct mep_rma_access *access)
{
    bool is_plain = mep_buffer_is_plain(&access->operand) && mep_buffer_is_plain(&access->result);
    if (is_plain && !access->layout && !mep_action_is_atomic(access->action) &&
        access->bytes >= SHARED_BYTES)
        return copy_long(target, access);
    if (is_plain || access->bytes <= SHORT_BYTES) {
        char stage[2 * SHORT_BYTES];
        return execute_pieces(target, site, access, stage, SHORT_BYTES);
    }
    size_t room = mep_min(access->bytes, PIECE_BYTES);
    char *stage = mep_alloc(2 * room);
    size_t done = execute_pieces(target, site, access, stage, room);
    free(stage);
    return done;
}

bool mep_target_has_cma(const struct mep_target *target)
{
    const struct mep_window *window = target->window;
    return atomic_load_explicit(&target->path, memory_order_relaxed) == MEP_PATH_CMA &&
           !(window->is_dynamic &&
             window->endpoint->job->segment->directory->members[target->member]
                 .has_attached_device);
}

void mep_target_deliver(struct mep_target *target, struct mep_pieces *pieces, size_t result_bytes,
                        bool is_atomic)
{
    const struct mep_window *window = target->window;
    struct mep_site site = {window->endpoint->job, target->address, (int)target->member};
    struct mep_letter letter = {pieces->start,   NULL,        pieces->bytes, 0,
                                pieces->results, result_bytes};
    if (is_atomic)
        mep_accumulate_lock_close(window->accumulate_locks, window->seat_count,
                                  (unsigned)target->seat);
    if (mep_mailbox_is_promising(target) && mep_mailbox_execute(target, &letter))
        *pieces =
            (struct mep_pieces){pieces->start + pieces->bytes, 0, pieces->results + result_bytes};
    else if (mep_pieces_execute(site, pieces))
        atomic_store_explicit(&target->path, MEP_PATH_PACKETS, memory_order_relaxed);
    if (is_atomic)
        mep_accumulate_lock_open(window->accumulate_locks, (unsigned)target->seat);
}

/* In an active epoch the target is sure to call MPI, so a write is left for it in a packet. In a
 * passive one, short operations wait for each other from the second after a flush on. */
static bool is_for_outbox(struct mep_window *window, const struct mep_rma_access *access,
                          bool is_lazy)
{
    if (is_lazy)
        return !access->fetches && access->bytes < SHARED_BYTES;
    if (atomic_load_explicit(&window->is_streaming, memory_order_relaxed))
        return access->bytes <= BATCHED_BYTES;
    atomic_store_explicit(&window->is_streaming, true, memory_order_relaxed);
    return false;
}

/* What is attached to a dynamic window may lie anywhere. */
static enum mep_path path_to_attached(const struct mep_target *target, struct mep_hull hull,
                                      uint64_t *address)
{
    const struct mep_segment *segment = target->window->endpoint->job->segment;
    if (!mep_target_has_cma(target))
        return MEP_PATH_PACKETS;
    char *view = mep_arena_view(segment, target->member, (uint64_t)hull.start,
                                (size_t)(hull.end - hull.start));
    if (!view)
        return MEP_PATH_CMA;
    *address = (uintptr_t)view - (uint64_t)hull.start;
    return MEP_PATH_MAPPED;
}

size_t mep_target_reach(struct mep_target *target, const struct mep_rma_access *access,
                        bool is_lazy)
{
    struct mep_site site = {target->window->endpoint->job, target->address, MEP_OWN_PROCESS};
    enum mep_path path = atomic_load_explicit(&target->path, memory_order_relaxed);
    bool is_atomic = mep_action_is_atomic(access->action);
    if (path == MEP_PATH_CMA && target->window->is_dynamic)
        path = path_to_attached(target, access->hull, &site.address);
    /* An accumulate must not overtake one that is in the outbox. */
    if (path == MEP_PATH_PACKETS ||
        (is_atomic && (path == MEP_PATH_DEVICE || mep_target_is_busy(target))))
        return 0;
    if (!is_atomic && path != MEP_PATH_CMA) {
        copy_mapped(access, site.address, path == MEP_PATH_DEVICE);
        return access->bytes;
    }
    if (path == MEP_PATH_CMA && is_for_outbox(target->window, access, is_lazy))
        return 0;
    if (path == MEP_PATH_CMA)
        site.member = (int)target->member;
    size_t done = reach_in_pieces(target, site, access);
    if (done < access->bytes)
        atomic_store_explicit(&target->path, MEP_PATH_PACKETS, memory_order_relaxed);
    return done;
}
