/* Lanes and inboxes deliver each packet once, whole and in its sender's order. */
#include "harness.h"
#include "transport/shm/ring.h"
#include <pthread.h>
#include <sched.h>
#include <string.h>

enum { MAX_PACKET_BYTES = MEP_RECORD_BYTES - sizeof(struct mep_ring_record), WRITERS = 4 };
enum { PACKETS_PER_WRITER = 20000 };

typedef void *reserve_fn(struct mep_writer *writer, size_t bytes);

static struct mep_ring ring;

static void *reserve_in_lane(struct mep_writer *writer, size_t bytes)
{
    return mep_lane_reserve(writer, bytes);
}

static size_t random_bytes(struct random *random)
{
    return random_below(random, random_below(random, 32) ? 200 : MAX_PACKET_BYTES + 1);
}

/* Writer and reader draw the same lengths and contents from two copies of one stream. */
static size_t random_packet(struct random *random, const char **packet)
{
    static _Thread_local char pool[2 * MAX_PACKET_BYTES];
    static _Thread_local bool filled;
    if (!filled) {
        struct random contents = random_stream(WRITERS);
        for (size_t i = 0; i < sizeof pool; i++)
            pool[i] = (char)random_below(&contents, 256);
        filled = true;
    }
    *packet = pool + random_below(random, MAX_PACKET_BYTES);
    return random_bytes(random);
}

struct sender {
    pthread_t thread;
    uint16_t number;
    reserve_fn *reserve;
};

static void *write_packets(void *argument)
{
    const struct sender *sender = argument;
    struct mep_writer writer = {.ring = &ring, .in_lane = sender->reserve == reserve_in_lane};
    struct random random = random_stream(sender->number);
    for (int i = 0; i < PACKETS_PER_WRITER; i++) {
        const char *packet;
        size_t bytes = random_packet(&random, &packet);
        void *room;
        while (!(room = sender->reserve(&writer, bytes)))
            sched_yield();
        memcpy(room, packet, bytes);
        mep_writer_commit(&writer, bytes, sender->number);
    }
    return NULL;
}

static void run_threads(reserve_fn *reserve, unsigned count)
{
    struct sender senders[WRITERS];
    struct random streams[WRITERS];
    struct mep_reader reader = {.ring = &ring, .in_lane = reserve == reserve_in_lane};
    for (unsigned s = 0; s < count; s++) {
        senders[s] = (struct sender){.number = s, .reserve = reserve};
        streams[s] = random_stream(s);
        CHECK_EQ(pthread_create(&senders[s].thread, NULL, write_packets, &senders[s]), 0);
    }
    for (unsigned i = 0; i < count * PACKETS_PER_WRITER; i++) {
        const struct mep_ring_record *record;
        const char *packet;
        while (!(record = mep_ring_record(&ring, reader.position)))
            sched_yield();
        CHECK(record->sender < count);
        size_t bytes = random_packet(&streams[record->sender], &packet);
        CHECK_EQ(record->bytes, bytes);
        CHECK_EQ(memcmp(record->packet, packet, bytes), 0);
        mep_reader_release(&reader, bytes);
    }
    for (unsigned s = 0; s < count; s++)
        CHECK_EQ(pthread_join(senders[s].thread, NULL), 0);
    CHECK(!mep_ring_has_news(&ring));
}

static void lane_between_threads(void)
{
    run_threads(reserve_in_lane, 1);
}

static void inbox_with_many_writers(void)
{
    run_threads(mep_inbox_reserve, WRITERS);
}

static void fill_up(reserve_fn *reserve)
{
    enum { ONE_LINE = MEP_LINE_BYTES - sizeof(struct mep_ring_record) };
    struct mep_writer writer = {.ring = &ring};
    struct mep_reader reader = {.ring = &ring};
    unsigned records = 0;
    CHECK(!mep_ring_has_news(&ring));
    for (; reserve(&writer, ONE_LINE); records++)
        mep_writer_commit(&writer, ONE_LINE, 0);
    CHECK_EQ(records, MEP_RING_BYTES / MEP_LINE_BYTES);
    CHECK(mep_ring_has_news(&ring));

    mep_reader_release(&reader, ONE_LINE);
    CHECK(reserve(&writer, ONE_LINE + 1) == NULL);
    CHECK(reserve(&writer, ONE_LINE) == mep_ring_at(&ring, 0)->packet);
}

