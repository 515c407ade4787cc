/* The driver for libfabric. A device is one domain, address vector, completion queue
 * and endpoint. */
#include "transport/net/ofi/backlog.h"
#include "transport/net/ofi/fabric.h"
#include <errno.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_TRIES = 4, NO_GPU = -1 };

struct ofi_device {
    const struct mep_network *network;
    struct fid_fabric *fabric;
    struct fid_wait *wait_set;
    int descriptor; /* of its wait object, or -ENOTSUP */
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    struct fi_info *offer;
    size_t inject_bytes;
    bool registers_locally; /* the provider wants that of every buffer, and keeps the cache */
    struct fid_mr *frames;
    void *frames_descriptor;
    char *overflow; /* for the end of a message that is too long for a preposted frame */
    struct mep_accept_backlog backlog;
};

/* What must stay put until a transfer ends. */
struct scratch {
    struct fi_context2 context;
    union {
        struct {
            struct iovec here;
            struct fi_rma_iov there;
        };
        struct iovec parts[3]; /* of a gathered or preposted frame */
    };
    struct fid_mr *registration; /* of a bulk transfer's own buffer */
    void *descriptor;
};

_Static_assert(sizeof(struct scratch) <= offsetof(struct mep_net_transfer, kind),
               "scratch must fit");

static struct scratch *scratch_of(struct mep_net_transfer *transfer)
{
    return (struct scratch *)(void *)transfer;
}

static int register_on_gpu(struct ofi_device *device, struct iovec range, int gpu, uint64_t access,
                           uint64_t key, struct fid_mr **result)
{
    struct fi_mr_attr attributes = {.mr_iov = &range,
                                    .iov_count = 1,
                                    .access = access,
                                    .requested_key = key,
                                    .iface = FI_HMEM_CUDA,
                                    .device.cuda = gpu};
    return fi_mr_regattr(device->domain, &attributes, 0, result);
}

static int register_memory(struct ofi_device *device, void *start, size_t bytes, int gpu,
                           uint64_t access, struct fid_mr **result)
{
    const struct fi_domain_attr *rules = device->offer->domain_attr;
    /* Where the key is ours to choose, it is one that nobody can guess. */
    size_t key_bits = 8 * mep_min(rules->mr_key_size ? rules->mr_key_size : 1, sizeof(uint64_t));
    struct fid_mr *registration = NULL;
    int error = -FI_ENOKEY;
    for (int tries = 0; error == -FI_ENOKEY && tries < KEY_TRIES; tries++) {
        uint64_t key = rules->mr_mode & FI_MR_PROV_KEY ? 0 : mep_random() >> (65 - key_bits);
        error = gpu == NO_GPU ? fi_mr_reg(device->domain, start, bytes, access, 0, key, 0,
                                          &registration, NULL)
                              : register_on_gpu(device, (struct iovec){start, bytes}, gpu, access,
                                                key, &registration);
    }
    if (!error && rules->mr_mode & FI_MR_ENDPOINT &&
        ((error = fi_mr_bind(registration, &device->ep->fid, 0)) ||
         (error = fi_mr_enable(registration))))
        fi_close(&registration->fid);
    *result = error ? NULL : registration;
    return error;
}

