#include "engine/endpoint.h"

#include "engine/batch.h"
#include "engine/owner.h"
#include "p2p/message.h"
#include "p2p/send.h"
#include <stdlib.h>
#include <sys/mman.h>

struct mep_job mep_job;

static size_t conns_bytes(unsigned index)
{
    return ((size_t)mep_job.size + (index == 0 ? MEP_MAX_DYNAMIC_PEERS : 0)) * sizeof(void *);
}

static unsigned link_count(const struct mep_endpoint *endpoint)
{
    /* Acquire, paired with the release in attach, for the link. */
    return atomic_load_explicit(&endpoint->link_count, memory_order_acquire);
}

static void attach(struct mep_endpoint *endpoint, const struct mep_transport *transport)
{
    unsigned count = link_count(endpoint);
    struct mep_link *link = transport->attach(endpoint);
    link->transport = transport;
    link->endpoint = endpoint;
    endpoint->links[count] = link;
    atomic_store_explicit(&endpoint->link_count, count + 1, memory_order_release);
}

static struct mep_endpoint *create(unsigned index)
{
    /* Pages of its own, so that it can move to its owner's NUMA node. */
    struct mep_endpoint *endpoint = mep_alloc_pages(sizeof *endpoint);
    mep_lock_init(&endpoint->lock, index);
    endpoint->index = index;
    endpoint->conns = mep_alloc_pages(conns_bytes(endpoint->index));
    mep_queue_init(&endpoint->posted);
    mep_queue_init(&endpoint->unexpected);
    mep_list_init(&endpoint->backlog);
    mep_owner_init(endpoint);
    mep_owner_add_memory(endpoint, endpoint, sizeof *endpoint);
    mep_owner_add_memory(endpoint, endpoint->conns, conns_bytes(endpoint->index));
    for (unsigned t = 0; t < mep_job.transport_count; t++)
        attach(endpoint, mep_job.transports[t]);
    return endpoint;
}

static void destroy(struct mep_endpoint *endpoint)
{
    mep_message_drop_all(endpoint);
    mep_queue_destroy(&endpoint->posted);
    mep_queue_destroy(&endpoint->unexpected);
    for (unsigned t = 0; t < link_count(endpoint); t++)
        endpoint->links[t]->transport->detach(endpoint->links[t]);
    for (struct mep_conn *conn = endpoint->first_conn, *next; conn; conn = next) {
        next = conn->next;
        free(conn);
    }
    mep_handles_destroy(&endpoint->handles);
    mep_owner_destroy(endpoint);
    munmap(endpoint->conns, conns_bytes(endpoint->index));
    munmap(endpoint, sizeof *endpoint);
}

void mep_job_start(void)
{
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        mep_job.endpoints[i] = create(i);
}

void mep_job_add_transport(const struct mep_transport *transport)
{
    mep_job.transports[mep_job.transport_count++] = transport;
    attach(mep_job.endpoints[0], transport);
}

void mep_job_stop(void)
{
    mep_batch_stop();
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        destroy(mep_job.endpoints[i]);
    for (unsigned t = 0; t < mep_job.transport_count; t++) {
        if (mep_job.transports[t]->stop)
            mep_job.transports[t]->stop();
    }
    mep_job = (struct mep_job){0};
}

struct mep_link *mep_endpoint_link(struct mep_endpoint *endpoint,
                                   const struct mep_transport *transport)
{
    unsigned t = 0;
    while (t < link_count(endpoint) && endpoint->links[t]->transport != transport)
        t++;
    if (t == link_count(endpoint))
        attach(endpoint, transport);
    return endpoint->links[t];
}

struct mep_conn *mep_endpoint_connect(struct mep_endpoint *endpoint, uint32_t peer)
{
    for (unsigned t = 0; t < link_count(endpoint); t++) {
        struct mep_link *link = endpoint->links[t];
        if (!link->transport->reaches(peer))
            continue;
        struct mep_conn *conn = link->transport->connect(link, peer);
        conn->endpoint = endpoint;
        conn->link = link;
        conn->peer = peer;
        conn->next = endpoint->first_conn;
        endpoint->first_conn = conn;
        mep_list_init(&conn->arriving);
        mep_list_init(&conn->windowed);
        mep_send_init(conn);
        return endpoint->conns[peer] = conn;
    }
    mep_die("no transport reaches rank %u", peer);
}

int mep_endpoint_poll(struct mep_endpoint *endpoint, bool thorough)
{
    int events = 0;
    atomic_store_explicit(&endpoint->has_chores, false, memory_order_relaxed);
    if (MEP_UNLIKELY(mep_batch_is_held(endpoint)))
        mep_batch_release(endpoint);
    for (unsigned t = 0; t < link_count(endpoint); t++) {
        struct mep_link *link = endpoint->links[t];
        bool poll_is_syscall = link->transport->poll_is_syscall;
        if (poll_is_syscall && !thorough && endpoint->favours_cheap_links)
            continue;
        int found = link->transport->poll(link);
        if (found)
            endpoint->favours_cheap_links = !poll_is_syscall;
        events += found;
    }
    if (MEP_UNLIKELY(!mep_list_empty(&endpoint->backlog)))
        events += mep_send_backlog(endpoint);
    return events;
}

enum mep_work mep_endpoint_peek(const struct mep_endpoint *endpoint)
{
    if (atomic_load_explicit(&endpoint->has_chores, memory_order_relaxed))
        return MEP_WORK_WAITING;
    enum mep_work most = MEP_WORK_NONE;
    for (unsigned t = 0; t < link_count(endpoint); t++) {
        enum mep_work work = endpoint->links[t]->transport->peek(endpoint->links[t]);
        most = work > most ? work : most;
    }
    return most;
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
