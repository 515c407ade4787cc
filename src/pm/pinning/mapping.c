#include "pm/pinning/mapping.h"

#include "util/parse.h"
#include <errno.h>
#include <string.h>

/* Devices, and caches that have no level here. */
static bool only_hydra_knows(const char *value)
{
    return value &&
           mep_words_match("rr user:* pci:* gpu* ib* hfi* en* eth* l[1-5][diu]cache* l[45]cache*",
                           value);
}

static int parse_width(const char *what, const char *text, int *width, struct mep_problem *problem)
{
    int64_t count = mep_parse_count(text);
    *width = (int)count;
    if (count < 1 || count > MEP_MAX_CPUS)
        return mep_problem_set(problem, -EINVAL, "%s must be a number from 1 to %d, not '%.100s'",
                               what, MEP_MAX_CPUS, text);
    return 0;
}

/* What the two options say, before they are put together. */
struct wishes {
    int map, bind; /* levels, or -1 */
    int bind_width, cpus_per_rank;
    bool none, hwthreads;
};

static int parse_map_modifier(const char *word, struct mep_mapping *mapping, struct wishes *wishes,
                              struct mep_problem *problem)
{
    if (mep_words_match("pe=*", word))
        return parse_width("PE in --map-by", word + 3, &wishes->cpus_per_rank, problem);
    if (mep_words_match("oversubscribe", word))
        mapping->dealing.oversubscribe = true;
    else if (mep_words_match("hwtcpus", word))
        wishes->hwthreads = true;
    else if (mep_words_match("span", word))
        mapping->dealing.evenly = true;
    else if (mep_parse_count(word) > 0)
        mapping->hydra_pins = true;
    else if (!mep_words_match("corecpus nooversubscribe inherit noinherit", word))
        return mep_problem_set(
            problem, -EINVAL, "--map-by does not know '%.100s': use PE=N, HWTCPUS or OVERSUBSCRIBE",
            word);
    return 0;
}

static int parse_map_by(const char *text, struct mep_mapping *mapping, struct wishes *wishes,
                        struct mep_problem *problem)
{
    struct mep_words words = mep_words_split(text, ":,");
    size_t next = *text != ':';
    const char *policy = next && words.count ? words.at[0] : "slot";
    if (mep_words_match("ppr", policy) && words.count >= 3) {
        if (mep_ranks_parse("N in ppr:N", words.at[1], &mapping->pinning.per_region, problem))
            return -EINVAL;
        policy = words.at[2], next = 3;
    } else if (mep_words_match("node", policy)) {
        mapping->dealing.by_node = true;
    }
    wishes->map = mep_level_parse(policy);
    if (wishes->map < 0 && !mep_words_match("slot none", policy))
        return mep_problem_set(
            problem, -EINVAL,
            "--map-by %.100s is not valid: use slot, node, socket, numa, l3cache, "
            "core, hwthread or ppr:N:PART, with :PE=N after it if you like",
            text);
    for (; next < words.count; next++) {
        if (parse_map_modifier(words.at[next], mapping, wishes, problem))
            return -EINVAL;
    }
    return 0;
}

static int parse_bind_to(const char *text, struct wishes *wishes, struct mep_problem *problem)
{
    struct mep_words words = mep_words_split(text, ":,");
    wishes->none = words.count && mep_words_match("none", words.at[0]);
    wishes->bind = words.count ? mep_level_parse(words.at[0]) : -1;
    if (wishes->bind < 0 && !wishes->none)
        return mep_problem_set(problem, -EINVAL,
                               "--bind-to %.100s is not valid: use none, hwthread, core, l2cache, "
                               "l3cache, numa or socket",
                               text);
    for (size_t i = 1; i < words.count; i++) {
        if (!mep_words_match("overload* no-overload if-supported", words.at[i]) &&
            parse_width("the count in --bind-to", words.at[i], &wishes->bind_width, problem))
            return -EINVAL;
    }
    return 0;
}

/* Open MPI 5 has slot, node, fill and span. Earlier ones had PART, PART:fill and PART:span. */
static int parse_rank_by(const char *text, const struct wishes *wishes, struct mep_mapping *mapping,
                         struct mep_problem *problem)
{
    struct mep_words words = mep_words_split(text, ":,");
    const char *policy = words.count ? words.at[0] : "",
               *last = words.count ? words.at[words.count - 1] : "";
    bool fills = mep_words_match("fill", last), spans = mep_words_match("span", last);
    int level = mep_level_parse(policy);
    if (words.count > 1u + (fills || spans) ||
        (level < 0 && !mep_words_match("slot fill span", policy)))
        return mep_problem_set(
            problem, -EINVAL,
            "--rank-by %.100s is not valid: use slot, node, fill, span, or a part "
            "of a host such as socket or core",
            text);
    if (mep_words_match("span", policy))
        level = wishes->map > MEP_LEVEL_HOST ? wishes->map : MEP_LEVEL_CORE;
    mapping->dealing.run = mep_words_match("node", policy) ? 1 : MEP_MAX_RANKS;
    mapping->pinning.renumbers = !mep_words_match("slot node", policy);
    mapping->pinning.cycle = fills || level < 0 ? MEP_LEVEL_HOST : level;
    mapping->spans = spans && mapping->pinning.renumbers;
    return 0;
}

