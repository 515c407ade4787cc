#include "simulation.h"

#include "simulated-calls.h"
#include <stdlib.h>

/* A send or receive that waits for its match. */
struct offer {
    struct offer *next;
    unsigned from, to, slot;
    bool is_send;
    struct mep_span data;
    size_t hops;
};

struct rank {
    struct mep_topology topology, flat;
    struct mep_schedule schedule;
    struct simulated_call call;
    unsigned pending[MEP_SLOTS];
    uint32_t hops, slot_hops[MEP_SLOTS];
    size_t steps, node_calls;
    bool is_queued;
};

static struct {
    const struct machine *machine;
    const struct trial *trial;
    struct rank *ranks;
    unsigned count;
    size_t buckets;
    bool is_alone;
    struct offer **offers; /* by a hash of the two ranks */
    unsigned *queue;       /* of ranks that may be able to go on */
    size_t taken, added;
    struct cost cost;
} world;

struct mep_place place_of_core(unsigned core)
{
    return (struct mep_place){{(int32_t)core / 64, (int32_t)core / 32, (int32_t)core / 8}};
}

void machine_build(struct machine *machine, const unsigned hosts[], const struct mep_place places[],
                   unsigned ranks)
{
    *machine = (struct machine){.flat_map = mep_node_map_flat(ranks)};
    machine->places = memcpy(mep_alloc(ranks * sizeof *places), places, ranks * sizeof *places);
    struct mep_node_map *map = &machine->map;
    mep_node_map_build(map, hosts, ranks, ranks);
    machine->hierarchies = mep_alloc_lines(map->node_count * sizeof *machine->hierarchies);
    struct mep_place *here = mep_alloc(map->most * sizeof *here);
    for (unsigned node = 0; node < map->node_count; node++) {
        unsigned count = mep_node_map_size(map, node);
        for (unsigned member = 0; member < count; member++)
            here[member] = places[mep_node_map_rank(map, node, member)];
        if (count > MEP_GROUP_MEMBERS)
            mep_hierarchy_build(&machine->hierarchies[node], here, count);
    }
    free(here);
    struct mep_tuning tuning = {0};
    CHECK_EQ(mep_tuning_load(&tuning, &(struct mep_settings){0}, &(struct mep_problem){0}), 0);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_select(&machine->rules[set], &tuning.rules[set],
                         (struct mep_shape){ranks, map->node_count, map->most});
    mep_tuning_destroy(&tuning);
}

void machine_destroy(struct machine *machine)
{
    for (unsigned node = 0; node < machine->map.node_count; node++)
        mep_hierarchy_destroy(&machine->hierarchies[node]);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_destroy(&machine->rules[set]);
    free(machine->hierarchies);
    free(machine->places);
    mep_node_map_destroy(&machine->map);
}

static void enqueue(unsigned rank)
{
    if (!world.ranks[rank].is_queued)
        world.queue[world.added++ % world.count] = rank;
    world.ranks[rank].is_queued = true;
}

static void end_offer(const struct offer *offer, size_t hops)
{
    unsigned owner = offer->is_send ? offer->from : offer->to;
    struct rank *rank = &world.ranks[owner];
    if (!offer->is_send && hops > rank->slot_hops[offer->slot])
        rank->slot_hops[offer->slot] = hops;
    if (!--rank->pending[offer->slot])
        enqueue(owner);
}

static void note_crossings(const struct offer *send)
{
    const struct mep_place *places = world.machine->places;
    for (unsigned i = 0; i < MEP_PLACE_IDS; i++) {
        if (places[send->from].ids[i] == places[send->to].ids[i])
            continue;
        world.cost.crossings[i]++;
        world.cost.crossing_bytes[i] += send->data.bytes;
        world.cost.shortest_crossing_bytes =
            mep_min(world.cost.shortest_crossing_bytes, send->data.bytes);
    }
}

static void deliver(const struct offer *send, const struct offer *receive)
{
    const struct mep_node_map *map = &world.machine->map;
    CHECK_EQ(send->data.bytes, receive->data.bytes);
    if (send->data.bytes && send->data.start != receive->data.start)
        mep_block_copy(receive->data, send->data);
    if (map->nodes[send->from] != map->nodes[send->to])
        world.cost.network_messages++;
    else
        note_crossings(send);
    end_offer(send, 0);
    end_offer(receive, send->hops + 1);
}

