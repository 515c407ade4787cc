/* A worker of UCX: its peers, its frames and its completions. */
#include "transport/net/ucx/worker.h"

#include "memory/gpu/message.h"
#include "transport/net/ucx/admission.h"
#include <errno.h>
#include <stdlib.h>

/* No bulk transfer has it. */
#define FRAME_TAG (UINT64_C(1) << 32)

void mep_ucx_hold(struct ucx_device *device, struct mep_net_transfer *transfer, unsigned steps)
{
    *scratch_of(transfer) = (struct scratch){.device = device, .unfinished = steps};
    if (transfer->kind > MEP_SENT_FRAME && mep_net_transfer_gpu(transfer)) {
        scratch_of(transfer)->gpu = mep_gpu_buffer_of(transfer->op).context;
        device->held_on_gpus++;
    }
    transfer->error = 0;
    mep_list_append(&device->held, &scratch_of(transfer)->link);
}

static void step_ended(void *request, ucs_status_t status, void *argument)
{
    (void)request;
    struct mep_net_transfer *transfer = argument;
    struct scratch *scratch = scratch_of(transfer);
    if (MEP_UNLIKELY(status != UCS_OK && !transfer->error))
        transfer->error = mep_ucp_result(status);
    if (--scratch->unfinished == 0) {
        scratch->device->held_on_gpus -= scratch->gpu != NULL;
        mep_list_remove(&scratch->link);
        mep_list_append(&scratch->device->ended, &scratch->link);
    }
}

static void received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                     void *argument)
{
    struct mep_net_transfer *transfer = argument;
    if (transfer->kind != MEP_BULK_RECEIVE && status == UCS_OK)
        transfer->bytes = info->length;
    else if (status == UCS_ERR_MESSAGE_TRUNCATED)
        transfer->error = -EMSGSIZE;
    else if (status == UCS_OK && info->length != transfer->bytes)
        transfer->error = info->length ? -EMSGSIZE : -ENODATA;
    step_ended(request, status, transfer);
}

/* Notes what a call returned. Unless that is a request, no callback follows. */
void mep_ucx_step_began(struct mep_net_transfer *transfer, unsigned step, ucs_status_ptr_t result)
{
    if (UCS_PTR_IS_PTR(result))
        scratch_of(transfer)->requests[step] = result;
    else
        step_ended(NULL, UCS_PTR_STATUS(result), transfer);
}

ucp_request_param_t mep_ucx_reporting_to(struct mep_net_transfer *transfer)
{
    /* A UCX with CUDA would otherwise look up where each buffer lies. */
    return (ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                 .memory_type = UCS_MEMORY_TYPE_HOST,
                                 .cb.send = step_ended,
                                 .user_data = transfer};
}

static void free_requests(struct scratch *scratch)
{
    for (unsigned step = 0; step < 2; step++) {
        if (scratch->requests[step])
            mep_ucp.request_free(scratch->requests[step]);
    }
}

/* UCX copies and registers a GPU's memory in the context of whichever thread polls, and that may
 * have none. The oldest transfer lends its own. */
static unsigned progress(struct ucx_device *device)
{
    if (MEP_LIKELY(!device->held_on_gpus))
        return mep_ucp.worker_progress(device->worker);
    struct mep_list *link = device->held.next;
    while (!MEP_CONTAINER(link, struct scratch, link)->gpu)
        link = link->next;
    mep_gpu_runtime.enter(MEP_CONTAINER(link, struct scratch, link)->gpu);
    unsigned events = mep_ucp.worker_progress(device->worker);
    mep_gpu_runtime.leave();
    return events;
}

static int collect(void *handle, struct mep_net_transfer *ended[], int room)
{
    struct ucx_device *device = handle;
    /* What UCX has read and we have not is held in memory without a limit. */
    if (!room || mep_list_empty(&device->ended))
        progress(device);
    int count = 0;
    for (; count < room && !mep_list_empty(&device->ended); count++) {
        struct scratch *scratch = MEP_CONTAINER(device->ended.next, struct scratch, link);
        mep_list_remove(&scratch->link);
        free_requests(scratch);
        ended[count] = (struct mep_net_transfer *)(void *)scratch;
    }
    return count;
}

