/* Brings the network up: the driver, the NICs, port 0, and the addresses of all ranks' ports 0.
 * A job whose ranks have one NIC each needs no exchange but that of their cards. */
#include "transport/net/conn.h"
#include "transport/net/nic/subnets.h"
#include "transport/net/pool.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int mep_net_load(const struct mep_driver *driver, const char *job, struct mep_problem *problem)
{
    mep_network = (struct mep_network){.driver = driver};
    int error = driver->start(job, problem);
    if (!error && (error = mep_rails_find(problem)))
        driver->stop();
    return error;
}

/* The same for the ranks of one host that have the same NICs. */
static uint64_t digest_of_nics(void)
{
    char text[MEP_MESSAGE_BYTES] = "";
    gethostname(text, sizeof text - 1);
    uint64_t digest = mep_hash(text);
    mep_nics_names(mep_network.nics, mep_rails_nics(), text, sizeof text);
    const union mep_ip *ip = &mep_network.nics[mep_nics_first(mep_rails_nics())].ip;
    return digest + 3 * mep_hash(text) + ip->v4.sin_addr.s_addr;
}

static void write_address(struct mep_net_card *card)
{
    const struct mep_address *address = mep_port_address(mep_pool_first());
    card->address_bytes = address->bytes;
    card->door = address->door;
    memcpy(card->address, address->name, sizeof card->address);
}

static int start(const char *job, size_t peers, struct mep_problem *problem)
{
    bool ucx =
        mep_settings.fabrics == MEP_FABRICS_SHM_UCX || mep_settings.fabrics == MEP_FABRICS_UCX;
    mep_port_expect_departures(false);
    int error = mep_net_load(ucx ? &mep_ucx_driver : &mep_ofi_driver, job, problem);
    if (!error)
        mep_pool_start(peers);
    return error;
}

static int open_first(struct mep_problem *problem)
{
    int error = mep_pool_open_first(problem);
    if (error)
        mep_network.driver->stop();
    return error;
}

int mep_net_start(const char *job, size_t peers, bool here, struct mep_net_card *card,
                  struct mep_problem *problem)
{
    int error = start(job, peers, problem);
    if (!error && here && mep_network.uses_sockets)
        mep_rails_confine();
    if (!error && mep_nics_count(mep_rails_nics()) > 1)
        *card = (struct mep_net_card){.nics = digest_of_nics(), .subnets = mep_rails.plane_count};
    else if (!error && !(error = open_first(problem)))
        write_address(card);
    return error;
}

int mep_net_start_alone(const char *job, size_t peers, bool here, struct mep_problem *problem)
{
    int error = start(job, peers, problem);
    if (error)
        return error;
    if (here)
        mep_rails_confine();
    mep_rails.plane_count = 1;
    mep_rails.place = mep_job.rank;
    return open_first(problem);
}

static void learn_addresses(const struct mep_net_card cards[], mep_gather_fn *gather)
{
    size_t longest = 0;
    for (uint32_t rank = 0; rank < mep_job.size; rank++)
        longest = cards[rank].address_bytes > longest ? cards[rank].address_bytes : longest;
    size_t stride = offsetof(struct mep_address, name) + mep_round_up(longest, 8);
    if (longest > sizeof cards->address) {
        mep_wireup_start(gather(mep_port_address(mep_pool_first()), stride), stride);
        return;
    }
    char *addresses = mep_alloc(mep_job.size * stride);
    for (uint32_t rank = 0; rank < mep_job.size; rank++)
        memcpy(addresses + rank * stride, &cards[rank], stride);
    mep_wireup_start(addresses, stride);
}

void mep_net_meet(const struct mep_net_card cards[], mep_gather_fn *gather)
{
    struct mep_net_card own = cards[mep_job.rank];
    unsigned subnets = 0;
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        if (cards[rank].address_bytes)
            continue;
        subnets = cards[rank].subnets > subnets ? cards[rank].subnets : subnets;
        mep_rails.place +=
            rank < mep_job.rank && !own.address_bytes && cards[rank].nics == own.nics;
    }
    if (!subnets) {
        learn_addresses(cards, gather);
        return;
    }
    struct mep_problem problem;
    if (subnets > 1)
        mep_subnets_agree(gather);
    if (!own.address_bytes && mep_pool_open_first(&problem))
        mep_die("%s", problem.text);
    write_address(&own);
    struct mep_net_card *complete = gather(&own, sizeof own);
    learn_addresses(complete, gather);
    free(complete);
}

void mep_net_nic_names(char *text, size_t room)
{
    unsigned first = mep_port_nic(mep_pool_first());
    uint32_t others = mep_rails_nics() & ~mep_nic_bit(first);
    size_t used =
        (size_t)snprintf(text, room, "%s%s", mep_network.nics[first].name, others ? "," : "");
    if (used < room)
        mep_nics_names(mep_network.nics, others, text + used, room - used);
}