/* Before 1.19, fi_trywait of these two does nothing, and leaves the descriptor readable for
 * ever. Libfabric 2 deprecates wait sets. */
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
    struct fi_cq_attr kind = {.format = FI_CQ_FORMAT_MSG,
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
    if (!error)
        error = fi_enable(device->ep);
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
    if (!error && device->registers_locally &&
        !(error =
              register_memory(device, frames, bytes, NO_GPU, FI_SEND | FI_RECV, &device->frames)))
        device->frames_descriptor = fi_mr_desc(device->frames);
    if (!error)
        return device;
    mep_problem_set(problem, error, "cannot open an endpoint of %s (%s): %s%s", network->title,
                    network->nics[nic].name, mep_fabric_strerror(error),
                    network->uses_sockets ? ""
                                          : "; each rank needs one of the NIC's contexts, and "
                                            "room under ulimit -l");
    close_device(device);
    return NULL;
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

static int send_frame(void *handle, struct mep_net_transfer *frame, mep_route to)
{
    struct ofi_device *device = handle;
    if (frame->bytes <= device->inject_bytes && !frame->to_dynamic)
        return (int)fi_inject(device->ep, frame->frame, frame->bytes, to);
    int error =
        (int)fi_send(device->ep, frame->frame, frame->bytes, device->frames_descriptor, to, frame);
    return error ? error : MEP_FRAME_KEPT;
}

static ssize_t post_write(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    struct scratch *scratch = scratch_of(bulk);
    scratch->here = (struct iovec){bulk->data, bulk->bytes};
    scratch->there = (struct fi_rma_iov){bulk->remote_address, bulk->bytes, bulk->tag};
    struct fi_msg_rma write = {.msg_iov = &scratch->here,
                               .desc = &scratch->descriptor,
                               .iov_count = 1,
                               .addr = to,
                               .rma_iov = &scratch->there,
                               .rma_iov_count = 1,
                               .context = bulk};
    return fi_writemsg(device->ep, &write,
                       FI_DELIVERY_COMPLETE | FI_COMPLETION |
                           (bulk->bytes <= device->inject_bytes ? FI_INJECT : 0));
}

static const enum fi_op atomic_ops[] = {[MEP_ATOMIC_READ] = FI_ATOMIC_READ,
                                        [MEP_ATOMIC_ADD] = FI_SUM,
                                        [MEP_ATOMIC_REPLACE] = FI_ATOMIC_WRITE,
                                        [MEP_ATOMIC_SWAP] = FI_CSWAP};

static bool has_atomics(void *handle)
{
    struct ofi_device *device = handle;
    bool has = device->offer->caps & FI_ATOMIC;
    for (int kind = MEP_ATOMIC_READ; has && kind <= MEP_ATOMIC_SWAP; kind++) {
        __typeof__(fi_fetch_atomicvalid) *refuses =
            kind == MEP_ATOMIC_SWAP ? fi_compare_atomicvalid : fi_fetch_atomicvalid;
        has = !refuses(device->ep, FI_UINT32, atomic_ops[kind], &(size_t){0}) &&
              !refuses(device->ep, FI_UINT64, atomic_ops[kind], &(size_t){0});
    }
    return has;
}

/* All fetch, since only the result shows that one has been done. */
static ssize_t post_atomic(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    struct mep_net_atomic *words = (void *)bulk->data;
    void *descriptor = scratch_of(bulk)->descriptor;
    enum fi_datatype type = bulk->bytes == 8 ? FI_UINT64 : FI_UINT32;
    if (bulk->kind == MEP_ATOMIC_SWAP)
        return fi_compare_atomic(device->ep, &words->operand, 1, descriptor, &words->expected,
                                 descriptor, &words->result, descriptor, to, bulk->remote_address,
                                 bulk->tag, type, FI_CSWAP, bulk);
    return fi_fetch_atomic(device->ep, &words->operand, 1, descriptor, &words->result, descriptor,
                           to, bulk->remote_address, bulk->tag, type, atomic_ops[bulk->kind], bulk);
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

static ssize_t post_bulk(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to)
{
    void *descriptor = scratch_of(bulk)->descriptor;
    if (bulk->kind >= MEP_ATOMIC_READ)
        return post_atomic(device, bulk, to);
    switch (bulk->kind) {
    case MEP_GATHERED_FRAME:
    case MEP_PREPOSTED_FRAME:
        return post_parts(device, bulk, to);
    case MEP_BULK_SEND:
        return fi_tsend(device->ep, bulk->data, bulk->bytes, descriptor, to, bulk->tag, bulk);
    case MEP_BULK_READ:
        return fi_read(device->ep, bulk->data, bulk->bytes, descriptor, to, bulk->remote_address,
                       bulk->tag, bulk);
    case MEP_BULK_WRITE:
        return post_write(device, bulk, to);
    default:
        return fi_trecv(device->ep, bulk->data, bulk->bytes, descriptor, FI_ADDR_UNSPEC, bulk->tag,
                        0, bulk);
    }
}

static void register_bulk(struct ofi_device *device, struct mep_net_transfer *bulk)
{
    /* No more than it needs: a send's buffer may be read-only. */
    static const uint64_t access[] = {[MEP_BULK_RECEIVE] = FI_RECV,
                                      [MEP_BULK_SEND] = FI_SEND,
                                      [MEP_BULK_READ] = FI_READ,
                                      [MEP_BULK_WRITE] = FI_WRITE};
    struct scratch *scratch = scratch_of(bulk);
    const struct mep_device_data *gpu = mep_net_transfer_gpu(bulk);
    bool is_atomic = bulk->kind >= MEP_ATOMIC_READ;
    int error = register_memory(
        device, bulk->data, is_atomic ? sizeof(struct mep_net_atomic) : bulk->bytes,
        gpu ? gpu->ordinal : NO_GPU, is_atomic ? FI_READ | FI_WRITE : access[bulk->kind],
        &scratch->registration);
    if (error)
        mep_die("%s cannot register %zu bytes: %s; raise ulimit -l", device->network->title,
                bulk->bytes, mep_fabric_strerror(error));
    scratch->descriptor = fi_mr_desc(scratch->registration);
}

/* No registration outlives its transfer, so none can come to stand for other memory. */
static void release(struct mep_net_transfer *transfer)
{
    struct scratch *scratch = scratch_of(transfer);
    if (transfer->kind > MEP_SENT_FRAME && scratch->registration) {
        fi_close(&scratch->registration->fid);
        scratch->registration = NULL;
    }
}

static int post(void *handle, struct mep_net_transfer *transfer, mep_route to)
{
    struct ofi_device *device = handle;
    if (MEP_LIKELY(transfer->kind == MEP_POSTED_FRAME && !transfer->tag))
        return (int)fi_recv(device->ep, transfer->frame, device->network->frame_bytes,
                            device->frames_descriptor, FI_ADDR_UNSPEC, transfer);
    if (transfer->kind == MEP_POSTED_FRAME)
        return (int)fi_trecv(device->ep, transfer->frame, MEP_TAGGED_FRAME_BYTES, NULL,
                             FI_ADDR_UNSPEC, transfer->tag, MEP_DIGEST_MASK, transfer);
    if (device->registers_locally || mep_net_transfer_gpu(transfer))
        register_bulk(device, transfer);
    int error = (int)post_bulk(device, transfer, to);
    if (error)
        release(transfer);
    return error;
}

static void cancel(void *handle, struct mep_net_transfer *frame)
{
    struct ofi_device *device = handle;
    fi_cancel(&device->ep->fid, frame);
}

/* Only a trial tells: the capability may be for another maker's GPUs, the kernel module may be
 * missing, and not every kind of allocation can be pinned. */
static bool takes_gpu(void *handle, void *start, size_t bytes, int ordinal)
{
    struct ofi_device *device = handle;
    struct fid_mr *registration;
    if (!(device->offer->caps & FI_HMEM) ||
        register_memory(device, start, bytes, ordinal, FI_SEND | FI_RECV, &registration))
        return false;
    fi_close(&registration->fid);
    return true;
}

static int collect_error(struct ofi_device *device, ssize_t result, struct mep_net_transfer **ended)
{
    struct fi_cq_err_entry entry = {.err = (int)-result};
    if (result == -FI_EAVAIL)
        fi_cq_readerr(device->cq, &entry, 0);
    int error = entry.err == FI_ENOTCONN ? -ECONNRESET
                : entry.err == FI_ETRUNC ? -EMSGSIZE
                                         : -entry.err;
    if (!(*ended = entry.op_context))
        return error;
    (*ended)->error = error;
    release(*ended);
    return 1;
}

static int collect(void *handle, struct mep_net_transfer *ended[], int room)
{
    struct ofi_device *device = handle;
    struct fi_cq_msg_entry entries[MEP_MAX_COLLECTED];
    ssize_t found = fi_cq_read(device->cq, room ? entries : NULL, room);
    if (found == -FI_EAGAIN || !room)
        return 0;
    if (MEP_UNLIKELY(found < 0))
        return collect_error(device, found, ended);
    for (ssize_t i = 0; i < found; i++) {
        ended[i] = entries[i].op_context;
        ended[i]->error = 0;
        if (ended[i]->kind == MEP_POSTED_FRAME || ended[i]->kind == MEP_PREPOSTED_FRAME)
            ended[i]->bytes = entries[i].len;
        else if (ended[i]->kind == MEP_BULK_RECEIVE && entries[i].len != ended[i]->bytes)
            ended[i]->error = -EMSGSIZE;
        release(ended[i]);
    }
    return (int)found;
}

static int arm(void *handle)
{
    struct ofi_device *device = handle;
    if (device->descriptor < 0)
        return device->descriptor;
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

static int register_remote(void *handle, void *start, size_t bytes, bool writable,
                           struct mep_registration *memory)
{
    struct ofi_device *device = handle;
    struct fid_mr *registration;
    int error = register_memory(device, start, bytes, NO_GPU,
                                FI_REMOTE_READ | (writable ? FI_REMOTE_WRITE : 0), &registration);
    if (error)
        return error;
    memory->handle = registration;
    memory->address = device->offer->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0;
    memory->key = fi_mr_key(registration);
    return 0;
}

static void deregister_remote(void *handle, struct mep_registration *memory)
{
    (void)handle;
    fi_close(&((struct fid_mr *)memory->handle)->fid);
}

const struct mep_driver mep_ofi_driver = {
    .start = mep_fabric_start,
    .stop = mep_fabric_stop,
    .strerror = mep_fabric_strerror,
    .open = open_device,
    .close = close_device,
    .insert = insert,
    .locate = locate,
    .send = send_frame,
    .post = post,
    .cancel = cancel,
    .takes_gpu = takes_gpu,
    .has_atomics = has_atomics,
    .collect = collect,
    .arm = arm,
    .inspect = inspect,
    .register_memory = register_remote,
    .deregister_memory = deregister_remote,
};
