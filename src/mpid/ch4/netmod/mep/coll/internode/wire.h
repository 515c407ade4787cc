/* The messages of a team's algorithms, which go straight to the core. */
#ifndef MEP_INTERNODE_WIRE_H
#define MEP_INTERNODE_WIRE_H

#include "coll/team.h"

/* A send or a receive. It stays put until it is over. */
struct mep_wire {
    struct mep_op op;
    atomic_bool busy;
    bool receives;
    unsigned rank;
};

/* Makes one that is over, as a start. */
static inline void mep_wire_clear(struct mep_wire *wire)
{
    atomic_init(&wire->busy, false);
    wire->receives = false;
    wire->rank = 0;
}

/* `channel` is below MEP_TEAM_TAGS. Messages on one channel from one rank match in order. */
void mep_wire_send(struct mep_team *team, struct mep_wire *wire, unsigned rank, unsigned channel,
                   struct mep_span data);
void mep_wire_receive(struct mep_team *team, struct mep_wire *wire, unsigned rank, unsigned channel,
                      struct mep_span data);

static inline bool mep_wire_is_over(const struct mep_wire *wire)
{
    /* Acquire, paired with the release in wire.c, for the data: a helper may have received it. */
    return !atomic_load_explicit(&wire->busy, memory_order_acquire);
}

/* Waits until it is over. Sets `error` if a message had another length than its receive. */
void mep_wire_finish(struct mep_team *team, struct mep_wire *wire, int *error);

#endif
