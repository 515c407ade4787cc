#include "coll/tables.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_UNUSED = 8 };

static size_t peers_bytes(struct mep_members members)
{
    return ((size_t)members.local_count + members.remote_count) * sizeof *members.peers;
}

static uint64_t hash_of(struct mep_members members)
{
    uint64_t hash = members.local_count;
    for (unsigned i = 0; i < members.local_count + members.remote_count; i++)
        hash = (hash ^ hash >> 32 ^ members.peers[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

static bool are_same(struct mep_members a, struct mep_members b)
{
    return a.local_count == b.local_count && a.remote_count == b.remote_count && a.rank == b.rank &&
           !memcmp(a.peers, b.peers, peers_bytes(a));
}

static bool is_one_job(struct mep_members members, const struct mep_machine *machine)
{
    for (unsigned rank = 0; rank < members.local_count; rank++) {
        if (members.peers[rank] >= machine->size)
            return false;
    }
    return true;
}

static void map_ranks(struct mep_tables *tables, const struct mep_machine *machine)
{
    unsigned count = tables->members.local_count, *hosts = mep_alloc(count * sizeof *hosts);
    for (unsigned rank = 0; rank < count; rank++)
        hosts[rank] = machine->host_of(tables->members.peers[rank]);
    mep_node_map_build(&tables->map, hosts, count, machine->host_count);
    free(hosts);
}

/* Returns NULL if the own node needs none. */
static const struct mep_hierarchy *build_hierarchy(struct mep_tables *tables,
                                                   const struct mep_machine *machine)
{
    const struct mep_node_map *map = &tables->map;
    unsigned node = mep_node_map_node(map, tables->members.rank),
             count = mep_node_map_size(map, node);
    if (count <= MEP_GROUP_MEMBERS)
        return NULL;
    struct mep_place *places = mep_alloc(count * sizeof *places);
    for (unsigned member = 0; member < count; member++)
        places[member] =
            machine->place_of(tables->members.peers[mep_node_map_rank(map, node, member)]);
    mep_hierarchy_build(&tables->hierarchy, places, count);
    free(places);
    return &tables->hierarchy;
}

/* Jobs do not know each other's nodes or settings. So in a group of several, each rank is a node,
 * and only MEP's own rules count. */
static struct mep_tables *build(struct mep_members members, const struct mep_machine *machine)
{
    struct mep_tables *tables = mep_alloc_lines(sizeof *tables);
    bool one_job = is_one_job(members, machine);
    tables->members = members;
    tables->members.peers =
        memcpy(mep_alloc(peers_bytes(members)), members.peers, peers_bytes(members));
    tables->map = tables->flat_map = mep_node_map_flat(members.local_count);
    if (one_job)
        map_ranks(tables, machine);
    mep_topology_build(&tables->topology, &tables->map, build_hierarchy(tables, machine),
                       members.rank);
    mep_topology_build(&tables->flat, &tables->flat_map, NULL, members.rank);
    tables->topology.flat = tables->flat.flat = &tables->flat;
    tables->topology.rules = tables->flat.rules = tables->rules;
    tables->topology.remote_count = members.remote_count;
    for (unsigned set = 0; set < MEP_RULE_SETS; set++) {
        struct mep_rules rules = machine->tuning->rules[set];
        while (!one_job && !rules.list->is_builtin)
            rules = (struct mep_rules){rules.list + 1, rules.count - 1};
        mep_rules_select(&tables->rules[set], &rules, mep_topology_shape(&tables->topology));
    }
    return tables;
}

static void destroy(struct mep_tables *tables)
{
    mep_list_remove(&tables->link);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_destroy(&tables->rules[set]);
    mep_topology_destroy(&tables->topology);
    mep_hierarchy_destroy(&tables->hierarchy);
    mep_node_map_destroy(&tables->map);
    free((void *)tables->members.peers);
    free(tables);
}

void mep_table_cache_init(struct mep_table_cache *cache, struct mep_machine machine)
{
    *cache = (struct mep_table_cache){.machine = machine, .mutex = PTHREAD_MUTEX_INITIALIZER};
    mep_list_init(&cache->unused);
    for (unsigned i = 0; i < MEP_TABLE_BUCKETS; i++)
        mep_list_init(&cache->buckets[i]);
}

void mep_table_cache_destroy(struct mep_table_cache *cache)
{
    for (struct mep_list *bucket = cache->buckets; bucket < cache->buckets + MEP_TABLE_BUCKETS;
         bucket++) {
        for (struct mep_list *link = bucket->next, *next; link != bucket; link = next) {
            next = link->next;
            destroy(MEP_CONTAINER(link, struct mep_tables, link));
        }
    }
}

struct mep_tables *mep_tables_take(struct mep_table_cache *cache, struct mep_members members)
{
    uint64_t hash = hash_of(members);
    struct mep_list *bucket = &cache->buckets[(hash >> 32) % MEP_TABLE_BUCKETS];
    struct mep_tables *tables = NULL;
    pthread_mutex_lock(&cache->mutex);
    for (struct mep_list *link = bucket->next; link != bucket && !tables; link = link->next) {
        struct mep_tables *other = MEP_CONTAINER(link, struct mep_tables, link);
        tables = other->hash == hash && are_same(other->members, members) ? other : NULL;
    }
    if (!tables) {
        tables = build(members, &cache->machine);
        tables->hash = hash;
        mep_list_append(bucket, &tables->link);
    } else if (!tables->users) {
        mep_list_remove(&tables->unused_link);
        cache->unused_count--;
    }
    tables->users++;
    pthread_mutex_unlock(&cache->mutex);
    return tables;
}

void mep_tables_give_back(struct mep_table_cache *cache, struct mep_tables *tables)
{
    pthread_mutex_lock(&cache->mutex);
    if (!--tables->users) {
        mep_list_append(&cache->unused, &tables->unused_link);
        cache->unused_count++;
    }
    if (cache->unused_count > MOST_UNUSED) {
        struct mep_list *oldest = cache->unused.next;
        mep_list_remove(oldest);
        cache->unused_count--;
        destroy(MEP_CONTAINER(oldest, struct mep_tables, unused_link));
    }
    pthread_mutex_unlock(&cache->mutex);
}