static int arm(void *handle)
{
    enum { ARMING_ROUNDS = 4 };
    struct ucx_device *device = handle;
    int descriptor = -1;
    if (mep_ucp.worker_get_efd(device->worker, &descriptor) != UCS_OK)
        return -ENOTSUP;
    /* UCX announces only what comes after a round that found nothing. Events of its own are no
     * reason to disturb the endpoint's owner. */
    for (int round = 0; round < ARMING_ROUNDS && mep_list_empty(&device->ended); round++) {
        if (progress(device) || !mep_list_empty(&device->ended))
            continue;
        ucs_status_t status = mep_ucp.worker_arm(device->worker);
        if (status != UCS_ERR_BUSY)
            return status == UCS_OK ? descriptor : -ENOTSUP;
    }
    return -EAGAIN;
}

static void peer_failed(void *argument, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((struct peer *)argument)->error = mep_ucp_result(status);
}

static int insert(void *handle, const struct mep_address *address, mep_route *route)
{
    struct ucx_device *device = handle;
    struct preamble preamble;
    memcpy(&preamble, address->name, sizeof preamble);
    if (preamble.password && !device->preamble.password)
        return -EACCES;
    struct peer *peer = mep_alloc_lines(sizeof *peer);
    /* On RDMA that costs keepalives and rules out some protocols, and a rank of this job cannot go
     * without the job ending. Errors are reported either way. Both sides must decide alike. */
    peer->may_fail = !preamble.job || preamble.job != device->preamble.job;
    ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const void *)(address->name + sizeof preamble),
        .err_mode = peer->may_fail ? UCP_ERR_HANDLING_MODE_PEER : UCP_ERR_HANDLING_MODE_NONE,
        .err_handler = {peer_failed, peer}};
    int error = mep_ucp_result(
        mep_admission_create_ep(device->worker, &params, preamble.password, &peer->ep));
    if (error) {
        free(peer);
        return error;
    }
    ucs_status_ptr_t flush = mep_ucp.ep_flush_nbx(peer->ep, &(ucp_request_param_t){0});
    if (UCS_PTR_IS_PTR(flush))
        peer->connecting = flush;
    else
        peer->error = mep_ucp_result(UCS_PTR_STATUS(flush));
    peer->next = device->peers;
    device->peers = peer;
    *route = (uintptr_t)peer;
    return 0;
}

/* UCX would queue a send until it is connected, but by then the sender may have left MPI. */
int mep_ucx_readiness(struct peer *peer)
{
    if (MEP_UNLIKELY(peer->connecting && !peer->error)) {
        ucs_status_t status = mep_ucp.request_check_status(peer->connecting);
        if (status == UCS_INPROGRESS)
            return -EAGAIN;
        mep_ucp.request_free(peer->connecting);
        peer->connecting = NULL;
        peer->error = mep_ucp_result(status);
    }
    return peer->error;
}

static int send_frame(void *handle, struct mep_net_transfer *frame, mep_route to)
{
    struct ucx_device *device = handle;
    struct peer *peer = peer_at(to);
    int error = mep_ucx_readiness(peer);
    if (MEP_UNLIKELY(error))
        return error;
    ucp_request_param_t params = mep_ucx_reporting_to(frame);
    ucs_status_ptr_t result =
        mep_ucp.tag_send_nbx(peer->ep, frame->frame, frame->bytes, FRAME_TAG, &params);
    if (MEP_LIKELY(!result && !frame->to_dynamic))
        return 0;
    if (UCS_PTR_IS_ERR(result))
        return mep_ucp_result(UCS_PTR_STATUS(result));
    mep_ucx_hold(device, frame, 1 + frame->to_dynamic);
    mep_ucx_step_began(frame, 0, result);
    if (frame->to_dynamic)
        mep_ucx_step_began(frame, 1, mep_ucp.ep_flush_nbx(peer->ep, &params));
    return MEP_FRAME_KEPT;
}

static ucp_request_param_t receiving_into(struct mep_net_transfer *transfer)
{
    ucp_request_param_t params = mep_ucx_reporting_to(transfer);
    params.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    params.cb.recv = received;
    return params;
}

