/* The life of a spread context, and its handshakes. */
#include "p2p/spread.h"

#include "engine/errand.h"
#include "p2p/damage.h"
#include "p2p/migrate.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include <stdlib.h>
#include <sys/mman.h>

/* A gather costs about as much as a thousand contended receives. */
enum { FIRST_PATIENCE = 1024, PATIENCE_GROWTH = 2 };

/* An errand between the home and a shard, for one peer. */
struct visit {
    struct mep_errand errand;
    uint32_t context, peer;
};

/* The messages that a rule by tag gives one shard. */
struct shard_selection {
    struct mep_selection base;
    const struct mep_spread *spread;
    unsigned shard;
};

static size_t peers_bytes(const struct mep_endpoint *home)
{
    return home->job->size * sizeof(struct mep_spread_peer);
}

static unsigned prime_from(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

struct mep_spread *mep_spread_find(const struct mep_endpoint *home, uint32_t context)
{
    MEP_ASSERT(mep_lock_is_held(&home->lock));
    struct mep_spread *spread = home->spreads;
    while (spread && spread->context != context)
        spread = spread->next;
    return spread;
}

struct mep_spread *mep_spread_open(struct mep_endpoint *home, uint32_t context)
{
    struct mep_spread *spread = mep_spread_find(home, context);
    if (spread)
        return spread;
    unsigned count = home->job->endpoint_count;
    spread = mep_alloc_lines(sizeof *spread + count * sizeof *spread->shards);
    spread->home = home;
    spread->context = context;
    spread->shard_count = count - 1;
    spread->modulus = prime_from(count - 1);
    spread->peers = mep_alloc_pages(peers_bytes(home));
    spread->patience = FIRST_PATIENCE;
    mep_list_init(&spread->away);
    spread->next = home->spreads;
    return home->spreads = spread;
}

static void destroy(struct mep_spread *spread)
{
    struct mep_spread **place = &spread->home->spreads;
    while (*place != spread)
        place = &(*place)->next;
    *place = spread->next;
    munmap(spread->peers, peers_bytes(spread->home));
    free(spread);
}

void mep_spread_close(struct mep_spread *spread)
{
    spread->is_closed = true;
    if (!spread->handshakes)
        destroy(spread);
}

void mep_spread_sweep(struct mep_endpoint *home, bool (*is_past)(uint32_t context))
{
    for (struct mep_spread *spread = home->spreads, *next; spread; spread = next) {
        next = spread->next;
        if (is_past(spread->context))
            mep_spread_close(spread);
    }
}

unsigned mep_spread_count_away(const struct mep_endpoint *home, uint32_t context)
{
    const struct mep_spread *spread = mep_spread_find(home, context);
    if (!spread)
        return 0;
    unsigned count = 0;
    for (struct mep_list *link = spread->away.next; link != &spread->away; link = link->next)
        count += MEP_CONTAINER(link, struct mep_spread_peer, link)->stage == MEP_STAGE_AWAY;
    return count;
}

void mep_spread_drop_all(struct mep_endpoint *home)
{
    while (home->spreads)
        destroy(home->spreads);
}

static uint64_t all_shards(const struct mep_endpoint *home)
{
    return UINT64_MAX >> (MEP_MAX_ENDPOINTS - home->job->endpoint_count) &
           ~mep_endpoint_bit(home->index);
}

static void tell(struct mep_endpoint *endpoint, uint32_t peer, uint32_t context,
                 enum mep_spread_step step, struct mep_control packet)
{
    packet.header.context = context;
    packet.header.error_bits = step;
    mep_send_control(mep_endpoint_conn(endpoint, peer), MEP_PACKET_SPREAD, packet);
}

static void post_visit(struct mep_endpoint *from, unsigned to, uint32_t context, uint32_t peer,
                       void (*run)(struct mep_errand *errand))
{
    struct visit *visit = mep_alloc(sizeof *visit);
    *visit = (struct visit){.context = context, .peer = peer};
    mep_errand_post(&visit->errand, from, from->job->endpoints[to], run);
}

static void visit_shards(struct mep_endpoint *home, uint64_t shards, uint32_t context,
                         uint32_t peer, void (*run)(struct mep_errand *errand))
{
    for (; shards; shards &= shards - 1)
        post_visit(home, __builtin_ctzll(shards), context, peer, run);
}

static struct visit end_visit(struct mep_errand *errand)
{
    struct visit *visit = MEP_CONTAINER(errand, struct visit, errand), copy = *visit;
    free(visit);
    return copy;
}

/* ---- The sender's side ---- */

void mep_spread_wish(struct mep_spread *spread, uint32_t peer, int32_t own_rank)
{
    tell(spread->home, peer, spread->context, MEP_SPREAD_WISH,
         (struct mep_control){.header = {.source = own_rank, .tag = spread->wanted}});
}

static void invited(struct mep_conn *conn, uint32_t context, enum mep_spread_rule rule)
{
    struct mep_endpoint *home = conn->endpoint;
    if (!home->job->spreads || (rule == MEP_SPREAD_BY_TAG && !mep_stamps_are_distinct())) {
        tell(home, conn->peer, context, MEP_SPREAD_DECLINED, (struct mep_control){0});
        return;
    }
    struct mep_spread_peer *state = &mep_spread_open(home, context)->peers[conn->peer];
    tell(home, conn->peer, context, MEP_SPREAD_BEGUN, (struct mep_control){0});
    atomic_store_explicit(&state->send_rule, rule, memory_order_relaxed);
    /* Release, paired with the acquires in mark_used, for the rule. */
    atomic_store_explicit(&state->sending, mep_endpoint_bit(home->index), memory_order_release);
}

static void flush(struct mep_errand *errand)
{
    struct visit visit = end_visit(errand);
    tell(visit.errand.to, visit.peer, visit.context, MEP_SPREAD_FLUSHED,
         (struct mep_control){.ticket = visit.errand.from->index});
}

static void recalled(struct mep_conn *conn, uint32_t context)
{
    struct mep_endpoint *home = conn->endpoint;
    struct mep_spread *spread = mep_spread_find(home, context);
    uint64_t used = spread ? atomic_exchange(&spread->peers[conn->peer].sending, 0) : 0;
    /* With its communicator gone, a sender no longer knows which it used. */
    used = (used ? used : UINT64_MAX) & all_shards(home);
    tell(home, conn->peer, context, MEP_SPREAD_ENDED, (struct mep_control){.ticket = used});
    visit_shards(home, used, context, conn->peer, flush);
}

/* ---- The receiver's side ---- */

static enum mep_spread_rule rule_of(const struct mep_spread_peer *state)
{
    return atomic_load_explicit(&state->receive_rule, memory_order_relaxed);
}

static bool is_gathering(const struct mep_spread *spread)
{
    return atomic_load_explicit(&spread->is_gathering, memory_order_relaxed);
}

static uint64_t shards_of(const struct mep_spread *spread, uint32_t peer)
{
    return rule_of(&spread->peers[peer]) == MEP_SPREAD_BY_PEER
               ? mep_endpoint_bit(mep_spread_shard(spread, MEP_SPREAD_BY_PEER, peer, 0))
               : all_shards(spread->home);
}

static void begin_handshake(struct mep_spread *spread, uint32_t peer, enum mep_spread_stage stage,
                            enum mep_spread_step step)
{
    struct mep_spread_peer *state = &spread->peers[peer];
    state->stage = stage;
    spread->handshakes++;
    spread->home->handshakes++;
    tell(spread->home, peer, spread->context, step,
         (struct mep_control){.header.tag = rule_of(state)});
}

static bool has_wildcard_posted(const struct mep_spread *spread, int32_t source,
                                enum mep_spread_rule rule)
{
    const struct mep_list *end = &spread->home->posted.entries;
    for (struct mep_list *link = end->next; link != end; link = link->next) {
        struct mep_key key = mep_entry_of(link)->key;
        if (key.context == spread->context &&
            (key.source == MEP_ANY_SOURCE ||
             (key.source == source && key.tag == MEP_ANY_TAG && rule != MEP_SPREAD_BY_PEER)))
            return true;
    }
    return false;
}

void mep_spread_invite(struct mep_spread *spread, uint32_t peer, int32_t source,
                       enum mep_spread_rule rule)
{
    struct mep_spread_peer *state = &spread->peers[peer];
    if (state->stage != MEP_STAGE_HOME || spread->is_closed || is_gathering(spread) ||
        spread->any_source_wait || (spread->any_tag_wait && rule != MEP_SPREAD_BY_PEER) ||
        has_wildcard_posted(spread, source, rule))
        return;
    if (rule != MEP_SPREAD_BY_PEER)
        rule = spread->is_unordered ? MEP_SPREAD_BY_TAG_UNSTAMPED : MEP_SPREAD_BY_TAG;
    atomic_store_explicit(&state->receive_rule, rule, memory_order_relaxed);
    state->source = source;
    mep_list_append(&spread->away, &state->link);
    begin_handshake(spread, peer, MEP_STAGE_INVITED, MEP_SPREAD_INVITE);
}

static void recall(struct mep_spread *spread, struct mep_spread_peer *state)
{
    if (state->stage == MEP_STAGE_AWAY)
        begin_handshake(spread, state - spread->peers, MEP_STAGE_RECALLED, MEP_SPREAD_RECALL);
}

void mep_spread_gather(struct mep_spread *spread)
{
    if (is_gathering(spread) || mep_list_empty(&spread->away))
        return;
    atomic_store_explicit(&spread->is_gathering, true, memory_order_relaxed);
    spread->gather_began_ns = mep_now_ns();
    spread->patience *= PATIENCE_GROWTH;
    for (struct mep_list *link = spread->away.next; link != &spread->away; link = link->next)
        recall(spread, MEP_CONTAINER(link, struct mep_spread_peer, link));
}

static void post_deferred(struct mep_spread *spread)
{
    struct mep_queue *posted = &spread->home->posted;
    struct mep_list deferred, *next;
    mep_list_init(&deferred);
    for (struct mep_list *link = posted->entries.next; link != &posted->entries; link = next) {
        struct mep_entry *entry = mep_entry_of(link);
        next = link->next;
        if (entry->key.context == spread->context && mep_spread_is_deferred(entry->key)) {
            mep_queue_remove(posted, entry);
            mep_list_append(&deferred, link);
        }
    }
    for (struct mep_list *link = deferred.next; link != &deferred; link = next) {
        struct mep_key key = mep_entry_of(link)->key;
        next = link->next;
        key.tag = mep_spread_flip_tag(key.tag);
        mep_receive_lazily(spread->home, mep_op_of(link), key);
    }
}

/* The object may be gone afterwards. */
static void end_handshake(struct mep_spread *spread, struct mep_spread_peer *state,
                          enum mep_spread_stage stage)
{
    state->stage = stage;
    spread->handshakes--;
    spread->home->handshakes--;
    if (stage == MEP_STAGE_HOME)
        mep_list_remove(&state->link);
    if (is_gathering(spread)) {
        recall(spread, state);
        if (mep_list_empty(&spread->away)) {
            atomic_store_explicit(&spread->is_gathering, false, memory_order_relaxed);
            post_deferred(spread);
        }
    }
    if (spread->is_closed)
        mep_spread_close(spread);
}

static bool is_for_shard(const struct mep_selection *base, int32_t tag)
{
    const struct shard_selection *selection = MEP_CONTAINER(base, struct shard_selection, base);
    return mep_spread_shard(selection->spread, MEP_SPREAD_BY_TAG, 0, tag) == selection->shard;
}

/* Deferred receives stay at home. */
static bool is_real(const struct mep_selection *selection, int32_t tag)
{
    (void)selection;
    return tag >= MEP_ANY_TAG;
}

static bool is_real_for_shard(const struct mep_selection *selection, int32_t tag)
{
    return is_real(selection, tag) && is_for_shard(selection, tag);
}

static void leave_for_shard(struct mep_errand *errand)
{
    struct visit visit = end_visit(errand);
    struct mep_endpoint *home = visit.errand.from, *shard = visit.errand.to;
    struct mep_spread *spread = mep_spread_find(home, visit.context);
    struct mep_spread_peer *state = &spread->peers[visit.peer];
    struct shard_selection selection = {
        {visit.context, state->source,
         rule_of(state) == MEP_SPREAD_BY_PEER ? is_real : is_real_for_shard},
        spread,
        shard->index};
    mep_migrate(home, shard, &selection.base);
    /* Release, paired with the acquire in place_of, for the rule. */
    atomic_fetch_or_explicit(&state->receiving, mep_endpoint_bit(shard->index),
                             memory_order_release);
    if (!--state->errands)
        end_handshake(spread, state, MEP_STAGE_AWAY);
}

static void come_home(struct mep_endpoint *shard, struct mep_spread *spread, uint32_t peer)
{
    struct mep_spread_peer *state = &spread->peers[peer];
    mep_migrate(shard, spread->home, &(struct mep_selection){spread->context, state->source, NULL});
    atomic_fetch_and_explicit(&state->receiving, ~mep_endpoint_bit(shard->index),
                              memory_order_relaxed);
    if (!--state->errands && state->stage == MEP_STAGE_RETURNING)
        end_handshake(spread, state, MEP_STAGE_HOME);
}

static void fetch_from_unused(struct mep_errand *errand)
{
    struct visit visit = end_visit(errand);
    come_home(visit.errand.to, mep_spread_find(visit.errand.from, visit.context), visit.peer);
}

/* The context of a packet that only makes sense in one of these stages. */
static struct mep_spread *expecting(struct mep_conn *conn, const struct mep_endpoint *home,
                                    uint32_t context, enum mep_spread_stage first,
                                    enum mep_spread_stage last)
{
    struct mep_spread *spread = mep_spread_find(home, context);
    mep_require(conn,
                spread && spread->peers[conn->peer].stage >= first &&
                    spread->peers[conn->peer].stage <= last,
                "it comes out of turn for its communicator");
    return spread;
}

static void bring_from_flushed(struct mep_errand *errand)
{
    struct visit visit = end_visit(errand);
    struct mep_endpoint *shard = visit.errand.from;
    come_home(shard,
              expecting(shard->conns[visit.peer], visit.errand.to, visit.context,
                        MEP_STAGE_RECALLED, MEP_STAGE_RETURNING),
              visit.peer);
}

static void answered(struct mep_conn *conn, uint32_t context, bool has_begun)
{
    struct mep_endpoint *home = conn->endpoint;
    struct mep_spread *spread =
        expecting(conn, home, context, MEP_STAGE_INVITED, MEP_STAGE_INVITED);
    struct mep_spread_peer *state = &spread->peers[conn->peer];
    if (!has_begun) {
        end_handshake(spread, state, MEP_STAGE_HOME);
        return;
    }
    uint64_t shards = shards_of(spread, conn->peer);
    mep_migrate_number(home, &(struct mep_selection){context, state->source, NULL});
    state->stage = MEP_STAGE_LEAVING;
    state->errands = __builtin_popcountll(shards);
    visit_shards(home, shards, context, conn->peer, leave_for_shard);
}

static void ended(struct mep_conn *conn, uint32_t context, uint64_t used)
{
    struct mep_endpoint *home = conn->endpoint;
    struct mep_spread *spread =
        expecting(conn, home, context, MEP_STAGE_RECALLED, MEP_STAGE_RECALLED);
    struct mep_spread_peer *state = &spread->peers[conn->peer];
    mep_require(conn, !(used & ~all_shards(home)), "it names no endpoint");
    uint64_t unused = shards_of(spread, conn->peer) & ~used;
    state->stage = MEP_STAGE_RETURNING;
    /* Some FLUSHED may have overtaken this packet. */
    state->errands += __builtin_popcountll(used | unused);
    visit_shards(home, unused, context, conn->peer, fetch_from_unused);
    if (!state->errands)
        end_handshake(spread, state, MEP_STAGE_HOME);
}

static enum mep_spread_rule rule_in(struct mep_conn *conn, const struct mep_control *packet)
{
    int32_t rule = packet->header.tag;
    mep_require(conn, rule > MEP_SPREAD_NONE && rule < MEP_SPREAD_RULES, "its rule is unknown");
    return rule;
}

static void wished(struct mep_conn *conn, const struct mep_control *packet)
{
    enum mep_spread_rule rule = rule_in(conn, packet);
    mep_require(conn, packet->header.source >= 0, "its source is no rank");
    struct mep_spread *spread = mep_spread_open(conn->endpoint, packet->header.context);
    mep_spread_invite(spread, conn->peer, packet->header.source,
                      spread->wanted ? spread->wanted : rule);
}

void mep_spread_arrived(struct mep_conn *conn, const struct mep_control *packet)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    uint32_t context = packet->header.context;
    mep_require(conn, mep_spread_is_possible(endpoint->job) && !mep_conn_is_dynamic(conn),
                "it spreads messages over endpoints that are not there");
    switch (packet->header.error_bits) {
    case MEP_SPREAD_WISH:
        wished(conn, packet);
        break;
    case MEP_SPREAD_INVITE:
        invited(conn, context, rule_in(conn, packet));
        break;
    case MEP_SPREAD_BEGUN:
    case MEP_SPREAD_DECLINED:
        answered(conn, context, packet->header.error_bits == MEP_SPREAD_BEGUN);
        break;
    case MEP_SPREAD_RECALL:
        recalled(conn, context);
        break;
    case MEP_SPREAD_ENDED:
        ended(conn, context, packet->ticket);
        break;
    case MEP_SPREAD_FLUSHED:
        mep_require(conn,
                    packet->ticket < endpoint->job->endpoint_count &&
                        packet->ticket != endpoint->index,
                    "it names no endpoint");
        post_visit(endpoint, packet->ticket, context, conn->peer, bring_from_flushed);
        break;
    default:
        mep_damage_report(conn, "its kind is unknown");
    }
}
