/* Over sockets every frame is a system call, which costs as much as a hundred short messages. So a
 * nonblocking send that follows another closely is kept in a frame for those that follow it. */
#include "p2p/damage.h"
#include "p2p/receive.h"
#include "transport/net/conn.h"
#include <errno.h>

enum {
    /* A longer gap than a system call takes means that the sender has time for one. */
    MAX_GAP_NS = 3000,
    MAX_MESSAGE_BYTES = 16 << 10,
    /* Each holds one of the port's frames. */
    MAX_BURSTS = 16,
};

static size_t entry_bytes(size_t packet_bytes)
{
    return sizeof(uint64_t) + mep_round_up(packet_bytes, 8);
}

int mep_burst_close(struct mep_net_conn *conn)
{
    struct mep_link *link = conn->base.link;
    if (mep_net_send_frame(conn, &conn->burst, MEP_FRAME_BURST))
        return -EAGAIN;
    if (conn->burst)
        mep_port_return_frame(mep_net_conn_port(conn), conn->burst);
    conn->burst = NULL;
    mep_list_remove(&conn->bursting);
    mep_net_link_of(link)->burst_count--;
    return 0;
}

int mep_burst_close_all(struct mep_task *task)
{
    struct mep_net_link *link = MEP_CONTAINER(task, struct mep_net_link, burst_end);
    for (struct mep_list *node = link->bursts.next, *next; node != &link->bursts; node = next) {
        next = node->next;
        struct mep_net_conn *conn = MEP_CONTAINER(node, struct mep_net_conn, bursting);
        if (mep_burst_close(conn))
            mep_port_progress(mep_net_conn_port(conn));
    }
    if (link->burst_count)
        mep_task_post(link->base.endpoint, task);
    return 0;
}

static bool open_burst(struct mep_net_conn *conn)
{
    struct mep_net_link *link = mep_net_link_of(conn->base.link);
    if (link->burst_count == MAX_BURSTS || !mep_wireup_admits(conn) || mep_net_is_choked(conn) ||
        !mep_task_hold(conn->base.endpoint, &link->burst_end) ||
        !(conn->burst = mep_port_take_frame(mep_net_port(&link->base), &conn->bytes_in_flight)))
        return false;
    conn->burst->bytes = sizeof(struct mep_frame);
    mep_list_append(&link->bursts, &conn->bursting);
    link->burst_count++;
    return true;
}

int mep_burst_send(struct mep_conn *base, uint32_t context, int32_t source, int32_t tag,
                   const void *data, size_t bytes)
{
    struct mep_net_conn *conn = mep_net_conn_of(base);
    struct mep_header header = {MEP_PACKET_EAGER, 0, context, source, tag};
    size_t entry = entry_bytes(sizeof header + bytes);
    if (!mep_net_of(base)->uses_sockets || bytes > MAX_MESSAGE_BYTES || entry > base->packet_bytes)
        return base->send_eager(base, context, source, tag, data, bytes);

    if (conn->burst && conn->burst->bytes + entry > sizeof(struct mep_frame) + base->packet_bytes) {
        if (mep_burst_close(conn))
            return -EAGAIN;
        conn->last_soon_ns = mep_now_ns();
    }
    if (!conn->burst) {
        uint64_t now = mep_now_ns();
        if (now - conn->last_soon_ns > MAX_GAP_NS || !open_burst(conn)) {
            int error = base->send_eager(base, context, source, tag, data, bytes);
            conn->last_soon_ns = error ? 0 : mep_now_ns();
            return error;
        }
    }

    uint64_t *length = (void *)((char *)conn->burst->frame + conn->burst->bytes);
    *length = sizeof header + bytes;
    /* The padding must not carry what the frame held before. */
    length[entry / sizeof *length - 1] = 0;
    mep_copy(mempcpy(length + 1, &header, sizeof header), data, bytes);
    conn->burst->bytes += entry;
    return 0;
}

void mep_burst_arrived(struct mep_net_conn *conn, char *packets, size_t bytes)
{
    while (bytes) {
        uint64_t *length = (void *)packets;
        mep_require(&conn->base,
                    bytes >= sizeof *length && *length >= sizeof(struct mep_header) &&
                        *length <= bytes && entry_bytes(*length) <= bytes,
                    "its length does not fit its frame");
        mep_packet_arrived(&conn->base, (void *)(length + 1), *length);
        packets += entry_bytes(*length);
        bytes -= entry_bytes(*length);
    }
}
