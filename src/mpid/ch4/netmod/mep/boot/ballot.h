/* How the ranks of a new communicator agree on its endpoint and generation without a message
 * of their own.
 *
 * Each rank fills in a ballot. MPICH combines the ballots by bitwise AND, in the reduction that
 * finds a free context id, and every rank reads the same answer from the result. */
#ifndef MEP_BOOT_BALLOT_H
#define MEP_BOOT_BALLOT_H

#include "util/settings.h"

struct mep_ballot {
    /* An endpoint with n users has its n lowest bits clear, so AND gives the most on any rank. */
    uint32_t vacancy[MEP_MAX_ENDPOINTS];
    /* The hexadecimal digits of the proposed generation, each counted in the same way. */
    uint16_t generation[3];
    /* The endpoint that the user asks for, and the number of endpoints, in which ranks of different
     * jobs may differ. Each stands beside its complement, which shows whether all ranks agree. */
    uint16_t wish, count;
};

/* `wish` is an endpoint, or negative for none. */
void mep_ballot_fill(struct mep_ballot *ballot, const unsigned users[], unsigned count, int wish);

void mep_ballot_propose(struct mep_ballot *ballot, unsigned generation);
/* No earlier than any rank's proposal, and equal to it if they are the same. */
unsigned mep_ballot_generation(const struct mep_ballot *ballot);

/* The number of endpoints that all ranks have, or 1 if they differ. */
unsigned mep_ballot_count(const struct mep_ballot *ballot);

/* The endpoint that all ranks wished for, or -1. */
int mep_ballot_wish(const struct mep_ballot *ballot);

/* Among the set of `candidates`: the one wished for, or else the lowest of those with the fewest
 * users. Returns -1 if the set is empty. */
int mep_ballot_winner(const struct mep_ballot *ballot, uint64_t candidates);

#endif
