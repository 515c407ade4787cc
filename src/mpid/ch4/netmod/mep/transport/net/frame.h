/* What goes before each packet on the network. */
#ifndef MEP_NET_FRAME_H
#define MEP_NET_FRAME_H

#include "transport/net/nic/nic.h"
#include <stddef.h>
#include <stdint.h>

enum {
    /* This holds 16 KiB with its headers. rxm's buffers are made as long, so that a frame is one
     * message to the NIC. */
    MEP_FRAME_BYTES = (16 << 10) + 256,
    /* A driver may pad a frame to a multiple of this. */
    MEP_FRAME_ALIGNMENT = 8,
    /* Straight over TCP each frame is a system call. This holds 64 KiB with its headers. */
    MEP_SOCKET_FRAME_BYTES = (64 << 10) + 256,
    /* There, an eager message of up to this length is one tagged frame: see tagged.h. */
    MEP_TAGGED_MESSAGE_BYTES = 2 * MEP_SOCKET_FRAME_BYTES,
    /* For the longest packet that must not be cut. */
    MEP_MIN_FRAME_BYTES = 4 << 10,
    /* Some providers count a transfer in 32 signed bits, whatever limit they state. */
    MEP_MAX_TRANSFER_BYTES = 1 << 30,
};

enum mep_frame_kind {
    MEP_FRAME_PACKET,
    /* Carries the address of the sender's endpoint between the two ports 0, as the last frame that
       way. */
    MEP_FRAME_WIREUP,
    /* Carries several packets, each after its length in a uint64_t and padded to 8 bytes. */
    MEP_FRAME_BURST,
    /* Carries an EAGER packet, whose context and source the receiver caches: see header_cache.h. */
    MEP_FRAME_CACHED,
};

/* The sender of a frame to another job is this bit, with the sum of its job's key and its rank. */
#define MEP_DYNAMIC_BIT (UINT64_C(1) << 63)

struct mep_frame {
    uint64_t key;          /* of the receiver's job, which drops any frame without it */
    uint64_t sender;       /* within a job, its rank */
    uint32_t sequence;     /* of frames on this connection: completions may come in any order */
    uint32_t bytes : 20;   /* with this header, so that a frame that was cut short is noticed */
    uint32_t endpoint : 8; /* several may share a port */
    uint32_t kind : 4;
};

enum {
    MEP_CACHED_HEADERS = 4,
    MEP_SHORT_BITS = 20,
    MEP_SHORT_TAG_BITS = 24,
    MEP_MAX_SHORT_BYTES = 255
};

/* All that goes before a short message, in place of a frame and an EAGER packet: see
 * header_cache.h. */
struct mep_short_frame {
    uint64_t key : 48;  /* see mep_short_key */
    uint64_t bytes : 8; /* of the data */
    uint64_t endpoint : 6;
    uint64_t entry : 2;
    uint64_t sender : MEP_SHORT_BITS;
    uint64_t sequence : MEP_SHORT_BITS; /* its low bits */
    uint64_t tag : MEP_SHORT_TAG_BITS;
};

/* No other frame for the job begins with it. */
static inline uint64_t mep_short_key(uint64_t key)
{
    return ~key & ((UINT64_C(1) << 48) - 1);
}

/* The tag of a tagged frame: this bit, which no bulk transfer has, the group of its connection, and
 * a digest of its headers. Providers keep the highest bit for themselves. */
#define MEP_FRAME_TAG_BIT (UINT64_C(1) << 62)
enum { MEP_FRAME_GROUPS = 16, MEP_DIGEST_BITS = 58 };
#define MEP_DIGEST_MASK ((UINT64_C(1) << MEP_DIGEST_BITS) - 1)

/* It travels, and is stored, without its unused end. */
struct mep_address {
    uint32_t bytes;
    union mep_ip probe_target; /* see keepalive.h */
    char name[1016];
};

static inline size_t mep_address_bytes(const struct mep_address *address)
{
    return offsetof(struct mep_address, name) + address->bytes;
}

/* What a rank knows of its network before the ranks have met. */
struct mep_net_card {
    uint32_t address_bytes; /* 0 if the rank has several NICs, and opens its port later */
    uint32_t subnets;       /* these two are 0 otherwise */
    uint64_t nics;          /* a digest */
};

/* What a driver makes a key from, if a number is not enough. */
struct mep_rkey {
    char bytes[128];
};

/* What another job must know to reach a process. The name of its address follows. */
struct mep_name {
    uint64_t key;
    uint32_t rank;
    uint16_t dialect; /* stands for the protocol's version and the provider */
    uint16_t address_bytes;
};

_Static_assert(sizeof(struct mep_frame) == 24, "wire format");
_Static_assert(sizeof(struct mep_short_frame) == 16, "wire format");
_Static_assert(sizeof(struct mep_address) == 1048, "wire format");
_Static_assert(sizeof(struct mep_name) == 16, "wire format");

#endif