static int parse_intel(const struct mep_job_options *options, struct mep_mapping *mapping,
                       struct mep_problem *problem)
{
    int cell = options->cell ? mep_parse_choice(options->cell, "unit,core") : 0;
    mapping->pinning.one_thread = cell == 1;
    if (cell < 0)
        return mep_problem_set(problem, -EINVAL,
                               "I_MPI_PIN_CELL=%.100s is not valid: use unit or core",
                               options->cell);
    if (options->excluded && mep_pin_list_parse(options->excluded, -1, &(struct mep_mask){0}) < 0)
        return mep_problem_set(problem, -EINVAL,
                               "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=%.100s is not valid: use a list "
                               "such as 0,2,4-7",
                               options->excluded);
    return 0;
}

/* Hydra knows nothing of the shim's options, and ignores some of its own unless it pins. */
static void list_idle(const struct mep_job_options *options, bool needs_hydra,
                      struct mep_mapping *mapping)
{
    const struct {
        bool given, for_hydra;
        const char *name;
    } rows[] = {
        {options->membind, true, "-membind"},
        {needs_hydra, true, mep_keep_text("-map-by %s", options->map_by ? options->map_by : "")},
        {mapping->pinning.renumbers, false, "--rank-by"},
        {options->cpu_set, false, "--cpu-set"},
        {options->cpus_per_rank, false, "--cpus-per-proc"},
        {options->excluded, false, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"},
        {options->cell, false, "I_MPI_PIN_CELL"},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (rows[i].given && rows[i].for_hydra != mapping->hydra_pins)
            mep_words_add(&mapping->idle, mep_keep_text("%s %s", rows[i].name,
                                                        rows[i].for_hydra ? "without -bind-to"
                                                                          : "when Hydra pins"));
    }
}

static void combine(const struct wishes *wishes, struct mep_mapping *mapping)
{
    struct mep_pinning *pinning = &mapping->pinning;
    pinning->kind = MEP_PIN_UNITS;
    pinning->order = MEP_ORDER_CYCLIC;
    pinning->region = wishes->map < 0 ? MEP_LEVEL_HOST : wishes->map;
    if (wishes->none) {
        pinning->kind = MEP_PIN_OFF;
    } else if (wishes->cpus_per_rank) {
        bool hwthreads = wishes->hwthreads || wishes->bind == MEP_LEVEL_CPU;
        pinning->unit = hwthreads ? MEP_LEVEL_CPU : MEP_LEVEL_CORE;
        pinning->width = wishes->cpus_per_rank;
    } else if (wishes->bind >= 0) {
        pinning->unit = wishes->bind;
        pinning->width = wishes->bind_width;
    } else {
        pinning->kind = MEP_PIN_SHARE;
        pinning->width = 1;
    }
    /* With core:PE=4, the next rank starts after the four cores. */
    if (pinning->width > 1 && pinning->region >= MEP_LEVEL_CORE && !pinning->per_region)
        pinning->region = MEP_LEVEL_HOST;
    mapping->pins = pinning->kind != MEP_PIN_SHARE || pinning->region != MEP_LEVEL_HOST;
}

int mep_mapping_parse(const struct mep_job_options *options, struct mep_mapping *mapping,
                      struct mep_problem *problem)
{
    struct wishes wishes = {
        .map = -1, .bind = -1, .bind_width = 1, .hwthreads = options->hwthreads};
    *mapping = (struct mep_mapping){.dealing.oversubscribe = options->oversubscribe};
    if (options->cpus_per_rank &&
        parse_width("--cpus-per-proc", options->cpus_per_rank, &wishes.cpus_per_rank, problem))
        return -EINVAL;
    if (options->cpu_set && mep_pin_list_parse(options->cpu_set, -1, &(struct mep_mask){0}) < 0)
        return mep_problem_set(problem, -EINVAL,
                               "--cpu-set %.100s is not valid: use a list such as 0,2,4-7",
                               options->cpu_set);
    if (only_hydra_knows(options->map_by))
        mapping->hydra_pins = true;
    else if (options->map_by && parse_map_by(options->map_by, mapping, &wishes, problem))
        return -EINVAL;
    bool map_needs_hydra = mapping->hydra_pins;
    if (only_hydra_knows(options->bind_to))
        mapping->hydra_pins = true;
    else if (options->bind_to && parse_bind_to(options->bind_to, &wishes, problem))
        return -EINVAL;
    /* Hydra binds memory only together with CPUs, and looks at -map-by only then. */
    mapping->hydra_pins =
        options->bind_to && !wishes.none && (mapping->hydra_pins || options->membind);
    if ((options->rank_by && parse_rank_by(options->rank_by, &wishes, mapping, problem)) ||
        parse_intel(options, mapping, problem))
        return -EINVAL;
    list_idle(options, map_needs_hydra, mapping);
    combine(&wishes, mapping);
    return 0;
}
