/* The ranks of one communicator on this node, and how they pass pieces to each other on their
 * boards. The thread that makes the communicator's collective call owns it, and holds no lock.
 *
 * Every wait for a post also ends if its writer has left the phase. A member that finds the call
 * to be erroneous so only has to leave, and the next call finds everyone in step again. */
#ifndef MEP_NODE_H
#define MEP_NODE_H

#include "coll/node/board.h"
#include "coll/waiter.h"
#include "transport/shm/chooser.h"
#include "transport/shm/segment.h"
#include "util/copy.h"

/* In place of a member. */
enum { MEP_EVERYONE = -1 };

/* Odd, so that the first posts of successive calls take turns at all places. */
enum { MEP_PHASES_PER_CALL = 5 };

/* How many posts a member that also reads keeps ahead. */
enum { MEP_LEAD = MEP_POSTS / 2 };

/* Up to this length, the time of a piece is that of its cache misses. */
enum { MEP_SHORT_BYTES = 2048 };

struct mep_node {
    unsigned self, count;
    char *boards;
    size_t board_bytes;
    uint64_t phase, call_phase;
    atomic_bool *wants_ring; /* on the own board */

    /* What is known without another look: each member, and all, have left the phases before. */
    uint64_t *seen, settled;
    /* What is up on the own board. */
    struct mep_posted {
        uint64_t phase;
        uint32_t piece;
        int reader;
    } posted[MEP_POSTS];
    size_t last_bytes;     /* of the last post of this call, if there was one */
    size_t expected_bytes; /* of the posts that it reads, as a hint */
    uint64_t bytes_shared; /* in this collective: put on the board, or copied by CMA */
    struct mep_waiter *waiter;

    struct mep_tree tree;
    unsigned *children, child_count;

    /* Room for the algorithms, by member. */
    const char **terms;
    size_t *lengths, *bounds;
    struct mep_block_addresses *addresses;
    char *scratch;

    /* direct.c */
    enum { MEP_REACH_UNTRIED, MEP_REACH_ALL, MEP_REACH_DENIED } reach;
    struct mep_chooser *choosers;
    bool streaming; /* pieces are written past the cache */

    struct mep_segment *segment;
    uint64_t region; /* where the boards lie in the segment's file */
};

/* The first member picks the region, and all open it. This returns 0 or a negative errno. After a
 * barrier they call mep_node_start if all have succeeded, and either way mep_node_close. */
uint64_t mep_node_pick_region(const struct mep_segment *segment, unsigned count);
int mep_node_open(struct mep_node *node, uint64_t region, unsigned self, unsigned count,
                  struct mep_place place, struct mep_waiter *waiter);
void mep_node_start(struct mep_node *node);
void mep_node_close(struct mep_node *node);

MEP_INLINE struct mep_board *mep_node_board(const struct mep_node *node, unsigned member)
{
    return (struct mep_board *)(void *)(node->boards + member * node->board_bytes);
}

/* The member `steps` after `member`, of whom there are fewer than members. */
MEP_INLINE unsigned mep_node_after(const struct mep_node *node, unsigned member, unsigned steps)
{
    return member + steps - (member + steps < node->count ? 0 : node->count);
}

void mep_node_wake(struct mep_node *node);

/* After a write that a member may be waiting for. See engine/doorbell.h for the missing fence. */
MEP_INLINE void mep_node_ring(struct mep_node *node)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (MEP_UNLIKELY(atomic_load_explicit(node->wants_ring, memory_order_relaxed)))
        mep_node_wake(node);
}

/* Says that this member needs no piece of the phase before `piece`. */
MEP_INLINE void mep_node_pass(struct mep_node *node, uint32_t piece)
{
    /* Release, paired with the acquire in mep_node_await_passed: our reads are over. */
    atomic_store_explicit(&mep_node_board(node, node->self)->piece, piece, memory_order_release);
    mep_node_ring(node);
}

MEP_INLINE void mep_node_enter(struct mep_node *node, uint64_t phase)
{
    /* In this order, nobody takes the old phase's piece for the new one's. */
    struct mep_board *board = mep_node_board(node, node->self);
    atomic_store_explicit(&board->piece, 0, memory_order_release);
    atomic_store_explicit(&board->phase, phase, memory_order_release);
    node->phase = phase;
    mep_node_ring(node);
}

