#include "coll/node/direct.h"

#include "transport/shm/cma.h"
#include <errno.h>

/* What one member tells another: its blocks for and from that one. */
struct mep_block_addresses {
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
struct direct_call {
    struct mep_node *node;
    const struct mep_move *move; /* or else */
    const struct mep_node_reduction *reduction;
    enum pattern pattern;
    size_t bytes; /* by which it is compared with other calls */
    bool able;
    const struct mep_block_addresses *addresses; /* from each member */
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

/* Sends addresses[i] to member i, and leaves what it sends in addresses[count + i]. */
static int exchange(struct mep_node *node)
{
    struct mep_blocks addresses = {
        .unit = {.start = (char *)node->addresses, .bytes = sizeof *node->addresses},
        .stride = sizeof *node->addresses};
    struct mep_move move = {MEP_EVERYONE, MEP_EVERYONE, .personalised = true, .out = addresses,
                            .in = addresses};
    move.in.unit.start = (char *)&node->addresses[node->count];
    int error = mep_move_flat(node, &move, MEP_FORM_ADDRESSES);
    mep_node_next_phase(node);
    return error;
}

static bool all_are_able(const struct direct_call *call)
{
    for (unsigned member = 0; member < call->node->count; member++) {
        if (!call->addresses[member].able)
            return false;
    }
    return true;
}

static struct mep_block_addresses addresses_for(const struct direct_call *call, unsigned member)
{
    if (call->reduction)
        return (struct mep_block_addresses){.out = (uintptr_t)call->reduction->in,
                                            .out_bytes = call->reduction->bytes,
                                            .in = (uintptr_t)call->reduction->out,
                                            .in_bytes = call->reduction->bytes};
    struct mep_span out = mep_block(&call->move->out, member),
                    in = mep_block(&call->move->in, member);
    return (struct mep_block_addresses){
        (uintptr_t)out.start, out.bytes, (uintptr_t)in.start, in.bytes, 0, 0};
}

/* In a broadcast and a reduction, all buffers have one length. */
static bool lengths_differ(const struct direct_call *call)
{
    if (!call->reduction && call->pattern != BROADCAST)
        return false;
    for (unsigned member = 0; member < call->node->count; member++) {
        if (call->addresses[member].in_bytes != call->bytes)
            return true;
    }
    return false;
}

/* How much this member takes from another, and how much it gives. */
static size_t bytes_from(struct direct_call *call, unsigned member)
{
    size_t sent = call->addresses[member].out_bytes,
           room = mep_block(&call->move->in, member).bytes;
    call->error = sent > room ? -EMSGSIZE : call->error;
    return mep_min(sent, room);
}

static size_t bytes_to(const struct direct_call *call, unsigned member)
{
    return mep_min(mep_block(&call->move->out, member).bytes, call->addresses[member].in_bytes);
}

/* Copies from `start` to `end` of the block that goes from or to a member. */
static void copy_part(struct direct_call *call, unsigned member, bool pulls, size_t start,
                      size_t end)
{
    const struct mep_block_addresses *theirs = &call->addresses[member];
    struct mep_span block = mep_block(pulls ? &call->move->in : &call->move->out, member);
    char *own = mep_shifted(block.start, (ptrdiff_t)start);
    if (pulls)
        pull(call->node, member, own, theirs->out + start, end - start);
    else
        push(call->node, member, theirs->in + start, own, end - start);
}

/* At step i everyone reads the member i places on, so a process has one reader at a time. Members
 * that run ahead wait, so that this stays nearly so. */
static void move_among_all(struct direct_call *call)
{
    struct mep_node *node = call->node;
    for (unsigned step = 1; step < node->count; step++) {
        unsigned writer = mep_node_after(node, node->self, step);
        if (step > MEP_CMA_READERS)
            mep_node_await_passed(node, mep_node_after(node, node->self, MEP_CMA_READERS),
                                  node->phase, step - MEP_CMA_READERS);
        copy_part(call, writer, true, 0, bytes_from(call, writer));
        mep_node_pass(node, step + 1);
    }
}

/* With whom a member other than the root copies. */
static unsigned partner_of(const struct direct_call *call, unsigned member, unsigned root)
{
    const struct mep_tree *tree = &call->node->tree;
    return call->pattern == BROADCAST && tree->deep ? mep_tree_toward(tree, member, root) : root;
}

/* Where the root's share of a block begins. It would be idle otherwise, but for its own block. */
static size_t root_share(const struct direct_call *call, size_t bytes)
{
    enum { LEAST = 16 << 10, PAGE = 4096 };
    const struct mep_node *node = call->node;
    size_t share = bytes / node->count / (call->pattern == BROADCAST ? 1 : 2);
    bool helps = share >= LEAST && node->count <= MEP_CMA_READERS + 1 && !node->tree.deep;
    return helps ? (bytes - share) / PAGE * PAGE : bytes;
}

static void move_with_root(struct direct_call *call)
{
    struct mep_node *node = call->node;
    bool gathers = call->pattern == GATHER;
    unsigned root = gathers ? call->move->to : call->move->from;
    if (node->self == root) {
        for (unsigned step = 1; step < node->count; step++) {
            unsigned member = mep_node_after(node, root, step);
            size_t bytes = gathers ? bytes_from(call, member) : bytes_to(call, member);
            copy_part(call, member, gathers, root_share(call, bytes), bytes);
        }
        return;
    }

    unsigned partner = partner_of(call, node->self, root), ahead = 0;
    if (partner != root)
        mep_node_await_passed(node, partner, node->phase, 0);
    for (unsigned member = node->self; member-- > 0 && ahead < MEP_CMA_READERS;) {
        if (member != root && partner_of(call, member, root) == partner &&
            ++ahead == MEP_CMA_READERS)
            mep_node_await_passed(node, member, node->phase, 0);
    }
    size_t bytes = gathers ? bytes_to(call, partner) : bytes_from(call, partner);
    copy_part(call, partner, !gathers, 0, root_share(call, bytes));
    mep_node_pass(node, 1);
}

/* Reduces one chunk of the own part, and writes it to all that get it. */
static void reduce_chunk(const struct direct_call *call, size_t offset, size_t bytes)
{
    struct mep_node *node = call->node;
    const struct mep_node_reduction *reduction = call->reduction;
    const char *own = node->terms[node->self] = reduction->in + offset;
    char *room = node->scratch + MEP_CMA_CHUNK_BYTES;
    for (unsigned step = 1; step < node->count; step++, room += MEP_CMA_CHUNK_BYTES) {
        unsigned member = mep_node_after(node, node->self, step);
        pull(node, member, room, call->addresses[member].out + offset, bytes);
        node->terms[member] = room;
    }
    if (node->reach == MEP_REACH_DENIED)
        return;
    char *out = reduction->to == MEP_OWNERS ? reduction->out + (offset - node->bounds[node->self])
                : reduction->to == MEP_EVERYONE || reduction->to == (int)node->self
                    ? reduction->out + offset
                    : room;
    mep_node_reduce_terms(reduction->operation, node->terms, node->count, bytes, out, own,
                          node->scratch);
    for (unsigned step = 1; step < node->count; step++) {
        unsigned member = mep_node_after(node, node->self, step);
        if (reduction->to == MEP_EVERYONE || reduction->to == (int)member)
            push(node, member, call->addresses[member].in + offset, out, bytes);
    }
}

static void reduce_own_part(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    size_t element_bytes = call->reduction->operation->element_bytes;
    size_t chunk = MEP_CMA_CHUNK_BYTES / element_bytes * element_bytes;
    if (call->reduction->to != MEP_OWNERS)
        mep_node_reduce_divide(node, call->reduction->bytes, element_bytes, node->count);
    size_t end = node->bounds[node->self + 1];
    for (size_t offset = node->bounds[node->self]; offset < end; offset += chunk)
        reduce_chunk(call, offset, mep_min(chunk, end - offset));
}

static int by_cma(struct direct_call *call)
{
    if (call->reduction) {
        reduce_own_part(call);
        return 0;
    }
    call->error = mep_move_own_block(call->node, call->move);
    if (call->pattern == ALLGATHER || call->pattern == ALLTOALL)
        move_among_all(call);
    else
        move_with_root(call);
    return call->error;
}

static int by_boards(const struct direct_call *call, bool streaming)
{
    struct mep_node *node = call->node;
    node->streaming = streaming;
    int error;
    /* Not the tree, which would make the result depend on the method. */
    if (call->reduction && (node->count > 2 || call->pattern == OWNERS))
        error = mep_node_reduce_split(node, call->reduction);
    else if (call->reduction)
        error = mep_node_reduce_flat(node, call->reduction);
    else if (call->pattern == BROADCAST)
        error = mep_move_broadcast(node, call->move->in.unit, call->move->from);
    else
        error = mep_move_flat(node, call->move, MEP_FORM_MOVE);
    node->streaming = false;
    return error;
}

/* Once this returns, nobody uses another's buffer any more. */
static bool all_have_succeeded(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    mep_node_next_phase(node);
    for (unsigned member = 0; member < node->count; member++)
        node->addresses[member].able = node->reach == MEP_REACH_ALL;
    return !exchange(node) && all_are_able(call);
}

static int run(struct direct_call *call, bool adapts)
{
    struct mep_node *node = call->node;
    if (!node->addresses)
        node->addresses = mep_alloc_lines(2 * sizeof *node->addresses * node->count);
    if (adapts && !node->self && !node->choosers)
        node->choosers = mep_alloc_lines(PATTERNS * sizeof *node->choosers);
    call->addresses = &node->addresses[node->count];

    bool able = call->able && reaches_all(node);
    struct mep_chooser *chooser = adapts && !node->self ? &node->choosers[call->pattern] : NULL;
    enum mep_method method = chooser && mep_settings.shm_lmt != MEP_LMT_DIRECT
                                 ? mep_chooser_pick(chooser, SCALE * call->bytes)
                                 : MEP_METHOD_DIRECT;
    for (unsigned member = 0; member < node->count; member++) {
        node->addresses[member] = addresses_for(call, member);
        node->addresses[member].able = able;
        node->addresses[member].method = method;
    }
    if (exchange(node))
        return -EPROTO;

    method = call->addresses[0].method;
    uint64_t started_ns = chooser ? mep_now_ns() : 0;
    int error;
    if (method == MEP_METHOD_DIRECT && all_are_able(call) && !lengths_differ(call)) {
        error = by_cma(call);
        if (!all_have_succeeded(call))
            error = by_boards(call, false);
    } else {
        error = by_boards(call, method == MEP_METHOD_NON_TEMPORAL);
        /* A writer ends before its readers, and the time that counts is theirs. */
        mep_node_pass(node, UINT32_MAX);
        for (unsigned member = 1; chooser && member < node->count; member++)
            mep_node_await_passed(node, member, node->phase, UINT32_MAX - 1);
    }
    if (chooser)
        mep_chooser_learn(chooser, SCALE * call->bytes, method, mep_now_ns() - started_ns);
    return error;
}

static enum pattern pattern_of(const struct mep_move *move)
{
    if (move->from != MEP_EVERYONE)
        return move->personalised ? SCATTER : BROADCAST;
    return move->to != MEP_EVERYONE ? GATHER : move->personalised ? ALLTOALL : ALLGATHER;
}

int mep_direct_move(struct mep_node *node, const struct mep_move *move, bool adapts)
{
    struct direct_call call = {.node = node, .move = move, .pattern = pattern_of(move)};
    size_t sent = mep_blocks_longest(&move->out, node->count, node->self),
           received = mep_block(&move->in, 1).bytes;
    call.bytes = sent ? sent : received;
    call.able = !move->out.unit.layout && !move->in.unit.layout &&
                !(call.pattern == ALLTOALL && move->in_place);
    return run(&call, adapts);
}

int mep_direct_reduce(struct mep_node *node, const struct mep_node_reduction *reduction,
                      bool adapts)
{
    struct direct_call call = {.node = node, .reduction = reduction, .bytes = reduction->bytes};
    call.pattern = reduction->to == MEP_OWNERS     ? OWNERS
                   : reduction->to == MEP_EVERYONE ? ALLREDUCE
                                                   : REDUCE;
    /* Every member reads every other. In place, a refusal halfway would have lost the terms. */
    call.able = node->count <= MEP_CMA_READERS + 1 && reduction->in != reduction->out;
    return run(&call, adapts);
}

/* Whether a writer of blocks, or the root that gathers them, has a long one. */
static bool has_long(const struct mep_node *node, const struct mep_blocks *blocks)
{
    return mep_blocks_longest(blocks, node->count, node->self) >= LONG_BLOCK_BYTES;
}

static void post_form(struct mep_node *node, enum mep_post_form form)
{
    mep_node_publish(node, 0, mep_node_claim(node, 0, 0), MEP_EVERYONE, form, 0);
}

/* The root says by the form of an empty post whether the boards will do. Short blocks leave before
 * that is known. */
static int try_gathering(struct mep_node *node, const struct mep_move *move)
{
    if (move->to == (int)node->self) {
        bool is_long = has_long(node, &move->in);
        post_form(node, is_long ? MEP_FORM_ADDRESSES : MEP_FORM_MOVE);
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
static int try_personalised(struct mep_node *node, const struct mep_move *move)
{
    if (!has_long(node, &move->out))
        return mep_move_flat(node, move, MEP_FORM_MOVE);
    post_form(node, MEP_FORM_ADDRESSES);
    return -EPROTO;
}

int mep_direct_move_if_long(struct mep_node *node, const struct mep_move *move)
{
    int error = move->personalised ? try_personalised(node, move) : try_gathering(node, move);
    if (error != -EPROTO)
        return error;
    mep_node_next_phase(node);
    return mep_direct_move(node, move, true);
}
