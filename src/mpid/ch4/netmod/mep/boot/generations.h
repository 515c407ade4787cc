/* Each use of a context id has a later generation than the last, on every rank. Both are in a
 * message's context, so one that nobody received matches on no later communicator.
 *
 * The ranks cannot know the id when they vote. So each proposes a generation, the latest proposal
 * wins, and a rank offers only the ids that its own proposal would suit. An id whose generations
 * are used up is set aside, until so many are that they begin again.
 *
 * The caller serializes all calls but mep_generations_is_past. All zeros is the initial state. */
#ifndef MEP_BOOT_GENERATIONS_H
#define MEP_BOOT_GENERATIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MEP_ID_BITS = 15, MEP_GENERATION_BITS = 12, MEP_GENERATIONS = 1 << MEP_GENERATION_BITS };

struct mep_generations {
    _Atomic uint16_t next[1 << MEP_ID_BITS]; /* the first that each id has not been freed with */
    unsigned end_id;                         /* no id from here on has been freed */
    unsigned used_up;
    unsigned proposal;
};

void mep_generations_free(struct mep_generations *all, unsigned id, unsigned generation);

/* Returns this rank's proposal, and clears the bits of the ids that it does not suit in a mask of
 * free ids. On the `last_try` it suits them all. */
unsigned mep_generations_propose(struct mep_generations *all, uint32_t mask[], unsigned endpoints,
                                 bool last_try);

/* Whether the communicator of this id and generation has been freed here. */
bool mep_generations_is_past(const struct mep_generations *all, unsigned id, unsigned generation);

#endif
