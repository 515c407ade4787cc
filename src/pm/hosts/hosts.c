#include "pm/hosts/hosts.h"

#include "util/parse.h"
#include "util/system.h"
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { NAME_BYTES = 256, MAX_DIGITS = 9 };

static uint32_t *index_entry(const struct mep_hosts *hosts, const char *name)
{
    char lower[NAME_BYTES] = "";
    for (size_t i = 0; name[i] && i < NAME_BYTES - 1; i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    for (size_t i = mep_hash(lower);; i++) {
        uint32_t *entry = &hosts->index[i % hosts->index_size];
        if (!*entry || !strcasecmp(hosts->at[*entry - 1].name, name))
            return entry;
    }
}

struct mep_host *mep_hosts_find(const struct mep_hosts *hosts, const char *name)
{
    uint32_t entry = hosts->count ? *index_entry(hosts, name) : 0;
    return entry ? &hosts->at[entry - 1] : NULL;
}

static int add_up(int a, int b)
{
    return (int)mep_min(a + b, MEP_MAX_RANKS);
}

struct mep_host *mep_hosts_add(struct mep_hosts *hosts, const struct mep_host *host)
{
    struct mep_host *known = mep_hosts_find(hosts, host->name);
    if (known) {
        hosts->counted = true;
        known->slots = add_up(known->slots, host->slots);
        known->max_slots =
            known->max_slots && host->max_slots ? add_up(known->max_slots, host->max_slots) : 0;
        known->user = known->user ? known->user : host->user;
        known->binding = known->binding ? known->binding : host->binding;
        return known;
    }
    if (2 * hosts->count >= hosts->index_size) {
        hosts->index_size = 4 * hosts->count + 7;
        hosts->index = mep_keep(hosts->index_size * sizeof *hosts->index);
        for (size_t i = 0; i < hosts->count; i++)
            *index_entry(hosts, hosts->at[i].name) = i + 1;
    }
    hosts->at = mep_keep_growing(hosts->at, hosts->count, sizeof *host);
    *index_entry(hosts, host->name) = hosts->count + 1;
    hosts->at[hosts->count] = *host;
    return &hosts->at[hosts->count++];
}

int mep_ranks_parse(const char *what, const char *text, int *ranks, struct mep_problem *problem)
{
    int64_t count = mep_parse_count(text);
    *ranks = (int)count;
    if (count < 1 || count > MEP_MAX_RANKS)
        return mep_problem_set(problem, -EINVAL,
                               "%.100s must be a number from 1 to %d, not '%.100s'", what,
                               MEP_MAX_RANKS, text);
    return 0;
}

/* The length of the first item: up to a comma that is outside brackets. */
static size_t item_length(const char *list)
{
    size_t length = 0;
    for (bool inside = false; list[length] && (inside || list[length] != ','); length++)
        inside = list[length] == '[' || (inside && list[length] != ']');
    return length;
}

/* Returns how many digits it has passed. */
static int read_number(const char **text, long *number)
{
    size_t digits = strspn(*text, DIGITS);
    *number = strtol(*text, NULL, 10);
    *text += digits;
    return digits <= MAX_DIGITS ? (int)digits : 0;
}

/* Adds each name that starts with the `length` letters in `name` and goes on as `rest` says. */
static int expand(char name[NAME_BYTES + MAX_DIGITS], size_t length, const char *rest,
                  struct mep_words *names)
{
    size_t plain = strspn(rest, MEP_NAME_LETTERS);
    if (length + plain >= NAME_BYTES)
        return -EINVAL;
    memcpy(name + length, rest, plain);
    length += plain, rest += plain;
    if (!*rest) {
        /* ssh would take a name that starts with a dash for an option. */
        if (!length || strchr("-@", name[0]))
            return -EINVAL;
        if (names->count == MEP_MAX_HOSTS)
            return -E2BIG;
        mep_words_add(names, mep_keep_prefix(name, length));
        return 0;
    }
    const char *end = strchr(rest, ']');
    if (*rest != '[' || !end)
        return -EINVAL;
    while (rest < end) {
        long first, last;
        rest++;
        int width = read_number(&rest, &first);
        last = first;
        if (*rest == '-' && !(rest++, read_number(&rest, &last)))
            return -EINVAL;
        if (!width || last < first || (*rest != ',' && rest != end))
            return -EINVAL;
        for (long number = first; number <= last; number++) {
            int digits = snprintf(name + length, MAX_DIGITS + 1, "%0*ld", width, number);
            int error = expand(name, length + digits, end + 1, names);
            if (error)
                return error;
        }
    }
    return 0;
}

int mep_names_expand(const char *pattern, struct mep_words *names, struct mep_problem *problem)
{
    do {
        char name[NAME_BYTES + MAX_DIGITS];
        const char *item = mep_keep_prefix(pattern, item_length(pattern));
        int error = expand(name, 0, item, names);
        if (error == -E2BIG)
            return mep_problem_set(problem, -EINVAL, "'%.100s' passes the limit of %d hosts", item,
                                   MEP_MAX_HOSTS);
        if (error)
            return mep_problem_set(problem, error, "'%.100s' is not a host's name", item);
        pattern += strlen(item);
    } while (*pattern++);
    return 0;
}

/* "NAME[:COUNT]". `model` has what the rest of a hostfile's line says. */
static int add_item(struct mep_hosts *hosts, const char *item, struct mep_host model,
                    struct mep_problem *problem)
{
    struct mep_words names = {0};
    const char *pattern = mep_keep_prefix(item, strcspn(item, ":"));
    const char *count = item + strlen(pattern);
    if (mep_names_expand(pattern, &names, problem))
        return -EINVAL;
    /* Repeats add no host, but a short file of them would fill the memory. */
    if ((hosts->expanded += names.count - 1) > MEP_MAX_HOSTS)
        return mep_problem_set(problem, -EINVAL, "the ranges add up to more than %d names",
                               MEP_MAX_HOSTS);
    if (*count++) {
        int slots;
        /* MVAPICH names an adapter after a second colon. */
        if (mep_ranks_parse(mep_keep_text("the count for %s", pattern),
                            mep_keep_prefix(count, strcspn(count, ":")), &slots, problem))
            return -EINVAL;
        if (model.slots && model.slots != slots)
            return mep_problem_set(problem, -EINVAL, "%.100s has two counts, %d and %d", pattern,
                                   slots, model.slots);
        model.slots = slots;
    }
    if (model.max_slots && model.max_slots < model.slots)
        return mep_problem_set(problem, -EINVAL, "%.100s has %d slots, but max_slots=%d", pattern,
                               model.slots, model.max_slots);
    hosts->counted |= model.slots || model.max_slots;
    if (!model.slots)
        model.slots = model.max_slots ? model.max_slots : 1;
    for (size_t i = 0; i < names.count; i++) {
        model.name = names.at[i];
        mep_hosts_add(hosts, &model);
    }
    if (hosts->count > MEP_MAX_HOSTS)
        return mep_problem_set(problem, -EINVAL, "there are more than %d hosts", MEP_MAX_HOSTS);
    return 0;
}

static int add_items(struct mep_hosts *hosts, const char *list, struct mep_host model,
                     struct mep_problem *problem)
{
    /* Scripts that build a list leave a comma at one end. */
    while (*(list += strspn(list, ", "))) {
        size_t length = item_length(list);
        char *item = mep_keep(length + 1);
        mep_parse_trim(mep_keep_prefix(list, length), item, length + 1);
        if (add_item(hosts, item, model, problem))
            return -EINVAL;
        list += length;
    }
    return 0;
}

int mep_hosts_parse_list(struct mep_hosts *hosts, const char *list, struct mep_problem *problem)
{
    if (add_items(hosts, list, (struct mep_host){0}, problem))
        return -EINVAL;
    return hosts->count ? 0 : mep_problem_set(problem, -EINVAL, "the list of hosts is empty");
}

static int parse_attribute(const char *word, struct mep_host *host, struct mep_problem *problem)
{
    const char *key = mep_keep_prefix(word, strcspn(word, "=")), *value = word + strlen(key);
    const char *keys = "slots|count|cpu,max_slots|max-slots,user|username,binding";
    switch (*value++ ? mep_parse_choice(key, keys) : -1) {
    case 0:
        return mep_ranks_parse(key, value, &host->slots, problem);
    case 1:
        return mep_ranks_parse(key, value, &host->max_slots, problem);
    case 2:
        host->user = value;
        if (*value && *value != '-' && !value[strspn(value, MEP_NAME_LETTERS)])
            return 0;
        return mep_problem_set(problem, -EINVAL, "'%.100s' is not a user's name", value);
    case 3:
        host->binding = value;
        if (*value && !strchr(value, '='))
            return 0;
        return mep_problem_set(problem, -EINVAL, "'%.100s' is not a value of -bind-to", value);
    default:
        return mep_problem_set(problem, -EINVAL,
                               "'%.100s' is not understood: write one host on a line, as node1, "
                               "node1:2 or node1 slots=2",
                               word);
    }
}

/* The words before a comment. Blanks around a colon, a comma or an equals sign part nothing. */
static struct mep_words words_of(const char *line)
{
    char *tight = mep_keep_prefix(line, strcspn(line, "#")), *end = tight;
    for (const char *c = tight; *c;) {
        size_t blanks = strspn(c, " \t\v\f");
        if (!blanks)
            *end++ = *c++;
        else if (c += blanks, end > tight && !strchr(":,=", end[-1]) && !strchr(":,=", *c))
            *end++ = ' ';
    }
    *end = '\0';
    return mep_words_split(tight, " ");
}

static int parse_line(struct mep_hosts *hosts, const char *line, struct mep_problem *problem)
{
    struct mep_words words = words_of(line);
    struct mep_host model = {0};
    for (size_t i = 1; i < words.count; i++) {
        if (parse_attribute(words.at[i], &model, problem))
            return -EINVAL;
    }
    return words.count ? add_items(hosts, words.at[0], model, problem) : 0;
}

int mep_hostfile_parse(struct mep_hosts *hosts, const char *name, const struct mep_words *lines,
                       struct mep_problem *problem)
{
    for (size_t i = 0; i < lines->count; i++) {
        struct mep_problem cause;
        if (parse_line(hosts, lines->at[i], &cause))
            return mep_problem_set(problem, -EINVAL, "%.200s:%zu: %.280s", name, i + 1, cause.text);
    }
    if (!hosts->count)
        return mep_problem_set(problem, -EINVAL, "%.200s:%zu: the file ends with no host in it",
                               name, lines->count ? lines->count : 1);
    return 0;
}
