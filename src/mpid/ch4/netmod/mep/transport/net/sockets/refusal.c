#include "transport/net/sockets/refusal.h"

#include "engine/endpoint.h"
#include "transport/net/port.h"
#include "transport/net/sockets/probe.h"
#include <errno.h>
#include <unistd.h>

/* Silence may be a peer with too many connections waiting, but an error that lasts this long is no
 * accident. */
enum { ERROR_PATIENCE_S = 10, MAX_PAUSE_S = 1024, LOOK_NS = 10000000 };

void mep_refusal_clear(struct mep_refusal *refusal)
{
    if (refusal->knock)
        close(refusal->knock - 1);
    *refusal = (struct mep_refusal){0};
}

/* Returns 0 if the peer's host has answered, else a negative errno. */
static int knock(struct mep_refusal *refusal, const union mep_ip *from, const union mep_ip *to)
{
    if (!refusal->knock) {
        int begun = mep_probe_begin(from, to);
        /* Our own shortage says nothing about the peer. */
        if (begun < 0)
            return begun == -EMFILE || begun == -ENFILE || begun == -EADDRINUSE ? 0 : begun;
        refusal->knock = begun + 1;
    }
    int result = mep_probe_result(refusal->knock - 1, 0);
    if (result != -EINPROGRESS) {
        close(refusal->knock - 1);
        refusal->knock = 0;
    }
    return result;
}

static _Noreturn void give_up(uint32_t peer, const struct mep_nic *nic, const union mep_ip *to,
                              int error)
{
    char host[MEP_IP_NAME_BYTES];
    mep_die("rank %u at %s cannot be reached through %s: %s; MEP_NIC chooses another NIC", peer,
            mep_ip_name(to, host), nic->name, strerror(error == -EINPROGRESS ? ETIMEDOUT : -error));
}

static void warn(const struct mep_network *network, uint32_t peer, const struct mep_nic *nic)
{
    static atomic_bool warned;
    if (!atomic_exchange(&warned, true))
        mep_say("rank %u: rank %u has not answered on %s (%s) for %d s: it is outside MPI, or that "
                "NIC does not lead to it",
                network->job->rank, peer, network->title, nic->name,
                (int)mep_settings.connect_timeout);
}

void mep_refusal_examine(struct mep_refusal *refusal, struct mep_port *port, uint32_t peer,
                         uint64_t route)
{
    const struct mep_network *network = mep_port_network(port);
    uint64_t now = mep_now_ns();
    if (!refusal->next_ns)
        *refusal = (struct mep_refusal){.next_ns = now + MEP_SECOND_NS, .pause_s = 1};
    /* A connection to another job has a time limit of MPI's. */
    if (now < refusal->next_ns || mep_is_dynamic(network->job, peer) ||
        mep_settings.connect_timeout == MEP_AUTO || atomic_load(&network->expects_departures))
        return;

    const struct mep_nic *nic = &network->nics[mep_port_nic(port)];
    /* Looks are at most a second apart. Any longer time is our own absence, not its silence. */
    if (refusal->failed_ns)
        refusal->silent_ns += mep_min(now - refusal->failed_ns, MEP_SECOND_NS);
    refusal->failed_ns = now;
    uint64_t waited_s = refusal->silent_ns / MEP_SECOND_NS;
    uint64_t patience_s = (uint64_t)mep_settings.connect_timeout;
    union mep_ip to;
    refusal->next_ns = now + MEP_SECOND_NS;
    if (!mep_port_locate(port, route, &to)) {
        if (waited_s >= patience_s)
            warn(network, peer, nic);
        return;
    }
    int error = knock(refusal, &nic->ip, &to);
    if (!error) {
        /* Each knock takes a place in the queue of a peer that does not accept. */
        refusal->pause_s = mep_min(2 * refusal->pause_s, MAX_PAUSE_S);
        refusal->next_ns = now + refusal->pause_s * MEP_SECOND_NS;
        refusal->failed_ns = refusal->silent_ns = 0;
    } else if (error == -EINPROGRESS || error == -ETIMEDOUT) {
        refusal->next_ns = now + LOOK_NS;
        if (waited_s >= patience_s)
            give_up(peer, nic, &to, error);
    } else if (waited_s >= mep_min(patience_s, ERROR_PATIENCE_S)) {
        give_up(peer, nic, &to, error);
    }
}
