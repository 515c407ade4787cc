/* What goes before each packet on the network. */
#ifndef MEP_OFI_FRAME_H
#define MEP_OFI_FRAME_H

#include <stdint.h>

/* With its frame a packet fills one of rxm's buffers, so it needs no rendezvous of rxm's. */
enum { MEP_FRAME_BYTES = 16 << 10, MEP_ADDRESS_BYTES = 120 };

enum mep_frame_kind {
    MEP_FRAME_PACKET,
    /* Carries the address of the sender's endpoint between the two ports 0. */
    MEP_FRAME_GREETING,
};

struct mep_frame {
    uint32_t sender;
    uint32_t sequence; /* of packets on this connection: completions may come in any order */
    uint32_t endpoint; /* several may share a port */
    uint32_t kind;
};

struct mep_address {
    uint64_t bytes;
    char name[MEP_ADDRESS_BYTES];
};

_Static_assert(sizeof(struct mep_frame) == 16, "wire format");
_Static_assert(sizeof(struct mep_address) == 128, "wire format");

#endif
