/* Who sends to whom in a collective, as the standard defines it, for the differential tests. */
#ifndef EDGES_H
#define EDGES_H

#include "differential.h"

enum { MAX_EDGES = 4 * MAX_RANKS, MAX_DIMENSIONS = 3 };

/* Both ends of an edge give it the same tag. The edges of a process are in the order of blocks. */
struct edges {
    int count, peers[MAX_EDGES], tags[MAX_EDGES];
};

static inline void add_edge(struct edges *edges, int peer, int tag)
{
    edges->peers[edges->count] = peer;
    edges->tags[edges->count++] = tag;
}

static inline void add_all_peers(struct edges *edges)
{
    for (int peer = 0; peer < group.peers; peer++)
        add_edge(edges, peer, 0);
}

/* The edges between the root and all others: at the root, and at one of the others. */
static inline void add_star(struct edges *at_root, struct edges *at_others)
{
    if (is_root())
        add_all_peers(at_root);
    if (test.root >= 0)
        add_edge(at_others, test.root, 0);
}

static inline MPI_Comm draw_grid(struct edges *out, struct edges *in)
{
    int dimensions = 1 + shared_below(MAX_DIMENSIONS), left = group.size;
    int lengths[MAX_DIMENSIONS], periodic[MAX_DIMENSIONS];
    MPI_Comm comm;
    for (int d = 0; d < dimensions; d++) {
        lengths[d] = d == dimensions - 1 ? left : 1 + shared_below(left);
        if (left % lengths[d])
            lengths[d] = 1;
        left /= lengths[d];
        periodic[d] = shared_below(3) > 0;
    }
    MPI_Cart_create(group.comm, dimensions, lengths, periodic, 0, &comm);
    for (int d = 0; d < dimensions; d++) {
        int below, above;
        MPI_Cart_shift(comm, d, 1, &below, &above);
        add_edge(out, below, 2 * d);
        add_edge(out, above, 2 * d + 1);
        add_edge(in, below, 2 * d + 1);
        add_edge(in, above, 2 * d);
    }
    return comm;
}

/* Edges may repeat and may be loops, here and in the directed graph. */
static inline MPI_Comm draw_undirected_graph(struct edges *out, struct edges *in)
{
    struct edges of[MAX_RANKS] = {0};
    int ends[MAX_RANKS], all[MAX_EDGES], total = 0;
    MPI_Comm comm;
    for (int edge = shared_below(2 * group.size + 1); edge > 0; edge--) {
        int a = shared_below(group.size), b = shared_below(group.size);
        add_edge(&of[a], b, edge);
        if (a != b)
            add_edge(&of[b], a, edge);
    }
    for (int node = 0; node < group.size; node++) {
        for (int i = 0; i < of[node].count; i++)
            all[total++] = of[node].peers[i];
        ends[node] = total;
    }
    MPI_Graph_create(group.comm, group.size, ends, all, 0, &comm);
    *out = *in = of[group.rank];
    return comm;
}

static inline MPI_Comm draw_directed_graph(struct edges *out, struct edges *in)
{
    MPI_Comm comm;
    for (int edge = shared_below(3 * group.size + 1); edge > 0; edge--) {
        int from = shared_below(group.size), to = shared_below(group.size);
        if (from == group.rank)
            add_edge(out, to, edge);
        if (to == group.rank)
            add_edge(in, from, edge);
    }
    MPI_Dist_graph_create_adjacent(group.comm, in->count, in->peers, MPI_UNWEIGHTED, out->count,
                                   out->peers, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    return comm;
}

static inline MPI_Comm draw_topology(struct edges *out, struct edges *in)
{
    switch (shared_below(3)) {
    case 0:
        return draw_grid(out, in);
    case 1:
        return draw_undirected_graph(out, in);
    default:
        return draw_directed_graph(out, in);
    }
}

#endif
