/* Brings the network up: the driver, the NICs, port 0, and the addresses of all ranks' ports 0.
 * A job whose ranks have one NIC each needs no exchange but that of their cards. */
#include "boot/choice.h"
#include "boot/lookup.h"
#include "transport/net/conn.h"
#include "transport/net/nic/subnets.h"
#include "transport/net/pool.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void mep_net_unload(struct mep_network *network)
{
    mep_pool_stop(network);
    mep_wireup_stop(network);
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

static void write_address(const struct mep_network *network, struct mep_net_card *card)
{
    const struct mep_address *address = mep_port_address(network->first_port);
    card->address_bytes = address->bytes;
    card->probe_target = address->probe_target;
    memcpy(card->address, address->name, sizeof card->address);
}

int mep_net_start(struct mep_job *job, const char *name, size_t peers, bool here,
                  struct mep_net_card *card, struct mep_problem *problem)
{
    struct mep_network *network = job->network =
        mep_net_choose(&(struct mep_net_request){job, name, peers, here, .alone = false}, problem);
    if (!network)
        return -ENODEV;
    if (network->first_port)
        write_address(network, card);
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

static void learn_addresses(struct mep_network *network, const struct mep_net_card cards[],
                            mep_gather_fn *gather)
{
    const struct mep_job *job = network->job;
    size_t longest = 0;
    for (uint32_t rank = 0; rank < job->size; rank++)
        longest = cards[rank].address_bytes > longest ? cards[rank].address_bytes : longest;
    size_t stride = offsetof(struct mep_address, name) + mep_round_up(longest, 8);
    if (longest > sizeof cards->address) {
        mep_wireup_start(network, gather(mep_port_address(network->first_port), stride), stride);
        return;
    }
    char *addresses = mep_alloc(job->size * stride);
    for (uint32_t rank = 0; rank < job->size; rank++)
        memcpy(addresses + rank * stride, &cards[rank], stride);
    mep_wireup_start(network, addresses, stride);
}

void mep_net_meet(struct mep_network *network, const struct mep_net_card cards[],
                  mep_gather_fn *gather)
{
    const struct mep_job *job = network->job;
    struct mep_net_card own = cards[job->rank];
    unsigned subnets = 0;
    for (uint32_t rank = 0; rank < job->size; rank++) {
        if (cards[rank].address_bytes)
            continue;
        subnets = cards[rank].subnets > subnets ? cards[rank].subnets : subnets;
        network->rails.place +=
            rank < job->rank && !own.address_bytes && cards[rank].nics == own.nics;
    }
    if (!subnets) {
        learn_addresses(network, cards, gather);
        return;
    }
    struct mep_problem problem;
    if (subnets > 1)
        mep_subnets_agree(network, gather);
    if (!own.address_bytes && mep_pool_open_first(network, &problem))
        mep_die("%s", problem.text);
    write_address(network, &own);
    struct mep_net_card *complete = gather(&own, sizeof own);
    learn_addresses(network, complete, gather);
    free(complete);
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
