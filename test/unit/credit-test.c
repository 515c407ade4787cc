/* Credits bound what a receiver holds and what a sender buffers, and never stop a message that its
 * receiver asks for. */
#include "queued-ranks.h"

enum { KIB = 1 << 10, MIB = 1 << 20, CONTEXTS = 2, MAX_BYTES = 2 * EAGER_BYTES };
/* An unreceived RTS, and a buffered send, without their data. */
enum { KEPT_BYTES = sizeof(struct mep_message) + MEP_ENVELOPE_ROOM, COPY_BYTES = 256 };

/* A send or a receive. A message's tag is its number among those of its stream. */
struct transfer {
    struct mep_op op;
    struct transfer **place; /* where the test remembers it until it ends, or NULL */
    unsigned rank, number;
};

static struct stream {
    unsigned sent, posted;
} streams[MAX_RANKS][MAX_RANKS][CONTEXTS];
static unsigned pending_sends, pending_receives;
static char pattern[MAX_BYTES + 256];

static const char *data_of(struct mep_key key)
{
    return pattern + (key.context + 3 * (unsigned)key.source + 7 * (unsigned)key.tag) % 256;
}

static void start(unsigned count, bool apart, int64_t limit_bytes)
{
    struct random random = random_stream(0);
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)random_below(&random, 256);
    memset(streams, 0, sizeof streams);
    ranks_start(count, apart, limit_bytes);
}

static void sent(struct mep_op *op)
{
    struct transfer *send = MEP_CONTAINER(op, struct transfer, op);
    if (send->place)
        *send->place = NULL;
    pending_sends--;
    free(op->data);
    free(send);
}

static void start_send(unsigned from, unsigned to, unsigned context, size_t bytes, bool synchronous,
                       struct transfer **place)
{
    struct mep_key key = {context, (int32_t)from, (int32_t)streams[from][to][context].sent++};
    struct transfer *send = mep_alloc(sizeof *send);
    *send = (struct transfer){{.entry.key = key,
                               .data = memcpy(mep_alloc(bytes + 1), data_of(key), bytes),
                               .bytes = bytes,
                               .done = sent,
                               .error_bits = (uint16_t)bytes,
                               .synchronous = synchronous},
                              .place = place,
                              .rank = from};
    if (place)
        *place = send;
    pending_sends++;
    mep_endpoint_enter(endpoint_of(from));
    mep_send(endpoint_of(from), peer_of(to), &send->op);
    mep_endpoint_leave(endpoint_of(from));
}

static void want(struct transfer *send, enum mep_need need)
{
    struct mep_endpoint *endpoint = endpoint_of(send->rank);
    mep_endpoint_enter(endpoint);
    mep_buffer_want(&send->op, need);
    mep_endpoint_leave(endpoint);
}

/* Returns false, and leaves it pending, if it does not end without a receive. */
static bool send_and_wait(unsigned from, unsigned to, unsigned context, size_t bytes,
                          enum mep_need need)
{
    struct transfer *send;
    start_send(from, to, context, bytes, false, &send);
    if (send) {
        ranks_settle();
        if (send)
            want(send, need);
    }
    if (send)
        send->place = NULL;
    return !send;
}

static void received(struct mep_op *op)
{
    struct transfer *receive = MEP_CONTAINER(op, struct transfer, op);
    CHECK_EQ(op->entry.key.tag, receive->number);
    CHECK_EQ((uint16_t)op->total, op->error_bits);
    CHECK(!memcmp(op->data, data_of(op->entry.key), op->total));
    pending_receives--;
    free(op->data);
    free(receive);
}

/* It names no tag, and so shows the order. */
static void start_receive(unsigned from, unsigned to, unsigned context)
{
    struct transfer *receive = mep_alloc(sizeof *receive);
    *receive =
        (struct transfer){{.data = mep_alloc(MAX_BYTES), .bytes = MAX_BYTES, .done = received},
                          .number = streams[from][to][context].posted++};
    pending_receives++;
    mep_endpoint_enter(endpoint_of(to));
    mep_receive(endpoint_of(to), &receive->op, (struct mep_key){context, (int)from, MEP_ANY_TAG});
    mep_endpoint_leave(endpoint_of(to));
}

