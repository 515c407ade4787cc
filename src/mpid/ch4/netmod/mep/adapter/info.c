/* The info keys of communicators: `thread_id` going in, and the state of the endpoint
 * coming out. */
#include "adapter/route.h"

#include "adapter/coll/collectives.h"
#include "binding/memory_kinds.h"
#include "transport/net/net.h"
#include "util/parse.h"

int mep_info_wish(MPIR_Info *info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found = 0;
    if (info)
        MPIR_Info_get_impl(info, mep_settings.thread_id_key, MPI_MAX_INFO_VAL, value, &found);
    int64_t thread = found ? mep_parse_count(value) : -1;
    return thread < 0 ? -1 : (int)(thread % mep_job.endpoint_count);
}

/* MPICH's own hint for a VCI holds the wish until the ranks vote. */
int mep_info_set_hints(MPIR_Comm *comm, MPIR_Info *info)
{
    if (comm) {
        comm->hints[MPIR_COMM_HINT_VCI] = mep_info_wish(info);
        mep_kinds_assert(comm->handle, info);
    }
    return MPI_SUCCESS;
}

int mep_hook_comm_set_info(MPIR_Comm *comm, MPIR_Info *info)
{
    /* The vote keeps senders here until this rank has undone what its old hints allowed. */
    int error = mep_route_heed_hints(comm);
    if (!error)
        error = mep_context_revote(comm, comm->hints[MPIR_COMM_HINT_VCI], false);
    return error ? error : mep_adjust(comm, info);
}

int mep_hook_comm_get_info(MPIR_Comm *comm, MPIR_Info *info)
{
    struct mep_endpoint *endpoint = mep_comm_of(comm)->receiver;
    /* Not mep_endpoint_enter: to look at an endpoint is no claim to it. */
    mep_lock_acquire(&endpoint->lock);
    long long shared = (long long)endpoint->bytes_shared;
    const struct {
        const char *key;
        long long value; /* negative if it does not apply */
    } facts[] = {
        {"mep_endpoint", endpoint->index},
        {"mep_endpoints", mep_job.endpoint_count},
        {"mep_endpoint_bytes_sent", (long long)endpoint->bytes_sent + shared},
        {"mep_endpoint_bytes_shared", shared},
        {"mep_endpoint_thread", endpoint->thread_number},
        {"mep_endpoint_numa_node", endpoint->numa_node},
        {"mep_spread_senders", mep_spread_count_away(endpoint, comm->recvcontext_id)},
        {"mep_fabric_endpoint", mep_net_port_index(endpoint)},
    };
    mep_lock_release(&endpoint->lock);

    const struct mep_mpi_team *team = mep_comm_of(comm)->team;
    const struct mep_choice *choice = team ? team->base.last_choice : NULL;
    char algorithm[MEP_CHOICE_BYTES];
    int error = choice
                    ? MPIR_Info_set_impl(info, "mep_algorithm", mep_choice_text(choice, algorithm))
                    : MPI_SUCCESS;
    for (size_t i = 0; i < sizeof facts / sizeof facts[0] && !error; i++) {
        char text[24];
        snprintf(text, sizeof text, "%lld", facts[i].value);
        if (facts[i].value >= 0)
            error = MPIR_Info_set_impl(info, facts[i].key, text);
    }
    return error ? error : mep_hook_kinds_describe(comm->handle, info);
}
