#include "coll/node/reduce.h"

#include "coll/node/move.h"
#include <errno.h>

MEP_INLINE void combine(const struct mep_operation *operation, char *out, const char *left,
                        const char *right, size_t bytes)
{
    if (MEP_LIKELY(operation->kernel)) {
        operation->kernel(out, left, right, bytes);
        return;
    }
    if (out != right)
        memcpy(out, right, bytes);
    operation->apply(operation, left, out, bytes);
}

void mep_node_reduce_terms(const struct mep_operation *operation, const char *const terms[],
                           unsigned count, size_t bytes, char *out, const char *own, char *scratch)
{
    if (!bytes)
        return;
    const char *right = terms[count - 1];
    for (unsigned i = count - 2; i > 0; i--, right = scratch)
        combine(operation, scratch, terms[i], right, bytes);
    bool apart =
        (uintptr_t)out + bytes <= (uintptr_t)own || (uintptr_t)own + bytes <= (uintptr_t)out;
    if (apart || (out == own && operation->kernel)) {
        combine(operation, out, terms[0], right, bytes);
    } else {
        combine(operation, scratch, terms[0], right, bytes);
        memcpy(out, scratch, bytes);
    }
}

/* Rounds down to whole elements, and to whole lines if those hold whole elements. */
MEP_INLINE size_t in_elements(size_t bytes, size_t element_bytes)
{
    bool lines = bytes >= MEP_LINE_BYTES && MEP_LINE_BYTES % element_bytes == 0;
    size_t unit = lines ? MEP_LINE_BYTES : element_bytes;
    return bytes < unit ? unit : bytes / unit * unit;
}

MEP_INLINE size_t piece_bytes(const struct mep_node_reduction *reduction)
{
    size_t bytes = mep_piece_bytes(reduction->bytes);
    return bytes == reduction->bytes ? bytes
                                     : in_elements(bytes, reduction->operation->element_bytes);
}

/* The data of a member's post, or NULL if that member makes another call. */
MEP_INLINE const char *term_of(struct mep_node *node, const struct mep_node_reduction *reduction,
                               unsigned member, uint32_t piece, enum mep_post_form form)
{
    const struct mep_post *post = mep_node_read(node, member, piece, form);
    return post && post->total == reduction->bytes ? mep_post_data(post) : NULL;
}

MEP_INLINE bool gets_result(const struct mep_node *node, const struct mep_node_reduction *reduction)
{
    return reduction->to == MEP_EVERYONE || reduction->to == (int)node->self;
}

/* Points node->terms at the others' posts. Returns false if one will not come. */
MEP_INLINE bool collect(struct mep_node *node, const struct mep_node_reduction *reduction,
                        uint32_t piece, enum mep_post_form form)
{
    for (unsigned member = 0; member < node->count; member++) {
        if (member != node->self &&
            !(node->terms[member] = term_of(node, reduction, member, piece, form)))
            return false;
    }
    return true;
}

int mep_node_reduce_flat(struct mep_node *node, const struct mep_node_reduction *reduction)
{
    size_t step = piece_bytes(reduction);
    bool writes = reduction->to != (int)node->self, reads = gets_result(node, reduction);
    node->expected_bytes = reduction->bytes;
    for (uint32_t written = 0, piece = 0; writes || reads;) {
        if (writes && (!reads || written < piece + MEP_LEAD)) {
            size_t offset = written * step;
            char *room = mep_node_claim(node, written, step);
            mep_node_write(node, room, mep_shifted(reduction->in, (ptrdiff_t)offset),
                           mep_min(step, reduction->bytes - offset));
            mep_node_publish(node, written++, room, reduction->to, MEP_FORM_REDUCE,
                             reduction->bytes);
            writes = offset + step < reduction->bytes;
            continue;
        }
        if (!collect(node, reduction, piece, MEP_FORM_REDUCE))
            return -EPROTO;
        ptrdiff_t offset = (ptrdiff_t)(piece * step);
        const char *own = node->terms[node->self] = mep_shifted(reduction->in, offset);
        mep_node_reduce_terms(reduction->operation, node->terms, node->count,
                              mep_min(step, reduction->bytes - offset),
                              mep_shifted(reduction->out, offset), own, node->scratch);
        mep_node_pass(node, ++piece);
        reads = offset + step < reduction->bytes;
    }
    return 0;
}

