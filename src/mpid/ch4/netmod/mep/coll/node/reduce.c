#include "coll/node/reduce.h"

MEP_INLINE size_t piece_bytes(const struct mep_reduction *reduction)
{
    size_t bytes = mep_piece_bytes(reduction->bytes);
    return bytes == reduction->bytes ? bytes : mep_whole_elements(reduction->operation, bytes);
}

MEP_INLINE bool gets_result(const struct mep_node *node, const struct mep_reduction *reduction)
{
    return reduction->to == MEP_EVERYONE || reduction->to == (int)node->self;
}

/* Points node->terms at the posts of the others among the first `count`. Returns false on failure.
 */
MEP_INLINE bool collect(struct mep_node *node, const struct mep_reduction *reduction,
                        unsigned count, uint32_t piece, enum mep_post_form form)
{
    for (unsigned member = 0; member < count; member++) {
        if (member == node->self)
            continue;
        const struct mep_post *post = mep_node_read(node, member, piece, form);
        if (!post)
            return false;
        if (MEP_UNLIKELY(post->total != reduction->bytes)) {
            node->failure = -EPROTO;
            return false;
        }
        node->terms[member] = mep_post_data(post);
    }
    return true;
}

/* Of the first `count` in node->terms. */
MEP_INLINE void reduce_terms(struct mep_node *node, const struct mep_reduction *reduction,
                             unsigned count, const char *own, struct mep_span out)
{
    mep_node_load(node, mep_bytes_at(own, 0, out.bytes), 0, out.bytes);
    mep_node_load(node, out, 0, out.bytes);
    mep_reduce_terms(reduction->operation, node->terms, count, out.bytes, out.start, own,
                     node->scratch);
    mep_node_wrote(node, out, 0, out.bytes);
}

MEP_INLINE bool write_terms(struct mep_node *node, const struct mep_reduction *reduction,
                            uint32_t piece, size_t step)
{
    if (!mep_node_is_vacant(node, piece))
        return false;
    size_t offset = piece * step;
    char *room = mep_node_claim(node, piece, step);
    mep_node_write(node, room, mep_shifted(reduction->in, (ptrdiff_t)offset),
                   mep_min(step, reduction->bytes - offset));
    mep_node_publish(node, piece, room, reduction->to < 0 ? MEP_EVERYONE : reduction->to,
                     MEP_FORM_REDUCE, reduction->bytes);
    return true;
}

MEP_INLINE bool reduce_piece(struct mep_node *node, const struct mep_reduction *reduction,
                             unsigned terms, uint32_t piece, size_t step)
{
    if (!collect(node, reduction, terms, piece, MEP_FORM_REDUCE))
        return false;
    size_t offset = piece * step;
    const char *own = node->terms[node->self] = mep_shifted(reduction->in, (ptrdiff_t)offset);
    reduce_terms(node, reduction, terms, own,
                 mep_bytes_at(reduction->out, offset, mep_min(step, reduction->bytes - offset)));
    return true;
}

static __attribute__((noinline)) int reduce_pieces(struct mep_node *node,
                                                   const struct mep_reduction *reduction,
                                                   unsigned terms, struct mep_node_progress at)
{
    size_t step = piece_bytes(reduction), pieces = mep_part_count(reduction->bytes, step);
    do {
        if (at.writes && (!terms || at.written < at.piece + MEP_LEAD)) {
            if (!write_terms(node, reduction, at.written, step))
                break;
            at.writes = ++at.written < pieces;
        } else if (reduce_piece(node, reduction, terms, at.piece, step)) {
            at.piece++;
        } else {
            break;
        }
        /* A scan posts for everyone, so a member that reads nothing has to pass too. */
        mep_node_pass(node, terms ? at.piece : at.written);
        if ((terms ? at.piece : at.written) == pieces)
            return 0;
    } while (!mep_node_pauses(node));
    return mep_node_stop(node, at);
}

int mep_node_reduce_flat(struct mep_node *node, const struct mep_reduction *reduction)
{
    unsigned terms = mep_reduction_terms(reduction, node->self, node->count);
    struct mep_node_progress at;
    if (!mep_node_resume(node, &at))
        at = (struct mep_node_progress){.writes = mep_reduction_is_scan(reduction)
                                                      ? node->self != node->count - 1
                                                      : reduction->to != (int)node->self};
    size_t bytes = node->expected_bytes = reduction->bytes;
    if (MEP_UNLIKELY(mep_piece_bytes(bytes) != bytes))
        return reduce_pieces(node, reduction, terms, at);
    at.writes = at.writes && !write_terms(node, reduction, 0, bytes);
    if (!at.writes && (!terms || reduce_piece(node, reduction, terms, 0, bytes)))
        return 0;
    return mep_node_stop(node, at);
}

/* In round r, each owner reduces slice r of its part. A post has a slice for each owner: the terms
 * of one round for the others and, in the writer's own place, its result of `lag` rounds before. */
