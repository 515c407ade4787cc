/* The ranks of one communicator on this node, and how they pass pieces to each other on their
 * boards. It serves one call at a time, and needs no lock.
 *
 * With a waiter, whatever needs another member waits for it. Without, it fails with -EAGAIN, and
 * the algorithm goes on from there when it is called again.
 *
 * Every wait for a post also ends if its writer has left the phase. A member that finds the call
 * to be erroneous so only has to leave, and the next call finds everyone in step again. */
#ifndef MEP_NODE_H
#define MEP_NODE_H

#include "coll/hierarchy.h"
#include "coll/node/board.h"
#include "coll/node/method.h"
#include "coll/schedule.h"
#include "coll/waiter.h"
#include "transport/shm/segment.h"
#include <errno.h>

/* Odd, so that the first posts of successive calls take turns at all places. */
enum { MEP_PHASES_PER_CALL = 5 };

/* How many posts a member that also reads keeps ahead. */
enum { MEP_LEAD = MEP_POSTS / 2 };

/* Up to this length, the time of a piece is that of its cache misses. */
enum { MEP_SHORT_BYTES = 2048 };

/* The members that make a call together: all, or a group of the hierarchy. */
struct mep_subgroup {
    const struct mep_group *group;
    struct mep_board **boards;
    /* What is known without another look: each member, and all, have left the phases before. */
    uint64_t *seen, settled;
    struct mep_methods *methods; /* NULL until an adaptive call */
};

/* How far an algorithm has got in its phase. */
struct mep_node_progress {
    bool has_begun, writes, reads, has_own;
    uint32_t written, piece;
    size_t bytes;
    int error;
};

struct mep_node {
    /* Of the call at hand. */
    struct mep_subgroup *subgroup;
    unsigned self, count;
    struct mep_waiter *waiter;
    int pieces_left; /* without one: until others get a turn at the endpoint */
    int failure;     /* why a claim or read has failed */
    struct mep_awaited_board {
        struct mep_board *board;     /* NULL if the call has only paused */
        const struct mep_post *post; /* or else NULL, until its owner has passed this: */
        uint64_t phase;
        uint32_t piece;
    } awaited;
    unsigned looks;
    struct mep_node_progress progress;   /* saved at -EAGAIN */
    size_t last_bytes;                   /* of the last post, if there was one */
    size_t expected_bytes;               /* of the posts that it reads, as a hint */
    uint64_t bytes_shared;               /* put on the board, or copied by CMA */
    const struct mep_schedule *mirrored; /* the call's, if it has a mirror */
    bool streaming;                      /* pieces are written past the cache */

    struct mep_board *board; /* the own */
    uint64_t phase, call_phase;
    /* What is up on it. */
    struct mep_posted {
        uint64_t phase;
        uint32_t piece;
        int reader;
        struct mep_subgroup *subgroup;
    } posted[MEP_POSTS];

    /* Room for the algorithms, by member. */
    const char **terms;
    size_t *lengths;
    char *scratch;

    /* direct.c */
    struct mep_direct {
        unsigned stage, step;
        size_t offset;
        struct mep_pick pick;
        bool has_told;
        uint64_t started_ns; /* 0 unless the call is being timed */
        int error;
    } direct;
    enum { MEP_REACH_UNTRIED, MEP_REACH_ALL, MEP_REACH_DENIED } reach;
    struct mep_block_addresses *addresses;

    struct mep_segment *segment;
    unsigned *in_segment;                  /* by member of the node */
    unsigned endpoint;                     /* that is rung */
    const struct mep_hierarchy *hierarchy; /* or NULL */
    struct mep_subgroup subgroups[1 + MEP_MAX_LEVELS];
};

MEP_INLINE struct mep_board *mep_node_board(const struct mep_node *node, unsigned member)
{
    return node->subgroup->boards[member];
}

