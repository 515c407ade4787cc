/* Collectives between two groups. What a group shares or reduces passes through its first rank, by
 * the algorithms for one group. Other blocks go straight. */
#include "coll/algorithms/algorithms.h"

static unsigned remote_rank(const struct mep_topology *topology, unsigned rank)
{
    return topology->map->rank_count + rank;
}

static void broadcast_locally(struct mep_schedule *schedule, const struct mep_topology *topology,
                              struct mep_span data)
{
    mep_schedule_part(
        schedule, topology,
        &(struct mep_coll_call){MEP_BCAST, data.bytes, .move = mep_broadcast_of(data, 0)});
}

static void broadcast(struct mep_schedule *schedule, const struct mep_topology *topology,
                      struct mep_span data, int root)
{
    if (root == MEP_THIS_ROOT)
        mep_schedule_send(schedule, 0, remote_rank(topology, 0), data);
    else if (!topology->rank)
        mep_schedule_receive(schedule, 0, remote_rank(topology, root), data);
    mep_schedule_wait(schedule, 0);
    if (root != MEP_THIS_ROOT)
        broadcast_locally(schedule, topology, data);
}

static void exchange(struct mep_schedule *schedule, const struct mep_topology *topology,
                     struct mep_blocks out, struct mep_blocks in)
{
    unsigned local = topology->map->rank_count, remote = topology->remote_count;
    struct mep_pairwise pairwise = {.peers = {remote, topology->rank, .offset = (int)local},
                                    .ring_count = local > remote ? local : remote,
                                    .out = out,
                                    .in = in};
    mep_schedule_pairwise(schedule, &pairwise);
}

static void allgather(struct mep_schedule *schedule, const struct mep_topology *topology,
                      const struct mep_move *move)
{
    struct mep_node_map *remote = mep_schedule_take(schedule, sizeof *remote);
    *remote = mep_node_map_flat(topology->remote_count);
    struct mep_span *blocks = mep_schedule_take(schedule, remote->rank_count * sizeof *blocks);
    struct mep_span packed = {0};
    for (unsigned rank = 0; rank < remote->rank_count; rank++)
        packed.bytes += mep_block(&move->in, rank).bytes;
    bool is_direct =
        mep_schedule_room_for(schedule, remote, &move->in, packed.bytes, &packed.start);
    size_t offset = 0;
    for (unsigned rank = 0; rank < remote->rank_count; offset += blocks[rank++].bytes)
        blocks[rank] = mep_bytes_at(packed.start, offset, mep_block(&move->in, rank).bytes);

    mep_schedule_block(schedule, MEP_STEP_SEND, remote_rank(topology, 0), move->out.unit);
    if (!topology->rank)
        exchange(schedule, topology, (struct mep_blocks){0}, (struct mep_blocks){.spans = blocks});
    mep_schedule_wait(schedule, 0);
    broadcast_locally(schedule, topology, packed);
    if (!is_direct)
        mep_schedule_pack_blocks(schedule, MEP_STEP_UNPACK, remote, &move->in, -1, packed.start);
}

static void add_move(struct mep_schedule *schedule, const struct mep_topology *topology,
                     const struct mep_move *move)
{
    bool gathers = move->to != MEP_EVERYONE;
    int root = gathers ? move->to : move->from;
    if (root == MEP_OTHER_ROOT)
        return;
    if (mep_move_is_broadcast(move)) {
        broadcast(schedule, topology, move->in.unit, root);
    } else if (root == MEP_EVERYONE && !move->personalised) {
        allgather(schedule, topology, move);
    } else if (root < 0) {
        exchange(schedule, topology, move->out, move->in);
    } else {
        mep_schedule_block(schedule, gathers ? MEP_STEP_SEND : MEP_STEP_RECEIVE,
                           remote_rank(topology, root), gathers ? move->out.unit : move->in.unit);
        mep_schedule_wait(schedule, 0);
    }
}

static void scatter_locally(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_reduction *reduction, const char *sums)
{
    unsigned count = topology->rank ? 0 : topology->map->rank_count;
    struct mep_span *parts = mep_schedule_take(schedule, count * sizeof *parts);
    for (unsigned rank = 0; rank < count; rank++)
        parts[rank] = mep_reduction_part(reduction, sums, rank);
    size_t bytes = mep_reduction_part(reduction, NULL, topology->rank).bytes;
    struct mep_move move = {0,
                            MEP_EVERYONE,
                            .personalised = true,
                            .varies = true,
                            .out.spans = count ? parts : NULL,
                            .in.unit = mep_bytes_at(reduction->out, 0, bytes)};
    mep_schedule_part(schedule, topology, &(struct mep_coll_call){MEP_SCATTERV, .move = move});
}

static void add_reduction(struct mep_schedule *schedule, const struct mep_topology *topology,
                          const struct mep_reduction *reduction)
{
    struct mep_span result = mep_bytes_at(reduction->out, 0, reduction->bytes);
    if (reduction->to == MEP_THIS_ROOT) {
        mep_schedule_receive(schedule, 0, remote_rank(topology, 0), result);
        mep_schedule_wait(schedule, 0);
    }
    if (reduction->to == MEP_THIS_ROOT || reduction->to == MEP_OTHER_ROOT)
        return;
    size_t room = topology->rank ? 0 : reduction->bytes;
    struct mep_coll_call local = {MEP_REDUCE, reduction->bytes, true, .reduction = *reduction};
    local.reduction.to = 0;
    local.reduction.out = mep_schedule_take(schedule, room);
    mep_schedule_part(schedule, topology, &local);

    bool rooted = reduction->to >= 0;
    if (reduction->to == MEP_OWNERS)
        result.start = mep_schedule_take(schedule, room);
    if (!topology->rank) {
        mep_schedule_send(schedule, 0, remote_rank(topology, rooted ? reduction->to : 0),
                          mep_bytes_at(local.reduction.out, 0, room));
        if (!rooted)
            mep_schedule_receive(schedule, 0, remote_rank(topology, 0), result);
        mep_schedule_wait(schedule, 0);
    }
    if (reduction->to == MEP_EVERYONE)
        broadcast_locally(schedule, topology, result);
    else if (reduction->to == MEP_OWNERS)
        scatter_locally(schedule, topology, reduction, result.start);
}

void mep_schedule_intercomm(struct mep_schedule *schedule, const struct mep_topology *topology,
                            const struct mep_coll_call *call)
{
    if (call->reduces)
        add_reduction(schedule, topology, &call->reduction);
    else
        add_move(schedule, topology, &call->move);
}
