#include "ofi/port.h"

#include "core/lock.h"
#include "util/settings.h"
#include <errno.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    RECEIVE_FRAMES = 32,
    /* More than the endpoints that can share a port, since each may keep one in hand. */
    SEND_FRAMES = MEP_MAX_ENDPOINTS + 32,
    MAX_BATCH = 16,
    /* Pages that a shorter frame does not reach are never touched. */
    FRAME_STRIDE = MEP_SOCKET_FRAME_BYTES + 3 * MEP_LINE_BYTES,
    FRAMES_BYTES = (RECEIVE_FRAMES + SEND_FRAMES) * FRAME_STRIDE,
    PATIENCE = 64,
};

_Static_assert(sizeof(struct mep_transfer) + MEP_SOCKET_FRAME_BYTES <= FRAME_STRIDE,
               "frames must fit");

struct mep_port {
    struct mep_lock lock;
    unsigned index;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    size_t inject_bytes;
    char *frames;
    unsigned frames_used; /* the rest have never been touched */
    unsigned frames_in_flight;
    struct mep_transfer *free_frames;
    struct mep_transfer *unposted;
    uint32_t last_tag;
    struct mep_address address;
};

static bool departures_expected;

void mep_port_expect_departures(bool expect)
{
    departures_expected = expect;
}

static void fail(const char *what, int error)
{
    if (!departures_expected)
        mep_die("%s failed on libfabric's provider %s (%s): %s", what,
                mep_fabric.info->fabric_attr->prov_name, mep_fabric.info->domain_attr->name,
                mep_fabric.strerror(error));
}

static int checked(const char *what, ssize_t result)
{
    if (MEP_UNLIKELY(result && result != -FI_EAGAIN))
        fail(what, (int)-result);
    return result ? -EAGAIN : 0;
}

static void enter(struct mep_port *port)
{
    if (mep_lock_enter_owned(&port->lock))
        return;
    mep_lock_acquire(&port->lock);
    mep_lock_claim(&port->lock, PATIENCE);
}

static bool try_enter(struct mep_port *port)
{
    if (mep_lock_enter_owned(&port->lock))
        return true;
    if (!mep_lock_try(&port->lock))
        return false;
    mep_lock_claim(&port->lock, PATIENCE);
    return true;
}

static void leave(struct mep_port *port)
{
    mep_lock_release(&port->lock);
}

static void push(struct mep_transfer **stack, struct mep_transfer *frame)
{
    frame->next = *stack;
    *stack = frame;
}

static struct mep_transfer *fresh_frame(struct mep_port *port, enum mep_transfer_kind kind)
{
    struct mep_transfer *frame =
        (void *)(port->frames + (size_t)port->frames_used++ * FRAME_STRIDE);
    frame->kind = kind;
    return frame;
}

static void post_frames(struct mep_port *port)
{
    while (port->unposted) {
        struct mep_transfer *frame = port->unposted;
        if (checked("posting a receive", fi_recv(port->ep, frame->frame, mep_fabric.frame_bytes,
                                                 NULL, FI_ADDR_UNSPEC, &frame->context)))
            return;
        port->unposted = frame->next;
    }
}

static int open_objects(struct mep_port *port)
{
    struct fi_av_attr av = {.type = FI_AV_TABLE};
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
    size_t name_bytes = sizeof port->address.name;
    int error = fi_domain(mep_fabric.fabric, mep_fabric.info, &port->domain, NULL);
    if (!error)
        error = fi_av_open(port->domain, &av, &port->av, NULL);
    if (!error)
        error = fi_cq_open(port->domain, &cq, &port->cq, NULL);
    if (!error)
        error = fi_endpoint(port->domain, mep_fabric.info, &port->ep, NULL);
    if (!error)
        error = fi_ep_bind(port->ep, &port->av->fid, 0);
    if (!error)
        error = fi_ep_bind(port->ep, &port->cq->fid, FI_TRANSMIT | FI_RECV);
    if (!error)
        error = fi_enable(port->ep);
    if (!error)
        error = fi_getname(&port->ep->fid, port->address.name, &name_bytes);
    port->address.bytes = name_bytes;
    return error;
}

