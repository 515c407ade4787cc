/* A window's packets: what an origin sends and when, and what a target makes of any that it gets.
 */
#include "mock-network.h"
#include <sys/resource.h>

#define NOT_ASKED "it answers what was not asked"
#define UNFIT "its operation does not fit its data"
#define OUTSIDE "lie outside the window"

enum { BYTES = MOCK_MESSAGE_BYTES };

struct packet {
    struct mep_header header;
    struct mep_piece piece;
    union {
        struct mep_piece_run runs[2];
        uint64_t words[32];
    };
};

#define HEADER(flags) .header = {MEP_PACKET_RMA, flags, 0, 1, 1}

static bool send_header(unsigned flags, uint32_t mark)
{
    struct mep_header header = {MEP_PACKET_RMA, flags, 0, 1, (int32_t)mark};
    return mock_packet(&header, sizeof header);
}

static bool send_piece(struct packet packet)
{
    return mock_packet(&packet, sizeof packet.header + mep_piece_wire_bytes(&packet.piece));
}

static void expect_report(bool accepted, const char *fault)
{
    const char *text = captured_errors();
    if (accepted || !strstr(text, fault))
        fail(__FILE__, __LINE__, "the report is \"%s\", not \"%s\"", text, fault);
    for (size_t i = 0; i < BYTES; i++)
        CHECK_EQ(mock.window.base[i], 0);
    mock_stop();
}

static void wrong_packets_are_reported_and_touch_nothing(void)
{
    const struct {
        const char *fault;
        struct packet packet;
    } all[] = {
        {"its window does not exist",
         {.header = {MEP_PACKET_RMA, 0, 1, 1, 0}, {MEP_PUT, .bytes = 8}}},
        {"not that rank", {.header = {MEP_PACKET_RMA, 0, 0, 2, 0}, {MEP_PUT, .bytes = 8}}},
        {"not that rank", {.header = {MEP_PACKET_RMA, 0, 0, -1, 0}, {MEP_PUT, .bytes = 8}}},
        {"its flags are unknown", {HEADER(MEP_RMA_POST | MEP_RMA_ASK), {0}}},
        {NOT_ASKED, {HEADER(MEP_RMA_ANSWER), {0}}},
        {NOT_ASKED, {HEADER(MEP_RMA_CARD), {0}}},
        {"gives up a lock that it has not", {HEADER(MEP_RMA_UNLOCK), {MEP_CHECK, .bytes = 8}}},
        {"wants no answer", {HEADER(0), {MEP_GET, true, .bytes = 8}}},
        {UNFIT, {HEADER(0), {MEP_PUT, .bytes = 0}}},
        {UNFIT, {HEADER(MEP_RMA_ASK), {MEP_PUT, true, .bytes = 8}}},
        {UNFIT, {HEADER(0), {MEP_GET, .bytes = 8}}},
        {UNFIT, {HEADER(0), {MEP_SWAP + 1, 0, 0, 4, MOCK_OP, MOCK_TYPE, 0}}},
        {UNFIT, {HEADER(0), {MEP_COMBINE, 0, 0, 4, MOCK_OP, MOCK_TYPE + 1, 0}}},
        {UNFIT, {HEADER(0), {MEP_COMBINE, 0, 0, 6, MOCK_OP, MOCK_TYPE, 0}}},
        {UNFIT, {HEADER(0), {MEP_SWAP, 0, 0, 8, MOCK_OP, MOCK_TYPE, 0}}},
        {OUTSIDE, {HEADER(0), {MEP_PUT, .bytes = 8, .place = BYTES - 7}}},
        {OUTSIDE, {HEADER(0), {MEP_PUT, .bytes = 8, .place = -1}}},
        {OUTSIDE, {HEADER(0), {MEP_PUT, .bytes = 8, .place = INT64_MAX}}},
        {OUTSIDE, {HEADER(0), {MEP_PUT, 0, 2, .bytes = 8}, .runs = {{0, 0, 4, 1}, {8, -9, 2, 2}}}},
        {OUTSIDE, {HEADER(0), {MEP_PUT, 0, 1, .bytes = 6}, .runs = {{0, INT64_MIN, 2, 3}}}},
        {"do not add up", {HEADER(0), {MEP_PUT, 0, 1, .bytes = 8}, .runs = {{0, 4, 2, 3}}}},
        {"do not add up", {HEADER(0), {MEP_PUT, 0, 1, .bytes = 8}, .runs = {{0, 4, 2, 5}}}},
    };
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        struct packet packet = all[i].packet;
        memset(&packet.runs[packet.piece.run_count], 1, 16);
        mock_start();
        capture_errors();
        expect_report(send_piece(packet), all[i].fault);
    }
}

