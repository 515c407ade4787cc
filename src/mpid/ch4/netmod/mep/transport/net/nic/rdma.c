#include "transport/net/nic/rdma.h"

#include "transport/net/nic/sysfs.h"
#include "util/parse.h"
#include "util/system.h"
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A table has hundreds of entries, and the kernel fills it from the start. */
enum { FACT_BYTES = 64, GIDS_READ = 16 };

static bool read_gid(const char *port, long index, struct in6_addr *gid)
{
    char file[FACT_BYTES], text[FACT_BYTES];
    snprintf(file, sizeof file, "gids/%ld", index);
    return mep_sysfs_read(port, file, text, sizeof text) && inet_pton(AF_INET6, text, gid) == 1 &&
           !IN6_IS_ADDR_UNSPECIFIED(gid);
}

/* The GIDs of RoCE are its interfaces' addresses. UCX takes IPv4, then IPv6, then a link's own. */
static void find_address(const char *port, struct mep_nic *nic)
{
    const char *named = getenv("UCX_IB_GID_INDEX");
    long only = named ? mep_parse_count(named) : -1;
    for (long index = only < 0 ? 0 : only; only < 0 ? index < GIDS_READ : index == only; index++) {
        struct in6_addr gid;
        if (!read_gid(port, index, &gid))
            continue;
        if (IN6_IS_ADDR_V4MAPPED(&gid)) {
            nic->ip = (union mep_ip){.v4 = {AF_INET, .sin_addr.s_addr = gid.s6_addr32[3]}};
            break;
        }
        if (!nic->ip.any.sa_family || IN6_IS_ADDR_LINKLOCAL(&nic->ip.v6.sin6_addr))
            nic->ip = (union mep_ip){.v6 = {AF_INET6, .sin6_addr = gid}};
    }
    if (nic->ip.any.sa_family)
        mep_nic_inspect(nic);
}

/* `path` ends in DEVICE/ports/NUMBER. */
static bool inspect(const char *path, struct mep_rdma_port *port)
{
    char fact[FACT_BYTES];
    const char *number = basename(path), *end = number - strlen("/ports/");
    const char *device = (const char *)memrchr(path, '/', (size_t)(end - path)) + 1;
    *port = (struct mep_rdma_port){0};
    snprintf(port->nic.name, sizeof port->nic.name, "%.*s:%s", (int)(end - device), device, number);
    mep_sysfs_read(path, "state", fact, sizeof fact);
    if (!strstr(fact, "ACTIVE") || !mep_sysfs_read(path, "link_layer", fact, sizeof fact))
        return false;
    port->is_ethernet = !strcmp(fact, "Ethernet");
    struct in6_addr gid;
    if (!strcmp(fact, "InfiniBand") && read_gid(path, 0, &gid))
        memcpy(&port->nic.fabric, &gid, sizeof port->nic.fabric);
    port->is_software = mep_sysfs_read(path, "../../parent", fact, sizeof fact);
    mep_sysfs_read(path, "rate", fact, sizeof fact);
    port->nic.mbps = 1000 * (uint32_t)strtoul(fact, NULL, 10);
    if (port->is_ethernet)
        find_address(path, &port->nic);
    return true;
}

size_t mep_rdma_ports(struct mep_rdma_port **ports)
{
    glob_t paths;
    size_t count = 0;
    mep_sysfs_find(&paths, "class/infiniband/*/ports/*");
    *ports = mep_alloc((paths.gl_pathc + 1) * sizeof **ports);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        count += inspect(paths.gl_pathv[i], *ports + count);
    globfree(&paths);
    return count;
}
