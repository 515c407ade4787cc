/* A device of libfabric: its objects, its frames and its completions. */
#include "transport/net/ofi/device.h"

#include <errno.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

/* Before 1.19, fi_trywait of these two does nothing, and leaves the descriptor readable for
 * ever. Libfabric 2 deprecates wait sets. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static bool needs_wait_set(const struct fi_info *offer)
{
    const char *name = mep_provider_of(offer)->name;
    return (!strcmp(name, "net") || !strcmp(name, "tcp")) &&
           FI_MAJOR(offer->fabric_attr->prov_version) < 119;
}

static int open_queue(struct ofi_device *device)
{
    const struct mep_provider *provider = mep_provider_of(device->offer);
    /* These can hide what arrives from the descriptor. */
    bool waits = provider->wakes && !getenv("FI_OFI_RXM_DEF_WAIT_OBJ") &&
                 !getenv("FI_OFI_RXM_DEF_TCP_WAIT_OBJ");
    struct fi_cq_attr kind = {.format = FI_CQ_FORMAT_DATA,
                              .wait_obj = waits ? FI_WAIT_FD : FI_WAIT_NONE};
    int error = 0;
    if (waits && needs_wait_set(device->offer)) {
        error = fi_wait_open(device->fabric, &(struct fi_wait_attr){.wait_obj = FI_WAIT_FD},
                             &device->wait_set);
        kind.wait_obj = FI_WAIT_SET;
        kind.wait_set = device->wait_set;
    }
    if (!error)
        error = fi_cq_open(device->domain, &kind, &device->cq, NULL);
    device->descriptor = -ENOTSUP;
    return error || !waits ? error : fi_control(&device->cq->fid, FI_GETWAIT, &device->descriptor);
}

static int open_objects(struct ofi_device *device, unsigned nic, struct mep_address *address)
{
    struct fi_av_attr av = {.type = FI_AV_TABLE};
    size_t name_bytes = sizeof address->name;
    int error = mep_fabric_open(nic, &device->fabric);
    if (!error)
        error = fi_domain(device->fabric, device->offer, &device->domain, NULL);
    if (!error)
        error = fi_av_open(device->domain, &av, &device->av, NULL);
    if (!error)
        error = open_queue(device);
    if (!error)
        error = fi_endpoint(device->domain, device->offer, &device->ep, NULL);
    if (!error)
        error = fi_ep_bind(device->ep, &device->av->fid, 0);
    if (!error)
        error = fi_ep_bind(device->ep, &device->cq->fid, FI_TRANSMIT | FI_RECV);
    if (!error) {
        device->has_multi_receive =
            mep_multi_receive_prepare(device->ep, device->offer, device->network);
        error = fi_enable(device->ep);
    }
    if (!error)
        error = fi_getname(&device->ep->fid, address->name, &name_bytes);
    address->bytes = name_bytes;
    if (!error && mep_provider_of(device->offer)->medium == MEP_OVER_TCP)
        mep_backlog_open(&device->backlog);
    return error;
}

static void close_device(void *handle)
{
    struct ofi_device *device = handle;
    /* An endpoint must outlive what is bound to it, and other memory the receives posted in it. */
    bool bound = device->offer->domain_attr->mr_mode & FI_MR_ENDPOINT;
    if (device->frames && bound)
        fi_close(&device->frames->fid);
    if (device->ep)
        fi_close(&device->ep->fid);
    if (device->frames && !bound)
        fi_close(&device->frames->fid);
    if (device->cq)
        fi_close(&device->cq->fid);
    if (device->wait_set)
        fi_close(&device->wait_set->fid);
    if (device->av)
        fi_close(&device->av->fid);
    if (device->domain)
        fi_close(&device->domain->fid);
    mep_backlog_close(&device->backlog);
    mep_multi_receive_stop(&device->multi);
    free(device->overflow);
    free(device);
}

static void *open_device(const struct mep_network *network, unsigned nic, void *frames,
                         size_t bytes, struct mep_address *address, struct mep_problem *problem)
{
    struct ofi_device *device = mep_alloc_lines(sizeof *device);
    device->network = network;
    device->offer = mep_fabric_offer(nic);
    device->inject_bytes = device->offer->tx_attr->inject_size;
    device->registers_locally = device->offer->domain_attr->mr_mode & FI_MR_LOCAL;
    device->overflow = network->is_stream ? mep_alloc(MEP_TAGGED_MESSAGE_BYTES) : NULL;
    int error = open_objects(device, nic, address);
    uint64_t uses = FI_SEND | FI_RECV | (device->offer->caps & FI_ATOMIC ? FI_READ | FI_WRITE : 0);
    if (!error && device->registers_locally &&
        !(error = mep_ofi_register(device, frames, bytes, NO_GPU, uses, &device->frames)))
        device->frames_descriptor = fi_mr_desc(device->frames);
    if (!error)
        return device;
    mep_problem_set(problem, error, "cannot open an endpoint of %s (%s): %s%s", network->title,
                    network->nics[nic].name, mep_fabric_strerror(error), mep_fabric_advice());
    close_device(device);
    return NULL;
}