void mep_node_reduce_divide(struct mep_node *node, size_t bytes, size_t element_bytes,
                            unsigned owners)
{
    size_t part = mep_round_up((bytes + owners - 1) / owners, element_bytes);
    if (MEP_LINE_BYTES % element_bytes == 0)
        part = mep_round_up(part, MEP_LINE_BYTES);
    for (unsigned owner = 0; owner <= owners; owner++)
        node->bounds[owner] = mep_min(owner * part, bytes);
}

/* In round r, each owner reduces slice r of its part. A post has a slice for each owner: the terms
 * of one round for the others and, in the writer's own place, its result of `lag` rounds before. */
struct split {
    struct mep_node *node;
    const struct mep_node_reduction *reduction;
    unsigned owners;
    size_t slice_bytes;
    uint32_t rounds, lag;
};

struct slice {
    size_t offset, bytes;
};

static struct slice slice_of(const struct split *split, unsigned owner, uint32_t round)
{
    const size_t *bounds = &split->node->bounds[owner];
    size_t offset = mep_min(bounds[0] + round * split->slice_bytes, bounds[1]);
    return (struct slice){offset, mep_min(split->slice_bytes, bounds[1] - offset)};
}

static struct split split_for(struct mep_node *node, const struct mep_node_reduction *reduction)
{
    struct split split = {
        node, reduction, reduction->to == MEP_OWNERS ? reduction->owners : node->count, 0, 1, 1};
    size_t element_bytes = reduction->operation->element_bytes, longest = 0;
    if (reduction->to != MEP_OWNERS)
        mep_node_reduce_divide(node, reduction->bytes, element_bytes, split.owners);
    for (unsigned owner = 0; owner < split.owners; owner++) {
        size_t bytes = node->bounds[owner + 1] - node->bounds[owner];
        longest = bytes > longest ? bytes : longest;
    }
    split.slice_bytes = longest;
    if (longest * split.owners > MEP_PIECE_BYTES) {
        split.slice_bytes = in_elements(MEP_PIECE_BYTES / split.owners, element_bytes);
        split.rounds = (longest + split.slice_bytes - 1) / split.slice_bytes;
        split.lag = mep_min(split.rounds, MEP_LEAD - 1);
    }
    return split;
}

static void post_terms(const struct split *split, uint32_t round, char *room)
{
    for (unsigned owner = 0; owner < split->owners; owner++) {
        struct slice slice = slice_of(split, owner, round);
        if (owner != split->node->self && slice.bytes)
            mep_node_write(split->node, room + owner * split->slice_bytes,
                           split->reduction->in + slice.offset, slice.bytes);
    }
}

/* node->terms points at the posts. */
static void take_results(const struct split *split, uint32_t round)
{
    for (unsigned owner = 0; owner < split->owners; owner++) {
        struct slice slice = slice_of(split, owner, round);
        if (owner != split->node->self && slice.bytes)
            memcpy(split->reduction->out + slice.offset,
                   split->node->terms[owner] + owner * split->slice_bytes, slice.bytes);
    }
}

/* Likewise, and moves them on. `room` is where others are to find the result, if they need it. */
static void reduce_slice(const struct split *split, uint32_t round, char *room)
{
    struct mep_node *node = split->node;
    const struct mep_node_reduction *reduction = split->reduction;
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
    mep_node_reduce_terms(reduction->operation, node->terms, node->count, slice.bytes, out, own,
                          node->scratch);
    if (reduction->to == MEP_EVERYONE)
        mep_node_write(node, room + place, out, slice.bytes);
}

