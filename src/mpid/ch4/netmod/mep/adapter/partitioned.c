/* MPICH's partitioned requests, over p2p/partition.h. */
#include "adapter/request.h"

#include "mep_completion.h"
#include "mep_requests.h"
#include "mep_sections.h"
#include "p2p/partition.h"

/* It lies on the heap, since MPICH keeps the peer and the tag where the netmod's part would be. */
struct partitioned {
    struct mep_partitions partitions;
    MPIR_Request *request;
    MPI_Datatype type;
    struct mep_psend *send;
    struct mep_precv *receive; /* NULL from MPI_PROC_NULL */
    bool is_orphan;            /* the user freed it within a round; under the endpoint's lock */
    struct mep_completion completion;
};

struct request_part {
    MPIDI_part_request_t mpich;
    struct partitioned *ours;
};

_Static_assert(sizeof(struct request_part) <= sizeof(MPIDI_MEP_request_t), "see mep_pre.h");

static struct partitioned **slot_of(MPIR_Request *request)
{
    return &((struct request_part *)(void *)&request->dev.ch4.netmod.mep)->ours;
}

static void destroy(struct partitioned *ours)
{
    if (ours->send)
        mep_psend_free(ours->send);
    if (ours->receive)
        mep_precv_free(ours->receive);
    MPIR_Datatype_release_if_not_builtin(ours->type);
    free(ours);
}

static void free_orphan(struct mep_completion *completion)
{
    struct partitioned *ours = MEP_CONTAINER(completion, struct partitioned, completion);
    MPIR_Request *request = ours->request;
    destroy(ours);
    MPIR_Request_free(request);
}

static void round_ended(struct mep_partitions *partitions)
{
    struct partitioned *ours = MEP_CONTAINER(partitions, struct partitioned, partitions);
    MPIR_Request *request = ours->request;
    if (ours->receive) {
        struct mep_op op = {.entry.key = {0, request->status.MPI_SOURCE, request->status.MPI_TAG},
                            .bytes = partitions->buffer.bytes,
                            .total = partitions->total};
        MPIR_STATUS_SET_COUNT(request->status, mep_op_accepted(&op));
        request->status.MPI_ERROR = op.total > op.bytes ? mep_status_truncated(&op) : MPI_SUCCESS;
    }
    /* Release, paired with the acquire in MPIR_Request_is_complete, for the status and the data. */
    MPL_atomic_release_store_int(&request->cc, 0);
    if (ours->is_orphan)
        mep_completion_post(partitions->endpoint, &ours->completion, free_orphan);
}

void mep_hook_partitioned_freed(MPIR_Request *request)
{
    struct partitioned *ours = *slot_of(request);
    struct mep_endpoint *endpoint = ours->partitions.endpoint;
    mep_endpoint_enter(endpoint);
    bool is_orphan = ours->is_orphan = !MPIR_Request_is_complete(request);
    if (is_orphan)
        MPIR_Request_add_ref(request);
    mep_endpoint_leave(endpoint);
    if (!is_orphan)
        destroy(ours);
}

/* Returns false if out of memory. */
static bool open_side(struct partitioned *ours, int rank, int tag, MPIR_Comm *comm)
{
    struct mep_partitions *partitions = &ours->partitions;
    struct mep_endpoint *endpoint = partitions->endpoint;
    bool has_peer = rank != MPI_PROC_NULL;
    uint32_t peer = has_peer ? mep_comm_peer(comm, rank) : 0;
    if (ours->request->kind == MPIR_REQUEST_KIND__PART_SEND) {
        MPIDI_PART_REQUEST(ours->request, u.send.dest) = rank;
        struct mep_key key = {comm->context_id + MEP_CONTEXT_PARTITIONED, comm->rank, tag};
        ours->send =
            mep_psend_create(partitions, has_peer ? mep_endpoint_conn(endpoint, peer) : NULL, key);
        return ours->send;
    }
    struct mep_key key = {comm->recvcontext_id + MEP_CONTEXT_PARTITIONED, rank,
                          has_peer ? tag : MPI_ANY_TAG};
    MPIDI_PART_REQUEST(ours->request, u.recv.source) = rank;
    MPIDI_PART_REQUEST(ours->request, u.recv.tag) = tag;
    mep_status_set(&ours->request->status, key, 0, 0);
    return !has_peer || (ours->receive = mep_precv_create(partitions, peer, key));
}

