#include "boot/table.h"

#include "util/system.h"
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The nodes from `root` up to `end`. */
struct subtree {
    uint32_t root, end;
};

struct family {
    uint32_t parent; /* MEP_NOBODY for node 0 */
    struct subtree own, children[2];
};

static char *entries_of(const struct mep_table *table, uint32_t node)
{
    return table->entries + mep_rank_map_start(table->mapping, node) * table->entry_bytes;
}

void *mep_table_entry(const struct mep_table *table, uint32_t rank)
{
    return entries_of(table, mep_rank_map_node(table->mapping, rank)) +
           mep_rank_map_member(table->mapping, rank) * table->entry_bytes;
}

struct mep_table mep_table_open(struct mep_bootstrap *bootstrap, const void *own, size_t bytes)
{
    struct mep_table table = {
        .mapping = bootstrap->mapping,
        .memory = bootstrap->member_count > 1 ? bootstrap->memory : NULL,
        .entry_bytes = bytes,
        .bytes = mep_round_up(bootstrap->mapping->size * bytes, (size_t)sysconf(_SC_PAGESIZE))};
    table.entries = table.memory ? table.memory->share(table.bytes, &table.region)
                                 : mep_alloc_pages(table.bytes);
    memcpy(mep_table_entry(&table, bootstrap->rank), own, bytes);
    if (table.memory)
        table.memory->barrier();
    return table;
}

void mep_table_close(struct mep_table *table)
{
    munmap(table->entries, table->bytes);
}

static void read_entry(struct mep_table *table, const struct mep_bootstrap *bootstrap,
                       uint32_t rank)
{
    mep_bootstrap_read(bootstrap, rank, mep_table_entry(table, rank), table->entry_bytes);
}

void mep_table_read(struct mep_table *table, struct mep_bootstrap *bootstrap, bool want)
{
    const struct mep_rank_map *mapping = table->mapping;
    if (mapping->node_count == 1)
        return;
    mep_bootstrap_publish(bootstrap, mep_table_entry(table, bootstrap->rank), table->entry_bytes);
    for (uint32_t rank = 0, remote = 0; want && rank < mapping->size; rank++) {
        if (mep_rank_map_node(mapping, rank) != bootstrap->node &&
            remote++ % bootstrap->member_count == bootstrap->member)
            read_entry(table, bootstrap, rank);
    }
    if (table->memory)
        table->memory->barrier();
}

/* A child may be empty. */
static struct family family_of(uint32_t node, uint32_t node_count)
{
    struct family family = {.parent = MEP_NOBODY, .own = {0, node_count}};
    for (;;) {
        uint32_t first = family.own.root + 1, middle = first + (family.own.end - first + 1) / 2;
        family.children[0] = (struct subtree){first, middle};
        family.children[1] = (struct subtree){middle, family.own.end};
        if (family.own.root == node)
            return family;
        family.parent = family.own.root;
        family.own = family.children[node >= middle];
    }
}

static uint32_t leader_of(const struct mep_table *table, uint32_t node)
{
    return mep_rank_map_rank(table->mapping, node, 0);
}

void mep_table_read_neighbours(struct mep_table *table, struct mep_bootstrap *bootstrap)
{
    mep_bootstrap_publish(bootstrap,
                          bootstrap->is_leader ? mep_table_entry(table, bootstrap->rank) : NULL,
                          table->entry_bytes);
    if (!bootstrap->is_leader)
        return;
    struct family family = family_of(bootstrap->node, table->mapping->node_count);
    if (family.parent != MEP_NOBODY)
        read_entry(table, bootstrap, leader_of(table, family.parent));
    for (unsigned i = 0; i < 2 && family.children[i].root < family.children[i].end; i++)
        read_entry(table, bootstrap, leader_of(table, family.children[i].root));
}

static void move_subtree(struct mep_table *table, mep_table_mover *move, void *context,
                         uint32_t node, struct subtree subtree, bool sends)
{
    char *start = entries_of(table, subtree.root);
    move(context, leader_of(table, node), start, entries_of(table, subtree.end) - start, sends);
}

void mep_table_spread(struct mep_table *table, const struct mep_bootstrap *bootstrap,
                      mep_table_mover *move, void *context)
{
    if (!bootstrap->is_leader)
        return;
    struct subtree all = {0, table->mapping->node_count};
    struct family family = family_of(bootstrap->node, all.end);
    unsigned children = 0;
    for (; children < 2 && family.children[children].root < family.children[children].end;
         children++)
        move_subtree(table, move, context, family.children[children].root,
                     family.children[children], false);
    if (family.parent != MEP_NOBODY) {
        move_subtree(table, move, context, family.parent, family.own, true);
        move_subtree(table, move, context, family.parent, all, false);
    }
    for (unsigned i = 0; i < children; i++)
        move_subtree(table, move, context, family.children[i].root, all, true);
}

void mep_table_seal(const struct mep_table *table)
{
    mprotect(table->entries, table->bytes, PROT_READ);
}