static unsigned unreceived(unsigned from, unsigned to, unsigned context)
{
    return streams[from][to][context].sent - streams[from][to][context].posted;
}

static void receive_stream(unsigned from, unsigned to, unsigned context)
{
    while (unreceived(from, to, context)) {
        start_receive(from, to, context);
        if (pending_receives > 64)
            ranks_settle();
    }
    ranks_settle();
    CHECK_EQ(pending_receives, 0);
}

static void finish(void)
{
    ranks_settle();
    for (unsigned context = 0; context < CONTEXTS; context++) {
        for (unsigned to = 0; to < ranks.count; to++) {
            for (unsigned from = 0; from < ranks.count; from++) {
                if (unreceived(from, to, context))
                    receive_stream(from, to, context);
            }
        }
    }
    CHECK_EQ(pending_sends + pending_receives, 0);
    for (unsigned rank = 0; rank < ranks.count; rank++) {
        const struct mep_endpoint *endpoint = endpoint_of(rank);
        CHECK_EQ(endpoint->held_bytes + endpoint->dynamic_dues + endpoint->handles.open, 0);
        CHECK_EQ(endpoint->task_count + endpoint->retained, 0);
        for (const struct mep_conn *conn = endpoint->first_conn; conn; conn = conn->next)
            CHECK_EQ(conn->buffered_bytes, 0);
    }
    ranks_stop();
}

static void flood(unsigned from, unsigned to, size_t bytes, unsigned count)
{
    while (count--)
        start_send(from, to, 0, bytes, false, NULL);
}

static void two_grants_leave_without_an_answer(void)
{
    /* The last takes two packets. */
    const size_t sizes[] = {100, 4000, PACKET_BYTES + 1};
    for (unsigned i = 0; i < COUNT_OF(sizes); i++) {
        size_t cost = sizes[i] + MEP_ENVELOPE_BYTES;
        unsigned per_grant = (MEP_MAX_GRANT_BYTES + cost - 1) / cost;
        start(2, false, 64 * (int64_t)MIB);
        flood(0, 1, sizes[i], per_grant);
        CHECK_EQ(ranks.credit_packets, 0);
        flood(0, 1, sizes[i], 3 * per_grant);
        CHECK_EQ(pending_sends, 2 * per_grant);
        rank_poll(1, UINT_MAX);
        rank_poll(0, UINT_MAX);
        CHECK_EQ(pending_sends, per_grant);
        CHECK_EQ(ranks.credit_packets, 3);
        finish();
    }
}

static void long_messages_count_as_envelopes(void)
{
    start(2, false, 64 * (int64_t)MIB);
    flood(0, 1, MAX_BYTES, 8 * MEP_MAX_GRANT_BYTES / MAX_BYTES);
    CHECK(mep_list_empty(&endpoint_of(0)->conns[1]->messages));
    finish();
}

/* Each has its own flood queued when it must answer the other. */
static void short_sends_end_behind_backlogs(void)
{
    enum { BYTES = 4000, BACKLOG = 24 * MIB / BYTES, FEW = 3 * MIB / BYTES };
    static struct transfer *tested[BACKLOG];
    for (int apart = 0; apart < 2; apart++) {
        start(2, apart, 0);
        for (unsigned n = 0; n < BACKLOG; n++)
            start_send(0, 1, 0, BYTES, false, &tested[n]);
        flood(1, 0, BYTES, BACKLOG);
        ranks_settle();
        for (unsigned n = 0; n < BACKLOG; n++) {
            if (tested[n])
                want(tested[n], MEP_NEED_TESTED);
        }
        CHECK(tested[BACKLOG - 1]);
        for (enum mep_need need = MEP_NEED_AWAITED; need <= MEP_NEED_BLOCKING; need++) {
            for (unsigned n = 0; n < FEW; n++)
                CHECK(send_and_wait(0, 1, 1, BYTES, need) && send_and_wait(1, 0, 1, BYTES, need));
        }
        CHECK_EQ(endpoint_of(0)->dynamic_dues != 0, apart);
        receive_stream(0, 1, 1);
        finish();
    }
}

