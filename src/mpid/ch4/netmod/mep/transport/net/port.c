#include "transport/net/port.h"

#include "engine/endpoint.h"
#include "memory/gpu/message.h"
#include "transport/net/port_state.h"
#include "util/launcher.h"
#include "util/thread.h"
#include "util/trace.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { INSPECTION_NS = 500000000 };

static void fail(const struct mep_port *port, const char *what, int error)
{
    if (atomic_load(&port->network->expects_departures))
        return;
    mep_launcher_await_verdict();
    mep_die("%s failed on %s (%s): %s", what, port->network->title,
            port->network->nics[port->nic].name, port->driver->strerror(error));
}

static void fail_with(const struct mep_port *port, uint32_t peer, int error)
{
    char what[64] = "a transfer with another job";
    if (!mep_is_dynamic(port->network->job, peer))
        snprintf(what, sizeof what, "a transfer with rank %u", peer);
    fail(port, what, error);
}

/* A process of another job is free to exit once it has what we sent, and its acknowledgement may
 * then be lost. */
static bool is_farewell(const struct mep_net_transfer *transfer, int error)
{
    return transfer->to_dynamic && error == -ECONNRESET;
}

/* Returns -EAGAIN for a transfer that was not started or has failed, if the job goes on. */
static int refusal(const struct mep_port *port, const struct mep_net_transfer *transfer, int error)
{
    if (error == -EAGAIN)
        return error;
    if (transfer->kind == MEP_POSTED_FRAME)
        fail(port, "a receive", error);
    else
        fail_with(port, transfer->peer, error);
    return -EAGAIN;
}

static __attribute__((noinline)) void contend(struct mep_port *port)
{
    atomic_fetch_add_explicit(&port->contenders, 1, memory_order_relaxed);
    for (unsigned spins = 0;
         atomic_load_explicit(&port->lock, memory_order_relaxed) == TAKEN || !take(port);)
        mep_back_off(&spins);
    atomic_fetch_sub_explicit(&port->contenders, 1, memory_order_relaxed);
}

static void enter(struct mep_port *port)
{
    if (MEP_UNLIKELY(!take(port)))
        contend(port);
}

static __attribute__((noinline)) void leave_and_ring(struct mep_port *port)
{
    uint64_t set = port->watchers;
    struct mep_doorbell *doorbell = port->network->job->doorbell;
    port->watchers = 0;
    leave(port);
    for (; set; set &= set - 1)
        mep_doorbell_ring(doorbell, __builtin_ctzll(set), MEP_BELL_WAITER | MEP_BELL_BACKGROUND);
}

/* After a call that may have taken an event from the descriptor, or made work without one. */
static void leave_changed(struct mep_port *port)
{
    if (MEP_UNLIKELY(port->watchers))
        leave_and_ring(port);
    else
        leave(port);
}

static void post_frames(struct mep_port *port, bool is_poll)
{
    int failure = MEP_UNLIKELY(port->tagged.due) ? mep_tagged_post(&port->tagged, is_poll) : 0;
    if (failure && failure != -EAGAIN)
        fail(port, "a receive", failure);
    while (port->posted.due) {
        struct mep_net_transfer *frame = port->posted.due, *next = frame->next;
        int error = port->driver->post(port->device, frame, MEP_NO_ROUTE);
        if (MEP_UNLIKELY(error && refusal(port, frame, error)))
            return;
        port->posted.due = next;
    }
}

void mep_port_post_frames(struct mep_port *port)
{
    post_frames(port, false);
}

struct mep_port *mep_port_open(const struct mep_network *network, unsigned index, unsigned nic,
                               struct mep_problem *problem)
{
    struct mep_port *port = mep_alloc_lines(sizeof *port);
    port->network = network;
    port->driver = mep_driver_checked(network->driver);
    port->index = index;
    port->nic = nic;
    port->posted.least = network->is_stream ? MEP_FRAMES_PER_ROUTE : MEP_RECEIVE_FRAMES;
    /* Data that was meant for an earlier owner of the address must not find its tag here. */
    port->last_tag = (uint32_t)mep_random();
    mep_frames_start(&port->frames, network->frame_bytes);
    sigset_t signals = mep_signals_block();
    port->device = port->driver->open(network, nic, port->frames.memory, port->frames.bytes,
                                      &port->address, problem);
    mep_signals_restore(signals);
    MEP_TRACE(MEP_TRACE_PORT, "port %u on %s %s%s", index, network->nics[nic].name,
              port->device ? "is open" : "is refused: ", port->device ? "" : problem->text);
    if (!port->device) {
        mep_port_close(port);
        return NULL;
    }
    mep_keepalive_start(&port->keepalive, network, &port->network->nics[nic],
                        &port->address.probe_target);
    bool has_own = port->driver->receive_into &&
                   port->driver->receive_into(port->device, port->frames.memory,
                                              MEP_RECEIVE_FRAMES * port->frames.stride);
    MEP_TRACE(MEP_TRACE_PORT, "port %u takes frames of up to %zu bytes in %s", index,
              network->frame_bytes, has_own ? "multi-receive buffers" : "a receive each");
    for (unsigned i = 0; !has_own && i < MEP_RECEIVE_FRAMES; i++) {
        struct mep_net_transfer *frame = mep_frames_at(&port->frames, i);
        frame->kind = MEP_POSTED_FRAME;
        mep_frames_push(&port->posted.due, frame);
    }
    if (network->gathers)
        mep_tagged_start(&port->tagged, port->driver, port->device);
    post_frames(port, false);
    return port;
}

