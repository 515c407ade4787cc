#include "coll/internode/steps.h"

/* The first `extra` pairs of nodes act as one each, the second of the pair, to leave a power of
 * two. */
static unsigned node_of(unsigned place, unsigned extra)
{
    return place < extra ? 2 * place + 1 : place + extra;
}

unsigned mep_steps_to_all(struct mep_step steps[], unsigned self, unsigned nodes, size_t elements,
                          bool halves)
{
    unsigned places = 1U << (31 - __builtin_clz(nodes)), extra = nodes - places, count = 0;
    struct mep_part whole = {0, elements}, kept = whole;
    bool paired = self < 2 * extra;
    if (paired && self % 2 == 0) {
        steps[0] = (struct mep_step){self + 1, true, MEP_GETS_NOTHING, whole, whole};
        steps[1] = (struct mep_step){self + 1, false, MEP_GETS_RESULT, whole, whole};
        return 2;
    }
    if (paired)
        steps[count++] = (struct mep_step){self - 1, false, MEP_GETS_LEFT, whole, whole};

    unsigned place = paired ? self / 2 : self - extra, first = count;
    for (unsigned bit = 1; bit < places; bit *= 2) {
        bool upper = place & bit;
        struct mep_part low = {kept.first, kept.count / 2};
        struct mep_part high = {low.first + low.count, kept.count - low.count};
        struct mep_part given = !halves ? whole : upper ? low : high;
        kept = !halves ? whole : upper ? high : low;
        steps[count++] = (struct mep_step){node_of(place ^ bit, extra), true,
                                           upper ? MEP_GETS_LEFT : MEP_GETS_RIGHT, given, kept};
    }
    for (unsigned i = count; halves && i-- > first;)
        steps[count++] = (struct mep_step){steps[i].node, true, MEP_GETS_RESULT, steps[i].received,
                                           steps[i].sent};
    if (paired)
        steps[count++] = (struct mep_step){self - 1, true, MEP_GETS_NOTHING, whole, whole};
    return count;
}

unsigned mep_steps_to_one(struct mep_step steps[], unsigned self, unsigned nodes, size_t elements,
                          unsigned root)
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
            steps[count++] = (struct mep_step){holder, true, MEP_GETS_NOTHING, whole, whole};
            break;
        }
        steps[count++] = (struct mep_step){
            holder, false, other < self ? MEP_GETS_LEFT : MEP_GETS_RIGHT, whole, whole};
    }
    return count;
}
