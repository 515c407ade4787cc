#include "coll/node/tree.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

static bool share(const struct mep_place *a, const struct mep_place *b, unsigned levels)
{
    return !memcmp(a->ids, b->ids, levels * sizeof a->ids[0]);
}

/* Moves those that share `levels` with the first to the front, in order. Returns how many. */
static unsigned gather_first(unsigned members[], unsigned count, const struct mep_place places[],
                             unsigned levels)
{
    unsigned found = 1;
    for (unsigned i = 1; i < count; i++) {
        unsigned member = members[i];
        if (share(&places[members[0]], &places[member], levels)) {
            memmove(&members[found + 1], &members[found], (i - found) * sizeof member);
            members[found++] = member;
        }
    }
    return found;
}

/* Hangs the others of each group below its first, until one is left. */
static void join(unsigned parents[], const unsigned tops[], unsigned count)
{
    for (unsigned stride = 1; stride < count; stride *= MEP_TREE_GROUP) {
        for (unsigned i = stride; i < count; i += stride) {
            if (i % (stride * MEP_TREE_GROUP))
                parents[tops[i]] = tops[i - i % (stride * MEP_TREE_GROUP)];
        }
    }
}

/* Makes one subtree of `members`, which share `levels`, below the first of them. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels */
static void grow(unsigned parents[], unsigned members[], unsigned count,
                 const struct mep_place places[], unsigned levels)
{
    if (levels == MEP_PLACE_LEVELS) {
        join(parents, members, count);
        return;
    }
    unsigned *tops = mep_alloc(count * sizeof *tops), top_count = 0;
    for (unsigned first = 0, size; first < count; first += size) {
        size = gather_first(&members[first], count - first, places, levels + 1);
        grow(parents, &members[first], size, places, levels + 1);
        tops[top_count++] = members[first];
    }
    join(parents, tops, top_count);
    free(tops);
}

void mep_tree_build(struct mep_tree *tree, const struct mep_place places[], unsigned count)
{
    *tree = (struct mep_tree){.count = count,
                              .parents = mep_alloc(count * sizeof(unsigned)),
                              .order = mep_alloc(count * sizeof(unsigned)),
                              .in_order = true};
    for (unsigned member = 0; member < count; member++) {
        tree->parents[member] = 0;
        tree->order[member] = member;
    }
    grow(tree->parents, tree->order, count, places, 0);
    for (unsigned member = 0; member < count; member++) {
        tree->deep |= tree->parents[member] != 0;
        tree->in_order &= tree->order[member] == member;
    }
}

void mep_tree_destroy(struct mep_tree *tree)
{
    free(tree->parents);
    free(tree->order);
}

unsigned mep_tree_children(const struct mep_tree *tree, unsigned member, unsigned children[])
{
    unsigned count = 0;
    for (unsigned i = 1; i < tree->count; i++) {
        if (tree->parents[tree->order[i]] == member)
            children[count++] = tree->order[i];
    }
    return count;
}

unsigned mep_tree_toward(const struct mep_tree *tree, unsigned member, unsigned root)
{
    for (unsigned above = root; above; above = tree->parents[above]) {
        if (tree->parents[above] == member)
            return above;
    }
    return tree->parents[member];
}