void mep_ucx_post_receive(struct ucx_device *device, struct mep_net_transfer *transfer,
                          void *buffer, size_t bytes, ucp_tag_t tag, ucp_tag_t ignored)
{
    ucp_request_param_t params = receiving_into(transfer);
    if (transfer->kind == MEP_BULK_RECEIVE)
        mep_ucx_note_memory(transfer, &params);
    mep_ucx_hold(device, transfer, 1);
    mep_ucx_step_began(transfer, 0,
                       mep_ucp.tag_recv_nbx(device->worker, buffer, bytes, tag, ~ignored, &params));
}

static int post_parts(struct ucx_device *device, struct mep_net_transfer *frame, mep_route to)
{
    bool sends = frame->kind == MEP_GATHERED_FRAME;
    int error = sends ? mep_ucx_readiness(peer_at(to)) : 0;
    if (error)
        return error;
    ucp_request_param_t params = sends ? mep_ucx_reporting_to(frame) : receiving_into(frame);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
    params.datatype = ucp_dt_make_iov();
    mep_ucx_hold(device, frame, 1);
    ucp_dt_iov_t *parts = scratch_of(frame)->parts;
    parts[0] = (ucp_dt_iov_t){frame->frame, frame->bytes - frame->bytes_after};
    parts[1] = (ucp_dt_iov_t){frame->data, frame->bytes_after};
    /* Of a message that it truncates, UCX delivers nothing. */
    parts[2] = (ucp_dt_iov_t){device->overflow, MEP_TAGGED_MESSAGE_BYTES};
    ucp_tag_t tag = frame->tag ? frame->tag : FRAME_TAG;
    mep_ucx_step_began(
        frame, 0,
        sends ? mep_ucp.tag_send_nbx(peer_at(to)->ep, parts, 2, tag, &params)
              : mep_ucp.tag_recv_nbx(device->worker, parts, 3, tag, UINT64_MAX, &params));
    return 0;
}

static int post(void *handle, struct mep_net_transfer *transfer, mep_route to)
{
    struct ucx_device *device = handle;
    if (MEP_LIKELY(transfer->kind == MEP_POSTED_FRAME && !transfer->tag))
        mep_ucx_post_receive(device, transfer, transfer->frame, device->frame_bytes, FRAME_TAG, 0);
    else if (transfer->kind == MEP_POSTED_FRAME)
        mep_ucx_post_receive(device, transfer, transfer->frame, MEP_TAGGED_FRAME_BYTES,
                             transfer->tag, MEP_DIGEST_MASK);
    else if (transfer->kind < MEP_BULK_RECEIVE)
        return post_parts(device, transfer, to);
    else
        return mep_ucx_post_bulk(device, transfer, to);
    return 0;
}

static void cancel(void *handle, struct mep_net_transfer *frame)
{
    struct ucx_device *device = handle;
    if (scratch_of(frame)->unfinished)
        mep_ucp.request_cancel(device->worker, scratch_of(frame)->requests[0]);
}

static void disconnect(struct ucx_device *device, struct peer *peer)
{
    /* By force, since the peer may have left. Where UCX allows no force, the worker's end does it.
     */
    ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                  .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t closing = peer->may_fail ? mep_ucp.ep_close_nbx(peer->ep, &params) : NULL;
    if (UCS_PTR_IS_PTR(closing)) {
        while (mep_ucp.request_check_status(closing) == UCS_INPROGRESS)
            mep_ucp.worker_progress(device->worker);
        mep_ucp.request_free(closing);
    }
    if (peer->connecting)
        mep_ucp.request_free(peer->connecting);
}

static void close_device(void *handle)
{
    struct ucx_device *device = handle;
    for (struct peer *peer = device->peers; peer; peer = peer->next)
        disconnect(device, peer);
    /* UCX warns of each request that has not come back. */
    for (struct mep_list *node = device->held.next, *next; node != &device->held; node = next) {
        struct mep_net_transfer *transfer = (struct mep_net_transfer *)(void *)node;
        next = node->next;
        if (transfer->kind == MEP_POSTED_FRAME || transfer->kind == MEP_PREPOSTED_FRAME ||
            transfer->kind == MEP_BULK_RECEIVE)
            cancel(device, transfer);
    }
    for (struct mep_list *node = device->ended.next; node != &device->ended; node = node->next)
        free_requests(MEP_CONTAINER(node, struct scratch, link));
    for (struct mep_list *node = device->held.next; node != &device->held; node = node->next)
        free_requests(MEP_CONTAINER(node, struct scratch, link));
    mep_ucp.worker_destroy(device->worker);
    for (struct peer *peer = device->peers, *next; peer; peer = next) {
        next = peer->next;
        free(peer);
    }
    free(device->overflow);
    free(device);
}