static bool receive_into(void *handle, void *memory, size_t bytes)
{
    struct ofi_device *device = handle;
    if (device->has_multi_receive) {
        mep_multi_receive_start(&device->multi, device->ep, device->frames_descriptor, memory,
                                bytes);
        /* `collect` tries again, and reports a failure. */
        mep_multi_receive_post(&device->multi);
    }
    return device->has_multi_receive;
}

static int insert(void *handle, const struct mep_address *address, mep_route *route)
{
    struct ofi_device *device = handle;
    int count = fi_av_insert(device->av, address->name, 1, route, 0, NULL);
    return count == 1 ? 0 : count < 0 ? count : -FI_EADDRNOTAVAIL;
}

static bool locate(void *handle, mep_route route, union mep_ip *ip)
{
    struct ofi_device *device = handle;
    return mep_provider_of(device->offer)->medium == MEP_OVER_TCP &&
           !fi_av_lookup(device->av, route, ip, &(size_t){sizeof *ip});
}

static int send_spare(struct ofi_device *device, struct mep_net_transfer *frame, size_t bytes,
                      mep_route to)
{
    struct fid_mr *registration;
    /* It can wait for one of the port's own frames. */
    if (mep_ofi_register(device, frame->frame, bytes, NO_GPU, FI_SEND, &registration))
        return -EAGAIN;
    int error = (int)fi_send(device->ep, frame->frame, bytes, fi_mr_desc(registration), to, frame);
    if (error)
        fi_close(&registration->fid);
    else
        frame->owner = registration;
    return error;
}

static int send_frame(void *handle, struct mep_net_transfer *frame, mep_route to)
{
    struct ofi_device *device = handle;
    size_t bytes = frame->bytes;
    /* That keeps the next frame in the peer's buffer aligned. */
    if (device->has_multi_receive) {
        bytes = mep_round_up(bytes, MEP_FRAME_ALIGNMENT);
        memset((char *)frame->frame + frame->bytes, 0, bytes - frame->bytes);
    }
    if (bytes <= device->inject_bytes && !frame->to_dynamic)
        return (int)fi_inject(device->ep, frame->frame, bytes, to);
    int error =
        MEP_UNLIKELY(frame->is_spare) && device->registers_locally
            ? send_spare(device, frame, bytes, to)
            : (int)fi_send(device->ep, frame->frame, bytes, device->frames_descriptor, to, frame);
    return error ? error : MEP_FRAME_KEPT;
}

static ssize_t post_parts(struct ofi_device *device, struct mep_net_transfer *frame, mep_route to)
{
    struct iovec *parts = scratch_of(frame)->parts;
    parts[0] = (struct iovec){frame->frame, frame->bytes - frame->bytes_after};
    parts[1] = (struct iovec){frame->data, frame->bytes_after};
    if (frame->kind == MEP_GATHERED_FRAME)
        return frame->tag ? fi_tsendv(device->ep, parts, NULL, 2, to, frame->tag, frame)
                          : fi_sendv(device->ep, parts, NULL, 2, to, frame);
    /* The provider would close the connection rather than truncate. */
    parts[2] = (struct iovec){device->overflow, MEP_TAGGED_MESSAGE_BYTES};
    return fi_trecvv(device->ep, parts, NULL, 3, FI_ADDR_UNSPEC, frame->tag, 0, frame);
}

static int post(void *handle, struct mep_net_transfer *transfer, mep_route to)
{
    struct ofi_device *device = handle;
    if (transfer->kind == MEP_POSTED_FRAME && device->has_multi_receive) {
        mep_multi_receive_return(&device->multi, transfer);
        return 0;
    }
    if (MEP_LIKELY(transfer->kind == MEP_POSTED_FRAME && !transfer->tag))
        return (int)fi_recv(device->ep, transfer->frame, device->network->frame_bytes,
                            device->frames_descriptor, FI_ADDR_UNSPEC, transfer);
    if (transfer->kind == MEP_POSTED_FRAME)
        return (int)fi_trecv(device->ep, transfer->frame, MEP_TAGGED_FRAME_BYTES, NULL,
                             FI_ADDR_UNSPEC, transfer->tag, MEP_DIGEST_MASK, transfer);
    if (transfer->kind < MEP_BULK_RECEIVE)
        return (int)post_parts(device, transfer, to);
    return (int)mep_ofi_post_bulk(device, transfer, to);
}

