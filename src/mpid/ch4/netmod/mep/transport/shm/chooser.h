/* Learns, for one sender, each distance and each size of message, which method is faster.
 *
 * That depends on the CPU, on what the program does with the data, and on whether the sender stays
 * inside MPI, so no table can tell. A chooser starts zeroed. */
#ifndef MEP_SHM_CHOOSER_H
#define MEP_SHM_CHOOSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mep_method { MEP_METHOD_PIPELINE, MEP_METHOD_DIRECT, MEP_METHODS };

/* What else the receiver has to do, which changes the methods' costs. */
enum mep_occasion {
    MEP_OCCASION_ALONE,
    MEP_OCCASION_EXCHANGE, /* it has long sends under way */
    MEP_OCCASION_LEAVING,  /* and may be about to compute */
    MEP_OCCASIONS
};

/* A class is a power of two, from 32 KiB. Shorter messages cannot pay for a system call. */
enum { MEP_FIRST_CLASS_BITS = 15, MEP_CLASSES = 14 };

struct mep_chooser {
    struct mep_size_class {
        struct mep_costs {
            float ns_per_byte[MEP_METHODS]; /* 0 until measured */
            uint32_t turns;                 /* at this distance; the count stops at a bound */
        } costs[2];                         /* near and far */
        uint32_t choices;
        uint8_t method; /* of the turn */
        bool is_steady; /* the last time was about as expected */
    } classes[MEP_CLASSES];
};

enum mep_method mep_chooser_pick(struct mep_chooser *chooser, size_t bytes, bool is_far);
/* Whether the last pick is no trial, and likely to be the next one too. */
bool mep_chooser_has_won(struct mep_chooser *chooser, size_t bytes, bool is_far);
void mep_chooser_learn(struct mep_chooser *chooser, size_t bytes, bool is_far,
                       enum mep_method method, uint64_t elapsed_ns);

#endif
