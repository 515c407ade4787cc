/* Later on, a peer that is out of reach looks like one that computes, unless it has a TCP socket to
 * probe. Only at start are all ranks known to be inside MPI, so each then sends the next one a
 * message. One ring through all ranks shows that their NICs are on one network. */
#include "boot/rank_map.h"
#include "engine/wait.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "transport/net/net.h"
#include "transport/net/nic/rails.h"
#include <sys/mman.h>

enum { ROOM_BYTES = MEP_MAX_RAILS * MEP_MIN_STRIPE_BYTES };

struct call {
    struct mep_op op;
    uint32_t peer;
    atomic_bool ended;
};

static void note_end(struct mep_op *op)
{
    atomic_store(&MEP_CONTAINER(op, struct call, op)->ended, true);
}

struct exchange {
    struct call out, in;
    struct mep_task timeout;
    const struct mep_network *network;
};

static bool has_ended(const struct exchange *exchange)
{
    return atomic_load(&exchange->out.ended) && atomic_load(&exchange->in.ended);
}

static int time_out(struct mep_task *task)
{
    const struct exchange *exchange = MEP_CONTAINER(task, struct exchange, timeout);
    if (has_ended(exchange))
        return 0;
    char nics[MEP_MESSAGE_BYTES / 2];
    mep_net_nic_names(exchange->network, nics, sizeof nics);
    mep_die("rank %u cannot be reached through %s (%s): no answer in %d s; MEP_NIC chooses other "
            "NICs",
            atomic_load(&exchange->out.ended) ? exchange->in.peer : exchange->out.peer, nics,
            exchange->network->title, (int)mep_settings.connect_timeout);
}

bool mep_net_check_connectivity(struct mep_job *job, const struct mep_rank_map *nodes)
{
    if (job->network->uses_sockets)
        return false;
    unsigned rails[MEP_MAX_RAILS], stripes = mep_rails_list(&job->network->rails, 0, rails);
    struct mep_key key = {MEP_CONNECTIVITY_CONTEXT, 0, 0};
    char *room = mep_alloc_pages(2 * (size_t)ROOM_BYTES);
    struct exchange exchange = {
        .in.op = {.data = room, .bytes = ROOM_BYTES, .done = note_end},
        /* With several rails it is long enough to try each. */
        .out.op = {.entry.key = key,
                   .data = room + ROOM_BYTES,
                   .bytes = stripes > 1 ? (size_t)stripes * MEP_MIN_STRIPE_BYTES : 0,
                   .done = note_end,
                   .synchronous = true},
        .timeout.run = time_out,
        .network = job->network};
    exchange.in.peer = mep_rank_map_neighbour(nodes, job->rank, false);
    exchange.out.peer = mep_rank_map_neighbour(nodes, job->rank, true);

    struct mep_endpoint *endpoint = job->endpoints[0];
    mep_endpoint_enter(endpoint);
    mep_receive(endpoint, &exchange.in.op, key);
    mep_send(endpoint, exchange.out.peer, &exchange.out.op);
    endpoint->bytes_sent -= exchange.out.op.bytes;
    mep_task_post_at(endpoint, &exchange.timeout,
                     mep_now_ns() + (uint64_t)mep_settings.connect_timeout * MEP_SECOND_NS);
    mep_endpoint_leave(endpoint);
    for (struct mep_wait wait = {0}; !has_ended(&exchange);)
        mep_wait_round(job, &wait, mep_endpoint_bit(0), 0);
    mep_endpoint_enter(endpoint);
    mep_task_cancel(endpoint, &exchange.timeout);
    mep_endpoint_leave(endpoint);
    munmap(room, 2 * (size_t)ROOM_BYTES);
    return true;
}
