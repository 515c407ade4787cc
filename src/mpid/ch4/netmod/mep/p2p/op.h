/* One send or receive in flight. The caller provides its memory, which stays put until `done` has
 * been called. The endpoint's lock guards it. */
#ifndef MEP_P2P_OP_H
#define MEP_P2P_OP_H

#include "p2p/layout.h"
#include "p2p/match.h"
#include "util/copy.h"
#include <stdatomic.h>

enum mep_op_state {
    MEP_OP_POSTED,    /* a receive that waits for its message */
    MEP_OP_MOVED,     /* and does so elsewhere: see migrate.h */
    MEP_OP_RECEIVING, /* and that has found it */
    MEP_OP_EAGER,     /* a send that is queued to go out whole */
    MEP_OP_CONTROL,   /* likewise, with a header of its own */
    MEP_OP_MORE,      /* and of which a part has left */
    MEP_OP_RTS,       /* a send whose RTS is queued */
    MEP_OP_RTS_SENT,  /* and has left, so that the receiver is to act next */
    MEP_OP_DATA,      /* a send whose DATA is queued */
    MEP_OP_ZERO_COPY, /* a send whose data the transport moves outside of packets */
    MEP_OP_CANCELLED,
    MEP_OP_PREPOSTED,  /* a posted receive whose buffer its `conn` has: see transport.h */
    MEP_OP_CANCELLING, /* and has been asked to give back */
};

/* Whether a copy may take the place of a send: see buffer.h. */
enum mep_buffering { MEP_BUFFERING_NEVER, MEP_BUFFERING_ALLOWED, MEP_BUFFERING_WANTED };

struct mep_op {
    /* The caller sets entry.key and the next four. A receive ends with the message's key. */
    struct mep_entry entry;
    char *data;
    size_t bytes;                    /* the length of a send, the room of a receive */
    const struct mep_layout *layout; /* NULL if the data is in host memory and has no gaps */
    void (*done)(struct mep_op *op);

    size_t total; /* the length of the message received; above `bytes` if it was truncated */
    uint16_t error_bits;
    uint8_t state;
    _Atomic uint8_t buffering;
    bool synchronous;
    bool unanswerable; /* a short synchronous send that its receiver could not fetch */
    uint8_t method : 3, occasion : 4, was_far : 1; /* for the transport */

    /* Only for messages that take more than one packet. */
    size_t moved;
    struct mep_conn *conn;
    union {
        uint64_t handle;      /* of a send that has an RTS, or 0 */
        uint64_t peer_op;     /* in a receive, the same */
        struct mep_op *proxy; /* of a moved receive */
    };
    union {
        uint64_t peer_address;
        size_t gathering; /* parts of a send that the transport still reads */
    };
    union {
        uint64_t ticket;
        size_t missing; /* on a network, the bytes that the sender could not register */
    };
    union { /* the transport's */
        uint64_t started_ns;
        void *registration; /* of a send's data, if the receiver needs one */
    };
};

MEP_INLINE struct mep_op *mep_op_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_op, entry.link);
}

/* NULL if the data is in host memory. */
MEP_INLINE const struct mep_device_data *mep_op_device(const struct mep_op *op)
{
    return MEP_UNLIKELY(op->layout) ? op->layout->device : NULL;
}

/* Whether a transport may take a send's data straight from its buffer. */
MEP_INLINE bool mep_op_is_registrable(const struct mep_op *op)
{
    return !op->layout || (op->layout->device && op->layout->device->direct);
}

/* How much of its message a receive takes. */
MEP_INLINE size_t mep_op_accepted(const struct mep_op *op)
{
    return mep_min(op->total, op->bytes);
}

void mep_op_stream_gapped(const struct mep_op *op, char *to, size_t bytes);

/* Copies the next `bytes` of a send's message, which starts at `moved`. */
MEP_INLINE void mep_op_read(const struct mep_op *op, void *to, size_t bytes, bool non_temporal)
{
    if (MEP_UNLIKELY(op->layout) && non_temporal)
        mep_op_stream_gapped(op, to, bytes);
    else if (MEP_UNLIKELY(op->layout))
        mep_layout_pack(op->layout, op->data, op->moved, to, bytes);
    else if (bytes)
        mep_copy_to_peer(to, op->data + op->moved, bytes, non_temporal);
}

#endif
