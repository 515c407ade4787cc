/* Learns, for one sender and each size of message, which method is faster.
 *
 * That depends on the CPU, on whether the two ranks share a cache, and on whether the sender stays
 * inside MPI, so no table can tell. A chooser starts zeroed. */
#ifndef MEP_SHM_CHOOSER_H
#define MEP_SHM_CHOOSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mep_method {
    MEP_METHOD_PIPELINE,
    MEP_METHOD_DIRECT,
    /* The pipeline through memory, which is faster than between cores that share no cache. */
    MEP_METHOD_NON_TEMPORAL,
    MEP_METHODS
};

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
        float ns_per_byte[MEP_METHODS]; /* 0 until measured */
        uint32_t choices;
        bool is_steady; /* the last time was about as expected */
    } classes[MEP_CLASSES];
};

enum mep_method mep_chooser_pick(struct mep_chooser *chooser, size_t bytes);
/* Whether a pick is no trial, and likely to be the next one too. */
bool mep_chooser_has_won(struct mep_chooser *chooser, size_t bytes, enum mep_method method);
void mep_chooser_learn(struct mep_chooser *chooser, size_t bytes, enum mep_method method,
                       uint64_t elapsed_ns);

#endif
