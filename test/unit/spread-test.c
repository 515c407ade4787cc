/* Spread contexts against MPI's rules of order. One thread makes random calls for all ranks, polls
 * random endpoints, and spreads far more often than the library would. */
#include "harness.h"
#include "job.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/spread.h"
#include <stdlib.h>

enum { RANKS = 3, ENDPOINTS = 5, HOME = 2, CONTEXT = 48, TAGS = 6 };
enum { ROUNDS = 60, CALLS = 600, LONG_BYTES = JOB_EAGER_BYTES + 8000 };

struct call {
    struct mep_op op;
    bool is_send, is_done;
    uint32_t rank, target;
    struct mep_key key; /* as the caller gave it */
    struct mep_endpoint *endpoint;
    const struct call *partner;
    int words[]; /* of a send: all are its index */
};

static struct mep_job *jobs;
static struct call *calls[CALLS];
static int call_count;
static struct random dice;
static struct {
    unsigned on_shards, deferred, moved, moved_rts, cancelled;
} seen;

static struct mep_spread *spread_of(uint32_t rank)
{
    struct mep_endpoint *home = jobs[rank].endpoints[HOME];
    mep_endpoint_enter(home);
    struct mep_spread *spread = mep_spread_open(home, CONTEXT);
    mep_endpoint_leave(home);
    return spread;
}

static void start_all(void)
{
    job_endpoint_count = ENDPOINTS;
    jobs = job_start_all(RANKS, MEP_LMT_SHM, JOB_EAGER_BYTES);
    for (unsigned rank = 0; rank < RANKS; rank++)
        jobs[rank].spreads = true;
    call_count = 0;
}

static void note_done(struct mep_op *op)
{
    struct call *call = MEP_CONTAINER(op, struct call, op);
    CHECK((!MEP_ASSERTIONS || mep_lock_is_held(&call->endpoint->lock)) && !call->is_done);
    call->is_done = true;
}

static struct call *new_call(bool is_send, uint32_t rank, struct mep_key key, size_t bytes)
{
    struct call *call = calls[call_count++] = mep_alloc(sizeof *call + bytes);
    *call = (struct call){.op = {.data = (char *)call->words, .bytes = bytes, .done = note_done},
                          .is_send = is_send,
                          .rank = rank,
                          .key = key};
    return call;
}

/* Tags that share a shard are among these. */
static int32_t draw_tag(void)
{
    return (int32_t)random_below(&dice, TAGS);
}

static void send_one(uint32_t rank, uint32_t target)
{
    static const size_t lengths[] = {4, 4, 4, 400, 20000, LONG_BYTES};
    size_t bytes = lengths[random_below(&dice, COUNT_OF(lengths))];
    struct mep_key key = {CONTEXT, (int32_t)rank, draw_tag()};
    struct call *call = new_call(true, rank, key, bytes);
    for (size_t i = 0; i < bytes / sizeof(int); i++)
        call->words[i] = call_count - 1;
    call->target = target;
    if (random_below(&dice, 2)) {
        struct mep_key quick = key;
        call->endpoint = mep_spread_enter_to_send(spread_of(rank), target, &quick, bytes);
        call->is_done = mep_send_quick(call->endpoint, target, quick, call->words, bytes, false);
        mep_endpoint_leave(call->endpoint);
    }
    if (!call->is_done) {
        call->endpoint = mep_spread_enter_to_send(spread_of(rank), target, &key, SIZE_MAX);
        call->op.entry.key = key;
        call->op.synchronous = !random_below(&dice, 4);
        mep_send(call->endpoint, target, &call->op);
        mep_endpoint_leave(call->endpoint);
    }
    seen.on_shards += call->endpoint->index != HOME;
}

static void receive_one(uint32_t rank, uint32_t source, unsigned wildcard_odds)
{
    struct mep_key key = {CONTEXT,
                          random_below(&dice, wildcard_odds) ? (int32_t)source : MEP_ANY_SOURCE,
                          random_below(&dice, wildcard_odds) ? draw_tag() : MEP_ANY_TAG};
    struct call *call = new_call(false, rank, key, LONG_BYTES);
    call->endpoint = mep_spread_enter_to_receive(spread_of(rank), source, &key);
    seen.deferred += mep_spread_is_deferred(key);
    const struct mep_message *message = mep_message_find(call->endpoint, key);
    seen.moved_rts += message && message->moved;
    (random_below(&dice, 2) ? mep_receive : mep_receive_lazily)(call->endpoint, &call->op, key);
    mep_endpoint_leave(call->endpoint);
}

