#include "coll/algorithms/rounds.h"

/* The first `extra` pairs of nodes act as one each, the second of the pair, to leave a power of
 * two. */
static unsigned node_of(unsigned place, unsigned extra)
{
    return place < extra ? 2 * place + 1 : place + extra;
}

static unsigned place_of(unsigned node, unsigned extra)
{
    return node < 2 * extra ? node / 2 : node - extra;
}

/* Undoes the halving of that many rounds, and returns how many it adds. With a root, a node leaves
 * at the first bit in which their places are `apart`. */
static unsigned gather_halves(struct mep_round rounds[], unsigned halvings, bool rooted,
                              unsigned apart)
{
    for (unsigned added = 0; added < halvings;) {
        unsigned bit = halvings - 1 - added;
        bool leaves = apart >> bit & 1;
        rounds[halvings + added++] = (struct mep_round){rounds[bit].node, leaves || !rooted,
                                                        leaves ? MEP_GETS_NOTHING : MEP_GETS_RESULT,
                                                        rounds[bit].received, rounds[bit].sent};
        if (leaves)
            return added;
    }
    return halvings;
}

/* Recursive doubling, or halving. */
static unsigned by_exchanges(struct mep_round rounds[], unsigned self, unsigned nodes,
                             size_t elements, int root, bool halves)
{
    unsigned places = 1U << (31 - __builtin_clz(nodes)), extra = nodes - places, count = 0;
    struct mep_part whole = {0, elements}, kept = whole;
    bool paired = self < 2 * extra;
    if (paired && self % 2 == 0) {
        rounds[0] = (struct mep_round){self + 1, true, MEP_GETS_NOTHING, whole, whole};
        rounds[1] = (struct mep_round){self + 1, false, MEP_GETS_RESULT, whole, whole};
        return root < 0 || root == (int)self ? 2 : 1;
    }
    if (paired)
        rounds[count++] = (struct mep_round){self - 1, false, MEP_GETS_LEFT, whole, whole};

    unsigned place = place_of(self, extra), first = count;
    for (unsigned bit = 1; bit < places; bit *= 2) {
        bool upper = place & bit;
        struct mep_part low = {kept.first, kept.count / 2};
        struct mep_part high = {low.first + low.count, kept.count - low.count};
        struct mep_part given = !halves ? whole : upper ? low : high;
        kept = !halves ? whole : upper ? high : low;
        rounds[count++] = (struct mep_round){node_of(place ^ bit, extra), true,
                                             upper ? MEP_GETS_LEFT : MEP_GETS_RIGHT, given, kept};
    }
    if (halves)
        count += gather_halves(&rounds[first], count - first, root >= 0,
                               root < 0 ? 0 : place ^ place_of(root, extra));
    if (paired && (root < 0 || root == (int)self - 1))
        rounds[count++] = (struct mep_round){self - 1, true, MEP_GETS_NOTHING, whole, whole};
    return count;
}

static unsigned by_binomial_tree(struct mep_round rounds[], unsigned self, unsigned nodes,
                                 size_t elements, unsigned root)
{
    struct mep_part whole = {0, elements};
    unsigned count = 0;
    /* The sum of a run of nodes is with the root, if that is among them, and else with
     * the first. */
    for (unsigned run = 1; run < nodes; run *= 2) {
        unsigned other = (self ^ run) / run * run;
        if (other >= nodes)
            continue;
        bool has_root = root / run == other / run;
        unsigned holder = has_root ? root : other;
        if (has_root || (self != root && other < self)) {
            rounds[count++] = (struct mep_round){holder, true, MEP_GETS_NOTHING, whole, whole};
            break;
        }
        rounds[count++] = (struct mep_round){
            holder, false, other < self ? MEP_GETS_LEFT : MEP_GETS_RIGHT, whole, whole};
    }
    return count;
}

unsigned mep_rounds_for(struct mep_round rounds[], unsigned self, unsigned nodes, size_t elements,
                        int root, bool halves)
{
    return root < 0 || halves ? by_exchanges(rounds, self, nodes, elements, root, halves)
                              : by_binomial_tree(rounds, self, nodes, elements, root);
}