void mep_port_close(struct mep_port *port)
{
    if (port->device)
        port->driver->close(port->device);
    mep_tagged_stop(&port->tagged);
    mep_keepalive_stop(&port->keepalive);
    mep_frames_stop(&port->frames);
    free(port);
}

unsigned mep_port_index(const struct mep_port *port)
{
    return port->index;
}

unsigned mep_port_nic(const struct mep_port *port)
{
    return port->nic;
}

const struct mep_address *mep_port_address(const struct mep_port *port)
{
    return &port->address;
}

void *mep_port_memory(const struct mep_port *port, size_t *bytes)
{
    *bytes = port->frames.bytes;
    return port->frames.memory;
}

mep_route mep_port_insert(struct mep_port *port, uint32_t peer, const struct mep_address *address)
{
    mep_route route;
    enter(port);
    int error = port->driver->insert(port->device, address, &route);
    mep_posted_add_route(&port->posted);
    if (!mep_is_dynamic(port->network->job, peer))
        mep_keepalive_add(&port->keepalive, peer, &address->probe_target);
    leave(port);
    MEP_TRACE(MEP_TRACE_WIREUP, "port %u on %s takes an address of rank %u, of %u bytes: %s",
              port->index, port->network->nics[port->nic].name, peer, address->bytes,
              error ? port->driver->strerror(error) : "accepted");
    if (error && !mep_is_dynamic(port->network->job, peer))
        fail_with(port, peer, error);
    return error ? MEP_NO_ROUTE : route;
}

bool mep_port_locate(struct mep_port *port, mep_route route, union mep_ip *ip)
{
    enter(port);
    bool found = port->driver->locate && port->driver->locate(port->device, route, ip);
    leave(port);
    return found;
}

struct mep_net_transfer *mep_port_take_frame(struct mep_port *port, const atomic_uint *in_flight)
{
    enter(port);
    struct mep_net_transfer *frame = mep_frames_take(&port->frames, mep_count_of(in_flight));
    leave(port);
    return frame;
}

void mep_port_return_frame(struct mep_port *port, struct mep_net_transfer *frame)
{
    enter(port);
    mep_frames_return(&port->frames, frame);
    leave(port);
}

int mep_port_send_frame(struct mep_port *port, struct mep_net_transfer **frame, uint32_t peer,
                        mep_route to, atomic_uint *in_flight)
{
    struct mep_net_transfer *sent = *frame;
    sent->peer = peer;
    sent->to_dynamic = mep_is_dynamic(port->network->job, peer);
    enter(port);
    int result = port->driver->send(port->device, sent, to);
    if (result == MEP_FRAME_KEPT) {
        mep_frames_note_sent(&port->frames, sent, in_flight);
        *frame = NULL;
    }
    leave_changed(port);
    return MEP_LIKELY(result >= 0) || is_farewell(sent, result) ? 0 : refusal(port, sent, result);
}

bool mep_port_is_sending(struct mep_port *port)
{
    enter(port);
    bool sending = port->frames.bytes_in_flight != 0;
    leave(port);
    return sending;
}

uint64_t mep_port_take_tags(struct mep_port *port, unsigned count)
{
    enter(port);
    uint32_t tag = port->last_tag + 1;
    port->last_tag += count;
    leave(port);
    return tag;
}

/* A network's library calls the GPU's driver, in the thread's current context. */
static int post_bulk(struct mep_port *port, struct mep_net_transfer *bulk, mep_route to)
{
    if (MEP_LIKELY(!mep_net_transfer_gpu(bulk)))
        return port->driver->post(port->device, bulk, to);
    mep_gpu_runtime.enter(mep_gpu_buffer_of(bulk->op).context);
    int error = port->driver->post(port->device, bulk, to);
    mep_gpu_runtime.leave();
    return error;
}

int mep_port_post_bulk(struct mep_port *port, struct mep_net_transfer *bulk, mep_route to)
{
    enter(port);
    int error = bulk->kind == MEP_PREPOSTED_FRAME ? mep_tagged_prepost(&port->tagged, bulk)
                                                  : post_bulk(port, bulk, to);
    leave_changed(port);
    return error ? refusal(port, bulk, error) : 0;
}

