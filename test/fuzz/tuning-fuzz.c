/* The input is a tuning file. */
#include "input.h"
#include "util/tuning.h"
#include <string.h>

static void check_rule(enum mep_collective collective, const struct mep_rule *rule)
{
    char text[MEP_CHOICE_BYTES];
    struct mep_choice again;
    struct mep_problem problem;
    CHECK(rule->bytes.least <= rule->bytes.most && rule->nodes.least <= rule->nodes.most);
    CHECK(rule->ranks_per_node.least <= rule->ranks_per_node.most);
    /* So the algorithm is one of this collective's, and meptune can write it. */
    CHECK(!mep_choice_parse(collective, mep_choice_text(&rule->choice, text), &again, &problem));
    CHECK(!memcmp(&again, &rule->choice, sizeof again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mep_tuning tuning = {0};
    struct mep_problem problem = {""};
    FILE *file = fmemopen((void *)data, size, "r");
    CHECK(file);
    int error = mep_tuning_read(&tuning, file, "table", &problem);
    CHECK(error ? !strncmp(problem.text, "table, line ", 12) : !problem.text[0]);
    CHECK(tuning.eager_threshold >= 0 && tuning.shm_eager_threshold >= 0);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++) {
        for (size_t i = 0; i < tuning.rules[set].count; i++)
            check_rule(set == MEP_THYME_RULES ? MEP_BCAST : set, &tuning.rules[set].list[i]);
    }
    mep_tuning_destroy(&tuning);
    fclose(file);
    return 0;
}
