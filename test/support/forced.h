/* Forces the algorithms of collectives, on one communicator.
 *
 * For the differential tests, ALGORITHMS in the environment has a line for each collective, such as
 * "bcast: shm cma". Each case then takes one of its collective's at random. */
#ifndef FORCED_H
#define FORCED_H

#include "check.h"

enum { ALGORITHM_BYTES = 100 };

static char forced_call[ALGORITHM_BYTES], forced_algorithm[ALGORITHM_BYTES];

static inline int adjust(MPI_Comm comm, const char *collective, const char *rules)
{
    char key[MPI_MAX_INFO_KEY];
    MPI_Info info;
    snprintf(key, sizeof key, "mep_adjust_%s", collective);
    MPI_Info_create(&info);
    MPI_Info_set(info, key, rules);
    int error = MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    return error;
}

/* The algorithm of the last collective. The text lasts until the next call. */
static inline const char *last_algorithm(MPI_Comm comm)
{
    static _Thread_local char name[ALGORITHM_BYTES];
    MPI_Info info;
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, "mep_algorithm", sizeof name - 1, name, &found);
    MPI_Info_free(&info);
    return found ? name : "none";
}

static inline bool is_forcing(void)
{
    return getenv("ALGORITHMS") != NULL;
}

static inline void add_parameters(char *rule, size_t room, uint64_t *stream)
{
    bool tree = !strncmp(rule, "kn", 2), leader = !strcmp(rule, "leader");
    bool shared = tree || !strcmp(rule, "flat") || !strcmp(rule, "pipeline");
    if ((tree || leader || !strcmp(rule, "pairwise")) && next_random(stream) % 2)
        snprintf(rule + strlen(rule), room - strlen(rule), "/k=%u", 2 + next_random(stream) % 3);
    if (shared && next_random(stream) % 2)
        snprintf(rule + strlen(rule), room - strlen(rule), "/senders=%u",
                 1 + next_random(stream) % 3);
    if ((shared || leader) && next_random(stream) % 2)
        snprintf(rule + strlen(rule), room - strlen(rule), "/segment=%u",
                 1000 + next_random(stream) % 9000);
}

/* `call` starts with the collective's name. The rule is added to `description`. */
static inline void force_algorithm(MPI_Comm comm, const char *call, uint64_t *stream,
                                   char *description, size_t room)
{
    char label[ALGORITHM_BYTES + 4], rule[2 * ALGORITHM_BYTES];
    snprintf(forced_call, sizeof forced_call, "%.*s", (int)strcspn(call, " "), call);
    snprintf(label, sizeof label, " %s:", forced_call);
    const char *all = getenv("ALGORITHMS"), *line = all ? strstr(all, label) : NULL;
    forced_algorithm[0] = '\0';
    if (!line)
        return;
    line += strlen(label);
    for (unsigned seen = 1; *line == ' '; line += 1 + strcspn(line + 1, " \n"), seen++) {
        if (next_random(stream) % seen == 0)
            snprintf(forced_algorithm, sizeof forced_algorithm, "%.*s",
                     (int)strcspn(line + 1, " \n"), line + 1);
    }
    snprintf(rule, sizeof rule, "%s", forced_algorithm);
    add_parameters(rule, sizeof rule, stream);
    snprintf(description + strlen(description), room - strlen(description), "forced: %s\n", rule);
    adjust(comm, forced_call, rule);
}

/* So that a script can check that every algorithm had its turn. Thyme goes by its pick's name. */
static inline void print_if_served(MPI_Comm comm, const char *form)
{
    const char *served = last_algorithm(comm);
    size_t length = strcspn(served, "/");
    bool same = length == strlen(forced_algorithm) && !strncmp(served, forced_algorithm, length);
    char line[3 * ALGORITHM_BYTES];
    snprintf(line, sizeof line, "%s %s %s\n", forced_call, forced_algorithm, form);
    if (same || !strcmp(forced_algorithm, "thyme")) {
        fputs(line, stdout);
        fflush(stdout);
    }
}

#endif
