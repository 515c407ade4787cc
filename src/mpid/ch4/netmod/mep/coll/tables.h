/* What collectives need to know of a list of processes. Communicators with the same list share it,
 * and the last few that nobody uses are kept. Any thread may call these. */
#ifndef MEP_COLL_TABLES_H
#define MEP_COLL_TABLES_H

#include "coll/topology.h"
#include "util/list.h"
#include <pthread.h>
#include <stdalign.h>

/* A communicator's processes: its own group, and then the other of an intercommunicator. */
struct mep_members {
    const uint32_t *peers;
    unsigned local_count, remote_count, rank;
};

struct mep_tables {
    struct mep_members members;
    struct mep_node_map map, flat_map;
    struct mep_hierarchy hierarchy;
    struct mep_topology topology, flat;
    struct mep_rules rules[MEP_RULE_SETS];

    alignas(MEP_LINE_BYTES) unsigned users;
    uint64_t hash;
    struct mep_list link, unused_link;
};

/* What the job knows of its ranks. */
struct mep_machine {
    uint32_t size;
    uint32_t (*host_of)(uint32_t peer);
    unsigned host_count;
    const struct mep_tuning *tuning;
    /* Only asked of ranks on this host. */
    struct mep_place (*place_of)(uint32_t peer);
};

enum { MEP_TABLE_BUCKETS = 256 };

struct mep_table_cache {
    struct mep_machine machine;
    pthread_mutex_t mutex;
    struct mep_list buckets[MEP_TABLE_BUCKETS], unused;
    unsigned unused_count;
};

void mep_table_cache_init(struct mep_table_cache *cache, struct mep_machine machine);
void mep_table_cache_destroy(struct mep_table_cache *cache);

struct mep_tables *mep_tables_take(struct mep_table_cache *cache, struct mep_members members);
void mep_tables_give_back(struct mep_table_cache *cache, struct mep_tables *tables);

#endif