static void full_lane_refuses_until_read(void)
{
    fill_up(reserve_in_lane);
}

static void full_inbox_refuses_until_read(void)
{
    fill_up(mep_inbox_reserve);
}

static void inbox_waits_for_its_oldest_reservation(void)
{
    struct mep_writer slow = {.ring = &ring}, fast = {.ring = &ring};
    struct mep_reader reader = {.ring = &ring};
    CHECK(mep_inbox_reserve(&slow, 100) && mep_inbox_reserve(&fast, 8));
    mep_writer_commit(&fast, 8, 2);
    CHECK(!mep_ring_has_news(&ring));
    mep_writer_commit(&slow, 100, 1);
    for (int sender = 1; sender <= 2; sender++) {
        const struct mep_ring_record *record = mep_ring_record(&ring, reader.position);
        CHECK(record && record->sender == sender);
        mep_reader_release(&reader, record->bytes);
    }
    CHECK(!mep_ring_has_news(&ring));
}

/* Each line of each payload starts with the stamp that the line will expect one or two laps on.
 * Two, because a record that runs on into the extra room skips the ring's first lines for a lap. */
static void write_forged(struct mep_writer *writer, size_t bytes, struct random *random)
{
    char *record = (char *)mep_ring_at(&ring, writer->position);
    size_t end = sizeof(struct mep_ring_record) + bytes;
    CHECK(mep_lane_reserve(writer, bytes) == record + sizeof(struct mep_ring_record));
    for (size_t line = MEP_LINE_BYTES; line + sizeof(uint32_t) <= end; line += MEP_LINE_BYTES) {
        uint64_t laps = 1 + random_below(random, 2);
        uint32_t forged = mep_ring_stamp(writer->position + line + laps * MEP_RING_BYTES);
        memcpy(record + line, &forged, sizeof forged);
    }
    mep_writer_commit(writer, bytes, 0);
}

static void forge_stamps(uint64_t start, bool in_lane)
{
    struct mep_writer writer = {.ring = &ring, .position = start, .in_lane = in_lane};
    struct mep_reader reader = {.ring = &ring, .position = start, .in_lane = in_lane};
    struct random random = random_stream(0);
    memset(&ring, 0, sizeof ring);
    atomic_store(&ring.tail, start);
    while (reader.position - start < 400 * MEP_RING_BYTES) {
        /* Some laps have no long record, so that the writer stops scrubbing. */
        bool is_calm = (reader.position - start) / MEP_RING_BYTES % 8 >= 5;
        size_t bytes = is_calm ? random_below(&random, MEP_SCRUBBED_BYTES - MEP_LINE_BYTES)
                               : random_bytes(&random);
        if (in_lane && !random_below(&random, 5000))
            writer = mep_lane_writer(&ring);
        write_forged(&writer, bytes, &random);

        const struct mep_ring_record *found = mep_ring_record(&ring, reader.position);
        CHECK(found && found->bytes == bytes);
        mep_reader_release(&reader, bytes);
        CHECK(mep_ring_record(&ring, reader.position) == NULL);
    }
}

static void payload_is_never_taken_for_a_stamp(void)
{
    forge_stamps(0, false);
    forge_stamps(0, true);
}

static void stamps_wrap_around(void)
{
    for (int in_lane = 0; in_lane < 2; in_lane++)
        forge_stamps(((uint64_t)MEP_LINE_BYTES << 32) - 3 * MEP_RING_BYTES, in_lane);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(lane_between_threads),
        CASE(inbox_with_many_writers),
        CASE(full_lane_refuses_until_read),
        CASE(full_inbox_refuses_until_read),
        CASE(inbox_waits_for_its_oldest_reservation),
        CASE(payload_is_never_taken_for_a_stamp),
        CASE(stamps_wrap_around),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
