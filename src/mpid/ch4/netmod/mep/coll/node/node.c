#include "coll/node/node.h"

enum {
    /* A look costs a nanosecond and a round fifty, by which it would delay a post that arrives. */
    LOOKS_PER_ROUND = 128,
    /* About as long as a nonblocking call takes to make its request, which a post in time saves. */
    LOOKS_AT_START = 256,
    /* Polling more lines takes them from their writer again and again. */
    POLLED_BYTES = 512,
    /* About 10 us. Then that delay is nothing, and looks would slow the one-sided operations that
     * a rank serves while it waits. */
    ROUNDS_WITH_LOOKS = 64,
    /* Whether a writer has left the phase is asked seldom, because reading that line makes its next
     * store miss. */
    ROUNDS_PER_DOUBT = 32,
};

void mep_node_wake(struct mep_node *node)
{
    /* Before the rings: a member that arms after them asks after this. */
    unsigned sleepers = atomic_exchange(&node->board->wants_ring, 0);
    const struct mep_group *members = node->subgroups[0].group;
    for (unsigned member = 0; member < members->count; member++) {
        if (member != members->self)
            mep_doorbell_ring(&node->segment->directory->members[node->in_segment[member]].doorbell,
                              node->endpoint, sleepers);
    }
}

static struct mep_wait wait_for(const struct mep_node *node, const struct mep_subgroup *subgroup,
                                unsigned member)
{
    return (struct mep_wait){.comm = node->waiter->comm,
                             .rank = (int)mep_group_rank(subgroup->group, member),
                             .wants_ring = &subgroup->boards[member]->wants_ring};
}

static bool has_passed(const struct mep_board *board, uint64_t *seen, uint64_t phase,
                       uint32_t piece)
{
    /* Both acquire, paired with mep_node_enter and mep_node_pass. */
    *seen = atomic_load_explicit(&board->phase, memory_order_acquire);
    return *seen > phase ||
           (*seen == phase && atomic_load_explicit(&board->piece, memory_order_acquire) > piece);
}

static bool has_left(const struct mep_board *board, uint64_t phase)
{
    return has_passed(board, &(uint64_t){0}, phase, UINT32_MAX);
}

bool mep_node_is_ready(const struct mep_node *node)
{
    const struct mep_awaited_board *awaited = &node->awaited;
    if (awaited->board && awaited->post)
        return mep_post_is_up(awaited->post, awaited->phase, awaited->piece) ||
               has_left(awaited->board, awaited->phase);
    return !awaited->board ||
           has_passed(awaited->board, &(uint64_t){0}, awaited->phase, awaited->piece);
}

void mep_node_ask_for_ring(const struct mep_node *node, unsigned sleepers)
{
    if (node->awaited.board)
        atomic_fetch_or(&node->awaited.board->wants_ring, sleepers);
}

static bool fail_for_now(struct mep_node *node, struct mep_awaited_board awaited)
{
    node->awaited = awaited;
    node->failure = -EAGAIN;
    return false;
}

bool mep_node_await_passed(struct mep_node *node, struct mep_subgroup *subgroup, unsigned member,
                           uint64_t phase, uint32_t piece)
{
    struct mep_board *board = subgroup->boards[member];
    uint64_t *seen = &subgroup->seen[member];
    if (*seen > phase || has_passed(board, seen, phase, piece))
        return true;
    if (!node->waiter)
        return fail_for_now(node, (struct mep_awaited_board){board, NULL, phase, piece});
    struct mep_wait wait = wait_for(node, subgroup, member);
    while (!has_passed(board, seen, phase, piece))
        mep_waiter_round(node->waiter, &wait);
    return true;
}

bool mep_node_await_readers(struct mep_node *node, const struct mep_posted *posted)
{
    struct mep_subgroup *readers = posted->subgroup;
    if (posted->reader != MEP_EVERYONE)
        return mep_node_await_passed(node, readers, posted->reader, posted->phase, posted->piece);
    uint64_t settled = node->phase;
    for (unsigned member = 0; member < readers->group->count; member++) {
        if (member == readers->group->self)
            continue;
        if (!mep_node_await_passed(node, readers, member, posted->phase, posted->piece))
            return false;
        settled = readers->seen[member] < settled ? readers->seen[member] : settled;
    }
    readers->settled = settled;
    return true;
}

/* Polling the data too has its lines come with the post's, and not a miss later. */
static bool spin_for(const struct mep_node *node, struct mep_board *board, uint32_t piece,
                     size_t most_looks)
{
    unsigned place = (node->phase + piece) % MEP_POSTS;
    size_t bytes = node->expected_bytes <= POLLED_BYTES ? node->expected_bytes : 0;
    const char *room = mep_board_room(board, place, bytes);
    for (size_t looks = 0; looks < most_looks; looks += 1 + bytes / MEP_LINE_BYTES) {
        for (size_t at = 0; at < bytes; at += MEP_LINE_BYTES)
            __builtin_prefetch(room + at);
        if (mep_post_is_up(&board->posts[place], node->phase, piece))
            return true;
    }
    return false;
}

bool mep_node_await_post(struct mep_node *node, unsigned member, uint32_t piece)
{
    struct mep_board *board = mep_node_board(node, member);
    const struct mep_post *post = mep_node_post(node, member, piece);
    node->failure = -EPROTO;
    if (!node->waiter && spin_for(node, board, piece, LOOKS_AT_START))
        return true;
    if (!node->waiter && ++node->looks % ROUNDS_PER_DOUBT == 0 && has_left(board, node->phase))
        return mep_post_is_up(post, node->phase, piece);
    if (!node->waiter)
        return fail_for_now(node, (struct mep_awaited_board){board, post, node->phase, piece});
    struct mep_wait wait = wait_for(node, node->subgroup, member);
    for (unsigned round = 1; !mep_post_is_up(post, node->phase, piece); round++) {
        if (round % ROUNDS_PER_DOUBT == 0 && has_left(board, node->phase))
            return mep_post_is_up(post, node->phase, piece);
        if (!mep_wait_give_way() &&
            (round > ROUNDS_WITH_LOOKS || !spin_for(node, board, piece, LOOKS_PER_ROUND)))
            mep_waiter_round(node->waiter, &wait);
    }
    return true;
}

#ifdef __x86_64__
__attribute__((target("prfchw")))
#endif
void mep_node_warm(struct mep_node *node)
{
    char *room = mep_board_room(node->board, node->phase % MEP_POSTS, node->last_bytes);
    for (size_t at = 0; at < node->last_bytes; at += MEP_LINE_BYTES)
        __builtin_prefetch(room + at, 1);
    node->last_bytes = 0;
}
