/* As long as one thread makes all the calls, other endpoints borrow port 0, since a port costs
 * memory, descriptors and one of the NIC's contexts. Once a second thread has been seen, each opens
 * its own at its next use, and wireup.c moves its connections there. */
#include "engine/background.h"
#include "engine/owner.h"
#include "transport/net/conn.h"
#include "transport/net/pool.h"
#include "util/openmp.h"
#include "util/trace.h"

/* All relaxed: whoever sees it late only borrows for a little longer. */
static bool has_seen_threads(const struct mep_net_link *link)
{
    struct mep_network *network = link->network;
    if (atomic_load_explicit(&network->has_threads, memory_order_relaxed))
        return true;
    struct mep_thread *user =
        atomic_load_explicit(&link->base.endpoint->lock.claimant, memory_order_relaxed);
    struct mep_thread *first = atomic_load_explicit(&network->first_user, memory_order_relaxed);
    if (!user || user == first ||
        (!first && atomic_compare_exchange_strong(&network->first_user, &first, user)) ||
        user == first)
        return false;
    atomic_store_explicit(&network->has_threads, true, memory_order_relaxed);
    return true;
}

/* A NIC pins a port's buffers where they are first touched, so the port waits for its thread. */
static bool awaits_its_thread(const struct mep_net_link *link)
{
    if (!mep_settings.thread_split || mep_settings.thread_runtime != MEP_RUNTIME_OPENMP)
        return false;
    struct mep_thread *user =
        atomic_load_explicit(&link->base.endpoint->lock.claimant, memory_order_relaxed);
    return !user || mep_is_background_thread ||
           (user == atomic_load_explicit(&link->network->first_user, memory_order_relaxed) &&
            mep_openmp_thread() < 0);
}

static void end_loan(struct mep_net_link *link)
{
    if (link->frame)
        mep_port_return_frame(link->network->first_port, link->frame);
    link->frame = NULL;
    link->borrows = false;
    unsigned keeper = link->base.endpoint->index;
    atomic_compare_exchange_strong(&link->network->keeper, &keeper, 0);
}

struct mep_port *mep_net_open_port(struct mep_endpoint *endpoint)
{
    struct mep_net_link *link = endpoint->job->network->links[endpoint->index];
    if (link->borrows)
        end_loan(link);
    else if (mep_net_port(&link->base))
        return mep_net_port(&link->base);
    unsigned home = mep_rail_home(&link->network->rails, endpoint->index);
    struct mep_port *port =
        mep_pool_assign(link->network, endpoint->index, home,
                        mep_rail_nic(&link->network->rails, endpoint->index, home));
    /* Release, paired with the acquire in mep_net_peek, for its contents. */
    atomic_store_explicit(&link->port, port, memory_order_release);
    MEP_TRACE(MEP_TRACE_PORT, "endpoint %u %s port %u", endpoint->index,
              mep_port_index(port) == endpoint->index ? "has" : "shares", mep_port_index(port));
    if (mep_port_index(port) == endpoint->index) {
        size_t bytes;
        void *frames = mep_port_memory(port, &bytes);
        mep_owner_add_memory(endpoint, frames, bytes);
    }
    /* Nothing watches a new port. */
    mep_background_summon(endpoint, MEP_PACE_SLOW);
    return port;
}

bool mep_loan_renew(struct mep_net_link *link)
{
    if (!mep_net_port(&link->base)) {
        MEP_TRACE(MEP_TRACE_PORT, "endpoint %u borrows port 0", link->base.endpoint->index);
        link->borrows = true;
        atomic_store_explicit(&link->port, link->network->first_port, memory_order_release);
    }
    if (has_seen_threads(link) && !awaits_its_thread(link))
        mep_net_open_port(link->base.endpoint);
    return link->borrows;
}

void mep_loan_note_poll(struct mep_net_link *link)
{
    const struct mep_endpoint *endpoint = link->base.endpoint;
    unsigned visits = mep_count_of(&endpoint->visits);
    if (visits == link->polled_visits || mep_is_background_thread)
        return;
    link->polled_visits = visits;
    mep_loan_renew(link);
    if (mep_net_port(&link->base) == link->network->first_port &&
        mep_count_of(&link->network->keeper) != endpoint->index)
        atomic_store_explicit(&link->network->keeper, endpoint->index, memory_order_relaxed);
}

bool mep_loan_is_kept_by_another(const struct mep_net_link *link)
{
    const struct mep_endpoint *endpoint = link->base.endpoint;
    return mep_count_of(&link->network->keeper) != endpoint->index &&
           !mep_count_of(&endpoint->retained) && !mep_count_of(&endpoint->task_count);
}
