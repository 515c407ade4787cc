/* Which trials run, and between whom. Their number does not grow with that of the hosts, since all
 * pairs of a round run at once. */
#include "check.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 3 };

struct planner {
    const struct figures *figures;
    int host;
    struct step *steps;
    int count;
};

/* Among `count`, the one before and the one after, and then one that is far off and so likely
 * behind another switch. Each gets at least two partners. Returns -1 for none. */
static int partner_of(int own, int count, int round)
{
    int partner = own ^ 1, half = (count + 1) / 2;
    if (round == 1)
        partner = own % 2 ? own + 1 : own - 1;
    if (round == 1 && count % 2 == 0)
        partner = (partner + count) % count;
    if (round == 2)
        partner = own < half ? own + half : own - half;
    return partner < count ? partner : -1;
}

static void add(struct planner *planner, const char *path, enum scope scope, int round, int peer)
{
    planner->steps = mep_realloc(planner->steps, (planner->count + 1) * sizeof(struct step));
    struct step *step = &planner->steps[planner->count++];
    *step = (struct step){.scope = scope, .round = round, .peer = peer};
    snprintf(step->path, sizeof step->path, "%s", path);
}

/* Among the hosts where one of `devices` is up, or among all if that is NULL. */
static void add_rounds(struct planner *planner, const char *path, const struct device devices[],
                       size_t device_count)
{
    size_t most = devices ? device_count : planner->figures->host_count;
    int *hosts = mep_alloc(most * sizeof *hosts), count = 0, own = -1;
    for (size_t i = 0; i < most; i++) {
        if (devices && !devices[i].is_up)
            continue;
        hosts[count] = (int)(devices ? devices[i].host : i);
        own = hosts[count] == planner->host ? count : own;
        count++;
    }
    for (int round = 0; round < (count > 2 ? ROUNDS : count - 1); round++) {
        int partner = own < 0 ? -1 : partner_of(own, count, round);
        add(planner, path, BETWEEN_HOSTS, round + 1, partner < 0 ? -1 : hosts[partner]);
    }
    free(hosts);
}

static void add_within(struct planner *planner, const struct device devices[], size_t count)
{
    int peer = -1;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        any |= devices[i].is_up;
        peer = devices[i].is_up && (int)devices[i].host == planner->host ? planner->host : peer;
    }
    if (any)
        add(planner, devices->path, ON_TWO_RANKS, 0, peer);
}

/* Such as docker0, which has one address on every host and leads to no other. */
static bool is_private(const struct device devices[], size_t count)
{
    bool alike = count > 1 && *devices->text;
    for (size_t i = 1; i < count; i++)
        alike &= !strcmp(devices[i].text, devices->text);
    return alike;
}

/* Whether a host has several NICs under the driver of this one. */
static bool has_choice(const struct figures *figures, const char *nic)
{
    bool *has_one = mep_alloc_lines(figures->host_count), several = false;
    for (size_t i = 0; i < figures->device_count; i++) {
        const struct device *device = &figures->devices[i];
        if (device->is_up && !strncmp(device->path, nic, strcspn(nic, "/") + 1)) {
            several |= has_one[device->host];
            has_one[device->host] = true;
        }
    }
    free(has_one);
    return several;
}

static void add_device(struct planner *planner, const struct device devices[], size_t count)
{
    const char *path = devices->path;
    char between[PATH_BYTES];
    if (!strncmp(path, "gpu", 3)) {
        snprintf(between, sizeof between, "%s/net", path);
        add_within(planner, devices, count);
        add_rounds(planner, between, devices, count);
    } else if (strchr(path, '/') &&
               (is_private(devices, count) || !has_choice(planner->figures, path))) {
        return;
    } else if (planner->figures->host_count == 1) {
        add_within(planner, devices, count);
    } else {
        add_rounds(planner, path, devices, count);
    }
}

struct step *plan_steps(const struct figures *figures, const struct options *options, int host,
                        int *count)
{
    struct planner planner = {.figures = figures, .host = host};
    if (options->wanted[PART_SHM]) {
        add(&planner, "shm", ON_HOST, 0, host);
        add(&planner, "shm/copy", ON_HOST, 0, host);
    }
    if (options->wanted[PART_MEMORY])
        add(&planner, "memory", ON_HOST, 0, host);
    for (size_t first = 0, alike; first < figures->device_count; first += alike) {
        alike = figures_count_alike(figures, &figures->devices[first]);
        add_device(&planner, &figures->devices[first], alike);
    }
    if (options->wanted[PART_THREADS]) {
        add(&planner, "threads", ON_TWO_RANKS, 0, host);
        add_rounds(&planner, "threads/net", NULL, 0);
    }
    if (options->wanted[PART_ALL] && figures->host_count > 1)
        add(&planner, "all", ON_ALL_HOSTS, 0, host);
    *count = planner.count;
    return planner.steps;
}
