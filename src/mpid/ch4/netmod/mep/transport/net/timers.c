/* The timers with which an endpoint notices what no event tells: a dead link, a connection that
 * cannot be accepted, and a peer that is out of reach. */
#include "transport/net/conn.h"
#include "transport/net/pool.h"
#include "transport/net/sockets/probe.h"
#include "util/trace.h"
#include <errno.h>

/* Silence may be a peer with too many connections waiting, but an error that lasts this long is no
 * accident. */
enum { ERROR_PATIENCE_S = 10, MAX_PAUSE_S = 1024 };

/* It covers the ports of all endpoints, since nobody polls those that are idle. */
int mep_net_inspect_ports(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, inspection);
    mep_task_post_at(link->base.endpoint, task, mep_pool_inspect(link->network, mep_now_ns()));
    return 0;
}

static _Noreturn void give_up(uint32_t peer, const struct mep_nic *nic, const union mep_ip *to,
                              int error)
{
    char host[MEP_IP_NAME_BYTES];
    mep_die("rank %u at %s cannot be reached through %s: %s; MEP_NIC chooses another NIC", peer,
            mep_ip_name(to, host), nic->name, strerror(-error));
}

static void warn(struct mep_network *network, uint32_t peer, const struct mep_nic *nic)
{
    if (!atomic_exchange(&network->has_warned_of_silence, true))
        mep_say("rank %u: rank %u has not answered on %s (%s) for %d s: it is outside MPI, or that "
                "NIC does not lead to it",
                network->job->rank, peer, network->title, nic->name,
                (int)mep_settings.connect_timeout);
}

/* Returns how long to wait for the next look. */
static uint64_t look_at_peer(struct mep_net_conn *conn, uint64_t now)
{
    struct mep_network *network = mep_net_of(&conn->base);
    struct mep_refusal *refusal = &conn->refusal;
    const struct mep_nic *nic = &network->nics[mep_port_nic(refusal->port)];
    uint64_t patience_s = (uint64_t)mep_settings.connect_timeout;
    union mep_ip to;
    if (!mep_port_locate(refusal->port, refusal->route, &to)) {
        mep_liveness_count_silence(&refusal->check, now);
        if (refusal->check.silent_ns / MEP_SECOND_NS >= patience_s)
            warn(network, conn->base.peer, nic);
        return MEP_SECOND_NS;
    }
    int error = mep_liveness_step(&refusal->check, &nic->ip, &to, true, now);
    if (!error) {
        /* Each probe takes a place in the queue of a peer that does not accept. */
        refusal->pause_s = mep_min(2 * refusal->pause_s, MAX_PAUSE_S);
        return refusal->pause_s * MEP_SECOND_NS;
    }
    if (refusal->check.silent_ns / MEP_SECOND_NS >=
        (error == -ETIMEDOUT ? patience_s : mep_min(patience_s, ERROR_PATIENCE_S)))
        give_up(conn->base.peer, nic, &to, error);
    return MEP_LIVENESS_STEP_NS;
}

static int examine(struct mep_task *task)
{
    struct mep_net_conn *conn = MEP_CONTAINER(task, struct mep_net_conn, refusal.timer);
    /* The send may have been cancelled. */
    if (!conn->refusal.renewed || atomic_load(&mep_net_of(&conn->base)->expects_departures))
        return 0;
    conn->refusal.renewed = false;
    uint64_t now = mep_now_ns();
    mep_task_post_at(conn->base.endpoint, task, now + look_at_peer(conn, now));
    return 0;
}

void mep_refusal_update(struct mep_net_conn *conn, bool refused, struct mep_port *port,
                        mep_route route)
{
    struct mep_refusal *refusal = &conn->refusal;
    struct mep_endpoint *endpoint = conn->base.endpoint;
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    /* A connection to another job has a time limit of MPI's. */
    if (mep_conn_is_dynamic(&conn->base) || mep_settings.connect_timeout == MEP_AUTO)
        return;
    bool same = refusal->port == port && refusal->route == route;
    if (same && !refused) {
        MEP_TRACE(MEP_TRACE_RETRY, "port %u sends to rank %u again, after %u refusals",
                  mep_port_index(port), conn->base.peer, refusal->count);
        mep_task_cancel(endpoint, &refusal->timer);
        mep_liveness_reset(&refusal->check);
        refusal->port = NULL;
    } else if (refused && !mep_task_is_posted(&refusal->timer)) {
        if (!same) {
            MEP_TRACE(MEP_TRACE_RETRY,
                      "port %u refuses a send to rank %u: it is connecting, or has no room",
                      mep_port_index(port), conn->base.peer);
            mep_liveness_reset(&refusal->check);
            *refusal = (struct mep_refusal){
                .port = port, .route = route, .timer.run = examine, .pause_s = 1};
        }
        refusal->renewed = true;
        mep_task_post_at(endpoint, &refusal->timer, mep_now_ns() + (same ? 0 : MEP_SECOND_NS));
    } else if (same) {
        refusal->renewed = true;
    }
    refusal->count += refused && refusal->port == port && refusal->route == route;
}
