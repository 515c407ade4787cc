/* Which endpoint a call on a spread context takes, and when a peer is asked to change that. A
 * thread reads the route with no lock, enters the endpoint, and checks that it still holds. */
#include "p2p/spread.h"

#include "p2p/stamp.h"

/* Calls at home after which a peer is worth a handshake. */
enum { MERIT = 16, RETRY_PERIOD = 4096 };
/* Changes of thread that show a pattern. */
enum { TURNS = 64, PROMISED_TURNS = 4 };

enum mep_spread_rule mep_spread_consider(struct mep_endpoint *home, uint32_t context, uint32_t peer,
                                         int32_t tag, bool is_promised)
{
    return home->job->spreads ? mep_contention_note(&home->contention, context, peer, tag,
                                                    is_promised ? PROMISED_TURNS : TURNS)
                              : MEP_SPREAD_NONE;
}

static void note_call(struct mep_spread *spread, uint32_t peer, int32_t tag)
{
    enum mep_spread_rule rule =
        mep_spread_consider(spread->home, spread->context, peer, tag, false);
    spread->wanted = rule ? rule : spread->wanted;
}

static bool is_due(uint32_t *calls)
{
    uint32_t count = ++*calls;
    return count % RETRY_PERIOD == 0 || (count >= MERIT && !(count & (count - 1)));
}

static struct mep_endpoint *shard_for(const struct mep_spread *spread, enum mep_spread_rule rule,
                                      uint32_t peer, int32_t tag)
{
    return spread->home->job->endpoints[mep_spread_shard(spread, rule, peer, tag)];
}

/* Returns false if the peer has recalled us. Otherwise a recall will flush this shard, for which it
 * needs the lock that we hold. */
static bool mark_used(struct mep_spread_peer *state, const struct mep_endpoint *shard)
{
    uint64_t bit = mep_endpoint_bit(shard->index);
    uint64_t used = atomic_load_explicit(&state->sending, memory_order_acquire);
    while (used && !(used & bit) &&
           !atomic_compare_exchange_weak(&state->sending, &used, used | bit))
        continue;
    return used != 0;
}

/* Then it needs no stamp, which saves reading the clock. */
static bool is_received_at_once(struct mep_conn *conn, struct mep_key key, size_t quick_bytes)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    return conn->peer == endpoint->job->rank && quick_bytes < conn->quick_bytes &&
           !mep_count_of(&endpoint->task_count) && mep_queue_find_receive(&endpoint->posted, key);
}

static bool enter_home_to_send(struct mep_spread *spread, uint32_t peer, struct mep_key key)
{
    struct mep_spread_peer *state = &spread->peers[peer];
    mep_endpoint_enter(spread->home);
    if (atomic_load_explicit(&state->sending, memory_order_relaxed)) {
        mep_endpoint_leave(spread->home);
        return false;
    }
    note_call(spread, peer, key.tag);
    if (spread->wanted && is_due(&state->home_sends))
        mep_spread_wish(spread, peer, key.source);
    return true;
}

struct mep_endpoint *mep_spread_enter_to_send(struct mep_spread *spread, uint32_t peer,
                                              struct mep_key *key, size_t quick_bytes)
{
    struct mep_spread_peer *state = &spread->peers[peer];
    for (;;) {
        if (!atomic_load_explicit(&state->sending, memory_order_relaxed)) {
            if (enter_home_to_send(spread, peer, *key))
                return spread->home;
            continue;
        }
        enum mep_spread_rule rule = atomic_load_explicit(&state->send_rule, memory_order_relaxed);
        struct mep_endpoint *shard = shard_for(spread, rule, peer, key->tag);
        mep_endpoint_enter(shard);
        if (MEP_LIKELY(mark_used(state, shard) &&
                       atomic_load_explicit(&state->send_rule, memory_order_relaxed) == rule)) {
            struct mep_conn *conn = mep_endpoint_conn(shard, peer);
            if (rule == MEP_SPREAD_BY_TAG && !is_received_at_once(conn, *key, quick_bytes))
                mep_stamp_put(conn, key);
            return shard;
        }
        mep_endpoint_leave(shard);
    }
}

/* The answer holds while the caller has the lock of that endpoint. */
MEP_INLINE struct mep_endpoint *place_of(const struct mep_spread *spread, uint32_t peer,
                                         struct mep_key key)
{
    if (key.source == MEP_ANY_SOURCE ||
        atomic_load_explicit(&spread->is_gathering, memory_order_relaxed))
        return spread->home;
    const struct mep_spread_peer *state = &spread->peers[peer];
    uint64_t shards = atomic_load_explicit(&state->receiving, memory_order_acquire);
    enum mep_spread_rule rule = atomic_load_explicit(&state->receive_rule, memory_order_relaxed);
    if (!shards || (key.tag == MEP_ANY_TAG && rule != MEP_SPREAD_BY_PEER))
        return spread->home;
    struct mep_endpoint *shard = shard_for(spread, rule, peer, key.tag);
    return shards & mep_endpoint_bit(shard->index) ? shard : spread->home;
}

static void note_receive_at_home(struct mep_spread *spread, uint32_t peer, struct mep_key key)
{
    if (key.source == MEP_ANY_SOURCE) {
        mep_spread_gather(spread);
        spread->any_source_wait = spread->patience;
        return;
    }
    struct mep_spread_peer *state = &spread->peers[peer];
    spread->any_source_wait -= spread->any_source_wait > 0;
    if (key.tag != MEP_ANY_TAG) {
        spread->any_tag_wait -= spread->any_tag_wait > 0;
    } else {
        if (state->stage != MEP_STAGE_HOME &&
            atomic_load_explicit(&state->receive_rule, memory_order_relaxed) != MEP_SPREAD_BY_PEER)
            mep_spread_gather(spread);
        spread->any_tag_wait = spread->patience;
    }
    note_call(spread, peer, key.tag);
    if (spread->wanted && is_due(&state->home_receives))
        mep_spread_invite(spread, peer, key.source, spread->wanted);
}

struct mep_endpoint *mep_spread_enter_to_receive(struct mep_spread *spread, uint32_t peer,
                                                 struct mep_key *key)
{
    struct mep_endpoint *endpoint = place_of(spread, peer, *key), *right;
    mep_endpoint_enter(endpoint);
    while (MEP_UNLIKELY((right = place_of(spread, peer, *key)) != endpoint)) {
        mep_endpoint_leave(endpoint);
        mep_endpoint_enter(endpoint = right);
    }
    if (endpoint == spread->home) {
        note_receive_at_home(spread, peer, *key);
        if (atomic_load_explicit(&spread->is_gathering, memory_order_relaxed))
            key->tag = mep_spread_flip_tag(key->tag);
    }
    return endpoint;
}