static bool is_sampled(unsigned rank)
{
    unsigned stride = world.trial->node_stride;
    return !stride || world.machine->map.nodes[rank] % stride == 0;
}

static bool is_present(unsigned rank)
{
    return is_sampled(rank) || world.trial->collective == MEP_ALLGATHER;
}

static void start_message(struct rank *rank, const struct mep_step *step)
{
    unsigned self = rank->topology.rank, peer = step->message.rank;
    CHECK(peer < world.machine->map.rank_count && peer != self);
    if (world.is_alone || !is_present(peer))
        return;
    bool is_send = step->kind == MEP_STEP_SEND;
    struct offer own = {.from = is_send ? self : peer,
                        .to = is_send ? peer : self,
                        .slot = step->slot,
                        .is_send = is_send,
                        .data = step->message.data,
                        .hops = rank->hops};
    rank->pending[step->slot]++;
    struct offer **link =
        &world.offers[(own.from * 40503ULL + own.to * 2654435761ULL) % world.buckets];
    while (*link &&
           ((*link)->from != own.from || (*link)->to != own.to || (*link)->is_send == is_send))
        link = &(*link)->next;
    struct offer *other = *link;
    if (!other) {
        *link = memcpy(mep_alloc(sizeof own), &own, sizeof own);
        return;
    }
    *link = other->next;
    deliver(is_send ? &own : other, is_send ? other : &own);
    free(other);
}

static void add_messages(struct mep_schedule *schedule, const void *call, size_t turn)
{
    struct mep_node_call copy = *(const struct mep_node_call *)call;
    (void)turn;
    mep_schedule_without_boards(schedule, &copy);
}

