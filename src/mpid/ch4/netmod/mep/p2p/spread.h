/* Spreads the messages of one context over the endpoints, for threads that share it.
 *
 * A context has a home, the endpoint that its id names. All others are its shards. Each receiver
 * decides for each sender whether its messages come home, or to the shard that their tag or the
 * pair of ranks names. There both sides match them with no regard to the other shards.
 *
 *   spread   (WISH,) INVITE, and then BEGUN as the sender's last packet at home, or DECLINED
 *   gather   RECALL, and then ENDED at home and FLUSHED as the last packet on each shard it used
 *
 * After each last packet the receiver moves what is still unmatched: see migrate.h. A receive or
 * probe whose wildcard would span shards starts a gather. It and all later ones are deferred until
 * that is over, and stamps then restore the order of the messages.
 * test/model/spread.pml is the model of this.
 *
 * The lock of the home guards all that is not atomic. Atomic fields change under it, too. */
#ifndef MEP_P2P_SPREAD_H
#define MEP_P2P_SPREAD_H

#include "engine/endpoint.h"

enum mep_spread_step {
    MEP_SPREAD_WISH,
    MEP_SPREAD_INVITE,
    MEP_SPREAD_BEGUN,
    MEP_SPREAD_DECLINED,
    MEP_SPREAD_RECALL,
    MEP_SPREAD_ENDED,
    MEP_SPREAD_FLUSHED,
};

enum mep_spread_stage {
    MEP_STAGE_HOME,
    MEP_STAGE_INVITED,
    MEP_STAGE_LEAVING, /* BEGUN has come */
    MEP_STAGE_AWAY,
    MEP_STAGE_RECALLED,
    MEP_STAGE_RETURNING, /* ENDED has come */
};

struct mep_spread_peer {
    /* As a sender: 0 at home, and else the bits of the home and of each shard that has been used. A
     * sender adds the latter under the shard's lock alone. */
    alignas(MEP_LINE_BYTES) _Atomic uint64_t sending;
    /* As a receiver: the shards that have its receives. A bit changes under its shard's lock too.
     */
    _Atomic uint64_t receiving;
    _Atomic uint8_t send_rule, receive_rule;

    uint8_t stage;
    int errands;    /* that the stage waits for */
    int32_t source; /* its rank */
    uint32_t home_sends, home_receives;
    struct mep_list link; /* in `away`, unless its stage is HOME */
};

struct mep_spread {
    struct mep_endpoint *home;
    uint32_t context;
    unsigned shard_count, modulus;
    atomic_bool is_gathering;
    struct mep_spread_peer *peers;

    alignas(MEP_LINE_BYTES) struct mep_spread *next; /* of the home's */
    enum mep_spread_rule wanted;                     /* by this process's threads */
    bool is_unordered; /* the program's promise: see MEP_SPREAD_BY_TAG_UNSTAMPED */
    bool is_closed;
    struct mep_list away;
    unsigned handshakes;
    uint64_t gather_began_ns;
    /* Receives without a wildcard that must pass before any rule, or one by tag, is tried again. */
    uint64_t any_source_wait, any_tag_wait, patience;

    /* The adapter's, each under its endpoint's lock. */
    struct {
        alignas(MEP_LINE_BYTES) int spare_references;
    } shards[];
};

/* With fewer than two shards there is nothing to gain. */
static inline bool mep_spread_is_possible(const struct mep_job *job)
{
    return job->endpoint_count > 2;
}

/* The caller of these four holds the home's lock. A peer may have made the object already. */
struct mep_spread *mep_spread_find(const struct mep_endpoint *home, uint32_t context);
struct mep_spread *mep_spread_open(struct mep_endpoint *home, uint32_t context);
/* It goes once its handshakes are over. */
void mep_spread_close(struct mep_spread *spread);
/* Closes those that peers made for contexts that nobody can use. */
void mep_spread_sweep(struct mep_endpoint *home, bool (*is_past)(uint32_t context));

/* How many senders' messages arrive on shards. The caller holds the home's lock. */
unsigned mep_spread_count_away(const struct mep_endpoint *home, uint32_t context);

void mep_spread_drop_all(struct mep_endpoint *home);

/* spread_route.c: these enter and return the endpoint for one call, and change the key to the one
 * that the call must use. `peer` means nothing for MEP_ANY_SOURCE. `quick_bytes` is the length if
 * mep_send_quick is to send the message or nothing will, and else SIZE_MAX. */
struct mep_endpoint *mep_spread_enter_to_send(struct mep_spread *spread, uint32_t peer,
                                              struct mep_key *key, size_t quick_bytes);
struct mep_endpoint *mep_spread_enter_to_receive(struct mep_spread *spread, uint32_t peer,
                                                 struct mep_key *key);

/* A deferred receive waits at home, under a tag that no message has. This converts both ways. */
static inline int32_t mep_spread_flip_tag(int32_t tag)
{
    return MEP_ANY_TAG - 2 - tag;
}

static inline bool mep_spread_is_deferred(struct mep_key key)
{
    return key.tag < MEP_ANY_TAG;
}

/* Notes a call at the home of a context that need not have an object yet. Returns a rule if it is
 * time to spread. With `is_promised`, no wildcard will undo that, so it comes sooner. */
enum mep_spread_rule mep_spread_consider(struct mep_endpoint *home, uint32_t context, uint32_t peer,
                                         int32_t tag, bool is_promised);

/* Between the files of this layer, under the home's lock. */
void mep_spread_wish(struct mep_spread *spread, uint32_t peer, int32_t own_rank);
void mep_spread_invite(struct mep_spread *spread, uint32_t peer, int32_t source,
                       enum mep_spread_rule rule);
void mep_spread_gather(struct mep_spread *spread);
void mep_spread_arrived(struct mep_conn *conn, const struct mep_control *packet);

/* Neighbouring numbers get different shards, and so mostly do the multiples of any step. */
MEP_INLINE unsigned mep_spread_shard(const struct mep_spread *spread, enum mep_spread_rule rule,
                                     uint32_t peer, int32_t tag)
{
    uint32_t number = rule == MEP_SPREAD_BY_PEER ? spread->home->job->rank + peer : (uint32_t)tag;
    if (number >= spread->shard_count) {
        number %= spread->modulus;
        number -= number >= spread->shard_count ? spread->shard_count : 0;
    }
    return number + (number >= spread->home->index);
}

#endif
