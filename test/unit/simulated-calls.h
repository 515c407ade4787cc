/* One rank's buffers for a trial, and what must be in them afterwards. */
#ifndef TEST_SIMULATED_CALLS_H
#define TEST_SIMULATED_CALLS_H

#include "simulation.h"

struct simulated_call {
    /* Or NULL. Its receive buffer serves this move too, or its bounds this reduction. */
    const struct simulated_call *lender;
    uint64_t *out, *in;
    struct mep_span *spans[2];
    size_t *bounds;
};

struct mep_coll_call simulated_call_make(struct simulated_call *call, const struct trial *trial,
                                         unsigned rank, unsigned ranks);
void simulated_call_destroy(struct simulated_call *call);

struct oracle {
    const struct trial *trial;
    unsigned ranks;
    uint64_t *sums; /* of a reduction */
    unsigned summed;
    bool (*is_present)(unsigned rank); /* NULL if all are */
};

struct oracle oracle_for(const struct trial *trial, unsigned ranks);
void oracle_destroy(struct oracle *oracle);

/* The ranks of a scan must come in order. */
void simulated_call_check(const struct simulated_call *call, struct oracle *oracle, unsigned rank);

#endif
