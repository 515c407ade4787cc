/* Which host each rank gets, and how to say that to Hydra. No I/O. */
#ifndef MEP_PLACEMENT_H
#define MEP_PLACEMENT_H

#include "pm/hosts/hosts.h"

struct mep_dealing {
    int per_host;       /* in place of the hosts' slots, or 0 */
    bool by_node;       /* consecutive ranks go to different hosts */
    bool evenly;        /* whatever counts the user has given */
    bool oversubscribe; /* max_slots does not hold */
    int run;            /* for mep_placement_renumber, or 0 */
};

/* How many ranks the hosts take before the first gets more. */
int64_t mep_placement_slots(const struct mep_hosts *hosts, const struct mep_dealing *dealing);

/* Sets host_of[0 .. ranks - 1] to positions in `hosts`. Returns 0, or -EINVAL if max_slots leaves
 * no room. */
int mep_placement_deal(const struct mep_hosts *hosts, const struct mep_dealing *dealing, int ranks,
                       int host_of[], struct mep_problem *problem);

/* Keeps the number of ranks on each host, and has the hosts take `run` consecutive ones in turn. */
void mep_placement_renumber(size_t hosts, int run, int ranks, int host_of[]);

/* Consecutive ranks on a host. */
struct mep_turn {
    int host, ranks;
};

/* Hydra goes round a list of turns, with one proxy for each. A host has several only if the
 * placement is no such round. */
struct mep_turns {
    struct mep_turn *at;
    size_t count;
    bool revisits;
};

struct mep_turns mep_placement_turns(const int host_of[], int ranks, size_t hosts);

#endif
