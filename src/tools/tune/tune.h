/* meptune: times the algorithms and thresholds on the ranks that it is started on, and writes a
 * tuning file. All ranks of a communicator call these together, and get the same results. */
#ifndef MEPTUNE_H
#define MEPTUNE_H

#include "util/tuning.h"
#include <mpi.h>

struct options {
    const char *output;
    bool wanted[MEP_COLLECTIVES], thresholds, all_shapes;
    size_t most_bytes;
    double cell_s; /* for one algorithm at one length */
};

/* options.c: returns -1 to go on, or else the exit status. Only a rank that `speaks` prints. */
int read_options(int argc, char **argv, bool speaks, struct options *options);

/* Some of the job's ranks, and the shapes of communicator that they stand for. */
struct group {
    MPI_Comm comm;  /* whose algorithms are changed */
    MPI_Comm plain; /* the same ranks, for keeping time */
    struct mep_shape shape;
    struct mep_rule_range nodes, ranks_per_node;
};

/* measure.c */
bool buffers_prepare(const struct group *group, enum mep_collective collective, size_t bytes);
/* Seconds for one call on the slowest rank, with the algorithm that the communicator has now. */
double time_collective(const struct group *group, enum mep_collective collective, size_t bytes,
                       double budget_s);
/* Seconds for a message to `peer` and back. Only the two call this. */
double time_message(int peer, size_t bytes, double budget_s);

/* search.c: these write their lines to `file` where that is not NULL. */
void search_algorithms(const struct group *group, enum mep_collective collective,
                       const struct options *options, FILE *file);
/* All ranks of the job call it. `peer` is the rank that rank 0 measures with. */
void search_threshold(bool within_node, int peer, const struct options *options, FILE *file);

#endif
