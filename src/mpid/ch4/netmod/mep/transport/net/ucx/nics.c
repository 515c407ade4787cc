/* Which NICs UCX has. Its stable interface cannot list them, so it is tried on each of the host's.
 */
#include "transport/net/ucx/library.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PORTS "/sys/class/infiniband/"
#define INTERFACES "/sys/class/net/"

enum { FACT_BYTES = 32 };

/* In falling order of speed. NICs of different kinds do not reach each other. */
enum nic_kind { OTHER_RDMA, ETHERNET_RDMA, TCP, NO_NIC };

/* The text is empty if the port has no such fact. */
static void read_fact(const char *port, const char *fact, char text[static FACT_BYTES])
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", port, fact);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(text, FACT_BYTES, file))
        text[0] = '\0';
    if (file)
        fclose(file);
}

/* Gives it UCX's name, such as mlx5_0:1. */
static enum nic_kind inspect_port(const char *path, struct mep_nic *nic)
{
    char state[FACT_BYTES], layer[FACT_BYTES], rate[FACT_BYTES];
    const char *device = path + strlen(PORTS);
    snprintf(nic->name, sizeof nic->name, "%.*s:%s", (int)strcspn(device, "/"), device,
             basename(path));
    read_fact(path, "state", state);
    read_fact(path, "link_layer", layer);
    read_fact(path, "rate", rate);
    nic->mbps = 1000 * strtoul(rate, NULL, 10);
    if (!strstr(state, "ACTIVE"))
        return NO_NIC;
    return strcmp(layer, "Ethernet\n") ? OTHER_RDMA : ETHERNET_RDMA;
}

static enum nic_kind inspect_interface(const char *path, struct mep_nic *nic)
{
    snprintf(nic->name, sizeof nic->name, "%s", basename(path));
    mep_nic_inspect(nic);
    return nic->ip.any.sa_family ? TCP : NO_NIC;
}

/* A context for one NIC overrides this variable, so UCX cannot apply it. */
static bool is_allowed(const char *name)
{
    const char *list = getenv("UCX_NET_DEVICES");
    if (!list)
        return true;
    if (*list == '^')
        return !mep_nic_is_listed(name, list + 1, false);
    return mep_nic_is_listed("all", list, false) || mep_nic_is_listed(name, list, false);
}

/* Adds the NICs of a kind that UCX can use, but none unless `wish` is NULL or names one. */
static bool add_kind(struct mep_network *network, enum nic_kind kind, const char *wish)
{
    glob_t paths = {0};
    bool wanted = !wish;
    size_t count = 0;
    glob(kind == TCP ? INTERFACES "*" : PORTS "*/ports/*", 0, NULL, &paths);
    struct mep_nic *found = mep_alloc_lines((paths.gl_pathc + 1) * sizeof *found);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct mep_nic nic = {0};
        if ((kind == TCP ? inspect_interface : inspect_port)(paths.gl_pathv[i], &nic) == kind &&
            is_allowed(nic.name)) {
            wanted = wanted || mep_nic_is_listed(nic.name, wish, false);
            found[count++] = nic;
        }
    }
    for (size_t i = 0; wanted && i < count; i++) {
        struct mep_nic *added = mep_ucp_can_use(network, found[i].name)
                                    ? mep_network_add_nic(network, found[i].name)
                                    : NULL;
        if (added)
            *added = found[i];
    }
    free(found);
    globfree(&paths);
    return network->nic_count;
}

static enum nic_kind add_best(struct mep_network *network, const char *wish)
{
    enum nic_kind kind = OTHER_RDMA;
    while (kind != NO_NIC && !add_kind(network, kind, wish))
        kind++;
    return kind;
}

void mep_ucp_list_nics(struct mep_network *network)
{
    enum nic_kind kind = mep_network_wish() ? add_best(network, mep_network_wish()) : NO_NIC;
    if (kind == NO_NIC)
        kind = add_best(network, NULL);
    if (kind == NO_NIC)
        mep_network_add_nic(network, "none");
    mep_ucp.has_nic = kind != NO_NIC;
    network->uses_sockets = kind == TCP;
}