static void cancel(void *handle, struct mep_net_transfer *frame)
{
    struct ofi_device *device = handle;
    fi_cancel(&device->ep->fid, frame);
}

static void release(struct mep_net_transfer *transfer)
{
    if (MEP_UNLIKELY(transfer->is_spare) && transfer->owner)
        fi_close(&((struct fid_mr *)transfer->owner)->fid);
}

static int collect_error(struct ofi_device *device, ssize_t result, struct mep_net_transfer **ended)
{
    struct fi_cq_err_entry entry = {.err = (int)-result};
    if (result == -FI_EAVAIL)
        fi_cq_readerr(device->cq, &entry, 0);
    int error = entry.err == FI_ENOTCONN ? -ECONNRESET
                : entry.err == FI_ETRUNC ? -EMSGSIZE
                                         : -entry.err;
    if (mep_multi_receive_owns(&device->multi, entry.op_context)) {
        /* No rank of ours sends a frame that is too long. */
        mep_multi_receive_complete(
            &device->multi,
            &(struct fi_cq_data_entry){.op_context = entry.op_context, .flags = entry.flags});
        return error == -EMSGSIZE ? 0 : error;
    }
    if (!(*ended = entry.op_context))
        return error;
    (*ended)->error = error;
    release(*ended);
    return 1;
}

static struct mep_net_transfer *complete(const struct fi_cq_data_entry *entry)
{
    struct mep_net_transfer *transfer = entry->op_context;
    transfer->error = 0;
    if (transfer->kind == MEP_POSTED_FRAME || transfer->kind == MEP_PREPOSTED_FRAME) {
        transfer->bytes = entry->len;
        return transfer;
    }
    if (transfer->kind == MEP_BULK_RECEIVE && entry->len != transfer->bytes)
        transfer->error = entry->len ? -EMSGSIZE : -ENODATA;
    release(transfer);
    return transfer;
}

static int collect(void *handle, struct mep_net_transfer *ended[], int room)
{
    struct ofi_device *device = handle;
    struct fi_cq_data_entry entries[MEP_MAX_COLLECTED];
    int count = 0,
        error = MEP_UNLIKELY(device->multi.due) ? mep_multi_receive_post(&device->multi) : 0;
    if (error && error != -FI_EAGAIN)
        return error;
    ssize_t found = fi_cq_read(device->cq, room ? entries : NULL, room);
    if (found == -FI_EAGAIN || !room)
        return 0;
    if (MEP_UNLIKELY(found < 0))
        return collect_error(device, found, ended);
    for (ssize_t i = 0; i < found; i++) {
        ended[count] = mep_multi_receive_owns(&device->multi, entries[i].op_context)
                           ? mep_multi_receive_complete(&device->multi, &entries[i])
                           : complete(&entries[i]);
        count += ended[count] != NULL;
    }
    return count;
}

static int arm(void *handle)
{
    struct ofi_device *device = handle;
    if (device->descriptor < 0)
        return device->descriptor;
    if (device->multi.due && mep_multi_receive_post(&device->multi))
        return -ENOBUFS;
    if (device->wait_set) {
        int result = fi_wait(device->wait_set, 0);
        return result == -FI_ETIMEDOUT ? device->descriptor : result ? result : -EAGAIN;
    }
    int error = fi_trywait(device->fabric, &(struct fid *){&device->cq->fid}, 1);
    return error ? error : device->descriptor;
}

static void inspect(void *handle)
{
    struct ofi_device *device = handle;
    mep_backlog_look(&device->backlog, device->cq);
}

const struct mep_driver mep_ofi_driver = {
    .start = mep_fabric_start,
    .stop = mep_fabric_stop,
    .strerror = mep_fabric_strerror,
    .open = open_device,
    .receive_into = receive_into,
    .close = close_device,
    .insert = insert,
    .locate = locate,
    .send = send_frame,
    .post = post,
    .cancel = cancel,
    .takes_gpu = mep_ofi_takes_gpu,
    .has_atomics = mep_ofi_has_atomics,
    .collect = collect,
    .arm = arm,
    .inspect = inspect,
    .register_memory = mep_ofi_register_remote,
    .deregister_memory = mep_ofi_deregister_remote,
};
