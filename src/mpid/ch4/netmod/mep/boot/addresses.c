#include "boot/addresses.h"

#include "boot/table.h"
#include "engine/wait.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "transport/net/net.h"
#include "transport/net/nic/subnets.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include <stdlib.h>

/* The check of connectivity has 0. */
enum { TABLE_TAG = 1 };

static void look_up(const struct mep_network *network, uint32_t peer, struct mep_address *address)
{
    memcpy(address, mep_table_entry(network->addresses, peer), network->addresses->entry_bytes);
}

static void keep_longer(void *into, const void *other)
{
    if (*(const uint32_t *)other > *(uint32_t *)into)
        *(uint32_t *)into = *(const uint32_t *)other;
}

/* Returns the length of the longest address. */
static uint32_t choose_nics(struct mep_network *network, struct mep_bootstrap *bootstrap,
                            const struct mep_net_card *own, unsigned subnets)
{
    struct mep_problem problem;
    network->rails.place = mep_bootstrap_count_alike(bootstrap, own->nics);
    if (subnets > 1)
        mep_subnets_agree(network, bootstrap);
    if (!own->address_bytes && mep_pool_open_first(network, &problem))
        mep_die("%s", problem.text);
    uint32_t longest = mep_port_address(network->first_port)->bytes;
    mep_bootstrap_reduce(bootstrap, &longest, sizeof longest, keep_longer);
    return longest;
}

static bool travels_by_network(const struct mep_bootstrap *bootstrap)
{
    return bootstrap->mapping->node_count > MEP_FEW_NODES;
}

void mep_addresses_exchange(struct mep_network *network, struct mep_bootstrap *bootstrap,
                            const struct mep_net_card *own, const struct mep_summary *all)
{
    uint32_t longest =
        all->subnets ? choose_nics(network, bootstrap, own, all->subnets) : all->address_bytes;
    struct mep_table *table = network->addresses = mep_alloc(sizeof *table);
    *table = mep_table_open(bootstrap, mep_port_address(network->first_port),
                            offsetof(struct mep_address, name) + mep_round_up(longest, 8));
    if (travels_by_network(bootstrap))
        mep_table_read_neighbours(table, bootstrap);
    else
        mep_table_read(table, bootstrap, true);
    mep_routes_start(network, look_up);
}

struct transfer {
    struct mep_op op;
    struct mep_task timeout;
    const struct mep_network *network;
    uint32_t peer;
    atomic_bool ended;
};

static void note_end(struct mep_op *op)
{
    atomic_store(&MEP_CONTAINER(op, struct transfer, op)->ended, true);
}

static int time_out(struct mep_task *task)
{
    const struct transfer *transfer = MEP_CONTAINER(task, struct transfer, timeout);
    if (atomic_load(&transfer->ended))
        return 0;
    char nics[MEP_MESSAGE_BYTES / 2];
    mep_net_nic_names(transfer->network, nics, sizeof nics);
    mep_die("rank %u, or one that it waits for, cannot be reached through %s (%s): no answer in "
            "%d s; MEP_NIC chooses other NICs",
            transfer->peer, nics, transfer->network->title, (int)mep_settings.connect_timeout);
}

static void move(void *network, uint32_t peer, void *data, size_t bytes, bool sends)
{
    struct transfer transfer = {.op = {.data = data, .bytes = bytes, .done = note_end},
                                .timeout.run = time_out,
                                .network = network,
                                .peer = peer};
    struct mep_job *job = transfer.network->job;
    struct mep_endpoint *endpoint = job->endpoints[0];
    struct mep_key key = {MEP_CONNECTIVITY_CONTEXT, (int)(sends ? job->rank : peer), TABLE_TAG};
    mep_endpoint_enter(endpoint);
    if (sends) {
        transfer.op.entry.key = key;
        mep_send(endpoint, peer, &transfer.op);
        endpoint->bytes_sent -= bytes;
    } else {
        mep_receive(endpoint, &transfer.op, key);
    }
    if (mep_settings.connect_timeout != MEP_AUTO)
        mep_task_post_at(endpoint, &transfer.timeout,
                         mep_now_ns() + (uint64_t)mep_settings.connect_timeout * MEP_SECOND_NS);
    mep_endpoint_leave(endpoint);
    for (struct mep_wait wait = {0}; !atomic_load(&transfer.ended);)
        mep_wait_round(job, &wait, mep_endpoint_bit(0), 0);
    mep_endpoint_enter(endpoint);
    mep_task_cancel(endpoint, &transfer.timeout);
    mep_endpoint_leave(endpoint);
}

bool mep_addresses_spread(struct mep_network *network, const struct mep_bootstrap *bootstrap)
{
    if (travels_by_network(bootstrap))
        mep_table_spread(network->addresses, bootstrap, move, network);
    return travels_by_network(bootstrap);
}

void mep_addresses_seal(const struct mep_network *network)
{
    mep_table_seal(network->addresses);
}

void mep_addresses_stop(struct mep_network *network)
{
    if (network->addresses)
        mep_table_close(network->addresses);
    free(network->addresses);
}
