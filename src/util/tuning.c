#include "util/tuning.h"

#include "util/parse.h"
#include "util/site.h"
#include "util/system.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 1024, MOST_WORDS = 5, MOST_LINES = 100000 };

struct mep_tuning mep_tuning;

struct line {
    char text[LINE_BYTES];
    char *words[MOST_WORDS + 1];
    unsigned count;
};

/* Returns 1, 0 at the end of the file, or -EINVAL. */
static int read_line(FILE *file, bool first, struct line *line, struct mep_problem *problem)
{
    size_t length = 0;
    int letter;
    while ((letter = getc_unlocked(file)) != EOF && letter != '\n') {
        if (!letter)
            return mep_problem_set(problem, -EINVAL, "this is not text in ASCII or UTF-8");
        if (length == LINE_BYTES - 1)
            return mep_problem_set(problem, -EINVAL, "it is longer than %d bytes", LINE_BYTES - 1);
        line->text[length++] = (char)letter;
    }
    if (ferror(file))
        return mep_problem_set(problem, -EINVAL, "%s", strerror(errno));
    line->text[length] = '\0';
    line->text[strcspn(line->text, "#")] = '\0';

    char *start = line->text + (first && !strncmp(line->text, "\xef\xbb\xbf", 3) ? 3 : 0), *rest;
    for (line->count = 0; line->count <= MOST_WORDS; line->count++, start = NULL) {
        if (!(line->words[line->count] = strtok_r(start, " \t\r", &rest)))
            break;
    }
    return letter != EOF || length;
}

static bool starts_with(const struct line *line, const char *word)
{
    return mep_parse_choice(line->words[0], word) == 0;
}

static int parse_version(const struct line *line, struct mep_problem *problem)
{
    int64_t version =
        line->count == 2 && starts_with(line, "mep-tuning") ? mep_parse_count(line->words[1]) : -1;
    if (version < 1)
        return mep_problem_set(problem, -EINVAL, "a tuning file starts with \"mep-tuning %d\"",
                               MEP_TUNING_VERSION);
    if (version > MEP_TUNING_VERSION)
        return mep_problem_set(
            problem, -EINVAL, "version %.20s needs a later release of MEP; this one reads up to %d",
            line->words[1], MEP_TUNING_VERSION);
    return 0;
}

static int parse_threshold(struct mep_tuning *tuning, const struct line *line,
                           struct mep_problem *problem)
{
    int which = line->count != 3 ? -1
                                 : mep_parse_choice(line->words[1],
                                                    "mep_eager_threshold,mep_shm_eager_threshold");
    int64_t bytes = which < 0 ? -1 : mep_parse_bytes(line->words[2]);
    if (bytes < 0)
        return mep_problem_set(
            problem, -EINVAL,
            "set takes MEP_EAGER_THRESHOLD or MEP_SHM_EAGER_THRESHOLD, and a size");
    *(which ? &tuning->shm_eager_threshold : &tuning->eager_threshold) = bytes;
    return 0;
}

static int parse_rule(struct mep_tuning *tuning, const struct line *line,
                      struct mep_problem *problem)
{
    bool thyme = starts_with(line, "thyme");
    int collective = thyme ? MEP_BCAST : mep_collective_find(line->words[0]);
    if (collective < 0)
        return mep_problem_set(problem, -EINVAL, "\"%.40s\" is not a collective, thyme, set or end",
                               line->words[0]);
    if (line->count != MOST_WORDS)
        return mep_problem_set(problem, -EINVAL,
                               "a rule has five words: collective, nodes, ranks per node, bytes "
                               "and algorithm");

    struct mep_rule rule = {.ranks = MEP_ANY_RANGE};
    if (mep_range_parse(line->words[1], &rule.nodes, problem) ||
        mep_range_parse(line->words[2], &rule.ranks_per_node, problem) ||
        mep_range_parse(line->words[3], &rule.bytes, problem) ||
        mep_choice_parse(collective, line->words[4], &rule.choice, problem))
        return -EINVAL;
    enum mep_algorithm algorithm = rule.choice.algorithm;
    if (thyme && algorithm != MEP_LEADER && (algorithm < MEP_FLAT || algorithm > MEP_KNARY))
        return mep_problem_set(problem, -EINVAL,
                               "thyme picks among leader, flat, knomial and knary");
    if (!mep_collective_table[collective].sized &&
        (rule.bytes.least || rule.bytes.most != UINT64_MAX))
        return mep_problem_set(problem, -EINVAL, "%s has no length that all ranks know; use *",
                               mep_collective_table[collective].name);
    mep_rules_add(&tuning->rules[thyme ? MEP_THYME_RULES : collective], &rule);
    return 0;
}

/* What the next line that is not empty must be. */
enum stage { VERSION_LINE, BODY, NOTHING };

static int parse_line(struct mep_tuning *tuning, const struct line *line, enum stage *stage,
                      struct mep_problem *problem)
{
    for (unsigned i = 0; i < line->count; i++)
        tuning->digest = (tuning->digest ^ mep_hash(line->words[i])) * 0x9e3779b97f4a7c15;
    if (*stage == NOTHING)
        return mep_problem_set(problem, -EINVAL, "nothing may follow the line \"end\"");
    if (*stage == VERSION_LINE || (line->count == 1 && starts_with(line, "end")))
        return (*stage)++ == VERSION_LINE ? parse_version(line, problem) : 0;
    return starts_with(line, "set") ? parse_threshold(tuning, line, problem)
                                    : parse_rule(tuning, line, problem);
}