static void send_that_found_the_buffer_full_gets_its_turn(void)
{
    enum { BYTES = EAGER_BYTES };
    struct transfer *last;
    start(2, false, 0);
    while (send_and_wait(0, 1, 0, BYTES, MEP_NEED_TESTED))
        continue;
    start_send(0, 1, 1, BYTES, false, &last);
    want(last, MEP_NEED_TESTED);
    ranks_settle();
    CHECK(last);
    receive_stream(0, 1, 0);
    CHECK(!last);
    finish();
}

static void many_blocking_senders_share_the_bounds(void)
{
    enum { BYTES = EAGER_BYTES, LIMIT = 4 * MIB, SENDERS = MAX_RANKS - 1 };
    bool blocked[MAX_RANKS] = {true};
    start(MAX_RANKS, false, LIMIT);
    while (pending_sends < SENDERS) {
        for (unsigned from = 1; from < MAX_RANKS; from++)
            blocked[from] = blocked[from] || !send_and_wait(from, 0, 0, BYTES, MEP_NEED_BLOCKING);
    }
    size_t buffered = 0;
    for (unsigned from = 1; from < MAX_RANKS; from++)
        buffered += endpoint_of(from)->conns[0]->buffered_bytes;
    CHECK(endpoint_of(0)->held_bytes > LIMIT);
    CHECK(endpoint_of(0)->held_bytes < LIMIT + SENDERS * 2 * (MEP_MIN_GRANT_BYTES + BYTES));
    CHECK(buffered < 4 * MEP_MAX_BUFFER_BYTES + SENDERS * (BYTES + COPY_BYTES));
    finish();
}

static void only_thread_is_never_blocked_by_itself(void)
{
    for (int threaded = 0; threaded < 2; threaded++) {
        bool ended = true;
        start(1, false, 0);
        ranks.jobs[0].threaded = threaded;
        for (unsigned n = 0; ended && n < (MEP_MAX_BUFFER_BYTES + MIB) / EAGER_BYTES; n++)
            ended = send_and_wait(0, 0, 0, EAGER_BYTES, MEP_NEED_BLOCKING);
        CHECK_EQ(ended, !threaded);
        finish();
    }
}

/* It may exit as soon as it has no dues, however much its receiver holds or frees later. */
static void other_job_is_sent_nothing_after_its_dues(void)
{
    enum { BYTES = 4000, COUNT = 3 * MEP_MAX_GRANT_BYTES / 2 / BYTES };
    start(2, true, 0);
    flood(0, 1, BYTES, COUNT);
    CHECK_EQ(pending_sends, 0);
    CHECK_EQ(endpoint_of(0)->dynamic_dues, 1);
    ranks_settle();
    CHECK_EQ(endpoint_of(0)->dynamic_dues, 0);
    while (unreceived(0, 1, 0))
        start_receive(0, 1, 0);
    rank_poll(1, UINT_MAX);
    CHECK(mep_list_empty(&ranks.inboxes[0]));
    finish();
}

