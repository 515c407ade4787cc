#include "coll/node/direct.h"

#include "transport/shm/cma.h"
#include <errno.h>

/* What one member tells another: its blocks for and from that one. */
struct mep_offer {
    uint64_t out, out_bytes, in, in_bytes;
    uint32_t able;
    uint32_t method; /* only the first member's counts */
};

/* Each has a chooser of its own. */
enum pattern {
    BROADCAST,
    SCATTER,
    GATHER,
    ALLGATHER,
    ALLTOALL,
    ALLREDUCE,
    REDUCE,
    OWNERS,
    PATTERNS
};

/* CMA pays sooner than for a message, since both ends have their own copying to do. This brings
 * such lengths up to a chooser's first class. */
enum { SCALE = 2, LONG_BLOCK_BYTES = (1 << MEP_FIRST_CLASS_BITS) / SCALE };

/* One call. */
struct job {
    struct mep_node *node;
    const struct mep_move *move; /* or else */
    const struct mep_node_reduction *fold;
    enum pattern pattern;
    size_t bytes; /* by which it is compared with other calls */
    bool able;
    const struct mep_offer *offers; /* from each member */
    int error;
};

static unsigned in_segment(const struct mep_node *node, unsigned member)
{
    return mep_node_board(node, member)->member;
}

static bool reaches_all(struct mep_node *node)
{
    if (node->reach == MEP_REACH_UNTRIED) {
        node->reach = MEP_REACH_ALL;
        for (unsigned member = 0; member < node->count; member++) {
            if (member != node->self && !mep_cma_probe(node->segment, in_segment(node, member)))
                node->reach = MEP_REACH_DENIED;
        }
    }
    return node->reach == MEP_REACH_ALL;
}

/* These two go on after a refusal, since the others wait for this member. */
static void pull(struct mep_node *node, unsigned member, char *to, uint64_t from, size_t bytes)
{
    node->bytes_shared += bytes;
    if (bytes && mep_cma_read(node->segment, in_segment(node, member), to, from, bytes))
        node->reach = MEP_REACH_DENIED;
}

static void push(struct mep_node *node, unsigned member, uint64_t to, const char *from,
                 size_t bytes)
{
    node->bytes_shared += bytes;
    if (bytes && mep_cma_write(node->segment, in_segment(node, member), to, from, bytes))
        node->reach = MEP_REACH_DENIED;
}

/* Sends offers[i] to member i, and leaves its offer in offers[count + i]. */
static int exchange(struct mep_node *node)
{
    struct mep_blocks offers = {
        .unit = {.start = (char *)node->offers, .bytes = sizeof *node->offers},
        .stride = sizeof *node->offers};
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .deals = true, .out = offers, .in = offers};
    move.in.unit.start = (char *)&node->offers[node->count];
    int error = mep_move_flat(node, &move, MEP_FORM_OFFER);
    mep_node_next_phase(node);
    return error;
}

static bool all_are_able(const struct job *job)
{
    for (unsigned member = 0; member < job->node->count; member++) {
        if (!job->offers[member].able)
            return false;
    }
    return true;
}

static struct mep_offer offer_for(const struct job *job, unsigned member)
{
    if (job->fold)
        return (struct mep_offer){.out = (uintptr_t)job->fold->in,
                                  .out_bytes = job->fold->bytes,
                                  .in = (uintptr_t)job->fold->out,
                                  .in_bytes = job->fold->bytes};
    struct mep_span out = mep_block(&job->move->out, member),
                    in = mep_block(&job->move->in, member);
    return (struct mep_offer){(uintptr_t)out.start, out.bytes, (uintptr_t)in.start, in.bytes, 0, 0};
}

/* In a broadcast and a reduction, all buffers have one length. */
static bool lengths_differ(const struct job *job)
{
    if (!job->fold && job->pattern != BROADCAST)
        return false;
    for (unsigned member = 0; member < job->node->count; member++) {
        if (job->offers[member].in_bytes != job->bytes)
            return true;
    }
    return false;
}

