#include "coll/node/node.h"

#include "coll/node/direct.h"
#include "transport/shm/region.h"
#include "util/notice.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Of communicators that have boards, in one rank. It bounds their memory at 65 MiB. */
    MAX_OPEN = 256,
    /* A look costs a nanosecond and a round fifty, by which it would delay a post that arrives. */
    LOOKS_PER_ROUND = 128,
    /* About 10 us. Then that delay is nothing, and looks would slow the one-sided operations that
     * a rank serves while it waits. */
    ROUNDS_WITH_LOOKS = 64,
};

static size_t board_bytes(void)
{
    return mep_round_up(sizeof(struct mep_board), (size_t)sysconf(_SC_PAGESIZE));
}

uint64_t mep_node_pick_region(const struct mep_segment *segment, unsigned count)
{
    return mep_region_take(segment, count * board_bytes());
}

int mep_node_open(struct mep_node *node, uint64_t region, unsigned self, unsigned count,
                  struct mep_place place, struct mep_waiter *waiter)
{
    *node = (struct mep_node){.self = self,
                              .count = count,
                              .board_bytes = board_bytes(),
                              .waiter = waiter,
                              .segment = waiter->endpoint->job->segment,
                              .region = region};
    if (atomic_fetch_add(&node->segment->board_count, 1) >= MAX_OPEN || count > MEP_MAX_BOARDS)
        return -E2BIG;
    node->boards = mep_region_map(node->segment, region, count * node->board_bytes);
    if (!node->boards ||
        !mep_region_reserve(node->segment, region + self * node->board_bytes, node->board_bytes)) {
        mep_notice(MEP_NOTICE_SHARED_MEMORY);
        return -ENOMEM;
    }
    node->wants_ring = &mep_node_board(node, self)->wants_ring;
    mep_node_board(node, self)->place = place;
    mep_node_board(node, self)->member = node->segment->self;
    return 0;
}

void mep_node_start(struct mep_node *node)
{
    unsigned count = node->count;
    MEP_ASSERT(node->boards && !node->scratch);
    struct mep_place *places = mep_alloc(count * sizeof *places);
    for (unsigned member = 0; member < count; member++)
        places[member] = mep_node_board(node, member)->place;
    mep_tree_build(&node->tree, places, count);
    free(places);
    node->children = mep_alloc(count * sizeof *node->children);
    node->child_count = mep_tree_children(&node->tree, node->self, node->children);

    node->seen = mep_alloc_lines(count * sizeof *node->seen);
    node->terms = mep_alloc_lines(count * sizeof *node->terms);
    node->lengths = mep_alloc_lines(count * sizeof *node->lengths);
    node->bounds = mep_alloc_lines((count + 1) * sizeof *node->bounds);
    node->scratch = mep_alloc_pages(MEP_SCRATCH_BYTES);
    /* Phase 0 is that of the posts that were never put up. */
    node->settled = 1;
    mep_node_end_call(node, 0);
}

void mep_node_close(struct mep_node *node)
{
    size_t bytes = node->count * node->board_bytes;
    bool started = node->scratch != NULL;
    /* A member that has gone may have left posts that others have yet to read. */
    if (started ? atomic_fetch_add(&mep_node_board(node, 0)->departed, 1) + 1 == node->count
                : node->self == 0)
        mep_region_give_back(node->segment, node->region, bytes);
    if (node->boards)
        munmap(node->boards, bytes);
    if (started) {
        munmap(node->scratch, MEP_SCRATCH_BYTES);
        mep_tree_destroy(&node->tree);
    }
    free(node->children);
    free(node->seen);
    free(node->terms);
    free(node->lengths);
    free(node->bounds);
    free(node->addresses);
    free(node->choosers);
    atomic_fetch_sub(&node->segment->board_count, 1);
}

