/* What the core asks of a transport.
 *
 * A transport has one link per endpoint, and a link has one connection per peer that it has talked
 * to, which leads to the peer's endpoint of the same number. A connection delivers packets in
 * order. All calls but `reaches`, `attach`, `peek`, `detach` and `stop` are made under the
 * endpoint's lock. */
#ifndef MEP_TRANSPORT_H
#define MEP_TRANSPORT_H

#include "engine/task.h"
#include "p2p/backlog.h"
#include "p2p/op.h"
#include "p2p/packet.h"

/* In rising order of urgency. */
enum mep_work { MEP_WORK_NONE, MEP_WORK_UNKNOWN, MEP_WORK_WAITING };

struct mep_conn;
struct mep_job;

/* Sends an EAGER packet with no error bits. Returns 0 or -EAGAIN. */
typedef int mep_send_fn(struct mep_conn *conn, uint32_t context, int32_t source, int32_t tag,
                        const void *data, size_t bytes);

/* See p2p/credit.h. */
struct mep_credit {
    /* As a sender. */
    uint32_t next_bytes;   /* the grant after the one in use */
    uint32_t buffer_bytes; /* what the last refusal allowed */
    bool asking, refused;
    /* As a receiver. */
    bool answer_due, refusing, has_asked;
};

/* See p2p/stamp.h: what was announced last, each way. */
struct mep_stamps {
    uint64_t high_out, high_in;
    int32_t source_out, source_in;
};

/* Transports embed these two in larger structures. */
struct mep_link {
    const struct mep_transport *transport;
    struct mep_endpoint *endpoint;
    bool poll_is_syscall; /* and so worth skipping while other links are busy */
};

struct mep_conn {
    /* Shorter messages may go straight to the next two. It is 0 while they must not. */
    size_t quick_bytes;
    ptrdiff_t credit_bytes; /* what is left of the grant in use */
    mep_send_fn *send_eager, *send_soon;
    struct mep_endpoint *endpoint;
    struct mep_link *link;
    uint32_t peer;
    struct mep_conn *next; /* of the endpoint's */

    /* `connect` sets these five. */
    size_t eager_threshold;
    size_t packet_bytes; /* the largest packet, at least MEP_MIN_PACKET_BYTES */
    /* If not 0, the shortest part worth sending ahead, for the peer to copy while we write more. */
    size_t overlap_bytes;
    /* If not 0, the shortest part of an eager message that `gather` takes. */
    size_t gathered_bytes;
    size_t whole_bytes; /* with that, the longest message that it takes as one packet */
    /* If not 0, the shortest message that several NICs share, provided that it has no gaps. */
    size_t striped_bytes;
    bool non_temporal; /* `reserve` may set it: its room is best filled with streaming stores */

    struct mep_credit credit;
    struct mep_stamps stamps;
    /* p2p/buffer.c: copies of refused sends, and refused sends that wait for room to be copied. */
    struct mep_list copies, uncopied;
    size_t buffered_bytes, buffered_data_bytes;
    uint64_t stuck_ns; /* since when a send has waited for room, and none was made; or 0 */
    bool counts_only_data;

    struct mep_backlog backlog; /* active while either queue holds anything */
    struct mep_list messages;   /* sends that wait for room, in order */
    struct mep_list streams;    /* pipelined sends, which others may overtake */

    bool sends_ahead; /* the peer wanted the last DATA ahead of its CTS: see packet.h */

    bool is_rts_fresh;           /* an RTS is being accepted as it arrives */
    struct mep_list arriving;    /* pipelined receives, in the order in which pieces will come */
    struct mep_op *taking_ahead; /* the one of them that wants the DATA after the last RTS */
    uint64_t last_ticket;
    bool opening_chunks;
    struct mep_list chunked; /* memory/gpu/pipeline.c: receives with chunks yet to ask for */
    unsigned open_chunks;
    /* Where the data of the next MORE goes: one or the other. */
    struct mep_op *filling_op;
    struct mep_message *filling_message;
};

