/* Brings the network up: the driver, the NICs and port 0. */
#include "boot/addresses.h"
#include "boot/choice.h"
#include "boot/lookup.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void mep_net_unload(struct mep_network *network)
{
    mep_pool_stop(network);
    mep_routes_stop(network);
    mep_addresses_stop(network);
    mep_dynamic_peers_stop(network);
    mep_lookup_stop(network);
    network->driver->stop(network);
    free(network);
}

/* The same for the ranks of one host that have the same NICs. */
static uint64_t digest_of_nics(const struct mep_network *network)
{
    char text[MEP_MESSAGE_BYTES] = "";
    gethostname(text, sizeof text - 1);
    uint64_t digest = mep_hash(text);
    mep_nics_names(network->nics, mep_rails_nics(&network->rails), text, sizeof text);
    const union mep_ip *ip = &network->nics[mep_nics_first(mep_rails_nics(&network->rails))].ip;
    return digest + 3 * mep_hash(text) + ip->v4.sin_addr.s_addr;
}

int mep_net_start(struct mep_job *job, const char *name, size_t peers, bool here,
                  struct mep_net_card *card, struct mep_problem *problem)
{
    struct mep_network *network =
        mep_net_choose(&(struct mep_net_request){job, name, peers, here, .alone = false}, problem);
    if (!network)
        return -ENODEV;
    job->network = network;
    if (network->first_port)
        card->address_bytes = mep_port_address(network->first_port)->bytes;
    else
        *card = (struct mep_net_card){.nics = digest_of_nics(network),
                                      .subnets = network->rails.plane_count};
    return 0;
}

int mep_net_start_alone(struct mep_job *job, const char *name, size_t peers, bool here,
                        struct mep_problem *problem)
{
    struct mep_network *network =
        mep_net_choose(&(struct mep_net_request){job, name, peers, here, .alone = true}, problem);
    /* Other threads may look for the job's network, so it gets only one that works. */
    if (network)
        job->network = network;
    return network ? 0 : -ENODEV;
}

void mep_net_nic_names(const struct mep_network *network, char *text, size_t room)
{
    unsigned first = mep_port_nic(network->first_port);
    uint32_t others = mep_rails_nics(&network->rails) & ~mep_nic_bit(first);
    size_t used =
        (size_t)snprintf(text, room, "%s%s", network->nics[first].name, others ? "," : "");
    if (used < room)
        mep_nics_names(network->nics, others, text + used, room - used);
}
