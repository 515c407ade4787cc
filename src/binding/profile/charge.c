#include "binding/profile/charge.h"

#include "binding/call.h"
#include "profile/tallies.h"

_Static_assert(MEP_HANDLE_KIND_SHIFT == HANDLE_MPI_KIND_SHIFT &&
                   MEP_BUILTIN_TYPE_BITS == MPI_INT >> HANDLE_MPI_KIND_SHIFT &&
                   MEP_REQUEST_POOL_SHIFT == REQUEST_POOL_SHIFT,
               "see charge.h");

uint64_t mep_data_bytes(MPI_Count count, MPI_Datatype type)
{
    if (count <= 0)
        return 0;
    if (mep_type_is_builtin(type))
        return (uint64_t)count * MPIR_Datatype_get_basic_size(type);
    const MPIR_Datatype *derived = mep_object(type, MPIR_DATATYPE, &MPIR_Datatype_mem);
    return derived && derived->size > 0 ? (uint64_t)count * derived->size : 0;
}

/* Processes of other jobs have no place among the ranks. */
static struct mep_charge charge_on(MPIR_Comm *comm, int rank, uint64_t bytes)
{
    bool named = (unsigned)rank < (unsigned)comm->remote_size;
    uint32_t peer = named ? mep_comm_peer(comm, rank) : UINT32_MAX;
    const struct mep_endpoint *endpoint =
        named ? mep_comm_of(comm)->sender : mep_comm_of(comm)->receiver;
    return (struct mep_charge){.bytes = bytes,
                               .peer = peer < mep_job.size ? (int32_t)peer : MEP_NO_PEER,
                               .endpoint = endpoint ? endpoint->index : MEP_NO_ENDPOINT};
}

struct mep_charge mep_charge_comm(MPI_Comm comm, int rank, uint64_t bytes)
{
    MPIR_Comm *object = mep_find_comm(comm);
    return object ? charge_on(object, rank, bytes) : mep_charge_local(0);
}

struct mep_charge mep_charge_window(MPI_Win window, int rank, uint64_t bytes)
{
    MPIR_Win *object = mep_is_running() ? mep_object(window, MPIR_WIN, &MPIR_Win_mem) : NULL;
    return object && MPIR_Object_get_ref(object) > 0 ? charge_on(object->comm_ptr, rank, bytes)
                                                     : mep_charge_local(0);
}

struct mep_charge mep_charge_request(MPI_Request request)
{
    struct mep_charge charge = mep_charge_local(0);
    /* A send that was complete at once no longer tells where it went. */
    MPIR_Request *object = HANDLE_IS_BUILTIN(request) ? NULL : mep_find_request(request);
    charge.endpoint =
        object ? (unsigned)mep_request_endpoint(object) : mep_tallies_own()->last_endpoint;
    return charge;
}

static struct mep_charge message_of(MPIR_Request *request)
{
    int rank;
    uint64_t bytes;
    switch (request->kind) {
    case MPIR_REQUEST_KIND__PREQUEST_SEND:
    case MPIR_REQUEST_KIND__PREQUEST_RECV:
        rank = MPIDI_PREQUEST(request, rank);
        bytes = mep_data_bytes(MPIDI_PREQUEST(request, count), MPIDI_PREQUEST(request, datatype));
        break;
    case MPIR_REQUEST_KIND__PART_SEND:
    case MPIR_REQUEST_KIND__PART_RECV:
        /* A receive's source lies in the same place. */
        rank = MPIDI_PART_REQUEST(request, u.send.dest);
        bytes = request->u.part.partitions * mep_data_bytes(MPIDI_PART_REQUEST(request, count),
                                                            MPIDI_PART_REQUEST(request, datatype));
        break;
    default:
        return mep_charge_local(0);
    }
    bool sends = request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND ||
                 request->kind == MPIR_REQUEST_KIND__PART_SEND;
    return rank == MPI_PROC_NULL ? mep_charge_local(0)
                                 : charge_on(request->comm, sends ? rank : MPI_PROC_NULL, bytes);
}

struct mep_charge mep_charge_start(int count, const MPI_Request requests[])
{
    struct mep_charge charge = mep_charge_request(mep_first_request(count, requests));
    for (int i = 0; requests && i < count; i++) {
        MPIR_Request *request = mep_find_request(requests[i]);
        struct mep_charge message = request ? message_of(request) : mep_charge_local(0);
        mep_tally_add_message(mep_tallies_own(), message);
        charge.bytes += message.bytes;
    }
    return charge;
}

static MPI_Count count_at(struct mep_counts counts, int i)
{
    return counts.width == sizeof(int) ? ((const int *)counts.array)[i]
                                       : ((const MPI_Count *)counts.array)[i];
}

uint64_t mep_own_block_bytes(MPI_Comm comm, struct mep_counts counts, MPI_Datatype type)
{
    const MPIR_Comm *object = mep_find_comm(comm);
    return object && counts.array ? mep_data_bytes(count_at(counts, object->rank), type) : 0;
}

static int out_degree(MPIR_Comm *comm)
{
    int in, out = 0, weighted;
    if (MPIR_Topology_get(comm))
        MPIR_Topo_canon_nhb_count(comm, &in, &out, &weighted);
    return out;
}

uint64_t mep_all_blocks_bytes(MPI_Comm comm, bool neighbours, struct mep_counts counts,
                              MPI_Datatype type, const MPI_Datatype types[])
{
    MPIR_Comm *object = mep_find_comm(comm);
    if (!object || !counts.array)
        return 0;
    uint64_t bytes = 0;
    for (int i = neighbours ? out_degree(object) : object->remote_size; i-- > 0;)
        bytes += mep_data_bytes(count_at(counts, i), types ? types[i] : type);
    return bytes;
}
