#include "engine/endpoint.h"

#include "engine/owner.h"
#include "p2p/migrate.h"
#include "p2p/partition.h"
#include "p2p/send.h"
#include "p2p/spread.h"
#include <stdlib.h>
#include <sys/mman.h>

static size_t conns_bytes(const struct mep_endpoint *endpoint)
{
    size_t dynamic = endpoint->index == 0 ? MEP_MAX_DYNAMIC_PEERS : 0;
    return (endpoint->job->size + dynamic) * sizeof(void *);
}

static unsigned link_count(const struct mep_endpoint *endpoint)
{
    /* Acquire, paired with the release in mep_endpoint_attach, for the link. */
    return atomic_load_explicit(&endpoint->link_count, memory_order_acquire);
}

void mep_endpoint_attach(struct mep_endpoint *endpoint, const struct mep_transport *transport)
{
    unsigned count = link_count(endpoint);
    struct mep_link *link = transport->attach(endpoint);
    link->transport = transport;
    link->endpoint = endpoint;
    endpoint->links[count] = link;
    if (transport->is_network)
        endpoint->has_network = true;
    atomic_store_explicit(&endpoint->link_count, count + 1, memory_order_release);
}

struct mep_endpoint *mep_endpoint_create(struct mep_job *job, unsigned index)
{
    /* Pages of its own, so that it can move to its owner's NUMA node. */
    struct mep_endpoint *endpoint = mep_alloc_pages(sizeof *endpoint);
    mep_lock_init(&endpoint->lock, index);
    endpoint->index = index;
    endpoint->job = job;
    endpoint->armed = &job->doorbell->armed[index];
    endpoint->conns = mep_alloc_pages(conns_bytes(endpoint));
    mep_queue_init(&endpoint->posted);
    mep_queue_init(&endpoint->unexpected);
    mep_list_init(&endpoint->tasks);
    mep_list_init(&endpoint->timers);
    mep_list_init(&endpoint->moved_rts);
    mep_stalled_init(&endpoint->stalled);
    endpoint->deadline_ns = MEP_NEVER;
    mep_owner_init(endpoint);
    mep_owner_add_memory(endpoint, endpoint, sizeof *endpoint);
    mep_owner_add_memory(endpoint, endpoint->conns, conns_bytes(endpoint));
    for (unsigned t = 0; t < job->transport_count; t++)
        mep_endpoint_attach(endpoint, job->transports[t]);
    return endpoint;
}

void mep_endpoint_destroy(struct mep_endpoint *endpoint)
{
    mep_precv_sweep(endpoint, NULL);
    mep_message_drop_all(endpoint);
    mep_migrate_drop_all(endpoint);
    mep_spread_drop_all(endpoint);
    mep_buffer_drop_all(endpoint);
    mep_queue_destroy(&endpoint->posted);
    mep_queue_destroy(&endpoint->unexpected);
    for (unsigned t = 0; t < link_count(endpoint); t++)
        endpoint->links[t]->transport->detach(endpoint->links[t]);
    for (struct mep_conn *conn = endpoint->first_conn, *next; conn; conn = next) {
        next = conn->next;
        free(conn);
    }
    free(endpoint->windows);
    mep_handles_destroy(&endpoint->handles);
    mep_owner_destroy(endpoint);
    munmap(endpoint->conns, conns_bytes(endpoint));
    munmap(endpoint, sizeof *endpoint);
}

struct mep_conn *mep_endpoint_connect(struct mep_endpoint *endpoint, uint32_t peer)
{
    for (unsigned t = 0; t < link_count(endpoint); t++) {
        struct mep_link *link = endpoint->links[t];
        if (!link->transport->reaches(endpoint->job, peer))
            continue;
        struct mep_conn *conn = link->transport->connect(link, peer);
        conn->endpoint = endpoint;
        conn->link = link;
        conn->peer = peer;
        conn->next = endpoint->first_conn;
        endpoint->first_conn = conn;
        mep_list_init(&conn->arriving);
        mep_list_init(&conn->chunked);
        mep_send_init(conn);
        return endpoint->conns[peer] = conn;
    }
    mep_die("no transport reaches rank %u", peer);
}

int mep_endpoint_poll(struct mep_endpoint *endpoint, bool thorough)
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock) && !endpoint->polling);
    if (MEP_ASSERTIONS)
        endpoint->polling = true;
    int events = 0;
    for (unsigned t = 0; t < link_count(endpoint); t++) {
        struct mep_link *link = endpoint->links[t];
        const struct mep_transport *transport = link->transport;
        if (!transport->poll ||
            (link->poll_is_syscall && !thorough && endpoint->favours_cheap_links))
            continue;
        int found = transport->poll(link);
        if (found)
            endpoint->favours_cheap_links = !link->poll_is_syscall;
        events += found;
    }
    if (MEP_UNLIKELY(atomic_load_explicit(&endpoint->handoffs, memory_order_relaxed)))
        mep_tasks_take_handoffs(endpoint);
    if (MEP_UNLIKELY(mep_count_of(&endpoint->task_count)))
        events += mep_tasks_run(endpoint);
    if (thorough && MEP_UNLIKELY(mep_endpoint_deadline(endpoint) != MEP_NEVER))
        events += mep_tasks_run_timers(endpoint);
    if (events)
        mep_endpoint_wake_waiters(endpoint);
    if (MEP_ASSERTIONS)
        endpoint->polling = false;
    return events;
}

enum mep_work mep_endpoint_peek_links(struct mep_endpoint *endpoint, bool network, bool arm)
{
    enum mep_work most = atomic_load(&endpoint->handoffs) ? MEP_WORK_WAITING : MEP_WORK_NONE;
    for (unsigned t = 0; t < link_count(endpoint) && most != MEP_WORK_WAITING; t++) {
        const struct mep_transport *transport = endpoint->links[t]->transport;
        if (!transport->peek || (transport->is_network && !network))
            continue;
        enum mep_work work = transport->peek(endpoint->links[t], arm);
        most = work > most ? work : most;
    }
    return most;
}

enum mep_work mep_endpoint_peek(struct mep_endpoint *endpoint)
{
    return mep_count_of(&endpoint->task_count) ? MEP_WORK_WAITING
                                               : mep_endpoint_peek_links(endpoint, true, false);
}

void mep_endpoint_enter_shared(struct mep_endpoint *endpoint)
{
    mep_lock_acquire(&endpoint->lock);
    mep_owner_consider(endpoint);
}

bool mep_endpoint_try_shared(struct mep_endpoint *endpoint)
{
    if (!mep_lock_try(&endpoint->lock))
        return false;
    mep_owner_consider(endpoint);
    return true;
}