struct split {
    struct mep_node *node;
    struct mep_reduction reduction; /* with owners in any case */
    size_t slice_bytes;
    uint32_t rounds, lag;
};

struct slice {
    size_t offset, bytes;
};

static struct slice slice_of(const struct split *split, unsigned owner, uint32_t round)
{
    size_t end = mep_reduction_bound(&split->reduction, owner + 1);
    size_t offset =
        mep_min(mep_reduction_bound(&split->reduction, owner) + round * split->slice_bytes, end);
    return (struct slice){offset, mep_min(split->slice_bytes, end - offset)};
}

static struct split split_for(struct mep_node *node, const struct mep_reduction *reduction)
{
    struct split split = {node, *reduction, 0, 1, 1};
    if (reduction->to != MEP_OWNERS)
        mep_reduction_divide(&split.reduction, node->count);
    unsigned owners = split.reduction.owners;
    size_t longest = split.slice_bytes = mep_reduction_longest(&split.reduction);
    if (longest * owners > MEP_PIECE_BYTES) {
        split.slice_bytes = mep_whole_elements(reduction->operation, MEP_PIECE_BYTES / owners);
        split.rounds = mep_part_count(longest, split.slice_bytes);
        split.lag = mep_min(split.rounds, MEP_LEAD - 1);
    }
    return split;
}

static void post_terms(const struct split *split, uint32_t round, char *room)
{
    for (unsigned owner = 0; owner < split->reduction.owners; owner++) {
        struct slice slice = slice_of(split, owner, round);
        if (owner != split->node->self && slice.bytes)
            mep_node_write(split->node, room + owner * split->slice_bytes,
                           split->reduction.in + slice.offset, slice.bytes);
    }
}

/* node->terms points at the posts. */
static void take_results(const struct split *split, uint32_t round)
{
    for (unsigned owner = 0; owner < split->reduction.owners; owner++) {
        struct slice slice = slice_of(split, owner, round);
        struct mep_span out = mep_bytes_at(split->reduction.out, slice.offset, slice.bytes);
        if (owner == split->node->self || !out.bytes)
            continue;
        mep_node_load(split->node, out, 0, out.bytes);
        memcpy(out.start, split->node->terms[owner] + owner * split->slice_bytes, out.bytes);
        mep_node_wrote(split->node, out, 0, out.bytes);
    }
}

/* Likewise, and moves them on. `room` is where others are to find the result, if they need it. */
static void reduce_slice(const struct split *split, uint32_t round, char *room)
{
    struct mep_node *node = split->node;
    const struct mep_reduction *reduction = &split->reduction;
    struct slice slice = slice_of(split, node->self, round);
    size_t place = node->self * split->slice_bytes;
    if (!slice.bytes)
        return;
    for (unsigned member = 0; member < node->count; member++)
        node->terms[member] = mep_shifted(node->terms[member], (ptrdiff_t)place);
    const char *own = node->terms[node->self] = reduction->in + slice.offset;
    char *out = reduction->to == MEP_OWNERS    ? reduction->out + round * split->slice_bytes
                : gets_result(node, reduction) ? reduction->out + slice.offset
                                               : room + place;
    reduce_terms(node, reduction, node->count, own, mep_bytes_at(out, 0, slice.bytes));
    if (reduction->to == MEP_EVERYONE)
        mep_node_write(node, room + place, out, slice.bytes);
}

/* Returns false on failure, and has then done nothing. */
static bool do_piece(const struct split *split, uint32_t piece, bool posts)
{
    struct mep_node *node = split->node;
    const struct mep_reduction *reduction = &split->reduction;
    uint32_t round = piece - split->lag;
    bool takes = piece >= 2 * split->lag && gets_result(node, reduction);
    bool reduces = piece >= split->lag && round < split->rounds && node->self < reduction->owners;
    if ((posts && !mep_node_is_vacant(node, piece)) ||
        ((takes || reduces) && !collect(node, reduction, node->count, round, MEP_FORM_SPLIT)))
        return false;
    char *room = posts ? mep_node_claim(node, piece, reduction->owners * split->slice_bytes) : NULL;
    if (takes)
        take_results(split, round - split->lag);
    if (reduces)
        reduce_slice(split, round, room);
    if (piece >= split->lag)
        mep_node_pass(node, round + 1);
    if (posts) {
        post_terms(split, piece, room);
        mep_node_publish(node, piece, room, MEP_EVERYONE, MEP_FORM_SPLIT, reduction->bytes);
    }
    return true;
}

int mep_node_reduce_split(struct mep_node *node, const struct mep_reduction *reduction)
{
    struct split split = split_for(node, reduction);
    uint32_t posts = split.rounds + (reduction->to == MEP_OWNERS ? 0 : split.lag);
    struct mep_node_progress at = {0};
    mep_node_resume(node, &at);
    while (do_piece(&split, at.piece, at.piece < posts)) {
        if (++at.piece == posts + split.lag)
            return 0;
        if (mep_node_pauses(node))
            break;
    }
    return mep_node_stop(node, at);
}
