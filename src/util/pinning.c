#include "util/pinning.h"

#include "util/parse.h"
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define OFF "off|none|0|no|false|disable"
#define ON "on|1|yes|true|enable"
#define ORDERS "compact,scatter,bunch|platform|range,spread"
/* In Intel MPI's lists and for MVAPICH, a bunch fills one socket first. */
#define PLAIN_ORDERS "compact|bunch|platform|range,scatter|spread"

enum { WORD_BYTES = 64 };

int mep_level_parse(const char *name)
{
    return mep_parse_choice(name, "node|machine|board,socket|sock|package,numa|numanode,"
                                  "cache3|l3cache|cache,cache2|l2cache,core|cache1|l1cache,"
                                  "hwthread|unit");
}

int mep_level_parse_all(const char *word)
{
    static const int levels[] = {MEP_LEVEL_CPU, MEP_LEVEL_CORE, MEP_LEVEL_SOCKET};
    int choice = mep_parse_choice(word, "all,allcores,allsocks");
    return choice < 0 ? -1 : levels[choice];
}

static int read_cpu(const char **text)
{
    char *end;
    *text += strspn(*text, BLANKS);
    if (!isdigit((unsigned char)**text))
        return -1;
    long cpu = strtol(*text, &end, 10);
    *text = end + strspn(end, BLANKS);
    return cpu < MEP_MAX_CPUS ? (int)cpu : -1;
}

static int64_t parse_masks(const char *text, int64_t wanted, struct mep_mask *cpus)
{
    int64_t entries = 0;
    do {
        text += 1 + strspn(text + 1, BLANKS);
        if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
            text += 2;
        size_t digits = strspn(text, "0123456789abcdefABCDEF");
        if (digits > MEP_MAX_CPUS / 4 || strspn(text, "0") == digits)
            return -1;
        for (size_t bit = 0; bit < 4 * digits && (wanted < 0 || wanted == entries); bit++) {
            if (strtol((char[]){text[digits - 1 - bit / 4], '\0'}, NULL, 16) >> bit % 4 & 1)
                mep_mask_add(cpus, (int)bit);
        }
        entries++;
        text += digits + strspn(text + digits, BLANKS);
    } while (*text == ',');
    return strcmp(text, "]") == 0 ? entries : -1;
}

int64_t mep_pin_list_parse(const char *list, int64_t wanted, struct mep_mask *cpus)
{
    if (*list == '[')
        return parse_masks(list, wanted, cpus);
    bool sets = strchr(list, ':');
    for (int64_t entry = 0;; list++) {
        int first = read_cpu(&list), last = first;
        if (*list == '-') {
            list++;
            last = read_cpu(&list);
        }
        if (first < 0 || last < first || !strchr(",:", *list))
            return -1;
        for (int cpu = first; cpu <= last; cpu++, entry += !sets) {
            if (wanted < 0 || wanted == entry)
                mep_mask_add(cpus, cpu);
        }
        entry += sets && *list != ',';
        if (!*list || !strcmp(list, ":"))
            return entry;
    }
}

/* Copies what stands before a colon, and returns what follows it, or `otherwise`. */
static const char *split(const char *text, char head[WORD_BYTES], const char *otherwise)
{
    size_t length = strcspn(text, ":");
    snprintf(head, WORD_BYTES, "%.*s", length < WORD_BYTES ? (int)length : 0, text);
    return text[length] ? text + length + 1 : otherwise;
}

static bool parse_cpu_list(const char *text, struct mep_pinning *pinning)
{
    *pinning = (struct mep_pinning){.kind = MEP_PIN_LIST, .list = text};
    return mep_pin_list_parse(text, -1, &(struct mep_mask){0}) > 0;
}

static bool parse_domain(const char *text, struct mep_pinning *pinning)
{
    if (*text == '[')
        return parse_cpu_list(text, pinning);
    char size[WORD_BYTES];
    int order = mep_parse_choice(split(text, size, "compact"), ORDERS);
    int kind = mep_parse_choice(size, OFF ",auto,omp"), level = mep_level_parse(size);
    int64_t cpus = mep_parse_count(size);
    *pinning = (struct mep_pinning){.kind = kind < 0 ? MEP_PIN_UNITS : kind,
                                    .unit = level < 0 ? MEP_LEVEL_CPU : level,
                                    .width = cpus > 0 && cpus <= MEP_MAX_CPUS ? cpus : 1,
                                    .order = order};
    return order >= 0 && (kind >= 0 || level >= 0 || cpus == pinning->width);
}

