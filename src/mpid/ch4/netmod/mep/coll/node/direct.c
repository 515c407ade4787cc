#include "coll/node/direct.h"

#include "transport/shm/cma.h"

/* What one member tells another: its blocks for and from that one. */
struct mep_block_addresses {
    uint64_t out, out_bytes, in, in_bytes;
    uint16_t able, has_set_gauge;
    struct mep_pick pick; /* only the first member's counts */
};

enum { SPLIT_BYTES = 256 << 10 };

/* A call's, in the order in which it may pass them. */
enum stage { TRY, HEAR, SHORT, PREPARE, TELL, COPY, CONFIRM, BOARDS, LINGER, DONE };

/* One call. What changes is in node->direct. */
struct direct_call {
    struct mep_node *node;
    const struct mep_move *move; /* or else */
    const struct mep_reduction *reduction;
    bool adapts;
    enum mep_pattern pattern;
    size_t bytes;                                /* by which it is compared with other calls */
    const struct mep_block_addresses *addresses; /* from each member */
};

static bool reaches_all(struct mep_node *node)
{
    if (node->reach == MEP_REACH_UNTRIED) {
        node->reach = MEP_REACH_ALL;
        for (unsigned member = 0; member < node->count; member++) {
            if (member != node->self && !mep_cma_probe(node->segment, node->in_segment[member]))
                node->reach = MEP_REACH_DENIED;
        }
    }
    return node->reach == MEP_REACH_ALL;
}

/* These two go on after a refusal, since the others wait for this member. */
static void pull(struct mep_node *node, unsigned member, char *to, uint64_t from, size_t bytes)
{
    node->bytes_shared += bytes;
    if (bytes && mep_cma_read(node->segment, node->in_segment[member], to, from, bytes))
        node->reach = MEP_REACH_DENIED;
}

static void push(struct mep_node *node, unsigned member, uint64_t to, const char *from,
                 size_t bytes)
{
    node->bytes_shared += bytes;
    if (bytes && mep_cma_write(node->segment, node->in_segment[member], to, from, bytes))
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
    if (error != -EAGAIN)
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
    if (!call->move)
        return (struct mep_block_addresses){.out = (uintptr_t)call->reduction->in,
                                            .out_bytes = call->reduction->bytes,
                                            .in = (uintptr_t)call->reduction->out,
                                            .in_bytes = call->reduction->bytes};
    struct mep_span out = mep_block(&call->move->out, member),
                    in = mep_block(&call->move->in, member);
    return (struct mep_block_addresses){
        (uintptr_t)out.start, out.bytes, (uintptr_t)in.start, in.bytes, 0, 0, {0}};
}

/* In a broadcast and a reduction, all buffers have one length. */
static bool lengths_differ(const struct direct_call *call)
{
    if (!call->reduction && call->pattern != MEP_PATTERN_BROADCAST)
        return false;
    for (unsigned member = 0; member < call->node->count; member++) {
        if (call->addresses[member].in_bytes != call->bytes)
            return true;
    }
    return false;
}

/* How much this member takes from another, and how much it gives. */
static size_t bytes_from(const struct direct_call *call, unsigned member)
{
    size_t sent = call->addresses[member].out_bytes,
           room = mep_block(&call->move->in, member).bytes;
    if (sent > room)
        call->node->direct.error = -EMSGSIZE;
    return mep_min(sent, room);
}

static size_t bytes_to(const struct direct_call *call, unsigned member)
{
    return mep_min(mep_block(&call->move->out, member).bytes, call->addresses[member].in_bytes);
}

