/* Only the addresses of the ports 0 are exchanged at start. Two other endpoints tell each other
 * theirs through those ports, when one first has something for the other: each side does so
 * once, as soon as it has a connection, and an address that arrives makes one. */
#include "p2p/damage.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct wireup_frame {
    struct mep_frame frame;
    struct mep_address address;
};

struct mep_wireup {
    char *addresses; /* of all ranks' ports 0 */
    size_t stride;
    void (*fetch)(uint32_t peer, struct mep_address *address); /* in place of that table */
    pthread_mutex_t mutex;
    /* From our port 0 to each of them, plus one, so that 0 means not inserted yet. */
    mep_route *routes;
};

void mep_wireup_start(struct mep_network *network, void *addresses, size_t stride)
{
    network->wireup = mep_alloc(sizeof *network->wireup);
    *network->wireup =
        (struct mep_wireup){.addresses = addresses,
                            .stride = stride,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .routes = mep_alloc_pages(network->job->size * sizeof(mep_route))};
}

void mep_net_meet_on_demand(struct mep_network *network,
                            void (*fetch)(uint32_t peer, struct mep_address *address))
{
    mep_wireup_start(network, NULL, 0);
    network->wireup->fetch = fetch;
}

void mep_wireup_stop(struct mep_network *network)
{
    struct mep_wireup *wireup = network->wireup;
    if (!wireup)
        return;
    munmap(wireup->routes, network->job->size * sizeof(mep_route));
    free(wireup->addresses);
    free(wireup);
}

static mep_route first_port_of(const struct mep_net_conn *conn)
{
    const struct mep_network *network = mep_net_of(&conn->base);
    struct mep_wireup *wireup = network->wireup;
    uint32_t peer = conn->base.peer;
    pthread_mutex_lock(&wireup->mutex);
    if (!wireup->routes[peer]) {
        struct mep_address fetched;
        const void *address = &fetched;
        if (wireup->fetch)
            wireup->fetch(peer, &fetched);
        else
            address = wireup->addresses + peer * wireup->stride;
        wireup->routes[peer] = mep_port_insert(network->first_port, peer, address) + 1;
    }
    mep_route route = wireup->routes[peer] - 1;
    pthread_mutex_unlock(&wireup->mutex);
    return route;
}

void mep_wireup_begin(struct mep_net_conn *conn)
{
    struct mep_link *link = conn->base.link;
    if (link->endpoint->index == 0) {
        bool dynamic = mep_conn_is_dynamic(&conn->base);
        conn->route = dynamic ? MEP_NO_ROUTE : first_port_of(conn);
        return;
    }
    conn->route = MEP_NO_ROUTE;
    mep_list_append(&mep_net_link_of(link)->unwired, &conn->unwired);
    mep_task_post(link->endpoint, &mep_net_link_of(link)->wireup);
}

void mep_wireup_arrived(struct mep_net_conn *conn, const struct mep_frame *frame)
{
    mep_require(&conn->base, frame->endpoint != 0 && conn->route == MEP_NO_ROUTE,
                "no wire-up was due");
    conn->route = mep_net_learn_address(conn, mep_net_port(conn->base.link), frame + 1,
                                        frame->bytes - sizeof *frame);
}

static bool send_address(struct mep_net_conn *conn)
{
    const struct mep_address *address = mep_port_address(mep_net_port(conn->base.link));
    struct mep_port *first = mep_net_of(&conn->base)->first_port;
    mep_route to = first_port_of(conn);
    struct mep_net_transfer *frame = to == MEP_NO_ROUTE ? NULL : mep_port_take_frame(first);
    if (!frame)
        return false;
    struct wireup_frame *wireup = (struct wireup_frame *)(void *)frame->frame;
    wireup->frame = conn->next_frame;
    wireup->frame.kind = MEP_FRAME_WIREUP;
    wireup->address = *address;
    frame->bytes = sizeof wireup->frame + mep_address_bytes(address);
    int error = mep_port_send_frame(first, &frame, conn->base.peer, to, &conn->bytes_in_flight);
    mep_refusal_note(conn, error, first, to);
    if (frame)
        mep_port_return_frame(first, frame);
    return !error;
}

int mep_wireup_send(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, wireup);
    int sent = 0;
    for (struct mep_list *node = link->unwired.next, *next; node != &link->unwired; node = next) {
        struct mep_net_conn *conn = MEP_CONTAINER(node, struct mep_net_conn, unwired);
        next = node->next;
        if (!conn->address_sent && send_address(conn)) {
            conn->address_sent = true;
            sent++;
        }
        if (conn->address_sent && conn->route != MEP_NO_ROUTE)
            mep_list_remove(node);
    }
    if (!mep_list_empty(&link->unwired))
        mep_task_post(link->base.endpoint, task);
    return sent;
}