MEP_INLINE bool mep_node_call_is_of_all(const struct mep_node *node)
{
    return node->subgroup == node->subgroups;
}

MEP_INLINE unsigned mep_node_after(const struct mep_node *node, unsigned member, unsigned steps)
{
    return mep_ring_after(member, steps, node->count);
}

void mep_node_wake(struct mep_node *node);

/* After a write that a member may be waiting for. See engine/doorbell.h for the missing fence. */
MEP_INLINE void mep_node_ring(struct mep_node *node)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (MEP_UNLIKELY(atomic_load_explicit(&node->board->wants_ring, memory_order_relaxed)))
        mep_node_wake(node);
}

/* Says that this member needs no piece of the phase before `piece`. */
MEP_INLINE void mep_node_pass(struct mep_node *node, uint32_t piece)
{
    /* Release, paired with the acquire in has_passed: our reads are over. */
    atomic_store_explicit(&node->board->piece, piece, memory_order_release);
    mep_node_ring(node);
}

MEP_INLINE void mep_node_enter(struct mep_node *node, uint64_t phase)
{
    /* In this order, nobody takes the old phase's piece for the new one's. */
    atomic_store_explicit(&node->board->piece, 0, memory_order_release);
    atomic_store_explicit(&node->board->phase, phase, memory_order_release);
    node->phase = phase;
    mep_node_ring(node);
}

MEP_INLINE void mep_node_next_phase(struct mep_node *node)
{
    mep_node_enter(node, node->phase + 1);
}

/* Takes the lines of the next post back from their readers now, while nobody waits for it. */
void mep_node_warm(struct mep_node *node);

/* Ends a call, however many of its phases it took. */
MEP_INLINE void mep_node_end_call(struct mep_node *node)
{
    mep_node_enter(node, node->call_phase += MEP_PHASES_PER_CALL);
    if (node->last_bytes > MEP_TINY_BYTES && node->last_bytes <= MEP_SHORT_BYTES)
        mep_node_warm(node);
    node->expected_bytes = 0;
}

/* After a piece: whether to fail with -EAGAIN although more could be done. */
MEP_INLINE bool mep_node_pauses(struct mep_node *node)
{
    if (node->waiter || --node->pieces_left > 0)
        return false;
    node->awaited.board = NULL;
    node->failure = -EAGAIN;
    return true;
}

/* Takes up where the algorithm has stopped. Returns false if it is to begin. */
MEP_INLINE bool mep_node_resume(struct mep_node *node, struct mep_node_progress *progress)
{
    if (MEP_LIKELY(!node->progress.has_begun))
        return false;
    *progress = node->progress;
    node->progress.has_begun = false;
    return true;
}

/* For an algorithm to return after a failure. */
MEP_INLINE int mep_node_stop(struct mep_node *node, struct mep_node_progress progress)
{
    node->progress = progress;
    node->progress.has_begun = node->failure == -EAGAIN;
    return node->failure;
}

/* Whether a call that has failed with -EAGAIN would get further now. */
bool mep_node_is_ready(const struct mep_node *node);
/* Has the member that it awaits ring for these sleepers. */
void mep_node_ask_for_ring(const struct mep_node *node, unsigned sleepers);

/* These three return false on failure. The first is for when the member needs `piece` of `phase` no
 * more. */
bool mep_node_await_passed(struct mep_node *node, struct mep_subgroup *subgroup, unsigned member,
                           uint64_t phase, uint32_t piece);
bool mep_node_await_readers(struct mep_node *node, const struct mep_posted *posted);
bool mep_node_await_post(struct mep_node *node, unsigned member, uint32_t piece);

MEP_INLINE struct mep_post *mep_node_post(const struct mep_node *node, unsigned member,
                                          uint32_t piece)
{
    return &mep_node_board(node, member)->posts[(node->phase + piece) % MEP_POSTS];
}