void mep_node_wake(struct mep_node *node)
{
    /* Before the rings: a member that arms after them sets the flag after this. */
    atomic_store(node->wants_ring, false);
    for (unsigned member = 0; member < node->count; member++) {
        unsigned index = mep_node_board(node, member)->member;
        if (member != node->self)
            mep_doorbell_ring(&node->segment->directory->members[index].doorbell,
                              node->waiter->endpoint->index, MEP_BELL_WAITER);
    }
}

static struct mep_wait wait_for(const struct mep_node *node, unsigned member)
{
    struct mep_wait wait = mep_wait_for_member(node->waiter, member);
    wait.wants_ring = &mep_node_board(node, member)->wants_ring;
    return wait;
}

static bool has_passed(struct mep_node *node, unsigned member, uint64_t phase, uint32_t piece)
{
    const struct mep_board *board = mep_node_board(node, member);
    /* Both acquire, paired with mep_node_enter and mep_node_pass. */
    uint64_t seen = node->seen[member] = atomic_load_explicit(&board->phase, memory_order_acquire);
    return seen > phase ||
           (seen == phase && atomic_load_explicit(&board->piece, memory_order_acquire) > piece);
}

void mep_node_await_passed(struct mep_node *node, unsigned member, uint64_t phase, uint32_t piece)
{
    struct mep_wait wait = wait_for(node, member);
    while (node->seen[member] <= phase && !has_passed(node, member, phase, piece))
        mep_waiter_round(node->waiter, &wait);
}

void mep_node_await_readers(struct mep_node *node, const struct mep_posted *posted)
{
    if (posted->reader != MEP_EVERYONE) {
        mep_node_await_passed(node, posted->reader, posted->phase, posted->piece);
        return;
    }
    uint64_t settled = node->phase;
    for (unsigned member = 0; member < node->count; member++) {
        if (member != node->self) {
            mep_node_await_passed(node, member, posted->phase, posted->piece);
            settled = node->seen[member] < settled ? node->seen[member] : settled;
        }
    }
    node->settled = settled;
}

/* Polling the data too has its lines come with the post's, and not a miss later. */
static bool spin_for(const struct mep_node *node, unsigned member, uint32_t piece)
{
    struct mep_board *board = mep_node_board(node, member);
    unsigned place = (node->phase + piece) % MEP_POSTS;
    size_t bytes = node->expected_bytes <= MEP_SHORT_BYTES ? node->expected_bytes : 0;
    const char *room = mep_board_room(board, place, bytes);
    for (size_t looks = 0; looks < LOOKS_PER_ROUND; looks += 1 + bytes / MEP_LINE_BYTES) {
        for (size_t at = 0; at < bytes; at += MEP_LINE_BYTES)
            __builtin_prefetch(room + at);
        if (mep_post_is_up(&board->posts[place], node->phase, piece))
            return true;
    }
    return false;
}

bool mep_node_await_post(struct mep_node *node, unsigned member, uint32_t piece)
{
    enum { ROUNDS_PER_DOUBT = 32 };
    const struct mep_post *post = mep_node_post(node, member, piece);
    struct mep_wait wait = wait_for(node, member);
    for (unsigned round = 1; !mep_post_is_up(post, node->phase, piece); round++) {
        /* Seldom, because reading that line makes its writer's next store miss. */
        if (round % ROUNDS_PER_DOUBT == 0 && has_passed(node, member, node->phase, UINT32_MAX))
            return mep_post_is_up(post, node->phase, piece);
        if (!mep_wait_give_way() && (round > ROUNDS_WITH_LOOKS || !spin_for(node, member, piece)))
            mep_waiter_round(node->waiter, &wait);
    }
    return true;
}

#ifdef __x86_64__
__attribute__((target("prfchw")))
#endif
void mep_node_warm(struct mep_node *node)
{
    struct mep_board *board = mep_node_board(node, node->self);
    char *room = mep_board_room(board, node->phase % MEP_POSTS, node->last_bytes);
    for (size_t at = 0; at < mep_min(node->last_bytes, MEP_SHORT_BYTES); at += MEP_LINE_BYTES)
        __builtin_prefetch(room + at, 1);
    node->last_bytes = 0;
}