static void a_packet_is_checked_whole(void)
{
    struct packet put = {HEADER(0), {MEP_PUT, .bytes = 8}, .words = {1}};
    mock_start();
    capture_errors();
    expect_report(mock_packet(&put, sizeof put.header + sizeof put.piece + 16), "it is cut short");

    struct {
        struct mep_header header;
        struct mep_piece pieces[30];
    } gets = {HEADER(MEP_RMA_ASK)};
    for (size_t i = 0; i < COUNT_OF(gets.pieces); i++)
        gets.pieces[i] = (struct mep_piece){MEP_GET, true, .bytes = BYTES};
    mock_start();
    capture_errors();
    expect_report(mock_packet(&gets, sizeof gets), "its answer would not fit a packet");
}

static void operations_wait_for_their_lock(void)
{
    struct packet put = {HEADER(MEP_LOCK_SHARED), {MEP_PUT, .bytes = 1}, .words = {7}};
    mock_start();
    struct mep_rma_claim own = mep_claim_make(mock.window.seats, MEP_LOCK_EXCLUSIVE);
    CHECK(mep_claim_try(mock.window.seats, &own));
    unsigned before = mock.frames_sent;
    CHECK(send_piece(put) && send_header(MEP_RMA_UNLOCK | MEP_RMA_ASK, 5));
    CHECK(mock.window.base[0] == 0 && mock.frames_sent == before);

    mep_window_release(&mock.window, 0, MEP_LOCK_EXCLUSIVE);
    CHECK(mock_poll(false));
    CHECK(mock.window.base[0] == 7 && mock.frames_sent == before + 1);
    CHECK(mock.last_sent.header.error_bits == MEP_RMA_ANSWER && mock.last_sent.header.tag == 5);

    mock.window.base[0] = 0;
    own = mep_claim_make(mock.window.seats, MEP_LOCK_EXCLUSIVE);
    CHECK(mep_claim_try(mock.window.seats, &own) && send_piece(put));
    put.header.error_bits = 0;
    capture_errors();
    bool accepted = true;
    for (size_t sent = 0; accepted && sent <= MEP_RMA_UNGRANTED_BYTES; sent += sizeof put.piece)
        accepted = send_piece(put);
    expect_report(accepted, "it comes too far ahead of its lock");
}

static void add_put(struct mep_target *target)
{
    static char data[8];
    struct mep_rma_access put = {.action = MEP_PUT,
                                 .element_bytes = 1,
                                 .bytes = sizeof data,
                                 .changed_bytes = sizeof data,
                                 .operand.start = data};
    mep_outbox_add(target, &put, 0, false, (struct mep_notify){0});
}

static void a_lock_a_put_and_an_unlock_are_one_round_trip(void)
{
    mock_start();
    struct mep_target *target = mep_window_target(&mock.window, 1);
    unsigned before = mock.frames_sent;
    mep_outbox_lock(target, MEP_LOCK_EXCLUSIVE);
    add_put(target);
    CHECK(mep_outbox_is_released(target, mock.window.serial));
    mep_outbox_unlock(target);
    CHECK(mep_target_is_busy(target));
    CHECK_EQ(mock.last_sent.header.error_bits & ~MEP_URGENT,
             MEP_LOCK_EXCLUSIVE | MEP_RMA_UNLOCK | MEP_RMA_ASK);
    CHECK(send_header(MEP_RMA_ANSWER, mock.last_sent.header.tag) && !mep_target_is_busy(target));
    CHECK_EQ(mock.frames_sent, before + 1);

    capture_errors();
    expect_report(send_header(MEP_RMA_ANSWER, mock.last_sent.header.tag), NOT_ASKED);
}

