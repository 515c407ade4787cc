/* Which library and provider a rank uses: the fastest that opens, of those that the settings allow.
 * Each rank decides alone, and they compare their choices afterwards. */
#ifndef MEP_BOOT_CHOICE_H
#define MEP_BOOT_CHOICE_H

#include "transport/net/net.h"

struct mep_net_request {
    struct mep_job *job;
    const char *name; /* the same on all ranks */
    size_t peers;     /* on other nodes */
    bool here;        /* they are all on this host */
    bool alone;       /* the ranks will not agree on their NICs */
};

/* Returns a network with its pool, or NULL. It has no port yet if the ranks must first agree on
 * its NICs. */
struct mep_network *mep_net_choose(const struct mep_net_request *request,
                                   struct mep_problem *problem);
/* For a rank whose choice is not that of rank 0: says what did not open, if that is the cause. */
void mep_net_explain_choice(uint32_t rank);

#endif