MEP_INLINE void mep_node_next_phase(struct mep_node *node)
{
    mep_node_enter(node, node->phase + 1);
}

/* Takes the lines of the next post back from their readers now, while nobody waits for it. */
void mep_node_warm(struct mep_node *node);

/* Ends a call, however many of its phases it took. Returns `error`. */
MEP_INLINE int mep_node_end_call(struct mep_node *node, int error)
{
    mep_node_enter(node, node->call_phase += MEP_PHASES_PER_CALL);
    if (node->last_bytes > MEP_TINY_BYTES)
        mep_node_warm(node);
    node->expected_bytes = 0;
    return error;
}

/* Waits until the member needs `piece` of `phase` no more. */
void mep_node_await_passed(struct mep_node *node, unsigned member, uint64_t phase, uint32_t piece);
void mep_node_await_readers(struct mep_node *node, const struct mep_posted *posted);
bool mep_node_await_post(struct mep_node *node, unsigned member, uint32_t piece);

MEP_INLINE struct mep_post *mep_node_post(const struct mep_node *node, unsigned member,
                                          uint32_t piece)
{
    return &mep_node_board(node, member)->posts[(node->phase + piece) % MEP_POSTS];
}

/* Room for `bytes` of a piece, once the post that was there has been read. */
MEP_INLINE char *mep_node_claim(struct mep_node *node, uint32_t piece, size_t bytes)
{
    unsigned place = (node->phase + piece) % MEP_POSTS;
    if (node->posted[place].phase >= node->settled)
        mep_node_await_readers(node, &node->posted[place]);
    struct mep_board *board = mep_node_board(node, node->self);
    node->last_bytes = bytes;
    node->bytes_shared += bytes;
    return mep_board_room(board, place, bytes);
}

MEP_INLINE void mep_node_write(const struct mep_node *node, char *room, const char *data,
                               size_t bytes)
{
    if (MEP_UNLIKELY(node->streaming))
        mep_copy_non_temporal(room, data, bytes);
    else
        mep_copy(room, data, bytes);
}

/* Puts up the piece that was written to its room, for one reader or MEP_EVERYONE. */
MEP_INLINE void mep_node_publish(struct mep_node *node, uint32_t piece, const char *room,
                                 int reader, uint64_t form, uint64_t total)
{
    struct mep_post *post = mep_node_post(node, node->self, piece);
    post->offset = (uint32_t)(room - (char *)post);
    post->total = total;
    post->form = form;
    /* Both release, paired with mep_post_is_up, for the above and the data. */
    atomic_store_explicit(&post->piece, piece, memory_order_release);
    atomic_store_explicit(&post->phase, node->phase, memory_order_release);
    node->posted[(node->phase + piece) % MEP_POSTS] =
        (struct mep_posted){node->phase, piece, reader};
    mep_node_ring(node);
}

MEP_INLINE bool mep_post_is_up(const struct mep_post *post, uint64_t phase, uint32_t piece)
{
    return atomic_load_explicit(&post->phase, memory_order_acquire) == phase &&
           atomic_load_explicit(&post->piece, memory_order_acquire) == piece;
}

/* Waits for a member's post. Returns NULL if it will never come, or has another form. */
MEP_INLINE const struct mep_post *mep_node_read(struct mep_node *node, unsigned member,
                                                uint32_t piece, uint64_t form)
{
    const struct mep_post *post = mep_node_post(node, member, piece);
    if (!mep_post_is_up(post, node->phase, piece) && !mep_node_await_post(node, member, piece))
        return NULL;
    node->seen[member] = node->phase;
    return post->form == form ? post : NULL;
}

MEP_INLINE const char *mep_post_data(const struct mep_post *post)
{
    return (const char *)post + post->offset;
}

/* What the posts of a phase hold. */
enum mep_post_form {
    MEP_FORM_MOVE,
    MEP_FORM_RELAY,
    MEP_FORM_REDUCE,
    MEP_FORM_SPLIT,
    MEP_FORM_ADDRESSES
};

/* The length of the pieces of `total` bytes. Several let a reader start before the writer ends. */
MEP_INLINE size_t mep_piece_bytes(size_t total)
{
    enum { PIECES = 4, LEAST = 4096 };
    if (total <= LEAST)
        return total;
    return mep_min(mep_round_up(total / PIECES, LEAST), MEP_PIECE_BYTES);
}

#endif
