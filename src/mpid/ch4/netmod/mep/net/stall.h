/* A driver refuses to send until the peer answers, and cannot tell a peer that is out of reach from
 * one that is busy outside MPI. This finds out which it is. It starts zeroed. */
#ifndef MEP_NET_STALL_H
#define MEP_NET_STALL_H

#include "util/system.h"

struct mep_stall {
    uint64_t since_ns; /* the first refusal or, if later, the last sign of the peer; 0 if none */
    uint64_t next_ns;
    uint32_t pause_s;
    int knock; /* a descriptor plus one */
};

struct mep_port;

/* Call after each refusal. It ends the job if the peer is out of reach. */
void mep_stall_refused(struct mep_stall *stall, struct mep_port *port, uint32_t peer,
                       uint64_t route);
void mep_stall_clear(struct mep_stall *stall);

static inline void mep_stall_note(struct mep_stall *stall, bool refused, struct mep_port *port,
                                  uint32_t peer, uint64_t route)
{
    if (MEP_UNLIKELY(refused))
        mep_stall_refused(stall, port, peer, route);
    else if (MEP_UNLIKELY(stall->since_ns))
        mep_stall_clear(stall);
}

#endif
