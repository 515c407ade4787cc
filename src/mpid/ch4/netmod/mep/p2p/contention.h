/* Notices that threads take turns at one context of an endpoint, and what tells them apart. The
 * endpoint's lock guards it. It starts zeroed. */
#ifndef MEP_P2P_CONTENTION_H
#define MEP_P2P_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

/* How messages choose among the endpoints. */
enum mep_spread_rule {
    MEP_SPREAD_NONE,
    MEP_SPREAD_BY_PEER,
    MEP_SPREAD_BY_TAG,
    MEP_SPREAD_BY_TAG_UNSTAMPED, /* nobody will ask for the order between tags */
    MEP_SPREAD_RULES
};

struct mep_contention {
    /* The last call. */
    const void *thread;
    uint32_t context, peer;
    int32_t tag;
    /* Changes of thread, and those of them with another peer or tag. */
    unsigned turns, other_peers, other_tags;
};

/* Notes a send, receive or probe. Returns a rule that would have kept the threads apart, once for
 * each `patience` changes of thread, and otherwise MEP_SPREAD_NONE. */
enum mep_spread_rule mep_contention_note(struct mep_contention *contention, uint32_t context,
                                         uint32_t peer, int32_t tag, unsigned patience);

#endif