void mep_port_cancel(struct mep_port *port, struct mep_net_transfer *frame)
{
    enter(port);
    port->driver->cancel(port->device, frame);
    leave_changed(port);
}

bool mep_port_takes_gpu(struct mep_port *port, void *start, size_t bytes, int ordinal)
{
    enter(port);
    bool takes = port->driver->takes_gpu(port->device, start, bytes, ordinal);
    leave(port);
    return takes;
}

bool mep_port_has_atomics(struct mep_port *port)
{
    enter(port);
    bool has = port->driver->has_atomics(port->device);
    leave(port);
    return has;
}

void mep_port_fail(const struct mep_port *port, uint32_t peer, int error)
{
    fail_with(port, peer, error);
}

int mep_port_register(struct mep_port *port, void *start, size_t bytes, unsigned access,
                      struct mep_registration *memory)
{
    enter(port);
    int error = port->driver->register_memory(port->device, start, bytes, access, memory);
    leave(port);
    return error;
}

void mep_port_deregister(struct mep_port *port, struct mep_registration *memory)
{
    enter(port);
    port->driver->deregister_memory(port->device, memory);
    leave(port);
}

int mep_port_make_key(struct mep_port *port, mep_route to, const struct mep_rkey *rkey,
                      uint64_t *key)
{
    enter(port);
    int error = port->driver->make_key(to, rkey, key);
    leave(port);
    return error;
}

void mep_port_drop_key(struct mep_port *port, uint64_t key)
{
    enter(port);
    port->driver->drop_key(key);
    leave(port);
}

void mep_port_progress(struct mep_port *port)
{
    enter(port);
    port->driver->collect(port->device, NULL, 0);
    leave(port);
}

/* Whether a transfer that has failed is to count as ended. */
static bool excuse(const struct mep_port *port, struct mep_net_transfer *transfer)
{
    /* No rank of ours sends a frame that is too long. An empty one is dropped. */
    if (transfer->kind == MEP_POSTED_FRAME && transfer->error == -EMSGSIZE) {
        transfer->bytes = 0;
        return true;
    }
    if (is_farewell(transfer, transfer->error) ||
        (transfer->kind == MEP_PREPOSTED_FRAME && transfer->error == -ECANCELED) ||
        (transfer->kind == MEP_BULK_RECEIVE && transfer->error == -ENODATA))
        return true;
    refusal(port, transfer, transfer->error);
    return transfer->kind == MEP_SENT_FRAME;
}

int mep_port_poll(struct mep_port *port, struct mep_net_transfer *done[MEP_MAX_COLLECTED],
                  int *sent)
{
    if (!try_enter(port))
        return 0;
    post_frames(port, true);
    int found = port->driver->collect(port->device, done, MEP_MAX_COLLECTED), count = 0;
    if (MEP_UNLIKELY(found < 0))
        fail(port, "a transfer", found);
    for (int i = 0; i < found; i++) {
        struct mep_net_transfer *transfer = done[i];
        if (mep_is_tagged_receive(transfer) && !mep_tagged_collect(&port->tagged, transfer)) {
            ++*sent;
            continue;
        }
        if (MEP_UNLIKELY(transfer->error) && !excuse(port, transfer))
            continue;
        if (transfer->kind == MEP_SENT_FRAME) {
            mep_frames_note_ended(&port->frames, transfer);
            ++*sent;
            continue;
        }
        done[count++] = transfer;
    }
    if (MEP_UNLIKELY(port->frames.drained_ns))
        mep_frames_note_poll(&port->frames);
    if (found > 0) {
        mep_posted_unpark(&port->posted, 2 * (unsigned)count);
        mep_keepalive_note_traffic(&port->keepalive);
        atomic_store_explicit(&port->futile_ns, 0, memory_order_relaxed);
        leave_changed(port);
    } else {
        leave(port);
    }
    return count;
}

/* The next poll posts it, which keeps that work off the path to the reply. */
void mep_port_repost(struct mep_port *port, struct mep_net_transfer *frame)
{
    enter(port);
    if (frame->tag)
        mep_tagged_return(&port->tagged, frame);
    else
        mep_posted_return(&port->posted, frame);
    leave_changed(port);
}

uint64_t mep_port_inspect(struct mep_port *port, uint64_t now)
{
    enter(port);
    if (now >= port->inspection_ns) {
        port->inspection_ns = now + INSPECTION_NS;
        /* Peers that we know nothing of may be holding the few. */
        mep_posted_unpark(&port->posted, MEP_RECEIVE_FRAMES);
        if (port->driver->inspect)
            port->driver->inspect(port->device);
    }
    uint64_t next_ns = mep_min(port->inspection_ns, mep_keepalive_step(&port->keepalive, now));
    leave(port);
    return next_ns;
}