struct mep_port *mep_port_open(unsigned index, struct mep_problem *problem)
{
    struct mep_port *port = mep_alloc_lines(sizeof *port);
    mep_lock_init(&port->lock, MEP_MAX_ENDPOINTS + index);
    port->index = index;
    port->inject_bytes = mep_fabric.info->tx_attr->inject_size;
    port->frames = mep_alloc_pages(FRAMES_BYTES);
    int error = open_objects(port);
    if (error) {
        mep_problem_set(problem, error,
                        "cannot open an endpoint of libfabric's provider %s (%s): %s",
                        mep_fabric.info->fabric_attr->prov_name, mep_fabric.info->domain_attr->name,
                        mep_fabric.strerror(-error));
        mep_port_close(port);
        return NULL;
    }
    for (int i = 0; i < RECEIVE_FRAMES; i++)
        push(&port->unposted, fresh_frame(port, MEP_POSTED_FRAME));
    post_frames(port);
    return port;
}

void mep_port_close(struct mep_port *port)
{
    if (port->ep)
        fi_close(&port->ep->fid);
    if (port->cq)
        fi_close(&port->cq->fid);
    if (port->av)
        fi_close(&port->av->fid);
    if (port->domain)
        fi_close(&port->domain->fid);
    munmap(port->frames, FRAMES_BYTES);
    free(port);
}

unsigned mep_port_index(const struct mep_port *port)
{
    return port->index;
}

const struct mep_address *mep_port_address(const struct mep_port *port)
{
    return &port->address;
}

void *mep_port_memory(const struct mep_port *port, size_t *bytes)
{
    *bytes = FRAMES_BYTES;
    return port->frames;
}

fi_addr_t mep_port_insert(struct mep_port *port, const struct mep_address *address)
{
    fi_addr_t inserted = FI_ADDR_NOTAVAIL;
    enter(port);
    int count = fi_av_insert(port->av, address->name, 1, &inserted, 0, NULL);
    leave(port);
    if (count != 1)
        fail("adding a peer's address", count < 0 ? -count : FI_EADDRNOTAVAIL);
    return inserted;
}

struct mep_transfer *mep_port_take_frame(struct mep_port *port)
{
    enter(port);
    struct mep_transfer *frame = port->free_frames;
    if (frame)
        port->free_frames = frame->next;
    else if (port->frames_used < RECEIVE_FRAMES + SEND_FRAMES)
        frame = fresh_frame(port, MEP_SENT_FRAME);
    leave(port);
    return frame;
}

void mep_port_return_frame(struct mep_port *port, struct mep_transfer *frame)
{
    enter(port);
    push(&port->free_frames, frame);
    leave(port);
}

int mep_port_send_frame(struct mep_port *port, struct mep_transfer **frame, fi_addr_t to)
{
    struct mep_transfer *sent = *frame;
    /* Only a completion tells when a process may leave without cutting off a guest. */
    sent->to_guest = sent->frame->sender & MEP_GUEST_BIT;
    bool inject = sent->bytes <= port->inject_bytes && !sent->to_guest;
    enter(port);
    ssize_t result = inject ? fi_inject(port->ep, sent->frame, sent->bytes, to)
                            : fi_send(port->ep, sent->frame, sent->bytes, NULL, to, &sent->context);
    if (!result && !inject) {
        port->frames_in_flight++;
        *frame = NULL;
    }
    leave(port);
    return checked("a send", result);
}

int mep_port_send_copy(struct mep_port *port, const void *frame, size_t bytes, fi_addr_t to)
{
    struct mep_transfer *copy = mep_port_take_frame(port);
    if (!copy)
        return -EAGAIN;
    memcpy(copy->frame, frame, bytes);
    copy->bytes = bytes;
    int error = mep_port_send_frame(port, &copy, to);
    if (copy)
        mep_port_return_frame(port, copy);
    return error;
}

bool mep_port_is_sending(struct mep_port *port)
{
    enter(port);
    bool sending = port->frames_in_flight != 0;
    leave(port);
    return sending;
}

uint64_t mep_port_next_tag(struct mep_port *port)
{
    enter(port);
    uint32_t tag = ++port->last_tag;
    leave(port);
    return tag;
}

static ssize_t post_write(struct mep_port *port, struct mep_transfer *bulk, fi_addr_t to)
{
    struct fi_msg_rma write = {
        .msg_iov = &(struct iovec){bulk->data, bulk->bytes},
        .iov_count = 1,
        .addr = to,
        .rma_iov = &(struct fi_rma_iov){bulk->remote_address, bulk->bytes, bulk->tag},
        .rma_iov_count = 1,
        .context = &bulk->context};
    return fi_writemsg(port->ep, &write, FI_DELIVERY_COMPLETE | FI_COMPLETION);
}

