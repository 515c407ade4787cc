/* RMA packets as they arrive. A target checks all of a packet before it touches anything. */
#include "p2p/damage.h"
#include "p2p/send.h"
#include "rma/window.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A packet whose origin's lock is not granted yet. */
struct deferred {
    struct mep_list link;
    size_t bytes;
    struct mep_header packet;
    char pieces[];
};

static _Noreturn void refuse(const struct mep_conn *conn, const struct mep_window *window,
                             const struct mep_piece *piece)
{
    char origin[32] = "another job";
    if (!mep_conn_is_dynamic(conn))
        snprintf(origin, sizeof origin, "rank %u", conn->peer);
    mep_die("MPI_ERR_RMA_RANGE: %s asked for %" PRIu32 " bytes at displacement %#" PRIx64
            ", which %s the window",
            origin, piece->bytes, (uint64_t)piece->place,
            window->is_dynamic ? "are not attached to" : "lie outside");
}

static bool holds(struct mep_window *window, int64_t place, const struct mep_piece_run *run)
{
    __int128 first = (__int128)place + run->start,
             reach = (__int128)(run->blocks - 1) * run->stride;
    __int128 start = first + (reach < 0 ? reach : 0);
    __int128 end = first + (reach > 0 ? reach : 0) + run->block_bytes;
    if (start < 0 || end > (window->is_dynamic ? INT64_MAX : window->bytes))
        return false;
    /* A datatype's gaps need not be attached. */
    return !window->is_dynamic ||
           mep_ranges_cover(&window->attached.ranges, (uint64_t)start, (uint64_t)end) ||
           mep_ranges_cover_blocks(&window->attached.ranges, (uint64_t)first, run->block_bytes,
                                   run->blocks, run->stride);
}

static bool is_well_formed(const struct mep_job *job, const struct mep_piece *piece)
{
    if (piece->action <= MEP_READ)
        return piece->fetches == (piece->action >= MEP_GET);
    size_t element_bytes = job->arithmetic->element_bytes(piece->op, piece->type);
    return piece->action <= MEP_SWAP && element_bytes && piece->bytes % element_bytes == 0 &&
           (piece->action < MEP_ADD || (piece->bytes == element_bytes && !piece->run_count));
}

static void check_piece(const struct mep_conn *conn, struct mep_window *window,
                        const struct mep_piece *piece)
{
    mep_require(conn, piece->bytes && is_well_formed(conn->endpoint->job, piece),
                "its operation does not fit its data");
    struct mep_piece_run whole = {0, 0, piece->bytes, 1};
    const struct mep_piece_run *run = piece->run_count ? mep_piece_runs(piece) : &whole;
    uint64_t left = piece->bytes;
    for (const struct mep_piece_run *end = run + (piece->run_count ?: 1); run < end; run++) {
        uint64_t bytes = (uint64_t)run->blocks * run->block_bytes;
        mep_require(conn, bytes && bytes <= left, "its blocks do not add up to its data");
        left -= bytes;
        if (!holds(window, piece->place, run))
            refuse(conn, window, piece);
    }
    mep_require(conn, !left, "its blocks do not add up to its data");
}

/* Returns the length of the answer. */
static size_t check(const struct mep_conn *conn, struct mep_window *window, const char *pieces,
                    size_t bytes)
{
    size_t answer_bytes = sizeof(struct mep_header);
    for (size_t at = 0; at < bytes;) {
        const struct mep_piece *piece = (const void *)(pieces + at);
        mep_require(conn, bytes - at >= sizeof *piece && bytes - at >= mep_piece_wire_bytes(piece),
                    "it is cut short");
        check_piece(conn, window, piece);
        answer_bytes += mep_piece_result_bytes(piece);
        at += mep_piece_wire_bytes(piece);
    }
    mep_require(conn, answer_bytes <= conn->packet_bytes, "its answer would not fit a packet");
    return answer_bytes;
}