static void add_opening(struct mep_schedule *schedule, const void *members, size_t turn)
{
    unsigned count = ((const struct mep_group *)members)->count;
    size_t *offsets = mep_schedule_take(schedule, (count + 1) * sizeof *offsets);
    (void)turn;
    for (unsigned member = 0; member <= count; member++)
        offsets[member] = member;
    mep_schedule_allgather_packed(schedule, members, mep_schedule_take(schedule, count), offsets);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static void note_pieces(const struct mep_node_call *call)
{
    const struct mep_reduction *reduction = call->reduction;
    if (!reduction)
        return;
    size_t bytes = reduction->to == MEP_OWNERS        ? mep_reduction_longest(reduction)
                   : call->algorithm == MEP_SHM_SPLIT ? reduction->bytes / call->group->count
                                                      : reduction->bytes;
    world.cost.shortest_bytes = mep_min(world.cost.shortest_bytes, bytes);
}

/* Returns whether the rank has ended. */
static bool advance(struct rank *rank)
{
    for (const struct mep_step *step; (step = mep_schedule_step(&rank->schedule)); rank->steps++) {
        if (step->kind == MEP_STEP_WAIT && rank->pending[step->slot])
            return false;
        if (step->kind == MEP_STEP_NODE && ++rank->node_calls == world.trial->opening_call) {
            mep_schedule_interrupt(&rank->schedule,
                                   (struct mep_loop){add_opening, &rank->topology.members, 1});
            continue;
        }
        mep_schedule_pass(&rank->schedule);
        if (step->kind == MEP_STEP_WAIT) {
            rank->hops = larger(rank->hops, rank->slot_hops[step->slot]);
        } else if (step->kind == MEP_STEP_SEND || step->kind == MEP_STEP_RECEIVE) {
            start_message(rank, step);
        } else if (step->kind == MEP_STEP_NODE) {
            note_pieces(&step->node);
            mep_schedule_interrupt(&rank->schedule,
                                   (struct mep_loop){add_messages, &step->node, 1});
        } else {
            CHECK_EQ(mep_step_run(step), 0);
        }
    }
    return true;
}

static void plan(struct rank *rank, unsigned number, const struct trial *trial)
{
    const struct machine *machine = world.machine;
    const struct mep_hierarchy *hierarchy = &machine->hierarchies[machine->map.nodes[number]];
    mep_topology_build(&rank->topology, &machine->map, hierarchy->count ? hierarchy : NULL, number);
    mep_topology_build(&rank->flat, &machine->flat_map, NULL, number);
    rank->topology.flat = &rank->flat;
    rank->topology.rules = rank->flat.rules = machine->rules;

    unsigned first = mep_node_map_rank(&machine->map, rank->topology.node, 0);
    if (!world.is_alone && number != first && !is_sampled(number))
        rank->call.lender = &world.ranks[first].call;
    else if (!world.is_alone && number && trial->collective == MEP_REDUCE_SCATTER)
        rank->call.lender = &world.ranks[0].call;
    struct mep_coll_call call =
        simulated_call_make(&rank->call, trial, number, machine->map.rank_count);
    const struct mep_rule forced = {.choice = trial->choice};
    const struct mep_rule *rule =
        trial->choice.algorithm
            ? &forced
            : mep_rule_for(machine->rules, &rank->topology, call.collective, call.bytes);
    mep_schedule_call(&rank->schedule, &rank->topology, &call,
                      mep_choice_of(machine->rules, rule, call.bytes));
}

static void dismiss(struct rank *rank)
{
    CHECK(!mep_schedule_step(&rank->schedule));
    for (unsigned slot = 0; slot < MEP_SLOTS; slot++)
        CHECK_EQ(rank->pending[slot], 0);
    world.cost.steps = larger(world.cost.steps, rank->steps);
    world.cost.hops = larger(world.cost.hops, rank->hops);
    world.cost.bytes = larger(world.cost.bytes, mep_schedule_bytes(&rank->schedule));
    mep_schedule_destroy(&rank->schedule);
    mep_topology_destroy(&rank->topology);
    simulated_call_destroy(&rank->call);
}

struct cost simulate(const struct machine *machine, const struct trial *trial)
{
    unsigned count = machine->map.rank_count;
    CHECK(count);
    size_t buckets = mep_min((size_t)count * count, 1 << 20) | 1;
    world = (__typeof__(world)){
        machine,
        trial,
        mep_alloc_lines(count * sizeof *world.ranks),
        count,
        buckets,
        .offers = mep_alloc_lines(buckets * sizeof(struct offer *)),
        .queue = mep_alloc(count * sizeof *world.queue),
        .cost = {.shortest_bytes = SIZE_MAX, .shortest_crossing_bytes = SIZE_MAX}};
    for (unsigned rank = 0; rank < count; rank++) {
        if (is_present(rank)) {
            plan(&world.ranks[rank], rank, trial);
            enqueue(rank);
        }
    }
    while (world.taken < world.added) {
        struct rank *rank = &world.ranks[world.queue[world.taken++ % count]];
        rank->is_queued = false;
        advance(rank);
    }
    for (size_t bucket = 0; bucket < buckets; bucket++)
        CHECK(!world.offers[bucket]);
    struct oracle oracle = oracle_for(trial, count);
    oracle.is_present = trial->collective == MEP_ALLTOALL ? is_present : NULL;
    for (unsigned number = 0; number < count; number++) {
        struct rank *rank = &world.ranks[number];
        CHECK(!mep_schedule_step(&rank->schedule));
        if (!is_present(number))
            continue;
        CHECK_EQ(rank->node_calls,
                 world.ranks[mep_group_rank(&rank->topology.members, 0)].node_calls);
        simulated_call_check(&rank->call, &oracle, number);
    }
    for (unsigned rank = 0; rank < count; rank++)
        dismiss(&world.ranks[rank]);
    oracle_destroy(&oracle);
    free(world.queue);
    free(world.offers);
    free(world.ranks);
    return world.cost;
}

struct cost simulate_alone(const struct machine *machine, const struct trial *trial,
                           unsigned number)
{
    struct rank rank = {0};
    world = (__typeof__(world)){machine, trial, .is_alone = true};
    plan(&rank, number, trial);
    CHECK(advance(&rank));
    dismiss(&rank);
    return world.cost;
}