/* How much this member takes from another, and how much it gives. */
static size_t bytes_from(struct job *job, unsigned member)
{
    size_t sent = job->offers[member].out_bytes, room = mep_block(&job->move->in, member).bytes;
    job->error = sent > room ? -EMSGSIZE : job->error;
    return mep_min(sent, room);
}

static size_t bytes_to(const struct job *job, unsigned member)
{
    return mep_min(mep_block(&job->move->out, member).bytes, job->offers[member].in_bytes);
}

/* Copies from `start` to `end` of the block that goes from or to a member. */
static void copy_part(struct job *job, unsigned member, bool pulls, size_t start, size_t end)
{
    const struct mep_offer *offer = &job->offers[member];
    struct mep_span block = mep_block(pulls ? &job->move->in : &job->move->out, member);
    char *own = mep_shifted(block.start, (ptrdiff_t)start);
    if (pulls)
        pull(job->node, member, own, offer->out + start, end - start);
    else
        push(job->node, member, offer->in + start, own, end - start);
}

/* At step i everyone reads the member i places on, so a process has one reader at a time. Members
 * that run ahead wait, so that this stays nearly so. */
static void move_among_all(struct job *job)
{
    struct mep_node *node = job->node;
    for (unsigned step = 1; step < node->count; step++) {
        unsigned writer = mep_node_after(node, node->self, step);
        if (step > MEP_CMA_READERS)
            mep_node_await_passed(node, mep_node_after(node, node->self, MEP_CMA_READERS),
                                  node->phase, step - MEP_CMA_READERS);
        copy_part(job, writer, true, 0, bytes_from(job, writer));
        mep_node_pass(node, step + 1);
    }
}

/* With whom a member other than the root copies. */
static unsigned partner_of(const struct job *job, unsigned member, unsigned root)
{
    const struct mep_tree *tree = &job->node->tree;
    return job->pattern == BROADCAST && tree->deep ? mep_tree_toward(tree, member, root) : root;
}

/* Where the root's share of a block begins. It would be idle otherwise, but for its own block. */
static size_t root_share(const struct job *job, size_t bytes)
{
    enum { LEAST = 16 << 10, PAGE = 4096 };
    const struct mep_node *node = job->node;
    size_t share = bytes / node->count / (job->pattern == BROADCAST ? 1 : 2);
    bool helps = share >= LEAST && node->count <= MEP_CMA_READERS + 1 && !node->tree.deep;
    return helps ? (bytes - share) / PAGE * PAGE : bytes;
}

static void move_with_root(struct job *job)
{
    struct mep_node *node = job->node;
    bool gathers = job->pattern == GATHER;
    unsigned root = gathers ? job->move->to : job->move->from;
    if (node->self == root) {
        for (unsigned step = 1; step < node->count; step++) {
            unsigned member = mep_node_after(node, root, step);
            size_t bytes = gathers ? bytes_from(job, member) : bytes_to(job, member);
            copy_part(job, member, gathers, root_share(job, bytes), bytes);
        }
        return;
    }

    unsigned partner = partner_of(job, node->self, root), ahead = 0;
    if (partner != root)
        mep_node_await_passed(node, partner, node->phase, 0);
    for (unsigned member = node->self; member-- > 0 && ahead < MEP_CMA_READERS;) {
        if (member != root && partner_of(job, member, root) == partner &&
            ++ahead == MEP_CMA_READERS)
            mep_node_await_passed(node, member, node->phase, 0);
    }
    size_t bytes = gathers ? bytes_to(job, partner) : bytes_from(job, partner);
    copy_part(job, partner, !gathers, 0, root_share(job, bytes));
    mep_node_pass(node, 1);
}

