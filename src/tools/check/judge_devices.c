/* Finds the hosts that lack a driver, NIC or GPU which most others have, or have it at a lower
 * rate. */
#include "figures.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

/* The rate that more than half have, or 0. */
static unsigned usual_mbps(const struct device devices[], size_t count)
{
    unsigned candidate = 0;
    size_t lead = 0, votes = 0;
    for (size_t i = 0; i < count; i++) {
        candidate = lead ? candidate : devices[i].mbps;
        lead = devices[i].mbps == candidate ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        votes += devices[i].mbps == candidate;
    return 2 * votes > count ? candidate : 0;
}

static void judge_rates(struct verdict *verdict, const struct device devices[], size_t count)
{
    unsigned usual = usual_mbps(devices, count);
    for (const struct device *device = devices; device < devices + count; device++) {
        if (!device->is_up || !device->mbps || device->mbps >= usual)
            continue;
        verdict->blamed[SLOW][device->host] = true;
        add_finding(verdict, SLOW, "%s on %s: its link runs at %g Gb/s, where others have %g",
                    device->path, verdict->figures->hosts[device->host].name, device->mbps / 1e3,
                    usual / 1e3);
    }
}

static void judge_presence(struct verdict *verdict, const struct device devices[], size_t count)
{
    const struct figures *figures = verdict->figures;
    bool *lacking = memset(mep_alloc(figures->host_count), true, figures->host_count);
    const char *reason = NULL;
    size_t up = 0;
    for (const struct device *device = devices; device < devices + count; device++) {
        up += device->is_up && lacking[device->host];
        lacking[device->host] &= !device->is_up;
        reason = reason || device->is_up || !*device->text ? reason : device->text;
    }
    bool is_usual = 2 * up > figures->host_count;
    char hosts[MEP_MESSAGE_BYTES];
    if (up < figures->host_count)
        add_finding(verdict, is_usual ? BROKEN : NOTE, "%s is missing or down on %s%s%s",
                    devices->path, up ? list_hosts(figures, lacking, hosts) : "every host",
                    reason ? ": " : "", reason ? reason : "");
    for (size_t host = 0; is_usual && host < figures->host_count; host++)
        verdict->blamed[BROKEN][host] |= lacking[host];
    free(lacking);
}

void judge_devices(struct verdict *verdict)
{
    const struct figures *figures = verdict->figures;
    for (size_t first = 0, count; first < figures->device_count; first += count) {
        count = figures_count_alike(figures, &figures->devices[first]);
        judge_presence(verdict, &figures->devices[first], count);
        judge_rates(verdict, &figures->devices[first], count);
    }
}