static void cancel(struct call *call)
{
    if (call->is_done)
        return;
    mep_endpoint_enter(call->endpoint);
    seen.moved += call->op.state == MEP_OP_MOVED;
    if (call->is_send)
        mep_send_cancel(&call->op);
    else
        mep_receive_cancel(call->endpoint, &call->op);
    mep_endpoint_leave(call->endpoint);
}

static void spread_now(uint32_t rank, uint32_t peer)
{
    struct mep_spread *spread = spread_of(rank);
    mep_endpoint_enter(spread->home);
    spread->any_source_wait = spread->any_tag_wait = 0;
    spread->patience = 1;
    spread->wanted = random_below(&dice, 4) ? MEP_SPREAD_BY_TAG : MEP_SPREAD_BY_PEER;
    if (random_below(&dice, 2))
        mep_spread_invite(spread, peer, (int32_t)peer, spread->wanted);
    else
        mep_spread_wish(spread, peer, (int32_t)rank);
    mep_endpoint_leave(spread->home);
}

static int poll_one(unsigned number)
{
    struct mep_endpoint *endpoint = jobs[number % RANKS].endpoints[number / RANKS];
    mep_endpoint_enter(endpoint);
    int events = mep_endpoint_poll(endpoint, true) + (int)mep_count_of(&endpoint->task_count);
    mep_endpoint_leave(endpoint);
    return events;
}

static void settle(void)
{
    for (int events = 1; events;) {
        events = 0;
        for (unsigned i = 0; i < RANKS * ENDPOINTS; i++)
            events += poll_one(i);
    }
}

static bool is_cancelled(const struct call *call)
{
    return call->is_done && call->op.state == MEP_OP_CANCELLED;
}

static bool may_match(const struct call *receive, const struct call *send)
{
    return !receive->is_send && send->is_send && send->target == receive->rank &&
           mep_key_accepts(receive->key, send->key) && !is_cancelled(receive) &&
           !is_cancelled(send);
}

static int index_of(const struct call *call)
{
    int index = 0;
    while (calls[index] != call)
        index++;
    return index;
}

static void pair_up(void)
{
    for (int r = 0; r < call_count; r++) {
        struct call *receive = calls[r];
        if (receive->is_send || !receive->is_done || is_cancelled(receive) || receive->partner)
            continue;
        CHECK(receive->words[0] >= 0 && receive->words[0] < call_count);
        struct call *send = calls[receive->words[0]];
        CHECK(may_match(receive, send) && send->is_done && !send->partner);
        CHECK_EQ(receive->op.entry.key.source, send->key.source);
        CHECK_EQ(receive->op.entry.key.tag, send->key.tag);
        CHECK_EQ(receive->op.total, send->op.bytes);
        CHECK_EQ(memcmp(receive->words, send->words, send->op.bytes), 0);
        receive->partner = send;
        send->partner = receive;
    }
}

/* Of two that could have matched and did not, one was taken by an earlier call, or the receive by
 * another rank's message. */
static void check_order(void)
{
    pair_up();
    for (int r = 0; r < call_count; r++) {
        for (int s = 0; s < call_count; s++) {
            const struct call *receive = calls[r], *send = calls[s], *got = receive->partner;
            if (may_match(receive, send) && got != send)
                CHECK((send->partner && index_of(send->partner) < r) ||
                      (got && (got->rank != send->rank || index_of(got) < s)));
        }
    }
}

static void make_calls(void)
{
    unsigned wildcard_odds = 10U << random_below(&dice, 5), polls = 1 + random_below(&dice, 24);
    while (call_count < CALLS) {
        uint32_t rank = random_below(&dice, RANKS), peer = random_below(&dice, RANKS);
        unsigned choice = random_below(&dice, 24);
        if (choice < 9)
            send_one(rank, peer);
        else if (choice < 18)
            receive_one(rank, peer, wildcard_odds);
        else if (choice < 22)
            spread_now(rank, peer);
        else if (call_count)
            cancel(calls[random_below(&dice, call_count)]);
        for (unsigned i = random_below(&dice, polls); i; i--)
            poll_one(random_below(&dice, RANKS * ENDPOINTS));
    }
}

