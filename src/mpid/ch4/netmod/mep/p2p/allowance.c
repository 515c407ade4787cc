#include "p2p/allowance.h"

#include "engine/endpoint.h"
#include "p2p/damage.h"

enum { ALLOWANCE_PACKETS = 16, MAX_ALLOWANCE_BYTES = 1 << 20 };

void mep_allowance_renew(struct mep_conn *conn)
{
    ptrdiff_t full =
        (ptrdiff_t)mep_min(ALLOWANCE_PACKETS * conn->packet_bytes, MAX_ALLOWANCE_BYTES);
    ptrdiff_t left = conn->allowance_bytes + conn->stretch_bytes;
    conn->allowance_bytes = left < full ? left : full;
    conn->stretch_bytes = left - conn->allowance_bytes;
}

static void begin_stretch(struct mep_conn *conn)
{
    conn->allowance_bytes = 0;
    conn->stretch_bytes = MEP_STRETCH_BYTES;
    mep_allowance_renew(conn);
}

void mep_allowance_init(struct mep_conn *conn)
{
    begin_stretch(conn);
}

void mep_allowance_note_inquiry(struct mep_conn *conn)
{
    conn->inquiring = true;
    conn->endpoint->inquiries_to_guests += mep_conn_is_dynamic(conn);
    begin_stretch(conn);
}

void mep_allowance_note_answer(struct mep_conn *conn)
{
    mep_require(conn, conn->inquiring, "it answers no inquiry");
    conn->inquiring = false;
    conn->endpoint->inquiries_to_guests -= mep_conn_is_dynamic(conn);
}
