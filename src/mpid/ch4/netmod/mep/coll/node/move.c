#include "coll/node/move.h"

#include <errno.h>

/* A personalised piece has a portion for each other member, starting with the one after its
 * writer. Where blocks vary, a portion begins with the length of its block. */
struct cut {
    size_t portion_bytes, data_bytes;
};

MEP_INLINE struct cut cut_for(const struct mep_node *node, const struct mep_move *move,
                              size_t longest)
{
    if (!move->personalised)
        return (struct cut){mep_piece_bytes(longest), mep_piece_bytes(longest)};
    size_t label = move->varies ? sizeof(uint64_t) : 0, readers = node->count - 1;
    size_t portion = label + mep_round_up(longest, sizeof(uint64_t));
    if (portion * readers > mep_piece_bytes(portion * readers)) {
        /* In place, a member's piece must have left before another's takes its place. So all cut
         * alike, unless one piece will do. */
        size_t piece = move->from == MEP_EVERYONE && move->varies
                           ? MEP_PIECE_BYTES
                           : mep_piece_bytes(portion * readers);
        size_t lines = piece / readers / MEP_LINE_BYTES;
        portion = mep_min(portion, (lines ? lines : 1) * MEP_LINE_BYTES);
    }
    return (struct cut){portion, portion - label};
}

int mep_move_own_block(const struct mep_node *node, const struct mep_move *move)
{
    if (move->in_place || !mep_move_joins(move, node->self, node->self))
        return 0;
    return mep_block_copy(mep_block(&move->in, node->self), mep_block(&move->out, node->self));
}

/* How much of `length` bytes lies in the part of at most `most` from `offset` on. */
MEP_INLINE size_t part_of(size_t length, size_t offset, size_t most)
{
    return offset < length ? mep_min(length - offset, most) : 0;
}

MEP_INLINE void fill(const struct mep_node *node, char *room, struct mep_span block, size_t offset,
                     size_t most)
{
    size_t bytes = part_of(block.bytes, offset, most);
    if (bytes && !block.layout)
        mep_node_write(node, room, mep_shifted(block.start, (ptrdiff_t)offset), bytes);
    else if (bytes)
        mep_block_read(block, offset, room, bytes);
}

/* Returns whether there is another piece to write. */
MEP_INLINE bool write_piece(struct mep_node *node, const struct mep_move *move,
                            enum mep_post_form form, size_t longest, uint32_t piece)
{
    struct cut cut = cut_for(node, move, longest);
    size_t offset = piece * cut.data_bytes, portions = move->personalised ? node->count - 1 : 1;
    char *room = mep_node_claim(node, piece, portions * cut.portion_bytes), *portion = room;
    for (unsigned i = 0; i < portions; i++, portion += cut.portion_bytes) {
        struct mep_span block = mep_block(&move->out, mep_node_after(node, node->self, i + 1));
        if (move->varies)
            memcpy(portion, &(uint64_t){block.bytes}, sizeof(uint64_t));
        fill(node, portion + cut.portion_bytes - cut.data_bytes, block, offset, cut.data_bytes);
    }
    mep_node_publish(node, piece, room, move->to, form, longest);
    return offset + cut.data_bytes < longest;
}

/* Copies this member's part of a post, and leaves in `lengths` whether the writer has more. */
MEP_INLINE int take(struct mep_node *node, const struct mep_move *move, unsigned writer,
                    const struct mep_post *post, uint32_t piece)
{
    struct cut cut = cut_for(node, move, post->total);
    const char *data = mep_post_data(post);
    uint64_t length = post->total;
    if (move->personalised)
        data += mep_node_after(node, node->self, node->count - 1 - writer) * cut.portion_bytes;
    if (move->varies) {
        memcpy(&length, data, sizeof length);
        data += sizeof length;
    }
    struct mep_span block = mep_block(&move->in, writer);
    size_t offset = piece * cut.data_bytes;
    size_t bytes = part_of(mep_min(length, block.bytes), offset, cut.data_bytes);
    if (bytes)
        mep_block_write(block, offset, data, bytes);
    node->lengths[writer] = part_of(length, offset + cut.data_bytes, SIZE_MAX);
    if (length > block.bytes)
        return -EMSGSIZE;
    /* As in MPICH, only a broadcast objects to room that is left over. */
    return length < block.bytes && mep_move_is_broadcast(move) ? -EPROTO : 0;
}

