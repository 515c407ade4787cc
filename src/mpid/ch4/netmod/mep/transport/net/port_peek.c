/* Looks at a port without polling it, and arms it for a thread that is about to sleep. */
#include "engine/endpoint.h"
#include "transport/net/port_state.h"
#include <errno.h>
#include <poll.h>

/* A provider that has work and never completes any is then polled, and no longer believed. */
#define MAX_FUTILE_NS MEP_SECOND_NS

static enum mep_work peek_descriptor(const struct mep_port *port)
{
    struct pollfd wish = {atomic_load_explicit(&port->descriptor, memory_order_relaxed), POLLIN, 0};
    return poll(&wish, 1, 0) ? MEP_WORK_WAITING : MEP_WORK_NONE;
}

static enum mep_work arm_device(struct mep_port *port, struct mep_endpoint *watcher)
{
    if (!try_enter(port))
        return MEP_WORK_UNKNOWN;
    /* Without frames a provider stops reading, and its descriptor falls silent. */
    mep_port_post_frames(port);
    int descriptor =
        port->posted.due || port->tagged.due ? -ENOBUFS : port->driver->arm(port->device);
    if (descriptor < 0) {
        leave(port);
        return descriptor == -EAGAIN ? MEP_WORK_WAITING : MEP_WORK_UNKNOWN;
    }
    atomic_store_explicit(&port->descriptor, descriptor, memory_order_relaxed);
    enum mep_work work = peek_descriptor(port);
    if (work == MEP_WORK_NONE && watcher) {
        port->watchers |= mep_endpoint_bit(watcher->index);
        if (!mep_relay_watch(port->network->job, descriptor, port->watchers))
            work = MEP_WORK_UNKNOWN;
    }
    atomic_store_explicit(&port->lock, work == MEP_WORK_WAITING ? FREE : ARMED,
                          memory_order_release);
    return work;
}

enum mep_work mep_port_peek(struct mep_port *port, struct mep_endpoint *endpoint, bool arm)
{
    if (!port->driver->arm)
        return MEP_WORK_UNKNOWN;
    /* Acquire, paired with the release in arm_device, for the descriptor. */
    enum mep_work work = !arm && atomic_load_explicit(&port->lock, memory_order_acquire) == ARMED
                             ? peek_descriptor(port)
                             : arm_device(port, arm ? endpoint : NULL);
    uint64_t since_ns = atomic_load_explicit(&port->futile_ns, memory_order_relaxed);
    if (work == MEP_WORK_WAITING && since_ns)
        return mep_now_ns() - since_ns > MAX_FUTILE_NS ? MEP_WORK_UNKNOWN : work;
    if (work == MEP_WORK_WAITING || (work == MEP_WORK_NONE && since_ns))
        atomic_store_explicit(&port->futile_ns, since_ns ? 0 : mep_now_ns(), memory_order_relaxed);
    return work;
}
