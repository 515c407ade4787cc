#include "util/rules.h"

#include "util/parse.h"
#include "util/system.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\r\n")];
}

int mep_range_parse(const char *text, struct mep_rule_range *range, struct mep_problem *problem)
{
    char copy[64] = "", *end = copy;
    *range = MEP_ANY_RANGE;
    if (mep_parse_choice(text, "*") == 0)
        return 0;
    int64_t least =
        mep_parse_trim(text, copy, sizeof copy) ? mep_parse_bytes(strsep(&end, "-")) : -1;
    int64_t most = !end ? least : is_blank(end) ? INT64_MAX : mep_parse_bytes(end);
    if (least < 0 || most < least)
        return mep_problem_set(problem, -EINVAL,
                               "\"%.40s\" is not a range such as 8, 1K-4K, 64K- or *", text);
    *range = (struct mep_rule_range){least, most == INT64_MAX ? UINT64_MAX : (uint64_t)most};
    return 0;
}

void mep_rules_add(struct mep_rules *rules, const struct mep_rule *rule)
{
    /* The room doubles whenever the count reaches a power of two. */
    if (!(rules->count & (rules->count - 1)))
        rules->list =
            mep_realloc(rules->list, (rules->count ? 2 * rules->count : 1) * sizeof *rule);
    rules->list[rules->count++] = *rule;
}

void mep_rules_destroy(struct mep_rules *rules)
{
    free(rules->list);
    *rules = (struct mep_rules){0};
}

/* BYTES or BYTES@RANKS. */
static int parse_condition(char *text, struct mep_rule *rule, struct mep_problem *problem)
{
    const char *bytes = strsep(&text, "@");
    rule->bytes = rule->ranks = MEP_ANY_RANGE;
    int error = is_blank(bytes) ? 0 : mep_range_parse(bytes, &rule->bytes, problem);
    return error || !text ? error : mep_range_parse(text, &rule->ranks, problem);
}

/* ALGORITHM or ALGORITHM:CONDITION,CONDITION... */
static int parse_clause(struct mep_rules *rules, enum mep_collective collective, char *text,
                        struct mep_problem *problem)
{
    struct mep_rule rule = {MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE,
                            .forced = true};
    int error = mep_choice_parse(collective, strsep(&text, ":"), &rule.choice, problem);
    do {
        if (!error && text)
            error = parse_condition(strsep(&text, ","), &rule, problem);
        if (!mep_collective_table[collective].sized)
            rule.bytes = MEP_ANY_RANGE;
        if (!error)
            mep_rules_add(rules, &rule);
    } while (!error && !is_blank(text));
    return error;
}

int mep_rules_parse(struct mep_rules *rules, enum mep_collective collective, const char *text,
                    struct mep_problem *problem)
{
    char *copy = memcpy(mep_alloc(strlen(text) + 1), text, strlen(text) + 1);
    int error = 0;
    for (char *rest = copy; !error && !is_blank(rest);)
        error = parse_clause(rules, collective, strsep(&rest, ";"), problem);
    free(copy);
    return error;
}

void mep_rules_select(struct mep_rules *rules, const struct mep_rules *all, struct mep_shape shape)
{
    for (size_t i = 0; i < all->count; i++) {
        const struct mep_rule *rule = &all->list[i];
        if (mep_range_holds(rule->ranks, shape.ranks) &&
            mep_range_holds(rule->nodes, shape.nodes) &&
            mep_range_holds(rule->ranks_per_node, shape.ranks_per_node))
            mep_rules_add(rules, rule);
    }
}
