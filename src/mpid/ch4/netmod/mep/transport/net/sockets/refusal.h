/* A driver refuses to send until the peer answers, and cannot tell a peer that is out of reach from
 * one that is busy outside MPI. This finds out which it is. It starts zeroed. */
#ifndef MEP_SOCKETS_REFUSAL_H
#define MEP_SOCKETS_REFUSAL_H

#include "util/system.h"

struct mep_refusal {
    uint64_t next_ns;   /* of the next look at the peer; 0 until the first refusal */
    uint64_t failed_ns; /* the last look, if it found no sign of the peer; else 0 */
    uint64_t silent_ns; /* how long we have watched since the last sign */
    uint32_t pause_s;
    int knock; /* a descriptor plus one */
};

struct mep_port;

/* Call after each refusal. It ends the job if the peer is out of reach. */
void mep_refusal_examine(struct mep_refusal *refusal, struct mep_port *port, uint32_t peer,
                         uint64_t route);
void mep_refusal_clear(struct mep_refusal *refusal);

static inline void mep_refusal_note(struct mep_refusal *refusal, bool refused,
                                    struct mep_port *port, uint32_t peer, uint64_t route)
{
    if (MEP_UNLIKELY(refused))
        mep_refusal_examine(refusal, port, peer, route);
    else if (MEP_UNLIKELY(refusal->next_ns))
        mep_refusal_clear(refusal);
}

#endif
