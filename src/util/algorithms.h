/* The names of the collectives and of their algorithms, as users type them. */
#ifndef MEP_ALGORITHMS_H
#define MEP_ALGORITHMS_H

#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mep_collective {
    MEP_BARRIER,
    MEP_BCAST,
    MEP_GATHER,
    MEP_GATHERV,
    MEP_SCATTER,
    MEP_SCATTERV,
    MEP_ALLGATHER,
    MEP_ALLGATHERV,
    MEP_ALLTOALL,
    MEP_ALLTOALLV,
    MEP_ALLTOALLW,
    MEP_REDUCE,
    MEP_ALLREDUCE,
    MEP_REDUCE_SCATTER,
    MEP_REDUCE_SCATTER_BLOCK,
    MEP_SCAN,
    MEP_EXSCAN,
    MEP_COLLECTIVES
};

enum mep_algorithm {
    MEP_BY_DEFAULT,
    /* For a communicator on one node. */
    MEP_SHM,
    MEP_SHM_TREE,
    MEP_SHM_SPLIT,
    MEP_CMA,
    MEP_ADAPTIVE,
    /* For any. */
    MEP_LEADER,
    MEP_PIPELINE,
    MEP_FLAT,
    MEP_KNOMIAL,
    MEP_KNARY,
    MEP_THYME,
    MEP_RING,
    /* Those that know nothing of nodes. */
    MEP_BINOMIAL,
    MEP_BRUCKS,
    MEP_PAIRWISE,
    MEP_RECURSIVE_DOUBLING,
    MEP_RECURSIVE_HALVING,
    MEP_ALGORITHMS
};

static inline bool mep_algorithm_is_on_node(enum mep_algorithm algorithm)
{
    return algorithm >= MEP_SHM && algorithm <= MEP_ADAPTIVE;
}

/* Typed as knomial/k=4/senders=2/segment=64K. A parameter of 0 leaves it to the algorithm. */
struct mep_choice {
    enum mep_algorithm algorithm;
    uint32_t degree, senders, segment_bytes;
};

enum { MEP_TAKES_DEGREE = 1, MEP_TAKES_SENDERS = 2, MEP_TAKES_SEGMENT = 4 };

struct mep_algorithm_row {
    const char *name, *help;
    unsigned parameters;
};

enum { MEP_MOST_ALGORITHMS = 12, MEP_MOST_NUMBERS = 14 };

struct mep_collective_row {
    const char *name, *setting;
    bool sized; /* all ranks know one length of the call, by which rules can choose */
    enum mep_algorithm algorithms[MEP_MOST_ALGORITHMS]; /* up to the first 0 */
    /* The nearest to each algorithm that Intel MPI's manual names, from number 1. Its further
     * numbers, up to `last_number`, are presets that it does not describe. They mean auto. */
    enum mep_algorithm numbered[MEP_MOST_NUMBERS];
    int last_number;
};

extern const struct mep_algorithm_row mep_algorithm_table[MEP_ALGORITHMS];
extern const struct mep_collective_row mep_collective_table[MEP_COLLECTIVES];

/* Returns -1 if there is none of that name. */
int mep_collective_find(const char *name);

/* Reads a name with its parameters, or a number. Returns 0, or -EINVAL and says why. */
int mep_choice_parse(enum mep_collective collective, const char *text, struct mep_choice *choice,
                     struct mep_problem *problem);

enum { MEP_CHOICE_BYTES = 96 };
const char *mep_choice_text(const struct mep_choice *choice, char text[MEP_CHOICE_BYTES]);

#endif