/* Copies from `start` to `end` of the block that goes from or to a member. */
static void copy_part(const struct direct_call *call, unsigned member, bool pulls, size_t start,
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

static bool has_passed(struct mep_node *node, unsigned member, uint32_t piece)
{
    return mep_node_await_passed(node, node->subgroup, member, node->phase, piece);
}

/* At step i everyone reads the member i places on, so a process has one reader at a time. Members
 * that run ahead wait, so that this stays nearly so. These return false on failure. */
static bool move_among_all(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    for (unsigned step; (step = node->direct.step + 1) < node->count;) {
        unsigned writer = mep_node_after(node, node->self, step);
        if (step > MEP_CMA_READERS &&
            !has_passed(node, mep_node_after(node, node->self, MEP_CMA_READERS),
                        step - MEP_CMA_READERS))
            return false;
        copy_part(call, writer, true, 0, bytes_from(call, writer));
        mep_node_pass(node, step + 1);
        node->direct.step++;
        if (mep_node_pauses(node))
            return false;
    }
    return true;
}

/* With whom a member other than the root copies. */
static unsigned partner_of(const struct direct_call *call, unsigned member, unsigned root)
{
    const struct mep_hierarchy *hierarchy =
        call->pattern == MEP_PATTERN_BROADCAST ? call->node->hierarchy : NULL;
    return hierarchy ? mep_hierarchy_toward(hierarchy, member, root) : root;
}

/* Where the root's share of a block begins. It would be idle otherwise, but for its own block. */
static size_t root_share(const struct direct_call *call, size_t bytes)
{
    enum { LEAST = 16 << 10, PAGE = 4096 };
    const struct mep_node *node = call->node;
    size_t share = bytes / node->count / (call->pattern == MEP_PATTERN_BROADCAST ? 1 : 2);
    bool helps = share >= LEAST && node->count <= MEP_CMA_READERS + 1;
    return helps ? (bytes - share) / PAGE * PAGE : bytes;
}

static bool move_with_root(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    bool gathers = call->pattern == MEP_PATTERN_GATHER;
    unsigned root = gathers ? call->move->to : call->move->from;
    if (node->self == root) {
        for (unsigned step = 1; step < node->count; step++) {
            unsigned member = mep_node_after(node, root, step);
            size_t bytes = gathers ? bytes_from(call, member) : bytes_to(call, member);
            copy_part(call, member, gathers, root_share(call, bytes), bytes);
        }
        return true;
    }

    unsigned partner = partner_of(call, node->self, root), ahead = 0;
    if (partner != root && !has_passed(node, partner, 0))
        return false;
    for (unsigned member = node->self; member-- > 0 && ahead < MEP_CMA_READERS;) {
        if (member != root && partner_of(call, member, root) == partner &&
            ++ahead == MEP_CMA_READERS && !has_passed(node, member, 0))
            return false;
    }
    size_t bytes = gathers ? bytes_to(call, partner) : bytes_from(call, partner);
    copy_part(call, partner, !gathers, 0, root_share(call, bytes));
    mep_node_pass(node, 1);
    return true;
}

/* Reduces one chunk of the own part, and writes it to all that get it. */
static void reduce_chunk(const struct direct_call *call, size_t offset, size_t bytes)
{
    struct mep_node *node = call->node;
    const struct mep_reduction *reduction = call->reduction;
    const char *own = node->terms[node->self] = reduction->in + offset;
    char *room = node->scratch + MEP_CMA_CHUNK_BYTES;
    for (unsigned step = 1; step < node->count; step++, room += MEP_CMA_CHUNK_BYTES) {
        unsigned member = mep_node_after(node, node->self, step);
        pull(node, member, room, call->addresses[member].out + offset, bytes);
        node->terms[member] = room;
    }
    if (node->reach == MEP_REACH_DENIED)
        return;
    char *out = reduction->to == MEP_OWNERS ? reduction->out + node->direct.offset
                : reduction->to == MEP_EVERYONE || reduction->to == (int)node->self
                    ? reduction->out + offset
                    : room;
    mep_reduce_terms(reduction->operation, node->terms, node->count, bytes, out, own,
                     node->scratch);
    for (unsigned step = 1; step < node->count; step++) {
        unsigned member = mep_node_after(node, node->self, step);
        if (reduction->to == MEP_EVERYONE || reduction->to == (int)member)
            push(node, member, call->addresses[member].in + offset, out, bytes);
    }
}

static bool reduce_own_part(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    struct mep_reduction divided = *call->reduction;
    if (divided.to != MEP_OWNERS)
        mep_reduction_divide(&divided, node->count);
    size_t chunk = mep_whole_elements(divided.operation, MEP_CMA_CHUNK_BYTES);
    size_t first = mep_reduction_bound(&divided, node->self),
           end = mep_reduction_bound(&divided, node->self + 1);
    for (size_t offset; (offset = first + node->direct.offset) < end;) {
        reduce_chunk(call, offset, mep_min(chunk, end - offset));
        node->direct.offset += chunk;
        if (mep_node_pauses(node))
            return false;
    }
    return true;
}

/* ---- The stages. Each returns the next, or -EAGAIN. ---- */

/* Whether a piece has less than 4 KiB for each of the others. */
static bool is_wide(const struct direct_call *call)
{
    return call->move && call->move->personalised && call->node->count > MEP_GROUP_MEMBERS + 1;
}

/* Whether a writer of blocks, or the root that gathers them, has a long one. */
static bool has_long(const struct direct_call *call)
{
    const struct mep_node *node = call->node;
    const struct mep_move *move = call->move;
    size_t bytes = mep_blocks_longest(move->to == (int)node->self ? &move->in : &move->out,
                                      node->count, node->self);
    return is_wide(call) ? (bytes + MEP_LINE_BYTES) * node->count > MEP_PIECE_BYTES
                         : bytes >= MEP_LONG_BLOCK_BYTES;
}

static int leave_boards(const struct direct_call *call)
{
    mep_node_next_phase(call->node);
    call->node->direct.error = is_wide(call) ? -ENOTSUP : 0;
    return is_wide(call) ? DONE : PREPARE;
}

static int end_with(const struct direct_call *call, int error, enum stage next)
{
    if (error == -EAGAIN)
        return error;
    call->node->direct.error = error;
    return (int)next;
}

/* All read the first post of each writer of personalised blocks, so one of another form turns them
 * all away. The root of a gather says it in that way too, and short blocks leave before it has. */
static int try_boards(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    const struct mep_move *move = call->move;
    if (!move || !call->adapts || !(move->varies || is_wide(call)))
        return PREPARE;
    bool is_long = has_long(call), is_root = move->to == (int)node->self;
    if (!move->personalised && !is_root)
        return is_long ? HEAR : end_with(call, mep_move_flat(node, move, MEP_FORM_MOVE), HEAR);
    if (is_long || is_root) {
        if (!mep_node_is_vacant(node, 0))
            return -EAGAIN;
        mep_node_publish(node, 0, mep_node_claim(node, 0, 0), MEP_EVERYONE,
                         is_long ? MEP_FORM_ADDRESSES : MEP_FORM_MOVE, 0);
    }
    return is_long ? leave_boards(call) : SHORT;
}

static int hear_root(const struct direct_call *call)
{
    if (mep_node_read(call->node, call->move->to, 0, MEP_FORM_MOVE))
        return has_long(call) ? SHORT : DONE;
    return call->node->failure == -EAGAIN ? -EAGAIN : leave_boards(call);
}

static int move_short(const struct direct_call *call)
{
    int error = mep_move_flat(call->node, call->move, MEP_FORM_MOVE);
    return error == -EPROTO ? leave_boards(call) : end_with(call, error, DONE);
}

static bool is_able(const struct direct_call *call)
{
    const struct mep_move *move = call->move;
    unsigned count = call->node->count;
    /* Other members could not wait for a mirror's chunks. */
    if (!mep_node_call_is_of_all(call->node) || call->node->mirrored)
        return false;
    /* Every member reads every other. In place, a refusal halfway would have lost the terms. */
    if (!move)
        return count <= MEP_CMA_READERS + 1 && call->reduction->in != call->reduction->out;
    return !mep_blocks_have_gaps(&move->out, count) && !mep_blocks_have_gaps(&move->in, count) &&
           !(call->pattern == MEP_PATTERN_ALLTOALL && move->in_place);
}

static uint64_t call_number(const struct mep_node *node)
{
    return node->call_phase / MEP_PHASES_PER_CALL;
}

/* Without a waiter, the time says nothing of the method. */
static int prepare(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    struct mep_methods **methods = &node->subgroup->methods;
    if (call->adapts && !*methods)
        *methods = mep_alloc_lines(sizeof **methods);
    if (call->adapts && !(call->move && call->move->varies)) {
        node->direct.pick =
            mep_methods_held(*methods, call->pattern, call->bytes, call_number(node));
        if (node->direct.pick.method != MEP_METHOD_DIRECT)
            return BOARDS;
    }
    bool able = is_able(call) && reaches_all(node);
    struct mep_pick pick = {.method = MEP_METHOD_DIRECT};
    if (call->adapts && !node->self && mep_settings.shm_lmt != MEP_LMT_DIRECT) {
        pick = mep_methods_pick(*methods, call->pattern, call->bytes, node->waiter);
        node->direct.started_ns = node->waiter != NULL;
    }
    for (unsigned member = 0; member < node->count; member++) {
        node->addresses[member] = addresses_for(call, member);
        node->addresses[member].able = able;
        node->addresses[member].pick = pick;
    }
    if (call->adapts && node->self == node->count - 1)
        node->addresses[0].has_set_gauge =
            mep_methods_set_gauge(*methods, &node->board->gauge, call->bytes);
    return TELL;
}

/* Where threads share a CPU, the cheaper method is the faster. Their own clock is a system call. */
static uint64_t time_ns(const struct direct_call *call)
{
    return mep_clock_ns(call->bytes < MEP_CMA_CHUNK_BYTES ? CLOCK_MONOTONIC
                                                          : CLOCK_THREAD_CPUTIME_ID);
}

static int tell_addresses(const struct direct_call *call)
{
    struct mep_direct *direct = &call->node->direct;
    int error = exchange(call->node);
    if (error) {
        direct->started_ns = 0;
        return error == -EAGAIN ? error : end_with(call, -EPROTO, DONE);
    }
    unsigned last = call->node->count - 1;
    if (call->adapts && !call->node->self && call->addresses[last].has_set_gauge)
        mep_gauge_read(&mep_node_board(call->node, last)->gauge,
                       &call->node->subgroup->methods->distance);
    direct->pick = call->addresses[0].pick;
    direct->has_told = true;
    if (call->adapts)
        mep_methods_hold(call->node->subgroup->methods, direct->pick, call_number(call->node));
    direct->started_ns = direct->started_ns ? time_ns(call) : 0;
    if (direct->pick.method != MEP_METHOD_DIRECT || !all_are_able(call) || lengths_differ(call))
        return BOARDS;
    return end_with(call, call->move ? mep_move_own_block(call->node, call->move) : 0, COPY);
}

static int copy_by_cma(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    bool among_all =
        call->pattern == MEP_PATTERN_ALLGATHER || call->pattern == MEP_PATTERN_ALLTOALL;
    if (!(call->reduction ? reduce_own_part : among_all ? move_among_all : move_with_root)(call))
        return -EAGAIN;
    mep_node_next_phase(node);
    for (unsigned member = 0; member < node->count; member++)
        node->addresses[member].able = node->reach == MEP_REACH_ALL;
    return CONFIRM;
}

/* After this, nobody uses another's buffer any more. */
static int confirm(const struct direct_call *call)
{
    int error = exchange(call->node);
    return error == -EAGAIN ? error : !error && all_are_able(call) ? DONE : BOARDS;
}

static int copy_by_boards(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    node->streaming = node->direct.pick.non_temporal;
    int error;
    /* Two members copy as much either way, and splitting halves their sums but takes a round. */
    bool splits = node->count > 2 || call->pattern == MEP_PATTERN_OWNERS ||
                  (call->pattern == MEP_PATTERN_ALLREDUCE && call->bytes >= SPLIT_BYTES);
    if (call->reduction && splits)
        error = mep_node_reduce_split(node, call->reduction);
    else if (call->reduction)
        error = mep_node_reduce_flat(node, call->reduction);
    else if (call->pattern == MEP_PATTERN_BROADCAST)
        error = mep_move_relay(node, call->move);
    else
        error = mep_move_flat(node, call->move, MEP_FORM_MOVE);
    node->streaming = false;
    return end_with(call, error, node->direct.has_told ? LINGER : DONE);
}

/* A writer ends before its readers, and the time that counts is theirs. */
static int linger(const struct direct_call *call)
{
    struct mep_node *node = call->node;
    mep_node_pass(node, UINT32_MAX);
    for (unsigned member = 1; node->direct.started_ns && member < node->count; member++)
        has_passed(node, member, UINT32_MAX - 1);
    return DONE;
}

static enum mep_pattern pattern_of(const struct mep_node_call *call)
{
    const struct mep_move *move = call->move;
    if (!move)
        return call->reduction->to == MEP_OWNERS     ? MEP_PATTERN_OWNERS
               : call->reduction->to == MEP_EVERYONE ? MEP_PATTERN_ALLREDUCE
                                                     : MEP_PATTERN_REDUCE;
    if (move->from != MEP_EVERYONE)
        return move->personalised ? MEP_PATTERN_SCATTER : MEP_PATTERN_BROADCAST;
    return move->to != MEP_EVERYONE ? MEP_PATTERN_GATHER
           : move->personalised     ? MEP_PATTERN_ALLTOALL
                                    : MEP_PATTERN_ALLGATHER;
}

static size_t bytes_of(const struct mep_node *node, const struct mep_node_call *call)
{
    if (!call->move)
        return call->reduction->bytes;
    const struct mep_move *move = call->move;
    if (move->from == MEP_EVERYONE && move->to == MEP_EVERYONE && !move->varies)
        return mep_blocks_longest(&move->in, node->count, node->count);
    size_t sent = mep_blocks_longest(&move->out, node->count, node->self);
    return sent ? sent : mep_block(&move->in, 1).bytes;
}

int mep_direct_advance(struct mep_node *node, const struct mep_node_call *call)
{
    static int (*const stages[])(const struct direct_call *) = {
        [TRY] = try_boards,  [HEAR] = hear_root,        [SHORT] = move_short,
        [PREPARE] = prepare, [TELL] = tell_addresses,   [COPY] = copy_by_cma,
        [CONFIRM] = confirm, [BOARDS] = copy_by_boards, [LINGER] = linger};
    if (!node->addresses)
        node->addresses =
            mep_alloc_lines(2 * sizeof *node->addresses * node->subgroups[0].group->count);
    struct direct_call whole = {node,
                                call->move,
                                call->reduction,
                                call->algorithm == MEP_ADAPTIVE,
                                pattern_of(call),
                                bytes_of(node, call),
                                &node->addresses[node->count]};
    struct mep_direct *direct = &node->direct;
    while (direct->stage != DONE) {
        int next = stages[direct->stage](&whole);
        if (next == -EAGAIN)
            return next;
        direct->stage = next;
    }
    if (direct->started_ns)
        mep_methods_learn(node->subgroup->methods, whole.pattern, whole.bytes, direct->pick.method,
                          time_ns(&whole) - direct->started_ns);
    int error = direct->error;
    *direct = (struct mep_direct){0};
    return error;
}