/* All that is unmatched can be cancelled, wherever it has come to be. */
static void cancel_the_rest(void)
{
    for (int i = 0; i < call_count; i++)
        cancel(calls[i]);
    settle();
    for (int i = 0; i < call_count; i++) {
        CHECK(calls[i]->is_done && !(is_cancelled(calls[i]) && calls[i]->partner));
        seen.cancelled += is_cancelled(calls[i]);
        free(calls[i]);
    }
}

static void stop_all(void)
{
    for (unsigned rank = 0; rank < RANKS; rank++) {
        for (unsigned i = 0; i < ENDPOINTS; i++) {
            const struct mep_endpoint *endpoint = jobs[rank].endpoints[i];
            CHECK(mep_queue_empty(&endpoint->posted) && mep_list_empty(&endpoint->moved_rts));
            CHECK(!endpoint->handshakes && !endpoint->rendezvous_sends && !endpoint->fetches);
            CHECK_EQ(!endpoint->held_bytes, mep_queue_empty(&endpoint->unexpected));
        }
        mep_job_stop(&jobs[rank]);
    }
    free(jobs);
}

static void order_holds_through_every_change(void)
{
    dice = random_stream(1);
    for (int round = 0; round < ROUNDS; round++) {
        start_all();
        make_calls();
        settle();
        check_order();
        cancel_the_rest();
        stop_all();
    }
    CHECK(seen.deferred && seen.moved && seen.moved_rts && seen.cancelled);
    CHECK(seen.on_shards || !mep_stamps_are_distinct());
}

static void a_sender_that_has_let_go_still_answers(void)
{
    start_all();
    dice = random_stream(2);
    struct mep_spread *receiver = spread_of(0), *sender = spread_of(1);
    mep_endpoint_enter(receiver->home);
    mep_spread_invite(receiver, 1, 1, MEP_SPREAD_BY_PEER);
    mep_endpoint_leave(receiver->home);
    settle();
    for (int i = 0; i < 20; i++)
        send_one(1, 0);
    CHECK(calls[0]->endpoint->index != HOME);
    struct mep_key key = {CONTEXT, 1, MEP_ANY_TAG};
    CHECK(mep_spread_enter_to_receive(receiver, 1, &key)->index == calls[0]->endpoint->index);
    mep_endpoint_leave(jobs[0].endpoints[calls[0]->endpoint->index]);
    mep_endpoint_enter(jobs[1].endpoints[HOME]);
    mep_spread_close(sender);
    mep_endpoint_leave(jobs[1].endpoints[HOME]);
    for (int i = 0; i < 20; i++)
        receive_one(0, 1, 1);
    settle();
    check_order();
    for (int i = 0; i < 20; i++)
        CHECK(calls[i]->partner == calls[20 + i]);
    cancel_the_rest();
    stop_all();
}

static void a_sender_that_could_not_answer_stays_at_home(void)
{
    start_all();
    dice = random_stream(3);
    jobs[1].spreads = false;
    struct mep_spread *receiver = spread_of(0);
    mep_endpoint_enter(receiver->home);
    mep_spread_invite(receiver, 1, 1, MEP_SPREAD_BY_PEER);
    mep_endpoint_leave(receiver->home);
    settle();
    CHECK(mep_list_empty(&receiver->away));
    send_one(1, 0);
    receive_one(0, 1, 1);
    settle();
    check_order();
    CHECK(calls[0]->endpoint->index == HOME && calls[0]->partner == calls[1]);
    cancel_the_rest();
    stop_all();
}

static void shards_keep_regular_tags_apart(void)
{
    job_endpoint_count = 9;
    jobs = job_start_all(1, MEP_LMT_SHM, JOB_EAGER_BYTES);
    static const int32_t steps[] = {1, 2, 8, 10, 16, 100, 1000, 1024, 65536};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        uint64_t used = 0;
        for (int32_t thread = 0; thread < 8; thread++)
            used |= mep_endpoint_bit(
                mep_spread_shard(spread_of(0), MEP_SPREAD_BY_TAG, 0, thread * steps[i]));
        CHECK(!(used & mep_endpoint_bit(HOME)) && used < mep_endpoint_bit(9));
        CHECK(__builtin_popcountll(used) >= (steps[i] == 1 ? 8 : 5));
    }
    mep_job_stop(jobs);
    free(jobs);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(order_holds_through_every_change), CASE(a_sender_that_has_let_go_still_answers),
        CASE(a_sender_that_could_not_answer_stays_at_home), CASE(shards_keep_regular_tags_apart)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