static int describe(const struct mep_network *network, ucp_worker_h worker,
                    struct preamble preamble, struct mep_address *address,
                    struct mep_problem *problem)
{
    /* The shared memory of UCX would only double ours. */
    ucp_worker_attr_t facts = {
        .field_mask = UCP_WORKER_ATTR_FIELD_THREAD_MODE | UCP_WORKER_ATTR_FIELD_ADDRESS |
                      UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
        .address_flags = mep_ucp.has_nic ? UCP_WORKER_ADDRESS_FLAG_NET_ONLY : 0};
    int error = mep_ucp_result(mep_ucp.worker_query(worker, &facts));
    if (error)
        return mep_problem_set(problem, error, "a worker of %s has no address: %s", network->title,
                               mep_ucp_strerror(error));
    size_t room = sizeof address->name - sizeof preamble;
    address->bytes = sizeof preamble + facts.address_length;
    memcpy(mempcpy(address->name, &preamble, sizeof preamble), facts.address,
           mep_min(facts.address_length, room));
    mep_ucp.worker_release_address(worker, facts.address);
    if (facts.thread_mode == UCS_THREAD_MODE_SINGLE)
        return mep_problem_set(problem, -ENOTSUP, "%s lets only one thread use a worker",
                               network->title);
    if (facts.address_length > room)
        return mep_problem_set(problem, -EMSGSIZE,
                               "an address of %s takes %zu bytes, and the limit is %zu: name fewer "
                               "transports in UCX_TLS",
                               network->title, facts.address_length, room);
    return 0;
}

static void *open_device(const struct mep_network *network, unsigned nic, void *frames,
                         size_t bytes, struct mep_address *address, struct mep_problem *problem)
{
    /* UCX registers memory when it needs to. */
    (void)frames;
    (void)bytes;
    ucp_context_h context;
    ucp_worker_h worker;
    uint64_t password = 0;
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    int error = mep_ucp_open(network, nic, &context);
    if (!error)
        error = mep_ucp_result(mep_admission_create_worker(context, &params, &worker, &password));
    if (error) {
        mep_problem_set(problem, error, "cannot open a worker of %s (%s): %s", network->title,
                        network->nics[nic].name, mep_ucp_strerror(error));
        return NULL;
    }
    struct preamble preamble = {password, mep_ucp.job};
    if ((network->uses_sockets && mep_admission_check(password, problem)) ||
        describe(network, worker, preamble, address, problem)) {
        mep_ucp.worker_destroy(worker);
        return NULL;
    }
    struct ucx_device *device = mep_alloc_lines(sizeof *device);
    device->frame_bytes = network->frame_bytes;
    device->overflow = network->gathers ? mep_alloc(MEP_TAGGED_MESSAGE_BYTES) : NULL;
    device->context = context;
    device->worker = worker;
    device->preamble = preamble;
    mep_list_init(&device->held);
    mep_list_init(&device->ended);
    return device;
}

const struct mep_driver mep_ucx_driver = {
    .start = mep_ucp_start,
    .stop = mep_ucp_stop,
    .strerror = mep_ucp_strerror,
    .open = open_device,
    .close = close_device,
    .insert = insert,
    .send = send_frame,
    .post = post,
    .cancel = cancel,
    .takes_gpu = mep_ucx_takes_gpu,
    .has_atomics = mep_ucx_has_atomics,
    .collect = collect,
    .arm = arm,
    .register_memory = mep_ucx_register_remote,
    .deregister_memory = mep_ucx_deregister_remote,
    .make_key = mep_ucx_make_key,
    .drop_key = mep_ucx_drop_key,
};
