/* Brings the network up: the driver, port 0, and the addresses of all ranks' ports 0. */
#include "net/conn.h"
#include "net/net.h"
#include "net/pool.h"

struct mep_network mep_network;

int mep_net_start(const char *job, size_t peers, struct mep_net_card *card,
                  struct mep_problem *problem)
{
    bool ucx =
        mep_settings.fabrics == MEP_FABRICS_SHM_UCX || mep_settings.fabrics == MEP_FABRICS_UCX;
    mep_network = (struct mep_network){.driver = ucx ? &mep_ucx_driver : &mep_ofi_driver};
    mep_port_expect_departures(false);
    int error = mep_network.driver->start(job, problem);
    if (!error)
        error = mep_pool_start(peers, problem);
    if (!error && card) {
        const struct mep_address *address = mep_port_address(mep_pool_first());
        card->address_bytes = address->bytes;
        memcpy(card->address, address->name, sizeof card->address);
    }
    return error;
}

void mep_net_meet(const struct mep_net_card cards[], mep_gather_fn *gather)
{
    size_t longest = 0;
    for (uint32_t rank = 0; rank < mep_job.size; rank++)
        longest = cards[rank].address_bytes > longest ? cards[rank].address_bytes : longest;
    size_t stride = offsetof(struct mep_address, name) + mep_round_up(longest, 8);
    if (longest > sizeof cards->address) {
        mep_greet_start(gather(mep_port_address(mep_pool_first()), stride), stride);
        return;
    }
    char *addresses = mep_alloc(mep_job.size * stride);
    for (uint32_t rank = 0; rank < mep_job.size; rank++)
        memcpy(addresses + rank * stride, &cards[rank].address_bytes, stride);
    mep_greet_start(addresses, stride);
}
