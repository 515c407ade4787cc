/* What the two ways of a long message share: bulk.c has it sent, and read.c has it read. */
#ifndef MEP_NET_BULK_H
#define MEP_NET_BULK_H

#include "transport/net/conn.h"

/* A transfer that began between the ports 0 ends there, though its connection may move meanwhile.
 * A packet says so by this rail. */
enum { MEP_BORROWED_RAIL = UINT16_MAX };

/* A part of a message, and the rail that it takes. */
struct mep_rail_part {
    unsigned rail;
    size_t offset, bytes;
};

/* Cuts a message for our rails, or leaves it whole. Returns the number of stripes. */
unsigned mep_bulk_cut(struct mep_conn *conn, size_t bytes, bool may_stripe,
                      struct mep_rail_part cuts[MEP_MAX_RAILS]);

/* Our rail that faces a peer's, which may be the borrowed one. */
unsigned mep_bulk_facing(const struct mep_conn *conn, unsigned rail);
/* These three take one of ours. */
struct mep_port *mep_bulk_port(const struct mep_conn *conn, unsigned rail);
/* Whether it is another than that of the connection's frames, and so has an address of its own. */
bool mep_bulk_is_apart(const struct mep_conn *conn, unsigned rail);
/* Has polls include its port while so many more uses last. */
void mep_bulk_count_uses(const struct mep_conn *conn, unsigned rail, int change);

/* Checks a rail that the peer names, and learns the address that may have come with it. */
void mep_bulk_learn_rail(struct mep_conn *conn, unsigned rail, unsigned own_rail, bool from_gpu,
                         const void *address, size_t address_bytes);
/* The route to such a rail. It is MEP_NO_ROUTE until the connection has one. */
mep_route mep_bulk_route(struct mep_conn *conn, unsigned rail, bool from_gpu);

/* The rail of its own that our end of an operation has, or 0. */
unsigned mep_bulk_gpu_rail(const struct mep_op *op);

/* As mep_mr_acquire, for a part of an operation's buffer on the host or a GPU. */
bool mep_bulk_acquire(const struct mep_op *op, struct mep_port *port, struct mep_rail_part cut,
                      unsigned access, struct mep_mr **mr);
/* Has the sender copy the message into packets, since one of the buffers is not registered. */
void mep_bulk_copy(struct mep_op *op);
/* Has a transfer that the driver has no room for posted again by a later poll. */
void mep_bulk_defer(struct mep_net_transfer *bulk);

#endif
