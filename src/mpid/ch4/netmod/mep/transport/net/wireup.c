/* Only the addresses of the ports 0 are exchanged at start, and every connection begins between
 * those. When an endpoint with a port of its own uses one, the two sides tell each other their
 * addresses: each does so once, and an address that arrives is answered. Frames are numbered
 * throughout, so that none overtakes one that went the old way. */
#include "p2p/damage.h"
#include "transport/net/conn.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include "util/trace.h"

void mep_wireup_init(struct mep_net_conn *conn)
{
    conn->route = conn->first_route = mep_conn_is_dynamic(&conn->base)
                                          ? MEP_NO_ROUTE
                                          : mep_routes_to(mep_net_of(&conn->base), conn->base.peer);
    conn->borrows = conn->uses_first_port = conn->base.endpoint->index != 0;
}

void mep_wireup_begin(struct mep_net_conn *conn)
{
    if (!conn->borrows)
        return;
    struct mep_net_link *link = mep_net_link_of(conn->base.link);
    mep_net_open_port(conn->base.endpoint);
    conn->borrows = false;
    conn->route = MEP_NO_ROUTE;
    link->unwired++;
    mep_list_append(&link->owing, &conn->owing);
    mep_task_post(conn->base.endpoint, &link->wireup);
}

void mep_wireup_begin_if_due(struct mep_net_conn *conn)
{
    if (!mep_loan_renew(mep_net_link_of(conn->base.link)))
        mep_wireup_begin(conn);
}

void mep_wireup_note_arrival(struct mep_net_conn *conn)
{
    /* A rank that did not start with us may have left, having sent all that it had. */
    if (!mep_net_of(&conn->base)->ranks_are_apart)
        mep_wireup_begin_if_due(conn);
}

void mep_wireup_arrived(struct mep_net_conn *conn, const struct mep_frame *frame)
{
    mep_wireup_begin(conn);
    mep_require(&conn->base, frame->endpoint != 0 && conn->route == MEP_NO_ROUTE,
                "no wire-up was due");
    conn->route = mep_net_learn_address(conn, mep_net_port(conn->base.link), frame + 1,
                                        frame->bytes - sizeof *frame);
    MEP_TRACE(MEP_TRACE_WIREUP, "endpoint %u has the address of rank %u's port",
              conn->base.endpoint->index, conn->base.peer);
    mep_net_link_of(conn->base.link)->unwired -= !conn->uses_first_port;
}

static bool send_address(struct mep_net_conn *conn)
{
    const struct mep_address *address = mep_port_address(mep_net_port(conn->base.link));
    struct mep_port *first = mep_net_of(&conn->base)->first_port;
    if (conn->first_route == MEP_NO_ROUTE || (conn->burst && mep_burst_close(conn)))
        return false;
    struct mep_net_transfer *frame = mep_port_take_frame(first, &conn->bytes_in_flight);
    if (!frame)
        return false;
    memcpy(frame->frame + 1, address, mep_address_bytes(address));
    frame->bytes = sizeof(struct mep_frame) + mep_address_bytes(address);
    int error = mep_net_send_frame(conn, &frame, MEP_FRAME_WIREUP);
    if (frame)
        mep_port_return_frame(first, frame);
    return !error;
}

int mep_wireup_send(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, wireup);
    int sent = 0;
    /* Peers that refuse take turns, as stalled backlogs do. */
    struct mep_list *last = link->owing.prev, *tried = NULL;
    for (int refused = 0;
         refused < MEP_STALLED_PER_POLL && tried != last && !mep_list_empty(&link->owing);) {
        struct mep_net_conn *conn =
            MEP_CONTAINER(tried = link->owing.next, struct mep_net_conn, owing);
        mep_list_remove(tried);
        if (send_address(conn)) {
            conn->uses_first_port = false;
            link->unwired -= conn->route != MEP_NO_ROUTE;
            MEP_TRACE(MEP_TRACE_WIREUP, "endpoint %u has told rank %u its port's address",
                      link->base.endpoint->index, conn->base.peer);
            sent++;
        } else {
            mep_list_append(&link->owing, tried);
            refused++;
        }
    }
    /* Only a send that waits for the answer is a reason to poll for it. */
    if (!mep_list_empty(&link->owing))
        mep_task_post(link->base.endpoint, task);
    return sent;
}