/* The writers that this member reads: `count` of them, from `first` on. */
struct writers {
    unsigned first, count;
};

MEP_INLINE struct writers writers_of(const struct mep_node *node, const struct mep_move *move)
{
    if (move->from != MEP_EVERYONE)
        return (struct writers){move->from, (unsigned)move->from != node->self};
    bool reads = move->to == MEP_EVERYONE || (unsigned)move->to == node->self;
    return (struct writers){mep_node_after(node, node->self, 1), reads ? node->count - 1 : 0};
}

MEP_INLINE bool is_awaited(const struct mep_node *node, unsigned writer, uint32_t piece)
{
    return !piece || node->lengths[writer];
}

/* Returns false if a post will not come. Waiting for all before copying lets the misses overlap. */
MEP_INLINE bool await_pieces(struct mep_node *node, struct writers writers, enum mep_post_form form,
                             uint32_t piece)
{
    for (unsigned i = 0; i < writers.count; i++) {
        unsigned writer = mep_node_after(node, writers.first, i);
        if (is_awaited(node, writer, piece) && !mep_node_read(node, writer, piece, form))
            return false;
    }
    return true;
}

/* Returns whether there is another piece to read. */
MEP_INLINE bool take_pieces(struct mep_node *node, const struct mep_move *move,
                            struct writers writers, uint32_t piece, int *error)
{
    bool more = false;
    for (unsigned i = 0; i < writers.count; i++) {
        unsigned writer = mep_node_after(node, writers.first, i);
        if (is_awaited(node, writer, piece)) {
            int failure = take(node, move, writer, mep_node_post(node, writer, piece), piece);
            *error = failure ? failure : *error;
            more |= node->lengths[writer] != 0;
        }
    }
    return more;
}

int mep_move_flat(struct mep_node *node, const struct mep_move *move, enum mep_post_form form)
{
    struct writers writers = writers_of(node, move);
    bool reads = writers.count != 0;
    bool writes = move->from == MEP_EVERYONE ? move->to != (int)node->self : !reads;
    size_t longest = writes ? mep_blocks_longest(&move->out, node->count, node->self) : 0;
    size_t expected = reads ? mep_block(&move->in, writers.first).bytes : 0;
    node->expected_bytes = move->personalised
                               ? (expected + move->varies * sizeof(uint64_t)) * (node->count - 1)
                               : expected;
    uint32_t written = 0;
    while (writes && (written < MEP_LEAD || !reads))
        writes = write_piece(node, move, form, longest, written++);

    int error = mep_move_own_block(node, move);
    for (uint32_t piece = 0; reads || writes; piece++) {
        if (reads && !await_pieces(node, writers, form, piece))
            return -EPROTO;
        reads = reads && take_pieces(node, move, writers, piece, &error);
        mep_node_pass(node, piece + 1);
        writes = writes && write_piece(node, move, form, longest, written++);
    }
    return error;
}

int mep_move_relay(struct mep_node *node, struct mep_span data, unsigned root)
{
    bool is_root = node->self == root;
    unsigned source = is_root ? root : mep_tree_toward(&node->tree, node->self, root);
    unsigned neighbours = node->child_count + (node->self != 0);
    size_t total = data.bytes, offset = 0;
    uint32_t piece = 0;
    do {
        const struct mep_post *post = NULL;
        if (!is_root && !(post = mep_node_read(node, source, piece, MEP_FORM_RELAY)))
            return -EPROTO;
        total = post ? post->total : total;
        size_t most = mep_piece_bytes(total),
               kept = part_of(mep_min(total, data.bytes), offset, most);
        if (is_root || neighbours > 1) {
            char *room = mep_node_claim(node, piece, most);
            if (post)
                mep_copy(room, mep_post_data(post), part_of(total, offset, most));
            else
                fill(node, room, data, offset, most);
            mep_node_publish(node, piece, room, MEP_EVERYONE, MEP_FORM_RELAY, total);
        }
        if (post && kept)
            mep_block_write(data, offset, mep_post_data(post), kept);
        mep_node_pass(node, ++piece);
        offset += most;
    } while (offset < total);
    return total == data.bytes ? 0 : total > data.bytes ? -EMSGSIZE : -EPROTO;
}
