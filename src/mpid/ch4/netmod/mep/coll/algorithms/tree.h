/* Who sends to whom in a broadcast between nodes. No I/O happens here.
 *
 * The nodes form a tree. The data enters a node at one rank, the root or else the node's first, and
 * spreads there through shared memory. The node's senders, starting with that rank, then take turns
 * at its children: each has an endpoint of its own, and one alone cannot fill a link with short
 * messages. This is the scheme of Ruhela et al., "Leveraging Network-level parallelism with
 * Multiple Process-Endpoints for MPI Broadcast". */
#ifndef MEP_ALGORITHMS_TREE_H
#define MEP_ALGORITHMS_TREE_H

#include "coll/map.h"
#include "util/algorithms.h"

enum { MEP_NO_RANK = -1 };

/* One rank's part. */
struct mep_bcast_plan {
    int source;     /* the rank on another node that sends to this one, or MEP_NO_RANK */
    unsigned entry; /* the member of this node that has the data first */
    bool shared;    /* other members send too */
    unsigned target_count;
    size_t segment_bytes; /* longer data is cut up, and the parts follow each other down the tree */
};

/* `choice` is MEP_LEADER, MEP_FLAT, MEP_KNOMIAL or MEP_KNARY. `targets`, unless NULL, gets the
 * ranks that this one sends to, in order. */
struct mep_bcast_plan mep_bcast_plan_for(const struct mep_node_map *map,
                                         const struct mep_choice *choice, unsigned root,
                                         unsigned rank, unsigned targets[]);

#endif
