/* Gives a communicator its state for MEP's collectives, and takes it back. */
#include "adapter/coll/collectives.h"

#include "coll/internode/wire.h"

/* Boards cost some tens of microseconds, which a short-lived communicator would not win back. */
enum { CALLS_TO_EARN = 8 };
/* In place of the count of calls, for a communicator that can have no team. */
enum { NEVER = INT_MAX };

_Static_assert(MPIR_FIRST_HCOLL_TAG + MEP_TEAM_TAGS <= MPIR_LAST_HCOLL_TAG,
               "tags that MPICH spares");

/* MPICH's algorithms make the node's communicators, and other jobs may have other rules. */
static bool may_have_team(MPIR_Comm *comm)
{
    return comm->comm_kind == MPIR_COMM_KIND__INTRACOMM && comm->local_size > 1 &&
           comm->hierarchy_kind != MPIR_COMM_HIERARCHY_KIND__NODE &&
           comm->hierarchy_kind != MPIR_COMM_HIERARCHY_KIND__NODE_ROOTS &&
           !mep_comm_has_dynamic(comm);
}

static void map_ranks(struct mep_team *team, MPIR_Comm *comm)
{
    unsigned count = comm->local_size, *hosts = mep_alloc(count * sizeof *hosts);
    team->peers = mep_alloc(count * sizeof *team->peers);
    for (unsigned rank = 0; rank < count; rank++) {
        team->peers[rank] = mep_comm_peer(comm, (int)rank);
        hosts[rank] = MPIR_Process.node_map[team->peers[rank]];
    }
    mep_node_map_build(&team->map, hosts, count, MPIR_Process.num_nodes);
    free(hosts);
    team->rank = comm->rank;
    team->own_node = team->map.nodes[team->rank];
    team->member = mep_node_map_member(&team->map, team->rank);
    team->member_count = mep_node_map_size(&team->map, team->own_node);
    team->waiter.ranks = &team->map.ranks[team->map.starts[team->own_node]];
    team->targets = mep_alloc(team->map.node_count * sizeof *team->targets);
}

/* By the binding and not by the CPU of the moment, so that every run has the same tree. */
static struct mep_place own_place(const struct mep_team *team)
{
    /* Two ranks have only one tree, and loading the topology takes milliseconds. */
    if (team->member_count == 2)
        return (struct mep_place){{0}};
    return (struct mep_place){{MPIR_hwtopo_get_obj_by_type(MPIR_HWTOPO_TYPE__PACKAGE),
                               MPIR_hwtopo_get_obj_by_type(MPIR_HWTOPO_TYPE__DDR),
                               MPIR_hwtopo_get_obj_by_type(MPIR_HWTOPO_TYPE__L3CACHE)}};
}

/* Returns whether this member has mapped its node's boards. */
static bool open_boards(struct mep_team *team)
{
    uint64_t region = team->member ? 0 : mep_node_pick_region(mep_job.segment, team->member_count);
    struct mep_span span = {.start = (char *)&region, .bytes = sizeof region};
    struct mep_wire wire;
    int error = 0;
    if (team->member) {
        mep_wire_receive(team, &wire, mep_node_map_rank(&team->map, team->own_node, 0), 0, span);
        mep_wire_finish(team, &wire, &error);
    }
    for (unsigned member = 1; !team->member && member < team->member_count; member++) {
        mep_wire_send(team, &wire, mep_node_map_rank(&team->map, team->own_node, member), 0, span);
        mep_wire_finish(team, &wire, &error);
    }
    return !mep_node_open(&team->node, region, team->member, team->member_count, own_place(team),
                          &team->waiter);
}

/* All nodes must take the same algorithms, so if one has no boards, none has. */
static bool start_boards(struct mep_team *team, MPIR_Comm *comm)
{
    int opened = team->member_count == 1 || open_boards(team);
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    if (MPIR_Allreduce_intra_recursive_doubling(MPI_IN_PLACE, &opened, 1, MPI_INT, MPI_LAND, comm,
                                                &errflag))
        mep_die("the ranks of a communicator do not make the same collective calls");
    if (team->member_count > 1)
        (opened ? mep_node_start : mep_node_close)(&team->node);
    return opened;
}

struct mep_team *mep_team_earn(MPIR_Comm *comm, bool urgent)
{
    struct mep_comm *ours = mep_comm_of(comm);
    if (ours->collectives == NEVER || (!urgent && ours->collectives++ < CALLS_TO_EARN))
        return NULL;
    if (!may_have_team(comm)) {
        ours->collectives = NEVER;
        return NULL;
    }
    struct mep_team *team = mep_alloc_lines(sizeof *team);
    team->waiter =
        (struct mep_waiter){.endpoint = ours->receiver, .round = mep_progress_round, .comm = comm};
    team->context = comm->context_id + MPIR_CONTEXT_INTRA_COLL;
    team->first_tag = MPIR_FIRST_HCOLL_TAG;
    map_ranks(team, comm);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_select(&team->rules[set], &mep_tuning.rules[set], mep_team_shape(team));
    team->ready = team->map.most == 1 || start_boards(team, comm);
    return ours->team = team;
}

int mep_team_free(MPIR_Comm *comm)
{
    struct mep_team *team = mep_comm_of(comm)->team;
    if (!team)
        return MPI_SUCCESS;
    if (team->ready && team->member_count > 1)
        mep_node_close(&team->node);
    for (unsigned set = 0; set < MEP_RULE_SETS; set++)
        mep_rules_destroy(&team->rules[set]);
    mep_node_map_destroy(&team->map);
    free(team->peers);
    free(team->targets);
    free(team->scratch);
    free(team);
    mep_comm_of(comm)->team = NULL;
    return MPI_SUCCESS;
}