static void check_bounds(size_t limit_bytes)
{
    for (unsigned to = 0; to < ranks.count; to++) {
        size_t bound = limit_bytes, grant = mep_min(limit_bytes / 2, MEP_MAX_GRANT_BYTES);
        if (ranks.apart)
            grant = MEP_MAX_GRANT_BYTES;
        for (unsigned from = 0; from < ranks.count; from++) {
            const struct mep_conn *conn = endpoint_of(from)->conns[peer_of(to)];
            CHECK(!conn || conn->buffered_bytes < MEP_MAX_BUFFER_BYTES + EAGER_BYTES + COPY_BYTES);
            bound += 2 * (grant + MEP_MIN_GRANT_BYTES + EAGER_BYTES);
            /* A message may also be kept while it arrives for a receive that was posted late. */
            bound += KEPT_BYTES * (size_t)(unreceived(from, to, 0) + unreceived(from, to, 1) + 1);
        }
        CHECK(endpoint_of(to)->held_bytes <= bound);
    }
}

static size_t random_bytes(struct random *random)
{
    const uint32_t bounds[] = {MEP_ENVELOPE_ROOM + 2, 4 * KIB, EAGER_BYTES, EAGER_BYTES, MAX_BYTES};
    return random_below(random, bounds[random_below(random, COUNT_OF(bounds))]);
}

static void random_traffic_keeps_order_and_bounds(void)
{
    enum { ROUNDS = 12, STEPS = 12000, PHASE_STEPS = 3000, PLACES = 64 };
    const int64_t limits[] = {0, 64 << 10, MIB};
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct random random = random_stream(round + 1);
        struct transfer *sends[PLACES] = {0};
        int64_t limit_bytes = limits[round % COUNT_OF(limits)];
        start(2 + random_below(&random, 2), round % 4 == 3, limit_bytes);
        for (unsigned step = 0; step < STEPS; step++) {
            unsigned from = random_below(&random, ranks.count);
            unsigned to = random_below(&random, ranks.count), action = random_below(&random, 10);
            unsigned context = random_below(&random, CONTEXTS);
            struct transfer **place = &sends[random_below(&random, PLACES)];
            ranks.full = !random_below(&random, 4);
            /* Backlogs grow and shrink in turn. */
            if (action < (step / PHASE_STEPS % 2 ? 1 : 5)) {
                if (*place)
                    (*place)->place = NULL;
                start_send(from, to, context, random_bytes(&random), !random_below(&random, 10),
                           place);
            } else if (action < 6 && unreceived(from, to, context)) {
                start_receive(from, to, context);
            } else if (action < 8 && *place) {
                want(*place, MEP_NEED_TESTED + random_below(&random, 3));
            } else {
                rank_poll(to, random_below(&random, 16));
            }
            check_bounds((size_t)limit_bytes);
        }
        CHECK(ranks.apart || ranks.credit_packets);
        finish();
    }
}

static void end_well(void)
{
    CHECK(strstr(captured_errors(), "it gives too much credit"));
    _Exit(EXIT_SUCCESS);
}

static void hear_too_much(struct mep_control packet)
{
    start(2, false, 0);
    flood(0, 1, EAGER_BYTES, 5);
    packet.header.kind = MEP_PACKET_CREDIT;
    mep_die_setup(0, end_well);
    capture_errors();
    mep_endpoint_enter(endpoint_of(0));
    mep_packet_arrived(endpoint_of(0)->conns[1], &packet.header, sizeof packet);
    CHECK(false);
}

static void too_large_a_grant_is_damage(void)
{
    hear_too_much((struct mep_control){.bytes = MEP_MAX_GRANT_BYTES + 1});
}

static void too_large_a_buffer_is_damage(void)
{
    hear_too_much((struct mep_control){.length = MEP_MAX_BUFFER_BYTES + 1});
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(two_grants_leave_without_an_answer),
        CASE(long_messages_count_as_envelopes),
        CASE(short_sends_end_behind_backlogs),
        CASE(send_that_found_the_buffer_full_gets_its_turn),
        CASE(many_blocking_senders_share_the_bounds),
        CASE(only_thread_is_never_blocked_by_itself),
        CASE(other_job_is_sent_nothing_after_its_dues),
        CASE(random_traffic_keeps_order_and_bounds),
        CASE(too_large_a_grant_is_damage),
        CASE(too_large_a_buffer_is_damage),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