int mep_tuning_read(struct mep_tuning *tuning, FILE *file, const char *name,
                    struct mep_problem *problem)
{
    struct mep_problem cause;
    struct line line = {0};
    enum stage stage = VERSION_LINE;
    unsigned number = 0;
    int result;
    while ((result = read_line(file, !number++, &line, &cause)) > 0) {
        if (number > MOST_LINES)
            result =
                mep_problem_set(&cause, -EINVAL, "a tuning file has at most %d lines", MOST_LINES);
        else if (line.count)
            result = parse_line(tuning, &line, &stage, &cause);
        if (result < 0)
            break;
    }
    if (!result && stage != NOTHING)
        result =
            mep_problem_set(&cause, -EINVAL,
                            stage == BODY ? "the file is cut short: its last line must be \"end\""
                                          : "the file is empty; meptune writes one");
    return result ? mep_problem_set(problem, result, "%.150s, line %u: %.330s", name, number,
                                    cause.text)
                  : 0;
}

static int read_and_close(struct mep_tuning *tuning, FILE *file, const char *name,
                          struct mep_problem *problem)
{
    if (!file)
        return mep_problem_set(problem, -EINVAL, "%.300s cannot be read: %s", name,
                               strerror(errno));
    int error = mep_tuning_read(tuning, file, name, problem);
    fclose(file);
    return error;
}

/* Adds what the site has set, or else what the user has. */
static int add_settings(struct mep_tuning *tuning, const struct mep_settings *settings, bool sites,
                        struct mep_problem *problem)
{
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        const char *text = settings->adjust[collective];
        const char *origin = mep_setting_origin(settings, mep_collective_table[collective].setting);
        const struct mep_site_line *line = mep_site_line_of(origin);
        struct mep_problem cause;
        if (!text || (line != NULL) != sites ||
            !mep_rules_parse(&tuning->rules[collective], collective, text, &cause))
            continue;
        mep_problem_set(problem, 0, "%s=%.60s is not valid: %.380s", origin, text, cause.text);
        cause = *problem;
        return line ? mep_site_blame(line->number, cause.text, problem) : -EINVAL;
    }
    if (!settings->tuning_file ||
        (mep_site_line_of(mep_setting_origin(settings, "MEP_TUNING_FILE")) != NULL) != sites)
        return 0;
    char name[MEP_MESSAGE_BYTES];
    snprintf(name, sizeof name, "MEP_TUNING_FILE=%s", settings->tuning_file);
    return read_and_close(tuning, fopen(settings->tuning_file, "re"), name, problem);
}

static void take_threshold(struct mep_settings *settings, const char *name, int64_t *field,
                           int64_t tuned)
{
    if (*field != MEP_AUTO || tuned == MEP_AUTO)
        return;
    *field = tuned;
    settings->origins[mep_setting_find(name) - mep_setting_table] = "MEP_TUNING_FILE";
}

/* Such as MPIR_CVAR_BCAST_INTRA_ALGORITHM. MPICH objects to a value that it does not know. */
static void add_mpich_variable(struct mep_tuning *tuning, enum mep_collective collective)
{
    static const char *const prefixes[] = {"MPIR_CVAR_", "MPIR_PARAM_", "MPICH_"};
    const char *value = NULL;
    for (size_t i = 0; i < sizeof prefixes / sizeof prefixes[0] && !value; i++) {
        char name[64];
        snprintf(name, sizeof name, "%s%s_INTRA_ALGORITHM", prefixes[i],
                 mep_collective_table[collective].setting + strlen("MEP_ADJUST_"));
        value = getenv(name);
    }
    struct mep_rule rule = {MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE, MEP_ANY_RANGE,
                            .forced = false};
    if (!value || mep_choice_parse(collective, value, &rule.choice, &(struct mep_problem){0}))
        return;
    mep_rules_add(&tuning->rules[collective], &rule);
    tuning->digest =
        (tuning->digest ^ collective << 8 ^ rule.choice.algorithm) * 0x9e3779b97f4a7c15;
}

static int add_builtin(struct mep_tuning *tuning, struct mep_problem *problem)
{
    size_t counts[MEP_RULE_SETS];
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        counts[set] = tuning->rules[set].count;
    FILE *defaults = fmemopen((void *)mep_default_tuning, strlen(mep_default_tuning), "r");
    int error = read_and_close(tuning, defaults, "MEP's own table", problem);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++) {
        for (size_t i = counts[set]; i < tuning->rules[set].count; i++)
            tuning->rules[set].list[i].is_builtin = true;
    }
    return error;
}

int mep_tuning_load(struct mep_tuning *tuning, struct mep_settings *settings,
                    struct mep_problem *problem)
{
    mep_tuning_destroy(tuning);
    tuning->eager_threshold = tuning->shm_eager_threshold = MEP_AUTO;
    int error = add_settings(tuning, settings, false, problem);
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++)
        add_mpich_variable(tuning, collective);
    error = error ? error : add_settings(tuning, settings, true, problem);
    take_threshold(settings, "MEP_EAGER_THRESHOLD", &settings->eager_threshold,
                   tuning->eager_threshold);
    take_threshold(settings, "MEP_SHM_EAGER_THRESHOLD", &settings->shm_eager_threshold,
                   tuning->shm_eager_threshold);
    return error ? error : add_builtin(tuning, problem);
}

void mep_tuning_destroy(struct mep_tuning *tuning)
{
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_destroy(&tuning->rules[set]);
    *tuning = (struct mep_tuning){0};
}
