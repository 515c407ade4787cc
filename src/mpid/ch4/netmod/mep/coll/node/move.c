#include "coll/node/move.h"

/* A personalised piece has a portion for each other member, starting with the one after its
 * writer. Where blocks vary, a portion begins with the length of its block. */
struct cut {
    size_t portion_bytes, data_bytes;
};

MEP_INLINE struct cut cut_for(const struct mep_node *node, const struct mep_move *move,
                              size_t longest)
{
    /* Where all write and read, none waits for a first piece, and long ones are copied faster. In
     * place, a member's piece must also have left before another's takes its place, so all have to
     * cut alike. With many readers, their portions are short enough as it is. */
    bool fills_pieces =
        mep_move_is_among_all(move) || (move->personalised && node->count > MEP_GROUP_MEMBERS + 1);
    size_t readers = move->personalised ? node->count - 1 : 1;
    size_t label = move->personalised && move->varies ? sizeof(uint64_t) : 0;
    size_t portion = move->personalised ? label + mep_round_up(longest, sizeof(uint64_t)) : longest;
    size_t piece = fills_pieces ? MEP_PIECE_BYTES : mep_piece_bytes(portion * readers);
    if (portion * readers > piece) {
        size_t lines = piece / readers / MEP_LINE_BYTES;
        portion = mep_min(portion, (lines ? lines : 1) * MEP_LINE_BYTES);
    }
    return (struct cut){portion, portion - label};
}

/* Writes part of a block where it will stay. Where all get from all, the members that share a cache
 * overflow it long before one block does. */
MEP_INLINE void keep(const struct mep_node *node, const struct mep_move *move,
                     struct mep_span block, size_t offset, const char *data, size_t bytes)
{
    mep_node_load(node, block, offset, bytes);
    if (bytes > MEP_SHORT_BYTES && !block.layout && mep_move_is_among_all(move))
        mep_copy_part(mep_shifted(block.start, (ptrdiff_t)offset), data, bytes,
                      (block.bytes * node->count + MEP_PIECE_BYTES) *
                          mep_min(node->count, MEP_GROUP_MEMBERS));
    else if (bytes)
        mep_block_write(block, offset, data, bytes);
    mep_node_wrote(node, block, offset, bytes);
}

MEP_INLINE int copy_own_block(const struct mep_node *node, const struct mep_move *move)
{
    if (move->in_place || !mep_move_joins(move, node->self, node->self))
        return 0;
    struct mep_span to = mep_block(&move->in, node->self), from = mep_block(&move->out, node->self);
    mep_node_load(node, from, 0, from.bytes);
    if (from.layout || from.bytes > to.bytes) {
        mep_node_load(node, to, 0, to.bytes);
        int error = mep_block_copy(to, from);
        mep_node_wrote(node, to, 0, to.bytes);
        return error;
    }
    keep(node, move, to, 0, from.start, from.bytes);
    return 0;
}

int mep_move_own_block(const struct mep_node *node, const struct mep_move *move)
{
    return copy_own_block(node, move);
}