static void a_silent_target_holds_up_only_its_own_operations(void)
{
    mock_start();
    struct mep_target *answering = mep_window_target(&mock.window, 1);
    struct mep_target *silent = mep_window_target(&mock.window, 2);
    add_put(silent);
    mep_outbox_flush(silent);
    unsigned count = 0;
    for (; mep_outbox_has_room(answering); count++)
        add_put(answering);
    CHECK(count > 1000 && count < 100000 && mep_outbox_has_room(silent));

    mep_outbox_flush(answering);
    while (!mep_outbox_is_flushed(answering, mock.window.serial))
        CHECK(send_header(MEP_RMA_ANSWER, answering->outbox.asked));
    CHECK(!mep_outbox_is_flushed(silent, mock.window.serial));
    mock_stop();
}

static int refusals;

static int post_unless_refused(void *device, struct mep_net_transfer *transfer, mep_route to)
{
    return transfer->kind == MEP_BULK_WRITE && refusals-- > 0 ? -EAGAIN
                                                              : mock_post(device, transfer, to);
}

static int make_key_unless_refused(mep_route to, const struct mep_rkey *rkey, uint64_t *key)
{
    (void)to, (void)rkey;
    *key = 1;
    return refusals-- > 0 ? -EAGAIN : 0;
}

static void drop_key(uint64_t key)
{
    CHECK_EQ(key, 1);
}

static void a_refusal_keeps_later_puts_on_the_nic(void)
{
    mock_start();
    struct mep_driver *driver = (struct mep_driver *)process_job.network->driver;
    driver->post = post_unless_refused;
    driver->make_key = make_key_unless_refused;
    driver->drop_key = drop_key;
    process_job.network->rma_for_windows = process_job.network->rma_for_messages = true;
    mock.window.is_exposed = true;
    struct mep_target *target = mep_window_target(&mock.window, 1);
    target->card = calloc(1, sizeof *target->card);
    target->was_inquired = true;
    target->is_known = true;

    /* A short put does not wait for its key. */
    refusals = 1;
    add_put(target);
    CHECK(!mock.first->moving);
    for (int refused = 0; refused < 3; refused++) {
        refusals = refused;
        add_put(target);
        for (int polls = 0; polls < refused; polls++)
            CHECK(mock_poll(false));
        CHECK(mock.first->moving && mock.first->moving->kind == MEP_BULK_WRITE);
        CHECK(mock_poll(true));
    }
    mock_stop();
}

static long resident_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void a_window_costs_memory_for_the_targets_that_it_uses(void)
{
    enum { WINDOWS = 100, RANKS = 100000 };
    static struct mep_window windows[WINDOWS];
    mock_start();
    long before_kib = resident_kib();
    for (int i = 0; i < WINDOWS; i++) {
        mock_open_window(&windows[i], 1 + i, RANKS);
        CHECK_EQ(mep_window_target(&windows[i], RANKS - 1)->rank, RANKS - 1);
    }
    /* One byte for each rank would be more. */
    CHECK((resident_kib() - before_kib) * 1024 < (long)WINDOWS * RANKS);
    for (int i = 0; i < WINDOWS; i++)
        mock_close_window(&windows[i]);
    mock_stop();
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(a_window_costs_memory_for_the_targets_that_it_uses),
                                      CASE(wrong_packets_are_reported_and_touch_nothing),
                                      CASE(a_packet_is_checked_whole),
                                      CASE(operations_wait_for_their_lock),
                                      CASE(a_lock_a_put_and_an_unlock_are_one_round_trip),
                                      CASE(a_refusal_keeps_later_puts_on_the_nic),
                                      CASE(a_silent_target_holds_up_only_its_own_operations)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
