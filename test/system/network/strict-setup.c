/* What each provider needs of the hints and the environment, beyond what it states. In life the
 * fault would be a hang, an abort or a slow path, and mostly much later. */
#include "strict.h"

#include <arpa/inet.h>
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EFA_EMULATED_READ = -(0xefa << 16) + 1 };

static bool is(const struct fi_info *offer, const char *provider)
{
    return !strcmp(offer->fabric_attr->prov_name, provider);
}

static bool holds(const char *variable, const char *value)
{
    const char *present = getenv(variable);
    return present && !strcmp(present, value);
}

void place_offer(struct fi_info *offer)
{
    char *name = offer->domain_attr->name, *mark = name + strcspn(name, "@#");
    if (*mark == '#')
        offer->fabric_attr->name = strdup(mark + 1);
    if (*mark == '@')
        offer->nic->link_attr->network_type = "Ethernet";
    if (*mark == '@' && mark[1]) {
        struct sockaddr_in *source = offer->src_addr = malloc(sizeof *source);
        require(source, "out of memory");
        *source = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = inet_addr(mark + 1)};
        offer->src_addrlen = sizeof *source;
        offer->addr_format = FI_SOCKADDR_IN;
    }
    *mark = '\0';
}

void answer_hints(struct fi_info *offer, const struct fi_info *hints, uint32_t version)
{
    offer->caps = hints->caps;
    offer->tx_attr->op_flags = hints->tx_attr->op_flags;
    offer->fabric_attr->api_version = version;
    if (is(offer, "efa"))
        offer->domain_attr->mr_mode |= hints->domain_attr->mr_mode & FI_MR_LOCAL;
}

static void check_omni_path(const struct fi_info *offer)
{
    const char *nic = offer->domain_attr->name, *patience = getenv("MEP_CONNECT_TIMEOUT");
    if (is(offer, "opx")) {
        require(offer->tx_attr->op_flags & FI_COMPLETION, "a read would never complete");
        require(strncmp(nic, "hfi1_", 5) != 0 || holds("FI_OPX_HFI_SELECT", nic + 5),
                "the context would be on whichever unit opx likes");
    } else {
        require(holds("FI_PSM2_CONN_TIMEOUT", !patience                  ? "60"
                                              : !strcmp(patience, "off") ? "0"
                                                                         : patience),
                "a connection would abort at the provider's own time-out");
    }
    FILE *keys = getenv("STRICT_UUIDS") ? fopen(getenv("STRICT_UUIDS"), "a") : NULL;
    if (keys) {
        fprintf(keys, "%s\n", getenv(is(offer, "opx") ? "FI_OPX_UUID" : "FI_PSM2_UUID"));
        fclose(keys);
    }
}

int check_setup(const struct fi_info *offer)
{
    require(offer->nic, "the offer is for any unit");
    require(offer->nic->link_attr->state == FI_LINK_UP, "the NIC is down");
    if (is(offer, "opx") || is(offer, "psm2"))
        check_omni_path(offer);
    if (is(offer, "opx") || is(offer, "efa"))
        require((offer->caps & (FI_LOCAL_COMM | FI_REMOTE_COMM)) == FI_REMOTE_COMM,
                "it would poll shared memory of its own");
    if (is(offer, "efa")) {
        require(!(offer->domain_attr->mr_mode & FI_MR_LOCAL), "its cache would be off");
        require(offer->fabric_attr->api_version >= FI_VERSION(1, 18), "it would not use RDMA");
    }
    if (is(offer, "cxi"))
        require(holds("FI_CXI_RX_MATCH_MODE", "hybrid"), "many senders could exhaust the NIC");
    if (is(offer, "verbs;ofi_rxm") && holds("FI_OFI_RXM_USE_SRX", "1"))
        require(!getenv("FI_OFI_RXM_MSG_RX_SIZE"), "the shared queue is cut");
    return holds("STRICT_REFUSES", offer->fabric_attr->prov_name) ? -FI_ENOSYS : 0;
}

int get_option(struct fid *fid, int level, int option, void *value, size_t *bytes)
{
    if (strcmp(DOMAIN_OF(fid, ep)->rules->name, "efa") != 0 || level != FI_OPT_ENDPOINT ||
        option != EFA_EMULATED_READ)
        return -FI_ENOPROTOOPT;
    require(*bytes >= sizeof(bool), "an option has no room");
    *(bool *)value = getenv("STRICT_EMULATES");
    *bytes = sizeof(bool);
    return 0;
}
