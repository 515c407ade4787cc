#include "p2p/credit.h"

#include "p2p/damage.h"
#include "p2p/send.h"

/* What all the senders that an endpoint refuses may buffer for it, and what it may buffer for all
 * who refuse it. */
enum { ALL_BUFFERS_BYTES = 4 * MEP_MAX_BUFFER_BYTES };

/* MEP_AUTO, which stands for no limit, becomes the largest size. */
static size_t limit_bytes(void)
{
    return (size_t)mep_settings.unreceived_limit;
}

static uint32_t share(size_t bytes, size_t sharers, size_t least, size_t most)
{
    size_t each = sharers ? bytes / sharers : bytes;
    return (uint32_t)(each < least ? least : mep_min(each, most));
}

/* Each sender holds two. */
static uint32_t grant_bytes(size_t senders)
{
    return share(limit_bytes() / 2, senders, MEP_MIN_GRANT_BYTES, MEP_MAX_GRANT_BYTES);
}

static uint32_t buffer_bytes(size_t sharers)
{
    return share(ALL_BUFFERS_BYTES, sharers, MEP_MIN_BUFFER_BYTES, MEP_MAX_BUFFER_BYTES);
}

void mep_credit_init(struct mep_conn *conn)
{
    /* Any other rank may be starting too. Of another job's size and limit we know nothing. */
    conn->credit.next_bytes =
        mep_conn_is_dynamic(conn) ? MEP_MAX_GRANT_BYTES : grant_bytes(conn->endpoint->job->size);
    conn->credit_bytes = conn->credit.next_bytes;
}

bool mep_credit_admit(struct mep_conn *conn)
{
    static const struct mep_control request = {.header.kind = MEP_PACKET_CREDIT_REQUEST};
    struct mep_credit *credit = &conn->credit;
    if (!mep_credit_is_left(conn) && !credit->asking) {
        if (mep_send_now(conn, &request))
            return false;
        credit->asking = true;
        conn->endpoint->dynamic_dues += mep_conn_is_dynamic(conn);
        conn->credit_bytes = credit->next_bytes;
        credit->next_bytes = 0;
    }
    return mep_credit_is_left(conn) || credit->refused;
}

void mep_credit_requested(struct mep_conn *conn)
{
    struct mep_credit *credit = &conn->credit;
    mep_require(conn, !credit->answer_due, "it asks for credit again before the answer");
    credit->answer_due = true;
    conn->endpoint->asking_peers += !credit->has_asked;
    credit->has_asked = true;
}

/* Sets a flag of a connection, and keeps its endpoint's count of those that have it. */
static void set_counted(bool *flag, unsigned *count, bool value)
{
    *count += (unsigned)(value - *flag);
    *flag = value;
}

int mep_credit_answer(struct mep_conn *conn)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    struct mep_credit *credit = &conn->credit;
    MEP_ASSERT(credit->answer_due);
    set_counted(&credit->refusing, &endpoint->refused_peers, endpoint->held_bytes > limit_bytes());
    struct mep_control answer = {.header.kind = MEP_PACKET_CREDIT};
    if (credit->refusing)
        answer.length = buffer_bytes(endpoint->refused_peers);
    else
        answer.bytes = grant_bytes(endpoint->asking_peers);
    int error = mep_send_now(conn, &answer);
    credit->answer_due = error != 0;
    return error;
}

void mep_credit_answered(struct mep_conn *conn, const struct mep_control *packet)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    struct mep_credit *credit = &conn->credit;
    mep_require(conn, credit->asking, "no credit was asked for");
    mep_require(conn,
                packet->bytes <= MEP_MAX_GRANT_BYTES && packet->length <= MEP_MAX_BUFFER_BYTES,
                "it gives too much credit");
    credit->asking = false;
    endpoint->dynamic_dues -= mep_conn_is_dynamic(conn);
    credit->next_bytes = (uint32_t)packet->bytes;
    set_counted(&credit->refused, &endpoint->refusing_peers, !packet->bytes);
    if (credit->refused)
        credit->buffer_bytes =
            (uint32_t)mep_min(packet->length, buffer_bytes(endpoint->refusing_peers));
}
