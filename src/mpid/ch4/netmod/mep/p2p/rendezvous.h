/* The receiver's side of a rendezvous. The caller holds the endpoint's lock. */
#ifndef MEP_P2P_RENDEZVOUS_H
#define MEP_P2P_RENDEZVOUS_H

#include "p2p/message.h"

/* Packets, each followed by `bytes` of data. */
void mep_rendezvous_rts(struct mep_conn *conn, const struct mep_control *packet, size_t bytes);
void mep_rendezvous_data(struct mep_conn *conn, const struct mep_control *piece, size_t bytes);
void mep_rendezvous_withdraw(struct mep_conn *conn, uint64_t sender_op);

/* Frees a claimed RTS, and tells its sender that it is withdrawn. */
void mep_rendezvous_give_back(struct mep_message *message);

/* Starts the transfer for a receive that has matched an RTS with `bytes` of data in it. */
void mep_rendezvous_accept(struct mep_conn *conn, struct mep_op *op, struct mep_rts rts,
                           const void *data, size_t bytes);

/* For a transport's `fetch`: has the sender copy the data into packets. The receive joins its
 * connection's `arriving`, from which the transport may take it back to finish another way. */
void mep_rendezvous_cts(struct mep_op *op);

/* The data is here: completes the receive and the send. */
void mep_rendezvous_fin(struct mep_op *op);
/* The same for a send that completes by itself. */
void mep_rendezvous_end(struct mep_op *op);

#endif