/* Reduces one chunk of the own part, and writes it to all that get it. */
static void reduce_chunk(const struct job *job, size_t offset, size_t bytes)
{
    struct mep_node *node = job->node;
    const struct mep_node_reduction *fold = job->fold;
    const char *own = node->terms[node->self] = fold->in + offset;
    char *room = node->scratch + MEP_CMA_CHUNK_BYTES;
    for (unsigned step = 1; step < node->count; step++, room += MEP_CMA_CHUNK_BYTES) {
        unsigned member = mep_node_after(node, node->self, step);
        pull(node, member, room, job->offers[member].out + offset, bytes);
        node->terms[member] = room;
    }
    if (node->reach == MEP_REACH_DENIED)
        return;
    char *out = fold->to == MEP_OWNERS ? fold->out + (offset - node->bounds[node->self])
                : fold->to == MEP_EVERYONE || fold->to == (int)node->self ? fold->out + offset
                                                                          : room;
    mep_node_reduce_terms(fold->operation, node->terms, node->count, bytes, out, own,
                          node->scratch);
    for (unsigned step = 1; step < node->count; step++) {
        unsigned member = mep_node_after(node, node->self, step);
        if (fold->to == MEP_EVERYONE || fold->to == (int)member)
            push(node, member, job->offers[member].in + offset, out, bytes);
    }
}

static void reduce_own_part(const struct job *job)
{
    struct mep_node *node = job->node;
    size_t element_bytes = job->fold->operation->element_bytes;
    size_t chunk = MEP_CMA_CHUNK_BYTES / element_bytes * element_bytes;
    if (job->fold->to != MEP_OWNERS)
        mep_node_reduce_divide(node, job->fold->bytes, element_bytes, node->count);
    size_t end = node->bounds[node->self + 1];
    for (size_t offset = node->bounds[node->self]; offset < end; offset += chunk)
        reduce_chunk(job, offset, mep_min(chunk, end - offset));
}

static int by_cma(struct job *job)
{
    if (job->fold) {
        reduce_own_part(job);
        return 0;
    }
    job->error = mep_move_own_block(job->node, job->move);
    if (job->pattern == ALLGATHER || job->pattern == ALLTOALL)
        move_among_all(job);
    else
        move_with_root(job);
    return job->error;
}

static int by_boards(const struct job *job, bool streaming)
{
    struct mep_node *node = job->node;
    node->streaming = streaming;
    int error;
    /* Not the tree, which would make the result depend on the method. */
    if (job->fold && (node->count > 2 || job->pattern == OWNERS))
        error = mep_node_reduce_split(node, job->fold);
    else if (job->fold)
        error = mep_node_reduce_flat(node, job->fold);
    else if (job->pattern == BROADCAST)
        error = mep_move_broadcast(node, job->move->in.unit, job->move->from);
    else
        error = mep_move_flat(node, job->move, MEP_FORM_MOVE);
    node->streaming = false;
    return error;
}

/* Once this returns, nobody uses another's buffer any more. */
static bool all_have_succeeded(const struct job *job)
{
    struct mep_node *node = job->node;
    mep_node_next_phase(node);
    for (unsigned member = 0; member < node->count; member++)
        node->offers[member].able = node->reach == MEP_REACH_ALL;
    return !exchange(node) && all_are_able(job);
}

static int run(struct job *job, bool adapts)
{
    struct mep_node *node = job->node;
    if (!node->offers)
        node->offers = mep_alloc_lines(2 * sizeof *node->offers * node->count);
    if (adapts && !node->self && !node->choosers)
        node->choosers = mep_alloc_lines(PATTERNS * sizeof *node->choosers);
    job->offers = &node->offers[node->count];

    bool able = job->able && reaches_all(node);
    struct mep_chooser *chooser = adapts && !node->self ? &node->choosers[job->pattern] : NULL;
    enum mep_method method = chooser && mep_settings.shm_lmt != MEP_LMT_DIRECT
                                 ? mep_chooser_pick(chooser, SCALE * job->bytes)
                                 : MEP_METHOD_DIRECT;
    for (unsigned member = 0; member < node->count; member++) {
        node->offers[member] = offer_for(job, member);
        node->offers[member].able = able;
        node->offers[member].method = method;
    }
    if (exchange(node))
        return -EPROTO;

    method = job->offers[0].method;
    uint64_t started_ns = chooser ? mep_now_ns() : 0;
    int error;
    if (method == MEP_METHOD_DIRECT && all_are_able(job) && !lengths_differ(job)) {
        error = by_cma(job);
        if (!all_have_succeeded(job))
            error = by_boards(job, false);
    } else {
        error = by_boards(job, method == MEP_METHOD_NON_TEMPORAL);
        /* A writer ends before its readers, and the time that counts is theirs. */
        mep_node_pass(node, UINT32_MAX);
        for (unsigned member = 1; chooser && member < node->count; member++)
            mep_node_await_passed(node, member, node->phase, UINT32_MAX - 1);
    }
    if (chooser)
        mep_chooser_learn(chooser, SCALE * job->bytes, method, mep_now_ns() - started_ns);
    return error;
}

