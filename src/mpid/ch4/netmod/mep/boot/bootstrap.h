/* What ranks tell each other through the launcher, before there are messages or after them.
 *
 * Each value that is read costs a round trip, and the launcher carries each that is written to all
 * nodes. So a node's members first merge theirs in shared memory, its leader writes, and they share
 * out the reading. All ranks make the same calls in the same order, one thread at a time. The calls
 * make no progress, and end the job on failure. */
#ifndef MEP_BOOT_BOOTSTRAP_H
#define MEP_BOOT_BOOTSTRAP_H

#include "boot/rank_map.h"
#include <stddef.h>

enum {
    MEP_NOTE_BYTES = 256, /* the longest value that can be reduced */
    /* Up to this many nodes, reading from each is cheaper than another barrier. */
    MEP_FEW_NODES = 8,
};

/* In place of a rank, where the first is sought. */
#define MEP_NOBODY UINT32_MAX

struct mep_bootstrap;

/* The launcher's store, in which a value can be read after the next barrier. */
struct mep_store {
    void (*put)(const char *key, const char *value);
    void (*get)(uint32_t writer, const char *key, char *value, size_t room);
    void (*barrier)(void);
};

/* Only used on a node with several members. */
struct mep_node_memory {
    void (*barrier)(void);
    void *(*note)(uint32_t member); /* MEP_NOTE_BYTES that all members see */
    /* All members call it, and each gets a mapping of the same new pages. */
    void *(*share)(size_t bytes, uint64_t *region);
};

struct mep_bootstrap {
    const struct mep_store *store;
    const struct mep_node_memory *memory;
    uint32_t rank;
    const struct mep_rank_map *hosts; /* as the launcher has it, before any host was split */
    unsigned rounds;                  /* so far: a key can be written only once */

    const struct mep_rank_map *mapping;
    uint32_t node;
    bool is_leader;
    uint32_t member, member_count; /* of the ranks that share memory with this one */
};

/* Sets the last five fields. Unless a node `shares` memory, only its leader's values count. */
void mep_bootstrap_arrange(struct mep_bootstrap *self, const struct mep_rank_map *mapping,
                           bool shares);

/* Begins a round, in which this rank writes `data` unless that is NULL. It is a barrier too. */
void mep_bootstrap_publish(struct mep_bootstrap *self, const void *data, size_t bytes);
/* What a rank has written in this round. It is not collective. */
void mep_bootstrap_read(const struct mep_bootstrap *self, uint32_t writer, void *data,
                        size_t bytes);
/* Gives each rank the data of `root`, which is a rank of its choice that has chosen itself. */
void mep_bootstrap_broadcast(struct mep_bootstrap *self, void *data, size_t bytes, uint32_t root);

/* Neither the order of the values may matter, nor how often one is merged. */
typedef void mep_merge_fn(void *into, const void *other);

/* Merges the values of all ranks, for all. With nodes of P ranks it takes one round up to P + 1
 * nodes and two up to the square of that, and a rank reads one value in each. */
void mep_bootstrap_reduce(struct mep_bootstrap *self, void *value, size_t bytes,
                          mep_merge_fn *merge);

/* How many ranks before this one on its host have the same key. */
uint32_t mep_bootstrap_count_alike(struct mep_bootstrap *self, uint64_t key);

#endif