int mep_node_reduce_split(struct mep_node *node, const struct mep_node_reduction *reduction)
{
    struct split split = split_for(node, reduction);
    uint32_t posts = split.rounds + (reduction->to == MEP_OWNERS ? 0 : split.lag);
    for (uint32_t piece = 0; piece < posts + split.lag; piece++) {
        char *room =
            piece < posts ? mep_node_claim(node, piece, split.owners * split.slice_bytes) : NULL;
        if (piece >= split.lag) {
            uint32_t round = piece - split.lag;
            bool takes = round >= split.lag && gets_result(node, reduction);
            bool reduces = round < split.rounds && node->self < split.owners;
            if ((takes || reduces) && !collect(node, reduction, round, MEP_FORM_SPLIT))
                return -EPROTO;
            if (takes)
                take_results(&split, round - split.lag);
            if (reduces)
                reduce_slice(&split, round, room);
            mep_node_pass(node, round + 1);
        }
        if (room) {
            post_terms(&split, piece, room);
            mep_node_publish(node, piece, room, MEP_EVERYONE, MEP_FORM_SPLIT, reduction->bytes);
        }
    }
    return 0;
}

/* Reduces one piece of this member's subtree into `out`. */
static bool reduce_subtree(struct mep_node *node, const struct mep_node_reduction *reduction,
                           uint32_t piece, struct slice slice, char *out)
{
    const char *own = node->terms[0] = mep_shifted(reduction->in, (ptrdiff_t)slice.offset);
    for (unsigned i = 0; i < node->child_count; i++) {
        if (!(node->terms[1 + i] =
                  term_of(node, reduction, node->children[i], piece, MEP_FORM_REDUCE)))
            return false;
    }
    if (node->child_count)
        mep_node_reduce_terms(reduction->operation, node->terms, 1 + node->child_count, slice.bytes,
                              out, own, node->scratch);
    else
        mep_copy(out, own, slice.bytes);
    return true;
}

int mep_node_reduce_tree(struct mep_node *node, const struct mep_node_reduction *reduction)
{
    size_t step = piece_bytes(reduction), offset = 0;
    int root = reduction->to == MEP_EVERYONE ? 0 : reduction->to;
    /* The top hands the result on to a root that is another member. */
    int reader = node->self ? (int)node->tree.parents[node->self] : root;
    uint32_t piece = 0;
    do {
        struct slice slice = {offset, mep_min(step, reduction->bytes - offset)};
        char *out = mep_shifted(reduction->out, (ptrdiff_t)offset);
        char *room = reader == (int)node->self ? NULL : mep_node_claim(node, piece, step);
        if (!reduce_subtree(node, reduction, piece, slice, room ? room : out))
            return -EPROTO;
        if (room)
            mep_node_publish(node, piece, room, reader, MEP_FORM_REDUCE, reduction->bytes);
        if (root && root == (int)node->self) {
            const char *result = term_of(node, reduction, 0, piece, MEP_FORM_REDUCE);
            if (!result)
                return -EPROTO;
            mep_copy(out, result, slice.bytes);
        }
        mep_node_pass(node, ++piece);
        offset += step;
    } while (offset < reduction->bytes);

    if (reduction->to != MEP_EVERYONE)
        return 0;
    mep_node_next_phase(node);
    return mep_move_relay(node,
                          (struct mep_span){.start = reduction->out, .bytes = reduction->bytes}, 0);
}

int mep_node_reduce_suitably(struct mep_node *node, const struct mep_node_reduction *reduction)
{
    /* From here on, the copies that splitting saves take longer than its second round. */
    enum { SPLIT_BYTES = 4096 };
    if (reduction->to == MEP_OWNERS || (node->count > 2 && reduction->bytes >= SPLIT_BYTES))
        return mep_node_reduce_split(node, reduction);
    if (node->tree.deep && node->count > MEP_TREE_GROUP &&
        (node->tree.in_order || reduction->operation->commutes))
        return mep_node_reduce_tree(node, reduction);
    return mep_node_reduce_flat(node, reduction);
}
