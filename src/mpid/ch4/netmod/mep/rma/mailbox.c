#include "rma/mailbox.h"

#include "transport/shm/cma.h"
#include "util/copy.h"

enum { PATIENCE_NS = 3000, SPINS_PER_LOOK = 32, LONGEST_PAUSE = 255 };

static const struct mep_job *job_of(const struct mep_target *target)
{
    return target->window->endpoint->job;
}

static struct mep_mailbox *mailbox_of(const struct mep_target *target)
{
    return &job_of(target)->segment->directory->members[target->member].mailbox;
}

/* Acquires what the last to move it has written, and releases the caller's. */
static bool move(struct mep_mailbox *mailbox, uint32_t from, enum mep_mailbox_state to)
{
    return atomic_compare_exchange_strong_explicit(&mailbox->state, &from, to, memory_order_acq_rel,
                                                   memory_order_relaxed);
}

/* For the side that has it. Release, paired with the acquires in `move` and `state_of`. */
static void hand_over(struct mep_mailbox *mailbox, enum mep_mailbox_state state)
{
    atomic_store_explicit(&mailbox->state, state, memory_order_release);
}

static enum mep_mailbox_state state_of(struct mep_mailbox *mailbox)
{
    return atomic_load_explicit(&mailbox->state, memory_order_acquire);
}

bool mep_mailbox_is_promising(struct mep_target *target)
{
    unsigned skips = mep_count_of(&target->mailbox_skips);
    if (!skips)
        return true;
    atomic_store_explicit(&target->mailbox_skips, skips - 1, memory_order_relaxed);
    /* Two that reach for each other would otherwise keep each other at CMA. */
    mep_mailbox_serve(job_of(target));
    return false;
}

static bool note_outcome(struct mep_target *target, bool was_served)
{
    unsigned before = mep_count_of(&target->mailbox_pause);
    unsigned pause = was_served ? 0 : mep_min(2 * before + 1, LONGEST_PAUSE);
    if (pause || before) {
        atomic_store_explicit(&target->mailbox_pause, pause, memory_order_relaxed);
        atomic_store_explicit(&target->mailbox_skips, pause, memory_order_relaxed);
    }
    return was_served;
}

/* Returns false if another origin has the mailbox. */
static bool take(struct mep_target *target, size_t bytes, uint64_t address)
{
    struct mep_mailbox *mailbox = mailbox_of(target);
    if (!move(mailbox, MEP_MAILBOX_FREE, MEP_MAILBOX_TAKEN))
        return false;
    mailbox->sender = (uint16_t)job_of(target)->segment->self;
    mailbox->bytes = (uint16_t)bytes;
    mailbox->address = address;
    return true;
}

/* Returns whether the work was done. Either way the mailbox is the caller's again. */
static bool await(struct mep_target *target, uint64_t patience_ns)
{
    struct mep_mailbox *mailbox = mailbox_of(target);
    uint64_t since_ns = 0;
    for (unsigned spins = 1, back_offs = 0;; spins++) {
        enum mep_mailbox_state state = state_of(mailbox);
        if (state == MEP_MAILBOX_DONE || state == MEP_MAILBOX_TAKEN)
            return note_outcome(target, state == MEP_MAILBOX_DONE);
        /* The target may be waiting here for us. */
        mep_mailbox_serve(job_of(target));
        if (patience_ns && spins % SPINS_PER_LOOK)
            continue;
        uint64_t now = mep_now_ns();
        since_ns = since_ns ?: now;
        if (now - since_ns < patience_ns)
            continue;
        if (state == MEP_MAILBOX_POSTED && move(mailbox, state, MEP_MAILBOX_TAKEN))
            return note_outcome(target, false);
        mep_back_off(&back_offs);
    }
}

bool mep_mailbox_execute(struct mep_target *target, const struct mep_letter *letter)
{
    struct mep_mailbox *mailbox = mailbox_of(target);
    size_t bytes = letter->head_bytes + mep_round_up(letter->tail_bytes, 8);
    MEP_ASSERT(bytes + letter->result_bytes <= MEP_MAILBOX_BYTES);
    if (!take(target, bytes, target->address))
        return false;
    mep_copy(mailbox->contents + letter->head_bytes, letter->tail, letter->tail_bytes);
    memcpy(mailbox->contents, letter->head, letter->head_bytes);
    hand_over(mailbox, MEP_MAILBOX_POSTED);
    bool was_done = await(target, PATIENCE_NS);
    if (was_done)
        mep_copy(letter->results, mailbox->contents + bytes, letter->result_bytes);
    hand_over(mailbox, MEP_MAILBOX_FREE);
    return was_done;
}

bool mep_mailbox_delegate(struct mep_target *target, const struct mep_piece *piece, void *buffer)
{
    struct mep_mailbox *mailbox = mailbox_of(target);
    if (!take(target, 0, (uintptr_t)buffer))
        return false;
    struct mep_piece *copy = memcpy(mailbox->contents, piece, sizeof *piece);
    copy->place += (int64_t)target->address;
    hand_over(mailbox, MEP_MAILBOX_POSTED);
    return true;
}

bool mep_mailbox_collect(struct mep_target *target)
{
    bool was_done = await(target, 0);
    hand_over(mailbox_of(target), MEP_MAILBOX_FREE);
    return was_done;
}

static bool copy_for_origin(const struct mep_segment *segment, const struct mep_mailbox *mailbox)
{
    const struct mep_piece *piece = (const void *)mailbox->contents;
    void *place = (void *)(uintptr_t)piece->place;
    unsigned origin = mailbox->sender;
    if (!mep_cma_was_probed(segment, origin) && !mep_cma_probe_quietly(segment, origin))
        return false;
    return !(piece->action == MEP_PUT
                 ? mep_cma_read(segment, origin, place, mailbox->address, piece->bytes)
                 : mep_cma_write(segment, origin, mailbox->address, place, piece->bytes));
}

bool mep_mailbox_serve(const struct mep_job *job)
{
    struct mep_mailbox *mailbox = &mep_segment_self(job->segment)->mailbox;
    if (!mep_mailbox_is_posted(mailbox) || !move(mailbox, MEP_MAILBOX_POSTED, MEP_MAILBOX_CLAIMED))
        return false;
    /* Each piece tells where the next begins, so they would arrive one by one. */
    for (size_t at = MEP_LINE_BYTES; at < mailbox->bytes; at += MEP_LINE_BYTES)
        __builtin_prefetch(mailbox->contents + at);
    struct mep_site site = {job, mailbox->address, MEP_OWN_PROCESS};
    struct mep_pieces pieces = {mailbox->contents, mailbox->bytes,
                                mailbox->contents + mailbox->bytes};
    bool is_done =
        pieces.bytes ? !mep_pieces_execute(site, &pieces) : copy_for_origin(job->segment, mailbox);
    hand_over(mailbox, is_done ? MEP_MAILBOX_DONE : MEP_MAILBOX_TAKEN);
    return true;
}
