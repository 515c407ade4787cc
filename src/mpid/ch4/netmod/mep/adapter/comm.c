/* The life of a communicator. None of this may communicate: MPI_Comm_idup runs it
 * inside progress. */
#include "adapter/route.h"

#include "binding/memory_kinds.h"
#include "engine/owner.h"
#include "mep_topology.h"

void mep_comm_assign(MPIR_Comm *comm, unsigned sender, unsigned receiver)
{
    mep_comm_of(comm)->sender = mep_job.endpoints[sender];
    mep_comm_of(comm)->receiver = mep_job.endpoints[receiver];
}

static bool map_has_dynamic(const MPIDI_rank_map_t *map)
{
    if (map->mode != MPIDI_RANK_MAP_MLUT)
        return map->mode != MPIDI_RANK_MAP_NONE && map->avtid != 0;
    for (int i = 0; i < map->size; i++) {
        if (map->irreg.mlut.gpid[i].avtid != 0)
            return true;
    }
    return false;
}

bool mep_comm_has_dynamic(MPIR_Comm *comm)
{
    return map_has_dynamic(&MPIDI_COMM(comm, map)) || map_has_dynamic(&MPIDI_COMM(comm, local_map));
}

int mep_comm_commit(MPIR_Comm *comm)
{
    *mep_comm_of(comm) = (struct mep_comm){.state = MEP_COMM_FRESH,
                                           .ranks_are_peers = MPIDI_COMM(comm, map).mode ==
                                                              MPIDI_RANK_MAP_DIRECT_INTRA};
    if (mep_comm_has_dynamic(comm)) {
        mep_comm_assign(comm, 0, 0);
        mep_context_move(comm, 0);
    } else {
        mep_comm_assign(comm, mep_context_endpoint(comm->context_id),
                        mep_context_endpoint(comm->recvcontext_id));
    }
    return MPI_SUCCESS;
}

int mep_comm_freed(MPIR_Comm *comm)
{
    mep_kinds_forget(comm->handle);
    mep_team_free(comm);
    mep_route_close(comm);
    return MPI_SUCCESS;
}

/* A persistent request may start after the user has freed its communicator. That stays retired. */
void mep_comm_open(MPIR_Comm *comm)
{
    enum mep_comm_state fresh = MEP_COMM_FRESH;
    atomic_compare_exchange_strong(&mep_comm_of(comm)->state, &fresh, MEP_COMM_OPEN);
}

uint32_t mep_comm_look_up(MPIR_Comm *comm, int rank)
{
    int table = 0, entry = 0;
    MPIDIU_comm_rank_to_pid(comm, rank, &entry, &table);
    return mep_peer_at(table, entry);
}

uint32_t mep_comm_look_up_local(MPIR_Comm *comm, int rank)
{
    int table = 0, entry = 0;
    MPIDIU_comm_rank_to_pid_local(comm, rank, &entry, &table);
    return mep_peer_at(table, entry);
}

/* Relaxed: it was made with the communicator. */
MPIR_Topology *mep_hook_topology_recall(const MPIR_Comm *comm)
{
    return atomic_load_explicit(&mep_comm_of(comm)->topology, memory_order_relaxed);
}

MPIR_Topology *mep_hook_topology_note(MPIR_Comm *comm, MPIR_Topology *topology)
{
    atomic_store_explicit(&mep_comm_of(comm)->topology, topology, memory_order_relaxed);
    return topology;
}

static void release_spares(MPIR_Comm *comm, const struct mep_endpoint *held)
{
    int *spares = mep_comm_spares(comm, held);
    /* The caller's own reference keeps the count above zero. */
    if (*spares)
        MPL_atomic_fetch_sub_int(&comm->ref_count, *spares);
    *spares = 0;
}

void mep_hook_comm_retire(MPIR_Comm *comm)
{
    struct mep_comm *ours = mep_comm_of(comm);
    mep_endpoint_enter(ours->receiver);
    atomic_store(&ours->state, MEP_COMM_RETIRED);
    release_spares(comm, ours->receiver);
    mep_context_sweep(ours->receiver);
    mep_spread_sweep(ours->receiver, mep_context_is_past);
    mep_endpoint_leave(ours->receiver);
    for (unsigned i = 0; mep_comm_spread(comm) && i < mep_job.endpoint_count; i++) {
        mep_lock_acquire(&mep_job.endpoints[i]->lock);
        release_spares(comm, mep_job.endpoints[i]);
        mep_lock_release(&mep_job.endpoints[i]->lock);
    }
    if (mep_settings.thread_split && mep_context_users(ours->receiver->index) == 1)
        mep_owner_reset(ours->receiver);
}
