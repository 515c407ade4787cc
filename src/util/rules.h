/* Lists of rules, each of which names the algorithm for some calls of one collective. The first
 * rule that fits a call, and whose algorithm can serve it, wins. No I/O happens here. */
#ifndef MEP_RULES_H
#define MEP_RULES_H

#include "util/algorithms.h"

/* Both ends are in it. Typed as 8, 1K-4K, 64K- or *. */
struct mep_rule_range {
    uint64_t least, most;
};

#define MEP_ANY_RANGE ((struct mep_rule_range){0, UINT64_MAX})

struct mep_rule {
    struct mep_rule_range bytes, ranks, nodes, ranks_per_node;
    struct mep_choice choice;
    bool forced;     /* by MEP_ADJUST_. Those come first, and an auto among them ends them */
    bool is_builtin; /* those come last */
};

/* It starts zeroed. */
struct mep_rules {
    struct mep_rule *list;
    size_t count;
};

/* Of a communicator. Where nodes differ, `ranks_per_node` is the most. */
struct mep_shape {
    unsigned ranks, nodes, ranks_per_node;
};

/* Returns 0, or -EINVAL and says why. */
int mep_range_parse(const char *text, struct mep_rule_range *range, struct mep_problem *problem);

void mep_rules_add(struct mep_rules *rules, const struct mep_rule *rule);
void mep_rules_destroy(struct mep_rules *rules);

/* Adds the rules of a value of MEP_ADJUST_, such as 1:0-100@2-4;3:101-999. Returns as above. */
int mep_rules_parse(struct mep_rules *rules, enum mep_collective collective, const char *text,
                    struct mep_problem *problem);

/* Adds those of `all` that fit the shape. */
void mep_rules_select(struct mep_rules *rules, const struct mep_rules *all, struct mep_shape shape);

static inline bool mep_range_holds(struct mep_rule_range range, uint64_t value)
{
    return value >= range.least && value <= range.most;
}

/* The next rule for that many bytes after `rule`, which is NULL at first. NULL at the end. */
static inline const struct mep_rule *mep_rules_next(const struct mep_rules *rules,
                                                    const struct mep_rule *rule, size_t bytes)
{
    bool waived = false;
    for (size_t i = rule ? (size_t)(rule - rules->list) + 1 : 0; i < rules->count; i++) {
        rule = &rules->list[i];
        if (!mep_range_holds(rule->bytes, bytes) || (waived && rule->forced))
            continue;
        if (rule->choice.algorithm != MEP_BY_DEFAULT)
            return rule;
        waived = true;
    }
    return NULL;
}

#endif