/* Intel MPI also has words, as in "allcores:map=scatter". */
static bool parse_processor_list(const char *text, struct mep_pinning *pinning)
{
    char word[WORD_BYTES];
    const char *map = split(text, word, "map=bunch");
    int level = mep_level_parse_all(word);
    if (level < 0)
        return parse_cpu_list(text, pinning);
    int order = strncasecmp(map, "map=", 4) ? -1 : mep_parse_choice(map + 4, PLAIN_ORDERS);
    *pinning =
        (struct mep_pinning){.kind = MEP_PIN_UNITS, .unit = level, .width = 1, .order = order};
    return order >= 0;
}

static bool is_ours(const char *variable)
{
    return variable && !strncmp(variable, "MEP_", 4);
}

const char *mep_pinning_of(const struct mep_settings *settings, struct mep_pinning *pinning)
{
    const char *domain = mep_setting_origin(settings, "MEP_PIN_DOMAIN");
    const char *list = mep_setting_origin(settings, "MEP_PIN_PROCESSOR_LIST");
    parse_domain(settings->pin_domain, pinning);
    if (!list)
        return domain;
    /* Among equals the list says more, except that Intel MPI lets its domain win. */
    bool domain_wins = is_ours(domain);
    if (is_ours(domain) == is_ours(list))
        domain_wins =
            pinning->kind == MEP_PIN_OFF || (domain && !strcmp(domain, "I_MPI_PIN_DOMAIN"));
    if (domain_wins)
        return domain;
    parse_processor_list(settings->pin_processor_list, pinning);
    return list;
}

int mep_perhost_check(const char *text, struct mep_problem *problem)
{
    (void)problem;
    int64_t count = mep_parse_count(text);
    return (count > 0 && count <= INT32_MAX) || mep_level_parse_all(text) >= 0 ? 0 : -EINVAL;
}

int mep_pin_domain_check(const char *text, struct mep_problem *problem)
{
    (void)problem;
    return parse_domain(text, &(struct mep_pinning){0}) ? 0 : -EINVAL;
}

int mep_pin_list_check(const char *text, struct mep_problem *problem)
{
    (void)problem;
    return parse_processor_list(text, &(struct mep_pinning){0}) ? 0 : -EINVAL;
}

static bool is_given(const char *text)
{
    return text && text[strspn(text, BLANKS "\r\n")];
}

/* What follows Intel MPI's colon lays out a domain's own CPUs, which are always adjacent here. It
 * orders the domains only if nothing else does. */
const char *mep_pin_intel_domain(const char *domain, const char *order)
{
    char size[WORD_BYTES];
    struct mep_pinning pinning;
    if (*domain == '[' || !parse_domain(domain, &pinning) || pinning.kind == MEP_PIN_OFF)
        return domain;
    const char *layout = split(domain, size, "bunch");
    return mep_setting_text("%s:%s", size, is_given(order) ? order : layout);
}

/* MVAPICH keeps the order in a variable of its own. */
static const char *with_policy(const char *domain)
{
    const char *order = getenv("MV2_CPU_BINDING_POLICY");
    bool scatter = order && mep_parse_choice(order, PLAIN_ORDERS) == MEP_ORDER_SCATTER;
    return scatter && !strpbrk(domain, ":[") ? mep_setting_text("%s:scatter", domain) : domain;
}

const char *mep_pin_translate(const char *alias, const char *text, struct mep_problem *problem)
{
    if (!strcmp(alias, "I_MPI_PIN_PROCESSOR_LIST"))
        return text;
    if (!strcmp(alias, "MV2_CPU_MAPPING"))
        return strchr(text, ':') ? text : mep_setting_text("%s:", text);
    if (!strcmp(alias, "MV2_CPU_BINDING_LEVEL"))
        return with_policy(text);
    if (!strcmp(alias, "MV2_CPU_BINDING_POLICY")) {
        if (mep_parse_choice(text, "hybrid") == 0)
            return "auto";
        if (mep_parse_choice(text, PLAIN_ORDERS) >= 0)
            return with_policy("core");
        mep_problem_set(problem, 0, "use bunch, scatter or hybrid");
        return NULL;
    }
    bool is_order = !strcmp(alias, "I_MPI_PIN_ORDER");
    if (is_order && mep_parse_choice(text, ORDERS) < 0) {
        mep_problem_set(problem, 0, "use bunch, compact, scatter or spread");
        return NULL;
    }
    if (is_order)
        return mep_pin_intel_domain("auto", text);
    /* A wrong order is left for its own variable to be blamed. */
    if (!strcmp(alias, "I_MPI_PIN_DOMAIN")) {
        const char *order = getenv("I_MPI_PIN_ORDER");
        bool wrong = is_given(order) && mep_parse_choice(order, ORDERS) < 0;
        return wrong ? NULL : mep_pin_intel_domain(text, order);
    }
    int on = mep_parse_choice(text, OFF "," ON);
    if (on < 0)
        mep_problem_set(problem, 0, "use 0 or 1");
    return on == 0 ? "off" : NULL;
}