enum { MEP_MIN_PACKET_BYTES = 2048 };

struct mep_transport {
    bool is_network;

    bool (*reaches)(const struct mep_job *job, uint32_t peer);
    /* Returns a link that holds next to nothing until it is used. */
    struct mep_link *(*attach)(struct mep_endpoint *endpoint);
    /* Returns a zeroed connection from mep_alloc_lines, which the core completes and frees. */
    struct mep_conn *(*connect)(struct mep_link *link, uint32_t peer);

    /* Room for one packet, 8-byte aligned, or NULL if there is none now. */
    void *(*reserve)(struct mep_conn *conn, size_t bytes);
    /* Sends what was just reserved. Returns 0, or -EAGAIN and sends nothing. */
    int (*commit)(struct mep_conn *conn, size_t bytes);
    /* Optional: sends a packet of `head` and the next `bytes` of a send, straight from its buffer.
     * Returns 0 or -EAGAIN. A later poll calls mep_send_part_left. */
    int (*gather)(struct mep_op *op, const void *head, size_t head_bytes, size_t bytes);
    /* Faster than `reserve` and `commit`. */
    mep_send_fn *send_eager;
    /* Optional: for a nonblocking send, which may be held back to leave with the next ones. */
    mep_send_fn *send_soon;

    /* Writes into an RTS how the receiver can get the data, which has no gaps. If the RTS finds
     * no room, it is called again. Without an address in it, the data will move in pieces. */
    void (*register_memory)(struct mep_op *op, struct mep_control *rts);
    /* Only called if that set op->registration: the receiver has no more use for it. */
    void (*deregister_memory)(struct mep_op *op);
    /* Likewise: what is to follow the RTS, for the receiver to read the data with. */
    const void *(*keys)(const struct mep_op *op, size_t *bytes);
    /* With that, at the receiver: `bytes` of keys have arrived behind an RTS. They are kept until
     * `fetch`, or until they are to be forgotten, which may be asked for any RTS. */
    void (*keep_keys)(struct mep_conn *conn, const struct mep_control *rts, size_t bytes);
    void (*forget_keys)(struct mep_conn *conn, uint64_t sender_op);
    /* Starts to get the data of a matched RTS. It ends in mep_rendezvous_fin or _end. */
    void (*fetch)(struct mep_op *op);
    /* Optional: told when that has happened, before the operation completes. */
    void (*fetched)(struct mep_op *op);
    /* For a transport that makes a posted receive MEP_OP_PREPOSTED, and writes to its buffer. If it
     * is MEP_OP_CANCELLING, a later poll cancels it, unless its message has begun. Otherwise no
     * such message is on its way, and it is MEP_OP_POSTED again at once. */
    void (*recall)(struct mep_op *op);
    /* Optional: whether the NIC can read and write this memory of a CUDA device. If so,
     * `register_memory` and `fetch` may get an operation within it, for which mep_op_device is not
     * NULL. Its `data` has no gaps, and is for the NIC alone. */
    bool (*takes_device)(struct mep_conn *conn, void *start, size_t bytes, int ordinal);
    /* Handles a packet of one of the transport's own kinds, which `bytes` more follow. */
    void (*control)(struct mep_conn *conn, const struct mep_control *packet, size_t bytes);

    /* Passes what has arrived to mep_packet_arrived, if it has at least a header. Returns how many
     * things happened. */
    int (*poll)(struct mep_link *link);
    /* Whether a poll would find anything. Any thread may ask, without the lock, and the endpoint's
     * user must not notice. With `arm`, NONE promises that the doorbell rings for what comes next.
     * A transport that only tasks serve has neither function. */
    enum mep_work (*peek)(struct mep_link *link, bool arm);

    void (*detach)(struct mep_link *link);
    /* Optional: after the last detach. */
    void (*stop)(struct mep_job *job);
};

extern const struct mep_transport mep_self_transport;

#endif
