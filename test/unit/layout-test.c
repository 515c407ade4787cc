/* Layouts and copies against a plain list of byte positions. */
#include "harness.h"
#include "memory/cuda/rows.h"
#include "p2p/layout.h"
#include "util/copy.h"

enum { MAX_BYTES = 1 << 14, ELEMENTS = 3, MEMORY_BYTES = 1 << 18 };

struct model {
    struct mep_layout layout;
    ptrdiff_t places[ELEMENTS * MAX_BYTES]; /* of each byte of the message */
    size_t bytes;
};

static unsigned char memory[MEMORY_BYTES], expected[MEMORY_BYTES], packed[ELEMENTS * MAX_BYTES];

static void scramble(struct random *random, unsigned char *data, size_t bytes)
{
    while (bytes--)
        data[bytes] = (unsigned char)random_below(random, 256);
}

/* Few sizes and gaps, so that runs often continue one another. Bytes never overlap. */
static void make_model(struct random *random, struct model *model)
{
    static const size_t sizes[] = {0, 1, 2, 3, 4, 8, 12, 16, 24, 32, 100};
    size_t block = 4, gap = 4, count = 0;
    ptrdiff_t start = -(ptrdiff_t)random_below(random, 50), next = start;
    model->layout = (struct mep_layout){0};
    for (unsigned runs = random_below(random, 6); runs || !count; runs -= runs > 0) {
        block = random_below(random, 2) ? block : sizes[random_below(random, COUNT_OF(sizes))];
        gap = random_below(random, 2) ? gap : 4 * random_below(random, 3);
        ptrdiff_t blocks = random_below(random, 2) ? 1 : random_below(random, 20);
        ptrdiff_t stride = (ptrdiff_t)(block + gap), first = next;
        next += blocks * stride;
        if (!random_below(random, 4)) {
            first = next - stride;
            stride = -stride;
        }
        mep_layout_add(&model->layout, first, block, blocks, stride);
        for (size_t byte = 0; byte < blocks * block; byte++)
            model->places[count++] = first + (ptrdiff_t)(byte / block) * stride + byte % block;
    }
    ptrdiff_t extent =
        (next - start + random_below(random, 2)) * (random_below(random, 4) ? 1 : -1);
    mep_layout_seal(&model->layout, extent);
    model->bytes = ELEMENTS * count;
    for (size_t byte = count; byte < model->bytes; byte++)
        model->places[byte] = model->places[byte - count] + extent;
}

static void any_part_packs_and_unpacks(void)
{
    static struct model model;
    struct random random = random_stream(0);
    unsigned char *buffer = memory + MEMORY_BYTES / 2;
    scramble(&random, memory, sizeof memory);
    memcpy(expected, memory, sizeof memory);
    for (int round = 0; round < 3000; round++) {
        make_model(&random, &model);
        size_t offset = round % 2 ? random_below(&random, model.bytes) : 0;
        size_t bytes =
            round % 3 ? random_below(&random, model.bytes - offset) : model.bytes - offset;
        mep_layout_pack(&model.layout, buffer, offset, packed, bytes);
        for (size_t i = 0; i < bytes; i++)
            CHECK_EQ(packed[i], buffer[model.places[offset + i]]);

        scramble(&random, packed, bytes);
        mep_layout_unpack(&model.layout, buffer, offset, packed, bytes);
        for (size_t i = 0; i < bytes; i++)
            expected[MEMORY_BYTES / 2 + model.places[offset + i]] = packed[i];
        CHECK(memcmp(memory, expected, sizeof memory) == 0);
        mep_layout_destroy(&model.layout);
    }
}

struct covering {
    const struct model *model;
    size_t offset, bytes, calls;
};

/* Counts in `packed` how often each byte is covered. */
static void cover(const struct mep_gpu_rows *rows, void *argument)
{
    struct covering *covering = argument;
    covering->calls++;
    for (size_t i = 0; covering->model && i < rows->count * rows->bytes; i++) {
        ptrdiff_t row = i / rows->bytes, byte = i % rows->bytes;
        size_t at = rows->packed_start + row * rows->packed_pitch + byte;
        CHECK(at < covering->bytes);
        CHECK_EQ(rows->start + row * rows->pitch + byte,
                 covering->model->places[covering->offset + at]);
        packed[at]++;
    }
}

static void rows_cover_any_part_once(void)
{
    static struct model model;
    struct random random = random_stream(2);
    for (int round = 0; round < 3000; round++) {
        make_model(&random, &model);
        size_t offset = round % 2 ? random_below(&random, model.bytes) : 0;
        size_t bytes = model.bytes - offset;
        struct covering covering = {&model, offset,
                                    round % 3 ? random_below(&random, bytes) : bytes, 0};
        memset(packed, 0, covering.bytes);
        mep_rows_visit(&model.layout, offset, covering.bytes, cover, &covering);
        for (size_t i = 0; i < covering.bytes; i++)
            CHECK_EQ(packed[i], 1);
        mep_layout_destroy(&model.layout);
    }
}

static void an_array_of_structures_takes_a_copy_per_member(void)
{
    struct mep_layout layout = {0};
    struct covering covering = {0};
    mep_layout_add(&layout, 0, 1, 1, 0);
    mep_layout_add(&layout, 8, 8, 1, 0);
    mep_layout_seal(&layout, 16);
    mep_rows_visit(&layout, 0, 9 * 100000, cover, &covering);
    CHECK_EQ(covering.calls, 2);
    mep_layout_destroy(&layout);
}

static void regular_blocks_become_one_run(void)
{
    struct mep_layout layout = {0};
    for (ptrdiff_t block = 0; block < 100000; block++)
        mep_layout_add(&layout, 24 * block, 8, 1, 0);
    CHECK_EQ(layout.run_count, 1);
    mep_layout_destroy(&layout);
}

static void streaming_copy_takes_any_alignment(void)
{
    enum { ROOM = 1024 };
    struct random random = random_stream(1);
    for (int round = 0; round < 3000; round++) {
        size_t to = random_below(&random, 130), from = random_below(&random, 130);
        size_t bytes = random_below(&random, 600);
        scramble(&random, packed, ROOM);
        memcpy(expected + to, packed + from, bytes);
        mep_copy_non_temporal(memory + to, packed + from, bytes);
        CHECK(memcmp(memory, expected, ROOM) == 0);
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(any_part_packs_and_unpacks), CASE(rows_cover_any_part_once),
        CASE(an_array_of_structures_takes_a_copy_per_member), CASE(regular_blocks_become_one_run),
        CASE(streaming_copy_takes_any_alignment)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
