#include "coll/algorithms/tree.h"

#include "util/system.h"

enum { DEFAULT_SEGMENT_BYTES = 128 << 10 };

/* Its nodes are numbered from the root's. */
struct tree {
    const struct mep_node_map *map;
    unsigned root, root_node;
    bool knary;
    uint64_t degree;
    unsigned senders;
};

static struct tree tree_for(const struct mep_node_map *map, const struct mep_choice *choice,
                            unsigned root)
{
    struct tree tree = {map,
                        root,
                        mep_node_map_node(map, root),
                        choice->algorithm == MEP_KNARY,
                        choice->degree,
                        choice->senders ? choice->senders : map->most};
    if (choice->algorithm == MEP_FLAT)
        tree.degree = map->node_count + 1;
    else if (!tree.degree)
        tree.degree = choice->algorithm == MEP_KNOMIAL ? 4 : 2;
    if (choice->algorithm == MEP_LEADER)
        tree.senders = 1;
    return tree;
}

static unsigned node_at(const struct tree *tree, uint64_t place)
{
    return (place + tree->root_node) % tree->map->node_count;
}

static unsigned entry_of(const struct tree *tree, unsigned place)
{
    return place ? 0 : mep_node_map_member(tree->map, tree->root);
}

static unsigned senders_of(const struct tree *tree, unsigned place)
{
    return mep_min(tree->senders, mep_node_map_size(tree->map, node_at(tree, place)));
}

/* In a k-nomial tree a node heads the `span` nodes from itself on, as far as there are any. */
static uint64_t span_of(const struct tree *tree, unsigned place)
{
    uint64_t span = 1;
    while (span < tree->map->node_count && place % (span * tree->degree) == 0)
        span *= tree->degree;
    return span;
}

/* A node's children come in rows of equal subtrees, the largest first. */
struct row {
    uint64_t first, stride, count;
};

static struct row row_at(const struct tree *tree, unsigned place, uint64_t stride)
{
    uint64_t first = tree->knary ? place * tree->degree + 1 : place + stride;
    uint64_t most = tree->degree - !tree->knary, nodes = tree->map->node_count;
    bool exists = stride && first < nodes;
    return (struct row){first, stride,
                        exists ? mep_min((nodes - 1 - first) / stride + 1, most) : 0};
}

static struct row first_row(const struct tree *tree, unsigned place)
{
    return row_at(tree, place, tree->knary ? 1 : span_of(tree, place) / tree->degree);
}

static struct row next_row(const struct tree *tree, unsigned place, struct row row)
{
    return row_at(tree, place, tree->knary ? 0 : row.stride / tree->degree);
}

static int source_of(const struct tree *tree, unsigned place)
{
    uint64_t stride = tree->knary ? 1 : span_of(tree, place), turn = 0;
    unsigned parent =
        tree->knary ? (place - 1) / tree->degree : place - place % (stride * tree->degree);
    struct row row = first_row(tree, parent);
    for (; row.stride > stride; row = next_row(tree, parent, row))
        turn += row.count;
    turn += (place - row.first) / stride;
    unsigned node = node_at(tree, parent);
    unsigned member = entry_of(tree, parent) + turn % senders_of(tree, parent);
    return (int)mep_node_map_rank(tree->map, node, member % mep_node_map_size(tree->map, node));
}

struct mep_bcast_plan mep_bcast_plan_for(const struct mep_node_map *map,
                                         const struct mep_choice *choice, unsigned root,
                                         unsigned rank, unsigned targets[])
{
    struct tree tree = tree_for(map, choice, root);
    unsigned node = mep_node_map_node(map, rank), size = mep_node_map_size(map, node);
    unsigned place = (node + map->node_count - tree.root_node) % map->node_count;
    struct mep_bcast_plan plan = {.source = MEP_NO_RANK, .entry = entry_of(&tree, place)};
    plan.segment_bytes = choice->segment_bytes ? choice->segment_bytes : DEFAULT_SEGMENT_BYTES;

    unsigned sender = (mep_node_map_member(map, rank) + size - plan.entry) % size;
    unsigned senders = senders_of(&tree, place), turn = 0;
    if (place && !sender)
        plan.source = source_of(&tree, place);
    for (struct row row = first_row(&tree, place); row.stride; row = next_row(&tree, place, row)) {
        for (uint64_t i = (sender + senders - turn % senders) % senders;
             sender < senders && i < row.count; i += senders, plan.target_count++) {
            if (targets)
                targets[plan.target_count] =
                    mep_node_map_rank(map, node_at(&tree, row.first + i * row.stride), 0);
        }
        turn += row.count;
    }
    plan.shared = senders > 1 && turn > 1;
    return plan;
}
