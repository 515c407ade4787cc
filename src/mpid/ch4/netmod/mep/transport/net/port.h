/* A port: one of the driver's devices, and the frames that go through it.
 *
 * Endpoints share a port while one thread uses them all, or if the driver refuses another. So a
 * port has its own lock, which these functions take. The caller may hold an endpoint's lock. */
#ifndef MEP_NET_PORT_H
#define MEP_NET_PORT_H

#include "transport/net/driver.h"
#include "transport/transport.h"

struct mep_port;

/* Opens a port for an endpoint. Returns NULL with the reason in `problem`. */
struct mep_port *mep_port_open(const struct mep_network *network, unsigned index, unsigned nic,
                               struct mep_problem *problem);
void mep_port_close(struct mep_port *port);

unsigned mep_port_index(const struct mep_port *port);
unsigned mep_port_nic(const struct mep_port *port);
const struct mep_address *mep_port_address(const struct mep_port *port);
/* The pages of its frames. */
void *mep_port_memory(const struct mep_port *port, size_t *bytes);
/* A failure ends the job, unless the peer is of another job: then it returns MEP_NO_ROUTE. */
mep_route mep_port_insert(struct mep_port *port, uint32_t peer, const struct mep_address *address);
bool mep_port_locate(struct mep_port *port, mep_route route, union mep_ip *ip);

/* The most that the driver holds for one peer. */
enum { MEP_PEER_BYTES_IN_FLIGHT = 1 << 20 };

/* Sending: take a frame, fill it in, and send it. The functions that return int give 0 or -EAGAIN.
 * A send that keeps the frame sets *frame to NULL, and counts its bytes in `in_flight` until it
 * ends; otherwise the frame can be used again. */
struct mep_net_transfer *mep_port_take_frame(struct mep_port *port, const atomic_uint *in_flight);
int mep_port_send_frame(struct mep_port *port, struct mep_net_transfer **frame, uint32_t peer,
                        mep_route to, atomic_uint *in_flight);
void mep_port_return_frame(struct mep_port *port, struct mep_net_transfer *frame);

/* Whether a frame that was sent and kept has not come back yet. */
bool mep_port_is_sending(struct mep_port *port);

/* Returns the first of so many, which wrap at 32 bits. */
uint64_t mep_port_take_tags(struct mep_port *port, unsigned count);
int mep_port_post_bulk(struct mep_port *port, struct mep_net_transfer *bulk, mep_route to);
/* For a preposted frame, which a poll then returns, if it has not already. */
void mep_port_cancel(struct mep_port *port, struct mep_net_transfer *frame);

bool mep_port_takes_gpu(struct mep_port *port, void *start, size_t bytes, int ordinal);
bool mep_port_has_atomics(struct mep_port *port);

/* Ends the job for a driver's error, unless peers may have left. */
void mep_port_fail(const struct mep_port *port, uint32_t peer, int error);

/* For memory/registry.c. Returns the driver's result. */
int mep_port_register(struct mep_port *port, void *start, size_t bytes, unsigned access,
                      struct mep_registration *memory);
/* Returns the driver's result, which is -EAGAIN until the route is connected. */
int mep_port_make_key(struct mep_port *port, mep_route to, const struct mep_rkey *rkey,
                      uint64_t *key);
void mep_port_deregister(struct mep_port *port, struct mep_registration *memory);
void mep_port_drop_key(struct mep_port *port, uint64_t key);

/* Lets the device work, and leaves what has completed for the next poll. */
void mep_port_progress(struct mep_port *port);
/* Returns how many frames have arrived and bulk transfers have ended. Each frame is to be reposted.
 * `sent` grows by the number of other things that have ended. */
int mep_port_poll(struct mep_port *port, struct mep_net_transfer *done[MEP_MAX_COLLECTED],
                  int *sent);
void mep_port_repost(struct mep_port *port, struct mep_net_transfer *frame);
/* Takes the steps that are due of the keepalive and of the driver's own checks. Returns when the
 * next are. */
uint64_t mep_port_inspect(struct mep_port *port, uint64_t now);
/* The transport's `peek` for one port, on behalf of an endpoint whose lock it does not need. */
enum mep_work mep_port_peek(struct mep_port *port, struct mep_endpoint *endpoint, bool arm);

#endif
