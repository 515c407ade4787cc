#include "p2p/stamp.h"

#include "p2p/damage.h"
#include "p2p/send.h"

enum { READINGS = 256 };

bool mep_stamps_are_distinct(void)
{
    uint64_t before = mep_now_ns();
    for (int i = 0; i < READINGS; i++) {
        uint64_t now = mep_now_ns();
        if (now == before)
            return false;
        before = now;
    }
    return true;
}

static void announce(struct mep_conn *conn, struct mep_control packet)
{
    /* A packet to the process itself would keep short messages waiting behind it for a poll. With
     * no task, nothing is on its way that it would have to follow. */
    if (conn->peer == conn->endpoint->job->rank && !mep_count_of(&conn->endpoint->task_count))
        mep_stamp_announced(conn, &packet);
    else
        mep_send_control(conn, MEP_PACKET_STAMP, packet);
}

void mep_stamp_put(struct mep_conn *conn, struct mep_key *key)
{
    struct mep_stamps *stamps = &conn->stamps;
    /* The offset keeps `high` above 0, and leaves room below for messages from before stamps. */
    uint64_t now = mep_now_ns() + MEP_LEAST_STAMP, high = now & ~(uint64_t)INT32_MAX;
    if (MEP_UNLIKELY(high != stamps->high_out || key->source != stamps->source_out)) {
        stamps->high_out = high;
        stamps->source_out = key->source;
        announce(conn, (struct mep_control){.header.source = key->source, .ticket = high});
    }
    key->source = (int32_t)(now & INT32_MAX) | INT32_MIN;
}

void mep_stamp_announced(struct mep_conn *conn, const struct mep_control *packet)
{
    mep_require(conn, packet->header.source >= 0, "its source is no rank");
    conn->stamps.high_in = packet->ticket;
    conn->stamps.source_in = packet->header.source;
}