/* Whether the post that has the place of this piece has been read. */
MEP_INLINE bool mep_node_is_vacant(struct mep_node *node, uint32_t piece)
{
    const struct mep_posted *posted = &node->posted[(node->phase + piece) % MEP_POSTS];
    return posted->phase < posted->subgroup->settled || mep_node_await_readers(node, posted);
}

/* Room for `bytes` of a piece whose place is vacant. */
MEP_INLINE char *mep_node_claim(struct mep_node *node, uint32_t piece, size_t bytes)
{
    node->last_bytes = bytes;
    node->bytes_shared += bytes;
    return mep_board_room(node->board, (node->phase + piece) % MEP_POSTS, bytes);
}

/* These two go around each use of the call's own buffers: see mirror.h. */
MEP_INLINE void mep_node_load(const struct mep_node *node, struct mep_span block, size_t offset,
                              size_t bytes)
{
    if (MEP_UNLIKELY(node->mirrored) && !block.layout)
        mep_mirror_load(node->mirrored->mirror, mep_bytes_at(block.start, offset, bytes), true);
}

MEP_INLINE void mep_node_wrote(const struct mep_node *node, struct mep_span block, size_t offset,
                               size_t bytes)
{
    if (MEP_UNLIKELY(node->mirrored) && !block.layout)
        mep_mirror_wrote(node->mirrored->mirror, mep_bytes_at(block.start, offset, bytes),
                         node->mirrored->writes_once);
}

MEP_INLINE void mep_node_write(const struct mep_node *node, char *room, const char *data,
                               size_t bytes)
{
    mep_node_load(node, mep_bytes_at(data, 0, bytes), 0, bytes);
    mep_copy_to_peer(room, data, bytes, node->streaming);
}

/* Puts up the piece that was written to its room, for one reader or MEP_EVERYONE. */
MEP_INLINE void mep_node_publish(struct mep_node *node, uint32_t piece, const char *room,
                                 int reader, uint64_t form, uint64_t total)
{
    unsigned place = (node->phase + piece) % MEP_POSTS;
    struct mep_post *post = &node->board->posts[place];
    post->offset = (uint32_t)(room - (char *)post);
    post->total = total;
    post->form = form;
    /* Both release, paired with mep_post_is_up, for the above and the data. */
    atomic_store_explicit(&post->piece, piece, memory_order_release);
    atomic_store_explicit(&post->phase, node->phase, memory_order_release);
    node->posted[place] = (struct mep_posted){node->phase, piece, reader, node->subgroup};
    mep_node_ring(node);
}

MEP_INLINE bool mep_post_is_up(const struct mep_post *post, uint64_t phase, uint32_t piece)
{
    return atomic_load_explicit(&post->phase, memory_order_acquire) == phase &&
           atomic_load_explicit(&post->piece, memory_order_acquire) == piece;
}

/* A member's post, or NULL. It fails with -EPROTO if that will never come, or has another form. */
MEP_INLINE const struct mep_post *mep_node_read(struct mep_node *node, unsigned member,
                                                uint32_t piece, uint64_t form)
{
    const struct mep_post *post = mep_node_post(node, member, piece);
    if (!mep_post_is_up(post, node->phase, piece) && !mep_node_await_post(node, member, piece))
        return NULL;
    node->subgroup->seen[member] = node->phase;
    if (MEP_LIKELY(post->form == form))
        return post;
    node->failure = -EPROTO;
    return NULL;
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

/* The length of the pieces of `total` bytes. Several let a reader start before the writer ends, but
 * each costs misses: on two cores, near or far, 16 KiB took 10 to 25 % less time whole than in
 * four. */
MEP_INLINE size_t mep_piece_bytes(size_t total)
{
    enum { PIECES = 4, LEAST = 16 << 10, PAGE = 4096 };
    if (total <= LEAST)
        return total;
    return mep_min(total < PIECES * LEAST ? LEAST : mep_round_up(total / PIECES, PAGE),
                   MEP_PIECE_BYTES);
}

#endif