static void execute(const struct mep_window *window, const char *pieces, size_t bytes,
                    char *results)
{
    struct mep_site site = {window->endpoint->job, (uintptr_t)window->base, MEP_OWN_PROCESS};
    for (struct mep_pieces rest = {pieces, bytes, results}; rest.bytes; mep_pieces_skip(&rest)) {
        const struct mep_piece *piece = mep_pieces_first(&rest);
        const char *operand = mep_piece_operand(piece);
        if (mep_action_is_atomic(piece->action))
            mep_window_accumulate(window, window->seat, site.address, piece, operand, rest.results);
        else
            mep_piece_execute(site, piece, operand, rest.results);
    }
}

static void end_epoch(const struct mep_conn *conn, struct mep_window *window,
                      const struct mep_header *packet)
{
    if (packet->error_bits & MEP_RMA_UNLOCK) {
        struct mep_target *origin = mep_window_peek(window, packet->source);
        mep_require(conn, origin && origin->claim.kind, "it gives up a lock that it has not");
        mep_window_release(window, window->seat, origin->claim.kind);
        origin->claim.kind = MEP_UNLOCKED;
    }
    /* Release, paired with the acquire in MPI_Win_wait, for the window's data. */
    if (packet->error_bits & MEP_RMA_COMPLETE)
        atomic_fetch_add_explicit(&window->seats[window->seat].completions, 1,
                                  memory_order_release);
}

static void serve(struct mep_conn *conn, struct mep_window *window, const struct mep_header *packet,
                  size_t bytes)
{
    const char *pieces = (const char *)(packet + 1);
    size_t answer_bytes = check(conn, window, pieces, bytes);
    if (!(packet->error_bits & MEP_RMA_ASK)) {
        mep_require(conn, answer_bytes == sizeof *packet, "it fetches, and wants no answer");
        execute(window, pieces, bytes, NULL);
        end_epoch(conn, window, packet);
        return;
    }
    /* An earlier answer may be queued. */
    const struct mep_transport *transport = conn->link->transport;
    struct mep_header *room =
        mep_list_empty(&conn->messages) ? transport->reserve(conn, answer_bytes) : NULL;
    struct mep_header *answer = room ?: mep_alloc(answer_bytes);
    execute(window, pieces, bytes, (char *)(answer + 1));
    end_epoch(conn, window, packet);
    bool has_data = answer_bytes > sizeof *packet;
    *answer =
        mep_window_header(window, MEP_RMA_ANSWER | (has_data ? packet->error_bits & MEP_URGENT : 0),
                          (uint32_t)packet->tag);
    conn->endpoint->bytes_sent += answer_bytes - sizeof *answer;
    if (room && !transport->commit(conn, answer_bytes))
        return;
    if (room)
        answer = memcpy(mep_alloc(answer_bytes), room, answer_bytes);
    mep_send_packet(conn, answer, sizeof *answer, answer + 1, answer_bytes - sizeof *answer, free,
                    answer);
}

static void defer(const struct mep_conn *conn, struct mep_target *origin,
                  const struct mep_header *packet, size_t bytes)
{
    mep_require(conn, origin->deferred_bytes < MEP_RMA_UNGRANTED_BYTES,
                "it comes too far ahead of its lock");
    struct deferred *copy = mep_alloc(sizeof *copy + bytes);
    copy->bytes = bytes;
    copy->packet = *packet;
    memcpy(copy->pieces, packet + 1, bytes);
    mep_list_append(&origin->deferred, &copy->link);
    origin->deferred_bytes += sizeof *packet + bytes;
}

static void serve_deferred(struct mep_target *origin, bool drops)
{
    struct mep_list *end = &origin->deferred;
    for (struct mep_list *link = end->next, *next; link != end; link = next) {
        struct deferred *copy = MEP_CONTAINER(link, struct deferred, link);
        next = link->next;
        if (!drops)
            serve(mep_target_conn(origin), origin->window, &copy->packet, copy->bytes);
        free(copy);
    }
    mep_list_init(end);
    origin->deferred_bytes = 0;
}

void mep_target_drop_deferred(struct mep_target *origin)
{
    serve_deferred(origin, true);
}