MEP_INLINE void fill(const struct mep_node *node, char *room, struct mep_span block, size_t offset,
                     size_t most)
{
    size_t bytes = mep_part_of(block.bytes, offset, most);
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
        if (move->personalised && move->varies)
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
    if (move->personalised && move->varies) {
        memcpy(&length, data, sizeof length);
        data += sizeof length;
    }
    struct mep_span block = mep_block(&move->in, writer);
    size_t offset = piece * cut.data_bytes;
    size_t bytes = mep_part_of(mep_min(length, block.bytes), offset, cut.data_bytes);
    keep(node, move, block, offset, data, bytes);
    node->lengths[writer] = mep_part_of(length, offset + cut.data_bytes, SIZE_MAX);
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

/* Returns false on failure. Waiting for all before copying lets the misses overlap. */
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

MEP_INLINE struct mep_node_progress begin_flat(struct mep_node *node, const struct mep_move *move,
                                               struct writers writers)
{
    struct mep_node_progress at = {.reads = writers.count != 0};
    at.writes = move->from == MEP_EVERYONE ? move->to != (int)node->self : !at.reads;
    at.bytes = at.writes ? mep_blocks_longest(&move->out, node->count, node->self) : 0;
    size_t expected = at.reads ? mep_block(&move->in, writers.first).bytes : 0;
    node->expected_bytes = move->personalised
                               ? (expected + move->varies * sizeof(uint64_t)) * (node->count - 1)
                               : expected;
    return at;
}

int mep_move_flat(struct mep_node *node, const struct mep_move *move, enum mep_post_form form)
{
    struct writers writers = writers_of(node, move);
    struct mep_node_progress at;
    if (!mep_node_resume(node, &at))
        at = begin_flat(node, move, writers);
    do {
        while (at.writes && (!at.reads || at.written < at.piece + MEP_LEAD)) {
            if (!mep_node_is_vacant(node, at.written))
                return mep_node_stop(node, at);
            at.writes = write_piece(node, move, form, at.bytes, at.written++);
            if (mep_node_pauses(node))
                return mep_node_stop(node, at);
        }
        if (!at.has_own)
            at.error = copy_own_block(node, move);
        at.has_own = true;
        if (at.reads && !await_pieces(node, writers, form, at.piece))
            break;
        at.reads = at.reads && take_pieces(node, move, writers, at.piece++, &at.error);
        if (!at.reads && !at.writes)
            return at.error;
        /* A writer may have more for others, and must not wait for us. */
        mep_node_pass(node, at.reads ? at.piece : UINT32_MAX - 1);
    } while (!mep_node_pauses(node));
    return mep_node_stop(node, at);
}

/* Whether a member has children in the tree. */
static bool relays(const struct mep_hierarchy *hierarchy, unsigned member)
{
    for (unsigned other = 1; other < hierarchy->count; other++) {
        if (hierarchy->parents[other] == member)
            return true;
    }
    return false;
}

/* `at->bytes` is the root's length. Returns false on failure. */
static bool relay_piece(struct mep_node *node, struct mep_span data, unsigned source,
                        struct mep_node_progress *at)
{
    const struct mep_post *post = NULL;
    if ((at->reads && !(post = mep_node_read(node, source, at->piece, MEP_FORM_RELAY))) ||
        (at->writes && !mep_node_is_vacant(node, at->piece)))
        return false;
    size_t total = at->bytes = post ? post->total : data.bytes;
    size_t most = mep_piece_bytes(total), offset = at->piece * most;
    if (at->writes) {
        char *room = mep_node_claim(node, at->piece, most);
        if (post)
            mep_copy(room, mep_post_data(post), mep_part_of(total, offset, most));
        else
            fill(node, room, data, offset, most);
        mep_node_publish(node, at->piece, room, MEP_EVERYONE, MEP_FORM_RELAY, total);
    }
    size_t kept = mep_part_of(mep_min(total, data.bytes), offset, most);
    if (post && kept) {
        mep_node_load(node, data, offset, kept);
        mep_block_write(data, offset, mep_post_data(post), kept);
        mep_node_wrote(node, data, offset, kept);
    }
    mep_node_pass(node, ++at->piece);
    return true;
}

int mep_move_relay(struct mep_node *node, const struct mep_move *move)
{
    if (!node->hierarchy || !mep_node_call_is_of_all(node))
        return mep_move_flat(node, move, MEP_FORM_MOVE);
    struct mep_span data = move->in.unit;
    bool is_root = (int)node->self == move->from;
    unsigned source = is_root ? 0 : mep_hierarchy_toward(node->hierarchy, node->self, move->from);
    struct mep_node_progress at;
    if (!mep_node_resume(node, &at))
        at = (struct mep_node_progress){.writes = is_root || relays(node->hierarchy, node->self),
                                        .reads = !is_root};
    while (relay_piece(node, data, source, &at)) {
        if (at.piece * mep_piece_bytes(at.bytes) >= at.bytes)
            return at.bytes == data.bytes ? 0 : at.bytes > data.bytes ? -EMSGSIZE : -EPROTO;
        if (mep_node_pauses(node))
            break;
    }
    return mep_node_stop(node, at);
}