static int create(MPIR_Request_kind_t kind, const void *buffer, int partitions, MPI_Aint count,
                  MPI_Datatype type, int rank, int tag, MPIR_Comm *comm, MPIR_Request **result)
{
    int error = count ? mep_hook_check_bytes(partitions, count, type) : MPI_SUCCESS;
    if (error)
        return error;
    MPIR_Request *request = *result = mep_hook_request_create(kind);
    if (!request)
        return mep_request_limit_error();
    MPIR_Comm_add_ref(comm);
    request->comm = comm;
    request->u.part.partitions = partitions;
    MPIR_Part_request_inactivate(request);
    MPIR_cc_set(request->cc_ptr, 0);
    mep_status_set(&request->status, (struct mep_key){0, MPI_PROC_NULL, MPI_ANY_TAG}, 0, 0);

    struct partitioned *ours = *slot_of(request) = mep_alloc(sizeof *ours);
    *ours = (struct partitioned){
        .partitions = {.endpoint = mep_job.endpoints[mep_request_endpoint(request)],
                       .buffer = mep_span_of(buffer, partitions * count, type),
                       .count = (uint32_t)partitions,
                       .done = round_ended},
        .request = request,
        .type = MPI_BYTE};
    if (ours->partitions.buffer.layout) {
        ours->type = type;
        ours->partitions.element_bytes = mep_type_bytes(1, type);
        MPIR_Datatype_get_extent_macro(type, ours->partitions.extent);
        MPIR_Datatype_add_ref_if_not_builtin(type);
    }

    /* An open communicator stays on its endpoint. */
    mep_comm_open(comm);
    mep_endpoint_enter(ours->partitions.endpoint);
    bool opened = open_side(ours, rank, tag, comm);
    mep_endpoint_leave(ours->partitions.endpoint);
    if (opened)
        return MPI_SUCCESS;
    destroy(ours);
    MPIR_Request_free(request);
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                MPI_ERR_NO_MEM, "**fail", "out of memory for %d partitions",
                                partitions);
}

int mep_psend_init(const void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request)
{
    (void)info, (void)address;
    return create(MPIR_REQUEST_KIND__PART_SEND, buffer, partitions, count, type, rank, tag, comm,
                  request);
}

int mep_precv_init(void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request)
{
    (void)info, (void)address;
    return create(MPIR_REQUEST_KIND__PART_RECV, buffer, partitions, count, type, rank, tag, comm,
                  request);
}

/* With MPI_PROC_NULL the request stays complete. */
int mep_partitioned_start(MPIR_Request *request)
{
    struct partitioned *ours = *slot_of(request);
    mep_recent_endpoint = ours->partitions.endpoint->index;
    mep_hook_sections_start(request);
    if (ours->send) {
        MPIR_cc_set(request->cc_ptr, MPIDI_PART_REQUEST(request, u.send.dest) != MPI_PROC_NULL);
        mep_psend_start(ours->send);
    } else if (ours->receive) {
        MPIR_cc_set(request->cc_ptr, 1);
        mep_precv_start(ours->receive);
    }
    return MPI_SUCCESS;
}

/* Marks the partitions of `list`, or if that is NULL those from `first` on. One that is ready
 * already is an error, and the others still count. */
static int mark_ready(MPIR_Request *request, const int list[], int first, int count)
{
    struct mep_psend *send = (*slot_of(request))->send;
    uint32_t marked = 0;
    int repeated = -1;
    for (int i = 0; i < count; i++) {
        int partition = list ? list[i] : first + i;
        if (!mep_psend_is_ready(send, (uint32_t)partition))
            mep_hook_sections_ready(request, partition, partition);
        if (mep_psend_mark(send, (uint32_t)partition))
            marked++;
        else
            repeated = partition;
    }
    if (marked)
        mep_psend_push(send, marked);
    if (repeated < 0)
        return MPI_SUCCESS;
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_ARG,
                                "**fail", "partition %d is ready already", repeated);
}

int mep_pready_range(int low, int high, MPIR_Request *request)
{
    return mark_ready(request, NULL, low, high - low + 1);
}

int mep_pready_list(int count, int partitions[], MPIR_Request *request)
{
    return mark_ready(request, partitions, 0, count);
}

static bool has_arrived(MPIR_Request *request, int partition)
{
    return MPIR_Request_is_complete(request) ||
           mep_precv_has_arrived((*slot_of(request))->receive, (uint32_t)partition);
}

int mep_parrived(MPIR_Request *request, int partition, int *flag)
{
    if ((*flag = has_arrived(request, partition)))
        return MPI_SUCCESS;
    MPID_Progress_state state = {.vci_count = 1, .vci = {mep_hook_request_endpoint(request)}};
    int error = mep_hook_test(&state);
    *flag = has_arrived(request, partition);
    return error;
}
