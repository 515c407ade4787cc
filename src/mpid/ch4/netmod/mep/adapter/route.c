#include "adapter/route.h"

#include "engine/wait.h"

static bool is_unordered(const MPIR_Comm *comm)
{
    return comm->hints[MPIR_COMM_HINT_NO_ANY_TAG] || comm->hints[MPIR_COMM_HINT_ALLOW_OVERTAKING];
}

static bool has_no_wildcards(const MPIR_Comm *comm)
{
    return comm->hints[MPIR_COMM_HINT_NO_ANY_TAG] && comm->hints[MPIR_COMM_HINT_NO_ANY_SOURCE];
}

static struct mep_spread *attach(MPIR_Comm *comm, struct mep_spread *spread)
{
    spread->is_unordered = is_unordered(comm);
    /* Release, paired with the acquire in mep_comm_spread, for the object. */
    atomic_store_explicit(&mep_comm_of(comm)->spread, spread, memory_order_release);
    return spread;
}

/* Returns the communicator's object, or else NULL with `home` entered. */
static struct mep_spread *look_at_home(MPIR_Comm *comm, struct mep_endpoint *home, uint32_t peer,
                                       struct mep_key key)
{
    mep_endpoint_enter(home);
    /* The two groups of an intercommunicator have a context and a home each. */
    if (comm->comm_kind != MPIR_COMM_KIND__INTRACOMM)
        return NULL;
    struct mep_spread *spread = mep_spread_find(home, key.context);
    if (!spread) {
        enum mep_spread_rule rule =
            mep_spread_consider(home, key.context, peer, key.tag, has_no_wildcards(comm));
        if (!rule || mep_comm_has_dynamic(comm))
            return NULL;
        spread = mep_spread_open(home, key.context);
        spread->wanted = rule;
    }
    attach(comm, spread);
    mep_endpoint_leave(home);
    return spread;
}

struct mep_endpoint *mep_route_shared_send(MPIR_Comm *comm, uint32_t peer, struct mep_key *key,
                                           size_t quick_bytes)
{
    struct mep_endpoint *home = mep_comm_of(comm)->sender;
    struct mep_spread *spread = mep_comm_spread(comm);
    if (!spread && !(spread = look_at_home(comm, home, peer, *key)))
        return home;
    return mep_spread_enter_to_send(spread, peer, key, quick_bytes);
}

struct mep_endpoint *mep_route_shared_receive(MPIR_Comm *comm, struct mep_key *key)
{
    struct mep_endpoint *home = mep_comm_of(comm)->receiver;
    uint32_t peer = key->source == MPI_ANY_SOURCE ? UINT32_MAX : mep_comm_peer(comm, key->source);
    struct mep_spread *spread = mep_comm_spread(comm);
    if (!spread && !(spread = look_at_home(comm, home, peer, *key)))
        return home;
    return mep_spread_enter_to_receive(spread, peer, key);
}

static int await_gather(const struct mep_spread *spread, uint64_t deadline_ns)
{
    struct mep_wait wait = {0};
    int error = MPI_SUCCESS;
    while (!error && atomic_load(&spread->is_gathering) && mep_now_ns() < deadline_ns)
        error = mep_progress_round(&wait, mep_endpoint_bit(spread->home->index));
    return error;
}

int mep_route_outwait_gather(MPIR_Comm *comm)
{
    const struct mep_spread *spread = mep_comm_spread(comm);
    uint64_t deadline_ns = spread->gather_began_ns + MEP_SECOND_NS;
    mep_endpoint_leave(spread->home);
    return await_gather(spread, deadline_ns);
}

int mep_route_heed_hints(MPIR_Comm *comm)
{
    struct mep_spread *spread = mep_comm_spread(comm);
    if (!spread)
        return MPI_SUCCESS;
    mep_endpoint_enter(spread->home);
    bool needs_stamps = spread->is_unordered && !is_unordered(comm);
    attach(comm, spread);
    if (needs_stamps)
        mep_spread_gather(spread);
    mep_endpoint_leave(spread->home);
    return needs_stamps ? await_gather(spread, MEP_NEVER) : MPI_SUCCESS;
}

void mep_route_close(MPIR_Comm *comm)
{
    struct mep_spread *spread = atomic_exchange(&mep_comm_of(comm)->spread, NULL);
    /* MPI_COMM_WORLD may outlast the endpoints. */
    if (spread && mep_job.endpoint_count) {
        struct mep_endpoint *home = spread->home;
        mep_endpoint_enter(home);
        mep_spread_close(spread);
        mep_endpoint_leave(home);
    }
}
