/* Long messages that their receiver reads by RMA. The caller holds the endpoint's lock. */
#ifndef MEP_NET_READ_H
#define MEP_NET_READ_H

#include "transport/net/conn.h"

/* An RTS is followed by one of these for each stripe of its message, in order. After each come its
 * rkey and its port's address, both padded to 8 bytes. */
struct mep_stripe {
    uint64_t bytes, address, key;
    uint16_t rail;          /* the sender's */
    uint16_t rkey_bytes;    /* without the zeros at its end */
    uint32_t address_bytes; /* 0 if the receiver knows it */
};

_Static_assert(sizeof(struct mep_stripe) == 32, "wire format");

/* Registers a send's host memory, if the network needs that. Returns false if it must be copied. */
bool mep_read_register(struct mep_op *op);
/* These are the transport's, and the last is for its `detach`. */
const void *mep_read_keys(const struct mep_op *op, size_t *bytes);
void mep_read_deregister(struct mep_op *op);
void mep_read_keep_keys(struct mep_conn *conn, const struct mep_control *rts, size_t bytes);
void mep_read_forget_keys(struct mep_conn *conn, uint64_t sender_op);
void mep_read_forget_all(struct mep_net_conn *conn);

/* Begins to get a message. Returns false, having done nothing, if it must be sent instead. */
bool mep_read_fetch(struct mep_op *op);
/* For a transfer that was refused. */
void mep_read_post(struct mep_net_transfer *read);

#endif
