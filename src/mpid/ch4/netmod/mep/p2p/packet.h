/* The packets that endpoints exchange, on every transport. All ranks have one byte order.
 *
 *   eager        EAGER, or FIRST and then MORE ... if it needs several packets
 *   windows      RMA: see rma/format.h
 *   rendezvous   RTS, followed by its data or, if it has an address, by the transport's keys.
 *                Then, as the receiver chooses once it has matched:
 *                  FIN                  the RTS carried the data, or it was read
 *                  CTS, DATA ..., FIN   a pipelined copy
 *                  SHARE, SHARED, FIN   both sides copy
 *                  BULK ...             the data moves outside of packets
 *                  CHUNK ..., FIN       a device, or gaps to be striped: memory/gpu/pipeline.c
 *                  LOCATE, FIN          both ends are devices, on one node
 *   cancel       WITHDRAW, and WITHDRAWN if the RTS was still unmatched
 *   credit       CREDIT_REQUEST, CREDIT: see credit.h
 *   threads      SPREAD, STAMP: see spread.h and stamp.h
 *   partitions   CLEAR, RUN ...: see partition.h
 *
 * To hide the round trip, the first DATA may follow their RTS at once, with no ticket. The receiver
 * never keeps them. It drops them, unless its CTS has `error_bits` set.
 */
#ifndef MEP_P2P_PACKET_H
#define MEP_P2P_PACKET_H

#include <stdint.h>

/* Ranks compare this at start. Raise it with any change to what they exchange or share. */
enum { MEP_PROTOCOL_VERSION = 12 };

enum mep_packet_kind {
    MEP_PACKET_EAGER = 1,
    MEP_PACKET_FIRST,
    MEP_PACKET_MORE,
    MEP_PACKET_RMA,
    MEP_PACKET_RTS,
    MEP_PACKET_CTS,
    MEP_PACKET_DATA,
    MEP_PACKET_FIN,
    MEP_PACKET_WITHDRAW,
    MEP_PACKET_WITHDRAWN,
    MEP_PACKET_CREDIT_REQUEST,
    MEP_PACKET_CREDIT, /* grants `bytes`; if those are 0, the sender may buffer `length` */
    MEP_PACKET_ALARM,  /* its source is the rank that ran out of time */
    MEP_PACKET_CHUNK,
    MEP_PACKET_LOCATE,
    /* These three are the transports' own. */
    MEP_PACKET_SHARE,
    MEP_PACKET_SHARED,
    MEP_PACKET_BULK,
    MEP_PACKET_SPREAD, /* its error_bits are the step, and its tag the rule */
    MEP_PACKET_STAMP,
    MEP_PACKET_CLEAR,
    MEP_PACKET_RUN, /* its `sender_op` names the receive */
};

/* The ticket of an RTS that has no address because its data is on a device. */
#define MEP_TICKET_DEVICE UINT64_MAX
/* CHUNK and LOCATE are answered by a message in this context, with their ticket as its tag. */
#define MEP_CHUNK_CONTEXT (UINT32_MAX - 1)
/* Of the messages that try the network at start. */
#define MEP_CONNECTIVITY_CONTEXT (UINT32_MAX - 2)
/* Of the message that follows a RUN without data. */
#define MEP_RUN_CONTEXT (UINT32_MAX - 3)

/* No address space holds a longer message, and sums of such lengths do not wrap. */
#define MEP_MAX_MESSAGE_BYTES (UINT64_C(1) << 57)

/* Starts every packet. In EAGER and MORE the data follows at once. */
struct mep_header {
    uint16_t kind;
    uint16_t error_bits; /* travel with a message, but take no part in matching */
    /* In BULK, `error_bits` is the rail, and this the length of its address if that follows. */
    uint32_t context;
    int32_t source; /* the sender's rank in the communicator, or if negative a stamp */
    int32_t tag;
};

/* FIRST. */
struct mep_opening {
    struct mep_header header;
    uint64_t total;
};

/* Every other kind. An operation is named by a handle of its own process: see handle.h. */
struct mep_control {
    struct mep_header header;
    uint64_t sender_op;
    uint64_t bytes;
    union {
        struct {
            uint64_t receiver_op;
            uint64_t address; /* of the buffer, or 0 if it has gaps or is out of the peer's reach */
        };
        uint64_t eager; /* RTS: the data is to be fetched at once, with or without a receive */
        struct {        /* BULK, CHUNK and RUN: a part of the message */
            uint64_t offset;
            uint64_t length;
        };
    };
    uint64_t ticket; /* tells one transfer from another; in an RTS, the transport's */
};

/* In the `error_bits` of an EAGER or RMA packet that should not wait for its receiver's next call.
 */
enum { MEP_URGENT = 1 << 15 };

/* In the `error_bits` of a RUN: a send without data has its first partition ready, but not all. */
enum { MEP_RUN_BEGUN = 1 };

/* The message with which a partitioned send finds its receive. */
struct mep_offer {
    uint64_t sender_op;
    uint64_t bytes;
};

_Static_assert(sizeof(struct mep_offer) == 16, "wire format");
_Static_assert(sizeof(struct mep_header) == 16, "wire format");
_Static_assert(sizeof(struct mep_opening) == 24, "wire format");
_Static_assert(sizeof(struct mep_control) == 56, "wire format");

#endif
