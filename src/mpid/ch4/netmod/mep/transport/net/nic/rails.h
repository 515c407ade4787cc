/* The NICs that a rank uses. They are settled at start, and any thread may then read them.
 *
 * NICs on one IP subnet form a plane, as do those of one fabric that have no IP address. Only NICs
 * of one plane are sure to reach each other, so all ranks number the planes alike. An endpoint's
 * number names its plane, and its rails are the NICs over which it stripes a large message. */
#ifndef MEP_NIC_RAILS_H
#define MEP_NIC_RAILS_H

#include "transport/net/nic/nic.h"

enum {
    MEP_MAX_SUBNETS = 8, /* that are tried */
    MEP_MAX_PLANES = 4,
    MEP_STRIPE_RAILS = 4,
    /* The last is for a GPU that is nearer to another NIC than to the home. */
    MEP_PLANE_RAILS = MEP_STRIPE_RAILS + 1,
    MEP_MAX_RAILS = MEP_MAX_PLANES * MEP_PLANE_RAILS,
    /* A shorter stripe gains less than its request costs. */
    MEP_MIN_STRIPE_BYTES = 128 << 10,
};

struct mep_rails {
    unsigned plane_count;
    uint32_t planes[MEP_MAX_SUBNETS]; /* sets of NICs */
    uint32_t usable;                  /* before speed and distance count */
    unsigned place;                   /* among the host's ranks that have the same ones */
    bool named;                       /* by the user */
    bool confined;                    /* no socket may listen to other hosts */
};

struct mep_network;

/* Makes a plane of each subnet, with the fastest of its NICs and of those the nearest, unless
 * MEP_NIC says otherwise. Returns 0 or a negative errno. */
int mep_rails_find(struct mep_network *network, struct mep_problem *problem);
/* Keeps only the loopback interface, if the driver has it and MEP_NIC names nothing. */
void mep_rails_confine(struct mep_network *network);

static inline uint32_t mep_rails_nics(const struct mep_rails *rails)
{
    uint32_t set = 0;
    for (unsigned plane = 0; plane < rails->plane_count; plane++)
        set |= rails->planes[plane];
    return set;
}

/* The rail of an endpoint's frames. */
static inline unsigned mep_rail_home(const struct mep_rails *rails, unsigned endpoint)
{
    return endpoint % rails->plane_count * MEP_PLANE_RAILS;
}

static inline uint32_t mep_rail_plane(const struct mep_rails *rails, unsigned rail)
{
    return rails->planes[rail / MEP_PLANE_RAILS];
}

/* Our rail that faces a peer's. They are the same unless we have fewer NICs, or it is a GPU's. */
static inline unsigned mep_rail_facing(const struct mep_rails *rails, unsigned rail)
{
    unsigned nth = rail % MEP_PLANE_RAILS;
    return rail - nth + nth % MEP_STRIPE_RAILS % mep_nics_count(mep_rail_plane(rails, rail));
}

static inline unsigned mep_rail_nic(const struct mep_rails *rails, unsigned endpoint, unsigned rail)
{
    return mep_nics_nth(mep_rail_plane(rails, rail),
                        rails->place + endpoint / rails->plane_count + rail % MEP_PLANE_RAILS);
}

/* The NIC of an endpoint's plane that is nearest to a CUDA device: that of its home, if none is
 * nearer. It reads files. */
unsigned mep_rails_gpu_nic(const struct mep_network *network, unsigned endpoint, int ordinal);

/* Lists an endpoint's rails, its home first. Returns how many there are. */
unsigned mep_rails_list(const struct mep_rails *rails, unsigned endpoint,
                        unsigned list[MEP_MAX_RAILS]);

#endif
