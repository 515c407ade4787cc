/* A table with an entry for every rank of the job, of which a node keeps one copy. A node's entries
 * lie together, so those of a subtree of nodes travel as one message. The calls that take a
 * bootstrap are collective. */
#ifndef MEP_BOOT_TABLE_H
#define MEP_BOOT_TABLE_H

#include "boot/bootstrap.h"

struct mep_table {
    const struct mep_rank_map *mapping;
    const struct mep_node_memory *memory; /* NULL if this rank is its node's only one */
    char *entries;
    size_t entry_bytes, bytes;
    uint64_t region;
};

/* Returns a table that has the entries of this node. */
struct mep_table mep_table_open(struct mep_bootstrap *bootstrap, const void *own, size_t bytes);
/* A shared one keeps its region. */
void mep_table_close(struct mep_table *table);
void *mep_table_entry(const struct mep_table *table, uint32_t rank);

/* Completes it through the launcher, on the nodes that `want` that. Each of their ranks reads about
 * one entry for each node. */
void mep_table_read(struct mep_table *table, struct mep_bootstrap *bootstrap, bool want);

/* Sends or receives one message, and returns when that is done. */
typedef void mep_table_mover(void *context, uint32_t peer, void *data, size_t bytes, bool sends);

/* These two complete it by messages, up and down a binary tree of the leaders. The first gives a
 * leader the entries of its three neighbours. After the second, a barrier of all must follow. */
void mep_table_read_neighbours(struct mep_table *table, struct mep_bootstrap *bootstrap);
void mep_table_spread(struct mep_table *table, const struct mep_bootstrap *bootstrap,
                      mep_table_mover *move, void *context);

/* From now on a stray store faults, in place of misleading all ranks of the node. */
void mep_table_seal(const struct mep_table *table);

#endif
