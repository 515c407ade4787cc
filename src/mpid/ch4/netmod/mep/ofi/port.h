/* A port: one libfabric domain, address vector, completion queue and endpoint.
 *
 * Each of MEP's endpoints opens a port of its own, or shares one if the provider refuses. So a port
 * has its own lock, which these functions take. The caller may hold an endpoint's lock. */
#ifndef MEP_OFI_PORT_H
#define MEP_OFI_PORT_H

#include "core/op.h"
#include "ofi/fabric.h"
#include "ofi/frame.h"
#include <stdatomic.h>

enum mep_transfer_kind {
    MEP_POSTED_FRAME,
    MEP_SENT_FRAME,
    MEP_BULK_RECEIVE,
    MEP_BULK_SEND,
    MEP_BULK_READ,
    MEP_BULK_WRITE, /* ends once the data is in the target's memory */
};

/* Memory that peers may read or write. They name its start by `address` and `key`. */
struct mep_exposure {
    struct fid_mr *registration;
    uint64_t address, key;
};

/* An operation that the provider holds. */
struct mep_transfer {
    struct fi_context2 context;
    enum mep_transfer_kind kind;
    bool to_guest; /* a send to another job */
    size_t bytes;
    struct mep_transfer *next;
    /* Bulk only. One for a window has a counter and no operation, and the port frees it. */
    struct mep_op *op;
    atomic_uint *pending;
    char *data;
    unsigned endpoint;
    uint64_t tag; /* or the key of a read or write */
    uint64_t remote_address;
    /* Frames only. */
    struct mep_frame frame[];
};

struct mep_port;

/* Opens the port of an endpoint. Returns NULL with the reason in `problem`. */
struct mep_port *mep_port_open(unsigned index, struct mep_problem *problem);
void mep_port_close(struct mep_port *port);

unsigned mep_port_index(const struct mep_port *port);
const struct mep_address *mep_port_address(const struct mep_port *port);
/* The pages of its frames. */
void *mep_port_memory(const struct mep_port *port, size_t *bytes);
fi_addr_t mep_port_insert(struct mep_port *port, const struct mep_address *address);

/* Sending: take a frame, fill it in, and send it. The functions that return int give 0 or -EAGAIN.
 * A send that keeps the frame sets *frame to NULL; otherwise it can be used again. */
struct mep_transfer *mep_port_take_frame(struct mep_port *port);
int mep_port_send_frame(struct mep_port *port, struct mep_transfer **frame, fi_addr_t to);
/* For a short frame in the caller's own memory. */
int mep_port_send_copy(struct mep_port *port, const void *frame, size_t bytes, fi_addr_t to);
void mep_port_return_frame(struct mep_port *port, struct mep_transfer *frame);

/* Whether a frame that was sent and kept has not come back yet. */
bool mep_port_is_sending(struct mep_port *port);

uint64_t mep_port_next_tag(struct mep_port *port);
int mep_port_post_bulk(struct mep_port *port, struct mep_transfer *bulk, fi_addr_t to);

/* Returns false if the provider refuses. */
bool mep_port_expose(struct mep_port *port, void *start, size_t bytes, bool writable,
                     struct mep_exposure *exposure);
void mep_port_conceal(struct mep_port *port, struct mep_exposure *exposure);

/* Lets the provider work, and leaves what has completed for the next poll. */
void mep_port_progress(struct mep_port *port);
/* Returns how many frames have arrived and bulk transfers have ended, up to `room`. Each frame is
 * to be reposted. `sent` grows by the number of other things that have ended. */
int mep_port_poll(struct mep_port *port, struct mep_transfer *done[], int room, int *sent);
void mep_port_repost(struct mep_port *port, struct mep_transfer *frame);

/* From now on a failure is a peer that has left, and no reason to end the job. */
void mep_port_expect_departures(bool expect);

#endif
