/* Which NICs UCX has. Its stable interface cannot list them, so it is tried on each of the host's.
 */
#include "transport/net/ucx/library.h"

#include "transport/net/nic/rdma.h"
#include "util/trace.h"
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In falling order of speed. NICs of different kinds do not reach each other. */
enum nic_kind { OTHER_RDMA, ETHERNET_RDMA, TCP, NO_NIC };

/* These two return how many they have put in `found`, which the caller frees. */
static size_t find_ports(bool of_ethernet, struct mep_nic **found)
{
    struct mep_rdma_port *ports;
    size_t all = mep_rdma_ports(&ports), count = 0;
    *found = mep_alloc((all + 1) * sizeof **found);
    for (size_t i = 0; i < all; i++) {
        if (ports[i].is_ethernet == of_ethernet)
            (*found)[count++] = ports[i].nic;
    }
    free(ports);
    return count;
}

static size_t find_interfaces(struct mep_nic **found)
{
    glob_t paths = {0};
    size_t count = 0;
    glob("/sys/class/net/*", 0, NULL, &paths);
    *found = mep_alloc((paths.gl_pathc + 1) * sizeof **found);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        struct mep_nic nic = {0};
        snprintf(nic.name, sizeof nic.name, "%s", basename(paths.gl_pathv[i]));
        mep_nic_inspect(&nic);
        if (nic.ip.any.sa_family)
            (*found)[count++] = nic;
    }
    globfree(&paths);
    return count;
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
    struct mep_nic *found, *added;
    size_t count =
        kind == TCP ? find_interfaces(&found) : find_ports(kind == ETHERNET_RDMA, &found);
    bool wanted = !wish;
    for (size_t i = 0; !wanted && i < count; i++)
        wanted = is_allowed(found[i].name) && mep_nic_is_listed(found[i].name, wish, false);
    for (size_t i = 0; wanted && i < count; i++) {
        const char *name = found[i].name;
        if (!is_allowed(name))
            MEP_TRACE(MEP_TRACE_NIC, "%s is left out by UCX_NET_DEVICES", name);
        else if (!mep_ucp_can_use(network, name))
            MEP_TRACE(MEP_TRACE_NIC, "%s is left out: UCX has no transport on it", name);
        else if ((added = mep_network_add_nic(network, name)))
            *added = found[i];
    }
    free(found);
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
    network->grade = kind == NO_NIC ? MEP_GRADE_HOST
                     : kind == TCP  ? MEP_GRADE_SOCKETS
                                    : MEP_GRADE_NATIVE;
}