static enum pattern pattern_of(const struct mep_move *move)
{
    if (move->from != MEP_EVERYONE)
        return move->deals ? SCATTER : BROADCAST;
    return move->to != MEP_EVERYONE ? GATHER : move->deals ? ALLTOALL : ALLGATHER;
}

int mep_direct_move(struct mep_node *node, const struct mep_move *move, bool adapts)
{
    struct job job = {.node = node, .move = move, .pattern = pattern_of(move)};
    size_t sent = mep_blocks_longest(&move->out, node->count, node->self),
           received = mep_block(&move->in, 1).bytes;
    job.bytes = sent ? sent : received;
    job.able = !move->out.unit.layout && !move->in.unit.layout &&
               !(job.pattern == ALLTOALL && move->in_place);
    return run(&job, adapts);
}

int mep_direct_reduce(struct mep_node *node, const struct mep_node_reduction *fold, bool adapts)
{
    struct job job = {.node = node, .fold = fold, .bytes = fold->bytes};
    job.pattern = fold->to == MEP_OWNERS ? OWNERS : fold->to == MEP_EVERYONE ? ALLREDUCE : REDUCE;
    /* Every member reads every other. In place, a refusal halfway would have lost the terms. */
    job.able = node->count <= MEP_CMA_READERS + 1 && fold->in != fold->out;
    return run(&job, adapts);
}

/* Whether a writer of blocks, or the root that gathers them, has a long one. */
static bool has_long(const struct mep_node *node, const struct mep_blocks *blocks)
{
    return mep_blocks_longest(blocks, node->count, node->self) >= LONG_BLOCK_BYTES;
}

static void post_form(struct mep_node *node, enum mep_form form)
{
    mep_node_publish(node, 0, mep_node_claim(node, 0, 0), MEP_EVERYONE, form, 0);
}

/* The root says by the form of an empty post whether the boards will do. Short blocks leave before
 * that is known. */
static int try_gathering(struct mep_node *node, const struct mep_move *move)
{
    if (move->to == (int)node->self) {
        bool is_long = has_long(node, &move->in);
        post_form(node, is_long ? MEP_FORM_OFFER : MEP_FORM_MOVE);
        return is_long ? -EPROTO : mep_move_flat(node, move, MEP_FORM_MOVE);
    }
    bool is_long = has_long(node, &move->out);
    if (!is_long)
        mep_move_flat(node, move, MEP_FORM_MOVE);
    if (!mep_node_read(node, move->to, 0, MEP_FORM_MOVE))
        return -EPROTO;
    return is_long ? mep_move_flat(node, move, MEP_FORM_MOVE) : 0;
}

/* All read the first post of each writer, so one of another form turns them all away. */
static int try_dealing(struct mep_node *node, const struct mep_move *move)
{
    if (!has_long(node, &move->out))
        return mep_move_flat(node, move, MEP_FORM_MOVE);
    post_form(node, MEP_FORM_OFFER);
    return -EPROTO;
}

int mep_direct_move_if_long(struct mep_node *node, const struct mep_move *move)
{
    int error = move->deals ? try_dealing(node, move) : try_gathering(node, move);
    if (error != -EPROTO)
        return error;
    mep_node_next_phase(node);
    return mep_direct_move(node, move, true);
}
