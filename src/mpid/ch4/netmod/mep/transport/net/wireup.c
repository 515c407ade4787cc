/* Only the addresses of the ports 0 are exchanged at start. Two other endpoints tell each other
 * theirs through those ports, when one first has something for the other: each side greets
 * once, as soon as it has a connection, and a greeting that arrives makes one. */
#include "p2p/damage.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct greeting {
    struct mep_frame frame;
    struct mep_address address;
};

static char *first_ports;
static size_t first_ports_stride;
/* In place of that table. */
static void (*fetch_address)(uint32_t peer, struct mep_address *address);
/* What port 0 calls each of them, plus one, so that 0 means not inserted yet. */
static mep_route *first_names;
static pthread_mutex_t names_mutex = PTHREAD_MUTEX_INITIALIZER;

void mep_wireup_start(void *addresses, size_t stride)
{
    first_ports_stride = stride;
    first_ports = addresses;
    first_names = mep_alloc_pages(mep_job.size * sizeof *first_names);
}

void mep_net_meet_on_demand(void (*fetch)(uint32_t peer, struct mep_address *address))
{
    mep_wireup_start(NULL, 0);
    fetch_address = fetch;
}

void mep_wireup_stop(void)
{
    if (first_ports || fetch_address)
        munmap(first_names, mep_job.size * sizeof *first_names);
    free(first_ports);
    first_ports = NULL;
    fetch_address = NULL;
}

static mep_route first_port_of(uint32_t peer)
{
    pthread_mutex_lock(&names_mutex);
    if (!first_names[peer]) {
        struct mep_address fetched;
        const void *address = &fetched;
        if (fetch_address)
            fetch_address(peer, &fetched);
        else
            address = first_ports + peer * first_ports_stride;
        first_names[peer] = mep_port_insert(mep_pool_first(), peer, address) + 1;
    }
    mep_route name = first_names[peer] - 1;
    pthread_mutex_unlock(&names_mutex);
    return name;
}

void mep_wireup_begin(struct mep_net_conn *conn)
{
    struct mep_link *link = conn->base.link;
    if (link->endpoint->index == 0) {
        bool guest = mep_is_dynamic(link->endpoint->job, conn->base.peer);
        conn->route = guest ? MEP_NO_ROUTE : first_port_of(conn->base.peer);
        return;
    }
    conn->route = MEP_NO_ROUTE;
    mep_list_append(&mep_net_link_of(link)->strangers, &conn->stranger);
    mep_task_post(link->endpoint, &mep_net_link_of(link)->wireup);
}

void mep_wireup_arrived(struct mep_net_conn *conn, const struct mep_frame *frame)
{
    mep_require(&conn->base, frame->endpoint != 0 && conn->route == MEP_NO_ROUTE,
                "no greeting was due");
    conn->route = mep_net_learn_address(conn, mep_net_port(conn->base.link), frame + 1,
                                        frame->bytes - sizeof *frame);
}

static bool greet(struct mep_net_conn *conn)
{
    const struct mep_address *address = mep_port_address(mep_net_port(conn->base.link));
    mep_route to = first_port_of(conn->base.peer);
    struct mep_transfer *frame = to == MEP_NO_ROUTE ? NULL : mep_port_take_frame(mep_pool_first());
    if (!frame)
        return false;
    struct greeting *greeting = (struct greeting *)(void *)frame->frame;
    greeting->frame = conn->next_frame;
    greeting->frame.kind = MEP_FRAME_WIREUP;
    greeting->address = *address;
    frame->bytes = sizeof greeting->frame + mep_address_bytes(address);
    int error =
        mep_port_send_frame(mep_pool_first(), &frame, conn->base.peer, to, &conn->bytes_in_flight);
    mep_refusal_note(&conn->refusal, error, mep_pool_first(), conn->base.peer, to);
    if (frame)
        mep_port_return_frame(mep_pool_first(), frame);
    return !error;
}

int mep_wireup_send(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, wireup);
    int sent = 0;
    for (struct mep_list *node = link->strangers.next, *next; node != &link->strangers;
         node = next) {
        struct mep_net_conn *conn = MEP_CONTAINER(node, struct mep_net_conn, stranger);
        next = node->next;
        if (!conn->greeted && greet(conn)) {
            conn->greeted = true;
            sent++;
        }
        if (conn->greeted && conn->route != MEP_NO_ROUTE)
            mep_list_remove(node);
    }
    if (!mep_list_empty(&link->strangers))
        mep_task_post(link->base.endpoint, task);
    return sent;
}