static ssize_t post_bulk(struct mep_port *port, struct mep_transfer *bulk, fi_addr_t to)
{
    switch (bulk->kind) {
    case MEP_BULK_SEND:
        return fi_tsend(port->ep, bulk->data, bulk->bytes, NULL, to, bulk->tag, &bulk->context);
    case MEP_BULK_READ:
        return fi_read(port->ep, bulk->data, bulk->bytes, NULL, to, bulk->remote_address, bulk->tag,
                       &bulk->context);
    case MEP_BULK_WRITE:
        return post_write(port, bulk, to);
    default:
        return fi_trecv(port->ep, bulk->data, bulk->bytes, NULL, FI_ADDR_UNSPEC, bulk->tag, 0,
                        &bulk->context);
    }
}

int mep_port_post_bulk(struct mep_port *port, struct mep_transfer *bulk, fi_addr_t to)
{
    enter(port);
    ssize_t result = post_bulk(port, bulk, to);
    leave(port);
    return checked("a large transfer", result);
}

bool mep_port_expose(struct mep_port *port, void *start, size_t bytes, bool writable,
                     struct mep_exposure *exposure)
{
    const struct fi_domain_attr *rules = mep_fabric.info->domain_attr;
    /* Where the key is ours to choose, it is one that nobody can guess. */
    size_t key_bits = 8 * (rules->mr_key_size ? rules->mr_key_size : 1);
    uint64_t key = rules->mr_mode & FI_MR_PROV_KEY ? 0 : mep_random() >> (65 - key_bits);
    struct fid_mr *registration = NULL;
    enter(port);
    int error =
        fi_mr_reg(port->domain, start, bytes, FI_REMOTE_READ | (writable ? FI_REMOTE_WRITE : 0), 0,
                  key, 0, &registration, NULL);
    if (!error && rules->mr_mode & FI_MR_ENDPOINT &&
        ((error = fi_mr_bind(registration, &port->ep->fid, 0)) ||
         (error = fi_mr_enable(registration))))
        fi_close(&registration->fid);
    if (!error)
        *exposure = (struct mep_exposure){registration,
                                          rules->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)start : 0,
                                          fi_mr_key(registration)};
    leave(port);
    return !error;
}

void mep_port_conceal(struct mep_port *port, struct mep_exposure *exposure)
{
    enter(port);
    fi_close(&exposure->registration->fid);
    leave(port);
}

void mep_port_progress(struct mep_port *port)
{
    enter(port);
    fi_cq_read(port->cq, NULL, 0);
    leave(port);
}

/* Returns how many transfers are to count as ended. A guest is free to exit once it has what we
 * sent, and its acknowledgement may then be lost. */
static ssize_t read_error(struct mep_port *port, ssize_t result, struct fi_cq_msg_entry *ended)
{
    struct fi_cq_err_entry entry = {.err = (int)-result};
    if (result == -FI_EAVAIL)
        fi_cq_readerr(port->cq, &entry, 0);
    const struct mep_transfer *transfer = ended->op_context = entry.op_context;
    if (transfer && transfer->to_guest && (entry.err == FI_ENOTCONN || entry.err == FI_ECONNRESET))
        return 1;
    fail("a transfer", entry.err);
    return transfer && transfer->kind == MEP_SENT_FRAME;
}

int mep_port_poll(struct mep_port *port, struct mep_transfer *done[], int room, int *sent)
{
    struct fi_cq_msg_entry entries[MAX_BATCH];
    if (!try_enter(port))
        return 0;
    post_frames(port);
    ssize_t found = fi_cq_read(port->cq, entries, mep_min(room, MAX_BATCH));
    if (MEP_UNLIKELY(found < 0 && found != -FI_EAGAIN))
        found = read_error(port, found, entries);
    int count = 0;
    for (ssize_t i = 0; i < found; i++) {
        struct mep_transfer *transfer = entries[i].op_context;
        if (transfer->kind == MEP_SENT_FRAME) {
            push(&port->free_frames, transfer);
            port->frames_in_flight--;
            ++*sent;
            continue;
        }
        if (transfer->pending) {
            /* Release, paired with the acquire in the window's flush, for the data of a read. */
            atomic_fetch_sub_explicit(transfer->pending, 1, memory_order_release);
            free(transfer);
            ++*sent;
            continue;
        }
        if (transfer->kind == MEP_POSTED_FRAME)
            transfer->bytes = entries[i].len;
        done[count++] = transfer;
    }
    leave(port);
    return count;
}

/* The next poll posts it, which keeps that work off the path to the reply. */
void mep_port_repost(struct mep_port *port, struct mep_transfer *frame)
{
    enter(port);
    push(&port->unposted, frame);
    leave(port);
}
