/* What the start of a large job costs its busiest rank. Each rank is a coroutine that runs the real
 * exchange, on a launcher, shared memory and a network that count. */
#include "boot/agree.h"
#include "boot/table.h"
#include "harness.h"
#include "util/system.h"
#include <malloc.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10, MOST_VALUES = 1 << 15, ADDRESS_WORDS = 6 };

struct costs {
    size_t puts, gets, barriers, messages;
    size_t chain; /* of messages that wait for each other */
    size_t heap_bytes;
};

static struct rank {
    ucontext_t context;
    struct mep_bootstrap bootstrap;
    struct costs costs;
    const size_t *awaited; /* it runs again once this has reached `target` */
    size_t target, node_barriers;
    bool has_ended;
    struct {
        struct rank *to;
        void *data;
        size_t bytes;
    } offer;
    size_t offers, taken;
    alignas(max_align_t) char note[MEP_NOTE_BYTES];
} * ranks, *self;

static struct node {
    size_t arrivals;
    char *shared;
} * nodes;

static struct value {
    char key[40], text[700];
    size_t barriers; /* that its writer had passed */
} * values;

static ucontext_t scheduler;
static size_t arrivals, all_puts;
static const char *placement;
static uint32_t size;

static void await(const size_t *counter, size_t target)
{
    self->awaited = counter;
    self->target = target;
    if (*counter < target)
        swapcontext(&self->context, &scheduler);
}

static struct value *slot_of(const char *key)
{
    size_t slot = mep_hash(key) % MOST_VALUES;
    while (values[slot].key[0] && strcmp(values[slot].key, key) != 0)
        slot = (slot + 1) % MOST_VALUES;
    return &values[slot];
}

static void put(const char *key, const char *text)
{
    struct value *value = slot_of(key);
    CHECK(!value->key[0] && ++all_puts < MOST_VALUES);
    snprintf(value->key, sizeof value->key, "%s", key);
    snprintf(value->text, sizeof value->text, "%s", text);
    value->barriers = self->costs.barriers;
    self->costs.puts++;
}

static void get(uint32_t writer, const char *key, char *text, size_t room)
{
    const struct value *value = slot_of(key);
    CHECK(writer < size && value->key[0] && value->barriers < self->costs.barriers);
    snprintf(text, room, "%s", value->text);
    self->costs.gets++;
}

static void barrier(void)
{
    arrivals++;
    await(&arrivals, ++self->costs.barriers * size);
}

static void node_barrier(void)
{
    struct node *node = &nodes[self->bootstrap.node];
    node->arrivals++;
    await(&node->arrivals, ++self->node_barriers * self->bootstrap.member_count);
}

static void *note(uint32_t member)
{
    return ranks[mep_rank_map_rank(self->bootstrap.mapping, self->bootstrap.node, member)].note;
}

static void *share(size_t bytes, uint64_t *region)
{
    struct node *node = &nodes[self->bootstrap.node];
    if (self->bootstrap.is_leader)
        node->shared = mep_alloc_pages(bytes);
    node_barrier();
    *region = 1;
    return node->shared;
}

static void write_address(uint32_t rank, uint64_t address[ADDRESS_WORDS])
{
    for (unsigned i = 0; i < ADDRESS_WORDS; i++)
        address[i] = (rank + 1) * UINT64_C(0x9e3779b97f4a7c15) + i;
}

static void check_address(const struct mep_table *table, uint32_t rank)
{
    uint64_t address[ADDRESS_WORDS];
    write_address(rank, address);
    CHECK(!memcmp(mep_table_entry(table, rank), address, sizeof address));
}

/* A send ends only when it has been received, and needs the peer's address. */
static void move(void *table, uint32_t peer, void *data, size_t bytes, bool sends)
{
    struct rank *other = &ranks[peer];
    check_address(table, peer);
    self->costs.messages++;
    if (sends) {
        self->offer.to = other, self->offer.data = data, self->offer.bytes = bytes;
        await(&self->taken, ++self->offers);
        return;
    }
    while (other->offer.to != self)
        await(&other->offers, other->offers + 1);
    CHECK_EQ(other->offer.bytes, bytes);
    memcpy(data, other->offer.data, bytes);
    other->offer.to = NULL;
    other->taken++;
    size_t chain = self->costs.chain > other->costs.chain ? self->costs.chain : other->costs.chain;
    self->costs.chain = other->costs.chain = chain + 1;
}

/* What only the last ranks have must reach all. */
static void agree(uint32_t rank)
{
    struct mep_card card = {.endpoints_wanted = rank == size - 1 ? 9 : 1,
                            .endpoints_allowed = rank >= size - 2 ? 5 : 64,
                            .shortage = rank >= size - 2,
                            .settings = rank >= size / 2,
                            .unknowns = rank >= size / 3 ? 2 : 0,
                            .wants_report = rank == size - 3,
                            .key = rank + 7};
    struct mep_summary all = mep_summary_of(&card, rank);
    mep_bootstrap_reduce(&self->bootstrap, &all, sizeof all, mep_summary_merge);
    CHECK(all.endpoints_wanted == 9 && all.endpoints_allowed == 5 && all.wants_report);
    CHECK(all.failed == MEP_NOBODY && all.first.card.key == 7);
    CHECK_EQ(all.short_rank, size - 2);
    CHECK_EQ(all.odd.rank, size / 2);
    CHECK_EQ(mep_summary_unknown_variables(&all, rank), rank == size / 3 ? 2 : 0);
}