int mep_window_admit(struct mep_task *admission)
{
    struct mep_window *window = MEP_CONTAINER(admission, struct mep_window, admission);
    int admitted = 0;
    for (struct mep_list *link = window->waiting.next, *next; link != &window->waiting;
         link = next) {
        struct mep_target *origin = MEP_CONTAINER(link, struct mep_target, waiting);
        next = link->next;
        if (!mep_claim_try(&window->seats[window->seat], &origin->claim))
            continue;
        mep_list_remove(link);
        serve_deferred(origin, false);
        admitted++;
    }
    /* The holder may be a neighbour, whose release sends no packet. */
    if (!mep_list_empty(&window->waiting))
        mep_task_post(window->endpoint, admission);
    return admitted;
}

/* Returns whether the lock is granted. */
static bool lock(const struct mep_conn *conn, struct mep_target *origin, enum mep_lock_kind kind)
{
    struct mep_window *window = origin->window;
    struct mep_rma_seat *own = &window->seats[window->seat];
    mep_require(conn, !origin->claim.kind, "it asks for a lock that it has");
    origin->claim = mep_claim_make(own, kind);
    if (mep_claim_try(own, &origin->claim))
        return true;
    mep_list_append(&window->waiting, &origin->waiting);
    mep_task_post(window->endpoint, &window->admission);
    return false;
}

static void operations_arrived(struct mep_conn *conn, struct mep_window *window,
                               const struct mep_header *packet, size_t bytes)
{
    enum mep_lock_kind kind = packet->error_bits & MEP_RMA_LOCK_MASK;
    struct mep_target *origin =
        kind ? mep_window_target(window, packet->source) : mep_window_peek(window, packet->source);
    if (kind ? !lock(conn, origin, kind) : origin && origin->deferred_bytes)
        defer(conn, origin, packet, bytes);
    else
        serve(conn, window, packet, bytes);
}

static void send_card(struct mep_conn *conn, const struct mep_window *window)
{
    struct {
        struct mep_header header;
        struct mep_window_card card;
    } packet = {mep_window_header(window, MEP_RMA_CARD, 0), mep_window_card(window)};
    mep_send_packet(conn, &packet, sizeof packet, NULL, 0, NULL, NULL);
}

static void card_arrived(const struct mep_conn *conn, struct mep_target *target,
                         const struct mep_window_card *card, size_t bytes)
{
    mep_require(conn, target && target->was_inquired && !target->is_known,
                "it answers what was not asked");
    mep_require(conn, bytes == sizeof *card, "it is cut short");
    target->bytes = card->bytes;
    target->unit = card->unit;
    if (card->is_registered)
        target->card = memcpy(mep_alloc(sizeof *card), card, sizeof *card);
    target->window->inquiries--;
    /* Release, paired with the acquire of whoever checks an access, for the size and the unit. */
    atomic_store_explicit(&target->is_known, true, memory_order_release);
}

void mep_window_packet_arrived(struct mep_conn *conn, const struct mep_header *packet, size_t bytes)
{
    struct mep_window *window = mep_window_find(conn->endpoint, packet->context);
    int rank = packet->source;
    mep_require(conn, window, "its window does not exist, or has been freed");
    mep_require(conn,
                rank >= 0 && rank < window->size && window->locate(window, rank).peer == conn->peer,
                "its sender is not that rank of the window");
    struct mep_target *target = mep_window_peek(window, rank);
    unsigned flags = packet->error_bits & ~MEP_URGENT;
    if (flags < MEP_RMA_ANSWER) {
        operations_arrived(conn, window, packet, bytes);
    } else if (flags == MEP_RMA_ANSWER) {
        mep_require(conn, target, "it answers what was not asked");
        mep_outbox_answered(target, (uint32_t)packet->tag, packet + 1, bytes);
    } else if (flags == MEP_RMA_POST) {
        mep_window_target(window, rank)->posts++;
    } else if (flags == MEP_RMA_INQUIRY) {
        send_card(conn, window);
    } else {
        mep_require(conn, flags == MEP_RMA_CARD, "its flags are unknown");
        card_arrived(conn, target, (const void *)(packet + 1), bytes);
    }
}
