/* One communicator's state for collectives. The thread that makes its collective call owns it, so
 * threads on different communicators share nothing here. */
#ifndef MEP_COLL_TEAM_H
#define MEP_COLL_TEAM_H

#include "coll/map.h"
#include "coll/node/move.h"
#include "coll/node/reduce.h"
#include "util/tuning.h"

struct mep_team {
    struct mep_waiter waiter;
    /* Whether every node that has several members has boards for them. Only then is `node` open. */
    bool ready;
    struct mep_node node;

    unsigned rank, own_node, member, member_count;
    struct mep_node_map map;
    uint32_t *peers;   /* by rank */
    uint32_t context;  /* of its messages, */
    int first_tag;     /* which have this tag and the next MEP_TEAM_TAGS - 1 */
    unsigned *targets; /* room for a plan's */
    char *scratch;
    size_t scratch_bytes;

    struct mep_rules rules[MEP_RULE_SETS]; /* those that fit its shape */
    bool is_adjusted[MEP_COLLECTIVES];     /* some are the communicator's own */
    struct mep_choice last_choice;
};

enum { MEP_TEAM_TAGS = 16 };

static inline struct mep_shape mep_team_shape(const struct mep_team *team)
{
    return (struct mep_shape){team->map.rank_count, team->map.node_count, team->map.most};
}

/* Room that lasts until the next request for it. */
char *mep_team_scratch(struct mep_team *team, size_t bytes);

/* A call, with a rank or MEP_EVERYONE wherever its description has a member. */
struct mep_coll_call {
    enum mep_collective collective;
    size_t bytes; /* by which rules choose; all ranks have the same */
    const struct mep_move *move;
    const struct mep_node_reduction
        *reduction; /* a barrier is one of no bytes; neither, if MEP has no algorithm */
};

/* Returns what the algorithm does (see move.h). If the rules want one of MPICH's, or MEP's cannot
 * serve the call, all ranks get -ENOTSUP, and `last_choice` says what they want. */
int mep_team_serve(struct mep_team *team, const struct mep_coll_call *call);

/* The algorithms between nodes: broadcast.c, allgather.c and reduce.c. */
int mep_team_broadcast(struct mep_team *team, struct mep_span data, unsigned root,
                       const struct mep_choice *choice);
int mep_team_allgather(struct mep_team *team, const struct mep_move *move);
int mep_team_reduce(struct mep_team *team, const struct mep_node_reduction *reduction,
                    const struct mep_choice *choice);

#endif
