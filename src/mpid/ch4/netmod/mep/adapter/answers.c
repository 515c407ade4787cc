/* The headers of MPICH's active messages hold addresses of requests, which answers bring back and
 * handlers follow. Here each becomes a handle as it leaves, and an address again only if it comes
 * back from the right peer, in the answer that is due, with the length that is due. */
#include "adapter/adapter.h"

#include "p2p/credit.h"
#include "p2p/damage.h"

/* Roughly what MPICH and the queue of the connection keep for a one-sided operation. */
enum { OPERATION_BYTES = 1024 };

/* A request of ours that awaits an answer. */
struct exchange {
    MPIR_Request *request;
    unsigned answer;
    size_t bytes; /* of the last answer's data */
    size_t borrowed_bytes;
};

/* Places in a header are counted from 1, so that 0 is none. Handler 0 is not in use either. */
struct form {
    size_t header_bytes;
    size_t asker;    /* where the sender names its request, */
    unsigned answer; /* and what that awaits */
    size_t answered; /* where the receiver's request is named, */
    unsigned then;   /* and what that awaits next */
};

#define HEADER(name) .header_bytes = sizeof(MPIDIG_##name##_msg_t)
#define ASKS(name, field, handler)                                                                 \
    .asker = 1 + offsetof(MPIDIG_##name##_msg_t, field), .answer = MPIDIG_##handler
#define ANSWERS(name, field) HEADER(name), .answered = 1 + offsetof(MPIDIG_##name##_msg_t, field)
/* A datatype that is too long for a header goes first, and the target then asks for the data. */
#define ASKS_FOR_DATA(data, last)                                                                  \
    ANSWERS(put_dt_ack, origin_preq_ptr), ASKS(put_dt_ack, target_preq_ptr, data),                 \
        .then = MPIDIG_##last

/* No other handler is served. */
static const struct form forms[] = {
    [MPIDIG_PUT_REQ] = {HEADER(put), ASKS(put, preq_ptr, PUT_ACK)},
    [MPIDIG_PUT_DT_REQ] = {HEADER(put), ASKS(put, preq_ptr, PUT_DT_ACK)},
    [MPIDIG_PUT_DT_ACK] = {ASKS_FOR_DATA(PUT_DAT_REQ, PUT_ACK)},
    [MPIDIG_PUT_DAT_REQ] = {ANSWERS(put_dat, preq_ptr)},
    [MPIDIG_PUT_ACK] = {ANSWERS(put_ack, preq_ptr)},

    [MPIDIG_GET_REQ] = {HEADER(get), ASKS(get, greq_ptr, GET_ACK)},
    [MPIDIG_GET_ACK] = {ANSWERS(get_ack, greq_ptr)},

    [MPIDIG_ACC_REQ] = {HEADER(acc_req), ASKS(acc_req, req_ptr, ACC_ACK)},
    [MPIDIG_ACC_DT_REQ] = {HEADER(acc_req), ASKS(acc_req, req_ptr, ACC_DT_ACK)},
    [MPIDIG_ACC_DT_ACK] = {ASKS_FOR_DATA(ACC_DAT_REQ, ACC_ACK)},
    [MPIDIG_ACC_DAT_REQ] = {ANSWERS(acc_dat, preq_ptr)},
    [MPIDIG_ACC_ACK] = {ANSWERS(acc_ack, req_ptr)},

    [MPIDIG_GET_ACC_REQ] = {HEADER(acc_req), ASKS(acc_req, req_ptr, GET_ACC_ACK)},
    [MPIDIG_GET_ACC_DT_REQ] = {HEADER(acc_req), ASKS(acc_req, req_ptr, GET_ACC_DT_ACK)},
    [MPIDIG_GET_ACC_DT_ACK] = {ASKS_FOR_DATA(GET_ACC_DAT_REQ, GET_ACC_ACK)},
    [MPIDIG_GET_ACC_DAT_REQ] = {ANSWERS(acc_dat, preq_ptr)},
    [MPIDIG_GET_ACC_ACK] = {ANSWERS(acc_ack, req_ptr)},

    [MPIDIG_CSWAP_REQ] = {HEADER(cswap_req), ASKS(cswap_req, req_ptr, CSWAP_ACK)},
    [MPIDIG_CSWAP_ACK] = {ANSWERS(cswap_ack, req_ptr)},

    [MPIDIG_WIN_COMPLETE... MPIDIG_WIN_UNLOCKALL_ACK] = {HEADER(win_cntrl)},
};

_Static_assert(sizeof(MPIR_Request *) == sizeof(uint64_t), "a handle takes an address's place");

static size_t answer_bytes(unsigned handler, const void *header, MPIR_Request *request)
{
    const MPIDIG_get_msg_t *get = header;
    switch (handler) {
    case MPIDIG_GET_REQ:
        return mep_type_bytes(get->target_count, (MPI_Datatype)get->target_datatype);
    case MPIDIG_GET_ACC_REQ:
    case MPIDIG_GET_ACC_DT_REQ:
        return ((const MPIDIG_acc_req_msg_t *)header)->result_data_sz;
    case MPIDIG_CSWAP_REQ:
        return mep_type_bytes(1, ((const MPIDIG_cswap_req_msg_t *)header)->datatype);
    case MPIDIG_PUT_DT_ACK:
        return MPIDIG_REQUEST(request, req->preq.origin_data_sz);
    case MPIDIG_ACC_DT_ACK:
    case MPIDIG_GET_ACC_DT_ACK:
        return mep_type_bytes(MPIDIG_REQUEST(request, req->areq.origin_count),
                              MPIDIG_REQUEST(request, req->areq.origin_datatype));
    default:
        return 0;
    }
}

static MPIR_Request **field_at(void *header, size_t place)
{
    return (void *)((char *)header + place - 1);
}

void mep_answers_expect(struct mep_conn *conn, unsigned handler, void *header, size_t data_bytes)
{
    const struct form *form = &forms[handler];
    if (!form->asker)
        return;
    MPIR_Request **field = field_at(header, form->asker);
    struct exchange *exchange = mep_alloc(sizeof *exchange);
    *exchange = (struct exchange){*field, form->answer, answer_bytes(handler, header, *field), 0};
    exchange->borrowed_bytes = OPERATION_BYTES + data_bytes + exchange->bytes;
    mep_credit_borrow(conn->endpoint, exchange->borrowed_bytes);
    *field = (MPIR_Request *)(uintptr_t)mep_handle_open(conn, MEP_HANDLE_ACTIVE, exchange);
}

static void find_answered(struct mep_conn *conn, struct mep_opening *opening)
{
    const struct form *form = &forms[opening->handler];
    MPIR_Request **field = field_at(opening + 1, form->answered);
    uint64_t handle = (uintptr_t)*field;
    struct exchange *exchange = mep_handle_follow(conn, MEP_HANDLE_ACTIVE, handle);
    const MPIDIG_get_ack_msg_t *got = (const void *)(opening + 1);
    mep_require(conn, exchange->answer == opening->handler, "it is not the answer that is due");
    mep_require(
        conn,
        opening->total == (form->then ? 0 : exchange->bytes) &&
            (opening->handler != MPIDIG_GET_ACK || (uint64_t)got->target_data_sz == opening->total),
        "the length of its message is wrong");
    *field = exchange->request;
    exchange->answer = form->then;
    if (!form->then) {
        mep_handle_close(conn, handle);
        mep_credit_repay(conn->endpoint, exchange->borrowed_bytes);
        free(exchange);
    }
}

bool mep_answers_admit(struct mep_conn *conn, struct mep_opening *opening)
{
    unsigned handler = opening->handler;
    mep_require(conn, handler < sizeof forms / sizeof *forms && forms[handler].header_bytes,
                "its handler is unknown");
    mep_require(conn, opening->handler_bytes >= forms[handler].header_bytes, "it is cut short");
    if (!forms[handler].answered)
        return false;
    find_answered(conn, opening);
    return true;
}