static void be_rank(void)
{
    static const struct mep_store store = {put, get, barrier};
    static const struct mep_node_memory memory = {node_barrier, note, share};
    struct mep_bootstrap *bootstrap = &self->bootstrap;
    struct mep_rank_map mapping = {0};
    uint32_t rank = self - ranks;
    CHECK(mep_rank_map_parse(&mapping, placement, size));
    *bootstrap = (struct mep_bootstrap){&store, &memory, rank, .hosts = &mapping};
    mep_bootstrap_arrange(bootstrap, &mapping, true);
    agree(rank);
    CHECK_EQ(mep_bootstrap_count_alike(bootstrap, bootstrap->member % 2), bootstrap->member / 2);

    uint64_t address[ADDRESS_WORDS];
    write_address(rank, address);
    struct mep_table table = mep_table_open(bootstrap, address, sizeof address);
    if (mapping.node_count > MEP_FEW_NODES) {
        mep_table_read_neighbours(&table, bootstrap);
        mep_table_spread(&table, bootstrap, move, &table);
        barrier();
    } else {
        mep_table_read(&table, bootstrap, true);
    }
    for (uint32_t peer = bootstrap->member; peer < size; peer += bootstrap->member_count)
        check_address(&table, peer);
    self->has_ended = true;
}

static void keep_most(size_t *most, size_t value)
{
    *most = value > *most ? value : *most;
}

static void prepare(struct rank *rank, char *stack)
{
    getcontext(&rank->context);
    rank->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    rank->context.uc_link = &scheduler;
    makecontext(&rank->context, be_rank, 0);
}

/* Returns the most that any rank has spent. The heap is shared, so that is a mean. */
static struct costs start_job(const char *mapping, uint32_t rank_count)
{
    struct costs most = {0};
    placement = mapping, size = rank_count, arrivals = all_puts = 0;
    ranks = mep_alloc_pages(size * sizeof *ranks);
    nodes = mep_alloc_pages(size * sizeof *nodes);
    values = mep_alloc_pages(MOST_VALUES * sizeof *values);
    char *stacks = mep_alloc_pages((size_t)size * STACK_BYTES);
    for (uint32_t rank = 0; rank < size; rank++)
        prepare(&ranks[rank], stacks + (size_t)rank * STACK_BYTES);
    size_t heap_before = mallinfo2().uordblks;
    for (bool has_run = true; has_run;) {
        has_run = false;
        for (self = ranks; self < ranks + size; self++) {
            if (!self->has_ended && (!self->awaited || *self->awaited >= self->target))
                has_run |= !swapcontext(&scheduler, &self->context);
        }
        keep_most(&most.heap_bytes, (mallinfo2().uordblks - heap_before) / rank_count);
    }
    for (const struct rank *rank = ranks; rank < ranks + size; rank++) {
        CHECK(rank->has_ended);
        keep_most(&most.puts, rank->costs.puts);
        keep_most(&most.gets, rank->costs.gets);
        keep_most(&most.barriers, rank->costs.barriers);
        keep_most(&most.messages, rank->costs.messages);
        keep_most(&most.chain, rank->costs.chain);
    }
    printf("%u ranks as %s: %zu puts (%zu in all), %zu gets, %zu barriers, %zu messages (%zu in a "
           "row), %zu bytes\n",
           size, mapping, most.puts, all_puts, most.gets, most.barriers, most.messages, most.chain,
           most.heap_bytes);
    fflush(stdout);
    return most;
}

static void ten_thousand_ranks_cost_what_a_thousand_do(void)
{
    struct costs small = start_job("(vector,(0,10,100))", 1000);
    struct costs large = start_job("(vector,(0,100,100))", 10000);
    CHECK_EQ(all_puts, 2 * 100);
    CHECK_EQ(large.puts, small.puts);
    CHECK_EQ(large.gets, small.gets);
    CHECK_EQ(large.barriers, small.barriers);
    CHECK_EQ(large.messages, small.messages);
    CHECK(large.heap_bytes <= small.heap_bytes + 1 && large.heap_bytes <= 64);
    /* Two children, up and down, on each level of the tree. */
    CHECK(large.chain <= 4 * (size_t)6);
}

/* Three rounds of the reduction, each with seven values. */
static void narrow_nodes_need_few_rounds(void)
{
    struct costs most = start_job("(vector,(0,500,1))", 500);
    CHECK_EQ(most.barriers, 3 + 2);
    CHECK(most.gets <= 3 * 7 + 3);
}

static void uneven_and_scattered_nodes(void)
{
    start_job("(vector,(0,1,6))", 6);
    start_job("(vector,(0,3,1))", 10);
    start_job("(vector,(1,2,5),(0,8,1))", 21);
    start_job("(vector,(0,9,1))", 9);
    start_job("(vector,(3,20,7),(0,31,1),(40,2,30))", 333);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(ten_thousand_ranks_cost_what_a_thousand_do),
        CASE(narrow_nodes_need_few_rounds),
        CASE(uneven_and_scattered_nodes),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
