/* Work that needs the locks of two endpoints. It is a task of the one that tries the other's lock
 * until it gets it, so nobody waits for a lock while holding one. */
#ifndef MEP_ENGINE_ERRAND_H
#define MEP_ENGINE_ERRAND_H

#include "engine/endpoint.h"

/* It lies in its owner's object. */
struct mep_errand {
    struct mep_task task;
    struct mep_endpoint *from, *to;
    /* Runs under both locks. It may free the errand, or post it again. */
    void (*run)(struct mep_errand *errand);
};

/* The caller holds the lock of `from`, which may also be `to`. */
void mep_errand_post(struct mep_errand *errand, struct mep_endpoint *from, struct mep_endpoint *to,
                     void (*run)(struct mep_errand *errand));

/* Runs a posted errand now, if the other lock is to be had. */
void mep_errand_try(struct mep_errand *errand);

#endif
