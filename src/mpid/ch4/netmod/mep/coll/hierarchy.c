#include "coll/hierarchy.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

static bool share(const struct mep_place *a, const struct mep_place *b, unsigned ids)
{
    return !memcmp(a->ids, b->ids, ids * sizeof a->ids[0]);
}

/* Brings those that share that many ids together, and keeps their order otherwise. */
static void gather(unsigned order[], unsigned count, const struct mep_place places[], unsigned ids)
{
    for (unsigned first = 0, end; first < count; first = end) {
        end = first + 1;
        for (unsigned i = end; i < count; i++) {
            unsigned member = order[i];
            if (share(&places[order[first]], &places[member], ids)) {
                memmove(&order[end + 1], &order[end], (i - end) * sizeof member);
                order[end++] = member;
            }
        }
    }
}

/* Cuts each run of parts that share that many ids into groups of about one size. `heads` has the
 * first member of each part. Returns the number of groups. */
static unsigned form_groups(struct mep_level *level, const unsigned heads[], unsigned parts,
                            const struct mep_place places[], unsigned ids)
{
    unsigned count = 0;
    for (unsigned first = 0, end; first < parts; first = end) {
        end = first + 1;
        while (end < parts && share(&places[heads[first]], &places[heads[end]], ids))
            end++;
        unsigned groups = (end - first + MEP_GROUP_MEMBERS - 1) / MEP_GROUP_MEMBERS;
        for (unsigned group = 0; group < groups; group++)
            level->firsts[count++] = first + group * (end - first) / groups;
    }
    level->firsts[count] = parts;
    return count;
}

/* Returns the number of groups, and leaves their first members in `heads`. */
static unsigned add_level(struct mep_hierarchy *hierarchy, unsigned heads[], unsigned parts,
                          const struct mep_place places[])
{
    struct mep_level *level = &hierarchy->levels[hierarchy->level_count++];
    *level =
        (struct mep_level){mep_alloc(parts * sizeof(unsigned)),
                           mep_alloc((parts + 1) * sizeof(unsigned)), .fewest = MEP_GROUP_MEMBERS};
    unsigned ids = MEP_PLACE_IDS, groups;
    /* A border that leaves most parts alone is not worth a level. */
    while ((groups = form_groups(level, heads, parts, places, ids)) > (parts + 1) / 2)
        ids--;
    for (unsigned group = 0; group < groups; group++) {
        unsigned first = level->firsts[group], end = level->firsts[group + 1];
        level->fewest = mep_min(level->fewest, end - first);
        level->most = end - first > level->most ? end - first : level->most;
        for (unsigned part = first; part < end; part++) {
            level->groups[part] = group;
            hierarchy->parents[heads[part]] = heads[first];
        }
        heads[group] = heads[first];
    }
    return level->count = groups;
}

static void map_groups(struct mep_hierarchy *hierarchy)
{
    const struct mep_level *level = hierarchy->levels;
    unsigned *groups = mep_alloc(hierarchy->count * sizeof *groups);
    for (unsigned member = 0; member < hierarchy->count; member++)
        groups[member] = mep_hierarchy_group(hierarchy, member, 0);
    hierarchy->map =
        (struct mep_node_map){hierarchy->count, level->count,  groups,      hierarchy->order,
                              level->firsts,    level->fewest, level->most, hierarchy->in_order};
}

void mep_hierarchy_build(struct mep_hierarchy *hierarchy, const struct mep_place places[],
                         unsigned count)
{
    size_t bytes = count * sizeof(unsigned);
    *hierarchy = (struct mep_hierarchy){.count = count,
                                        .in_order = true,
                                        .order = mep_alloc(bytes),
                                        .positions = mep_alloc(bytes),
                                        .parents = mep_alloc(bytes)};
    for (unsigned member = 0; member < count; member++)
        hierarchy->order[member] = member;
    for (unsigned ids = 1; ids <= MEP_PLACE_IDS; ids++)
        gather(hierarchy->order, count, places, ids);
    for (unsigned position = 0; position < count; position++) {
        hierarchy->positions[hierarchy->order[position]] = position;
        hierarchy->in_order &= hierarchy->order[position] == position;
    }
    unsigned *heads = memcpy(mep_alloc(bytes), hierarchy->order, bytes), parts = count;
    do
        parts = add_level(hierarchy, heads, parts, places);
    while (parts > 1);
    free(heads);
    map_groups(hierarchy);
}

void mep_hierarchy_destroy(struct mep_hierarchy *hierarchy)
{
    for (unsigned level = 0; level < hierarchy->level_count; level++) {
        free(hierarchy->levels[level].groups);
        free(hierarchy->levels[level].firsts);
    }
    free(hierarchy->order);
    free(hierarchy->positions);
    free(hierarchy->parents);
    free(hierarchy->map.nodes);
}

void mep_hierarchy_locate(const struct mep_hierarchy *hierarchy, unsigned member,
                          unsigned coordinates[MEP_MAX_LEVELS])
{
    unsigned part = hierarchy->positions[member];
    for (unsigned i = 0; i < hierarchy->level_count; i++) {
        const struct mep_level *level = &hierarchy->levels[i];
        coordinates[i] = part - level->firsts[level->groups[part]];
        part = level->groups[part];
    }
}

unsigned mep_hierarchy_group(const struct mep_hierarchy *hierarchy, unsigned member, unsigned level)
{
    unsigned group = hierarchy->positions[member];
    for (unsigned i = 0; i <= level; i++)
        group = hierarchy->levels[i].groups[group];
    return group;
}

unsigned mep_hierarchy_start(const struct mep_hierarchy *hierarchy, unsigned level, unsigned part)
{
    while (level--)
        part = hierarchy->levels[level].firsts[part];
    return part;
}

unsigned mep_hierarchy_peers(const struct mep_hierarchy *hierarchy, unsigned member, unsigned level,
                             unsigned peers[MEP_GROUP_MEMBERS])
{
    unsigned coordinates[MEP_MAX_LEVELS] = {0};
    mep_hierarchy_locate(hierarchy, member, coordinates);
    for (unsigned i = 0; i < level; i++) {
        if (coordinates[i] >= hierarchy->levels[i].fewest)
            return 0;
    }
    const unsigned *firsts =
        &hierarchy->levels[level].firsts[mep_hierarchy_group(hierarchy, member, level)];
    for (unsigned part = firsts[0]; part < firsts[1]; part++) {
        unsigned position = part;
        for (unsigned i = level; i-- > 0;)
            position = hierarchy->levels[i].firsts[position] + coordinates[i];
        peers[part - firsts[0]] = hierarchy->order[position];
    }
    return firsts[1] - firsts[0];
}

unsigned mep_hierarchy_toward(const struct mep_hierarchy *hierarchy, unsigned member, unsigned root)
{
    for (unsigned above = root; above; above = hierarchy->parents[above]) {
        if (hierarchy->parents[above] == member)
            return above;
    }
    return hierarchy->parents[member];
}
