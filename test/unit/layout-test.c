/* Layouts and copies against a plain list of byte positions. */
#include "harness.h"
#include "memory/gpu/rows.h"
#include "p2p/runs.h"
#include "p2p/typemap.h"
#include "rma/access.h"
#include "util/copy.h"
#include <errno.h>
#include <stdlib.h>

enum { MAX_BYTES = 1 << 14, ELEMENTS = 3, MAX_LEVELS = 4, MEMORY_BYTES = 1 << 18 };

struct model {
    struct mep_layout layout;
    ptrdiff_t places[ELEMENTS * MAX_BYTES]; /* of each byte of the message */
    size_t bytes;
    ptrdiff_t low, high; /* no byte of the first element lies outside these */
};

static unsigned char memory[MEMORY_BYTES], expected[MEMORY_BYTES], packed[ELEMENTS * MAX_BYTES];

static void scramble(struct random *random, unsigned char *data, size_t bytes)
{
    while (bytes--)
        data[bytes] = (unsigned char)random_below(random, 256);
}

/* These two add after the model's `high`. Few sizes and gaps, so that runs often continue one
 * another. Bytes never overlap. */
static void add_blocks(struct random *random, struct model *model, size_t block, size_t gap,
                       ptrdiff_t blocks)
{
    ptrdiff_t stride = (ptrdiff_t)(block + gap), first = model->high;
    if (model->high + blocks * stride > MAX_BYTES / 2)
        return;
    model->high += blocks * stride;
    if (!random_below(random, 4)) {
        first = model->high - stride;
        stride = -stride;
    }
    mep_layout_add(&model->layout, first, block, blocks, stride);
    for (size_t byte = 0; byte < blocks * block; byte++)
        model->places[model->bytes++] = first + (ptrdiff_t)(byte / block) * stride + byte % block;
}

static void add_elements(struct model *model, const struct model *part, ptrdiff_t count)
{
    ptrdiff_t extent = part->layout.extent, room = count * labs(extent);
    ptrdiff_t start = model->high - part->low + (extent < 0 ? room + extent : 0);
    if (model->high + room > MAX_BYTES / 2)
        return;
    model->high += room;
    mep_layout_add_elements(&model->layout, start, &part->layout, count);
    for (size_t byte = 0, each = part->layout.bytes; byte < count * each; byte++)
        model->places[model->bytes++] =
            start + (ptrdiff_t)(byte / each) * extent + part->places[byte % each];
}

static void make_nested(struct random *random, struct model *model, unsigned levels)
{
    static const size_t sizes[] = {0,  1,  2,  3,  4,  4,  7,   8,   8,
                                   12, 16, 24, 32, 33, 64, 100, 128, 129};
    static struct model parts[MAX_LEVELS];
    struct model *part = levels ? &parts[levels - 1] : NULL;
    if (part)
        make_nested(random, part, levels - 1);
    bool is_list = !random_below(random, 4);
    size_t block = 4, gap = 4, unit = 1 + random_below(random, 40);
    model->layout = (struct mep_layout){0};
    model->bytes = 0;
    model->low = model->high = -(ptrdiff_t)random_below(random, 50);
    for (unsigned runs = random_below(random, is_list ? 100 : 6); runs || !model->bytes;
         runs -= runs > 0) {
        block = random_below(random, 2) ? block : sizes[random_below(random, COUNT_OF(sizes))];
        gap = random_below(random, 2) ? gap : 4 * random_below(random, 3);
        ptrdiff_t count = random_below(random, 2) ? 1 : random_below(random, 20);
        if (part && random_below(random, 2))
            add_elements(model, part, random_below(random, 8) ? count : 8 * count);
        else if (is_list)
            add_blocks(random, model, unit * (1 + gap / 8), random_below(random, 9), 1);
        else
            add_blocks(random, model, block, gap, count);
    }
    ptrdiff_t extent =
        (model->high - model->low + random_below(random, 2)) * (random_below(random, 4) ? 1 : -1);
    CHECK_EQ(mep_layout_seal(&model->layout, extent), 0);
    CHECK_EQ(model->layout.bytes, model->bytes);
    if (part)
        mep_layout_destroy(&part->layout);
}

static void make_model(struct random *random, struct model *model)
{
    make_nested(random, model, random_below(random, MAX_LEVELS + 1));
    for (size_t count = model->bytes; model->bytes < ELEMENTS * count; model->bytes++)
        model->places[model->bytes] = model->places[model->bytes - count] + model->layout.extent;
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

/* Blocks of every length, also at the strides that crowd the cache's sets. */
static void vectors_copy_into_each_other(void)
{
    struct random random = random_stream(5);
    static unsigned char source[MEMORY_BYTES];
    scramble(&random, source, sizeof source);
    for (int round = 0; round < 2000; round++) {
        struct mep_layout layouts[2] = {0};
        size_t blocks[2], strides[2], offsets[2], bytes = SIZE_MAX;
        for (int i = 0; i < 2; i++) {
            blocks[i] = 1 + random_below(&random, 4U << random_below(&random, 11));
            strides[i] = mep_round_up(blocks[i], 1U << random_below(&random, 13));
            size_t all = MEMORY_BYTES / strides[i] * blocks[i];
            offsets[i] = random_below(&random, all);
            bytes = mep_min(bytes, all - offsets[i]);
            mep_layout_add(&layouts[i], 0, blocks[i], 1, 0);
            mep_layout_seal(&layouts[i], strides[i]);
        }
        mep_layout_copy((struct mep_span){(char *)memory, 0, &layouts[0]}, offsets[0],
                        (struct mep_span){(char *)source, 0, &layouts[1]}, offsets[1], bytes);
        for (size_t to = offsets[0], from = offsets[1]; bytes--; to++, from++)
            expected[to / blocks[0] * strides[0] + to % blocks[0]] =
                source[from / blocks[1] * strides[1] + from % blocks[1]];
        CHECK(memcmp(memory, expected, sizeof memory) == 0);
        mep_layout_destroy(&layouts[0]);
        mep_layout_destroy(&layouts[1]);
    }
}

/* Of the model's bytes from `offset` on. */
static void check_runs(const struct model *model, const struct mep_layout *layout, size_t offset,
                       size_t bytes)
{
    struct mep_runs runs = mep_runs_of(layout, offset, bytes);
    for (struct mep_run run; mep_runs_next(&runs, &run);) {
        CHECK(!run.typemap && run.blocks && run.block_bytes);
        for (size_t i = 0; i < run.blocks * run.block_bytes; i++) {
            CHECK(bytes--);
            CHECK_EQ(run.start + i / run.block_bytes * run.stride + i % run.block_bytes,
                     model->places[offset++]);
        }
    }
    CHECK_EQ(bytes, 0);
}

static void runs_follow_any_part(void)
{
    static struct model model;
    struct random random = random_stream(3);
    for (int round = 0; round < 2000; round++) {
        make_model(&random, &model);
        size_t offset = round % 2 ? random_below(&random, model.bytes) : 0;
        check_runs(&model, &model.layout, offset, random_below(&random, model.bytes - offset + 1));
        bool ascends = true;
        for (size_t i = 1; i < model.layout.bytes; i++)
            ascends &= model.places[i] > model.places[i - 1];
        CHECK_EQ(model.layout.typemap->outline.order == MEP_BLOCKS_ASCEND, ascends);
        CHECK_EQ(mep_layout_first(&model.layout), model.places[0]);
        mep_layout_destroy(&model.layout);
    }
}

/* Returns how many bytes the piece has. */
static size_t check_piece(const struct model *model, const struct mep_cut *cut, size_t offset)
{
    size_t at = offset;
    for (const struct mep_piece_run *run = cut->runs; run < cut->runs + cut->piece.run_count;
         run++) {
        for (size_t i = 0; i < (size_t)run->blocks * run->block_bytes; i++)
            CHECK_EQ(mep_step(run->start, i / run->block_bytes, run->stride) +
                         (ptrdiff_t)(i % run->block_bytes),
                     model->places[at++]);
    }
    CHECK_EQ(at - offset, cut->piece.bytes);
    return at - offset;
}

static void pieces_cover_an_access_and_keep_to_their_room(void)
{
    static struct model model;
    static struct mep_cut cut;
    struct random random = random_stream(4);
    for (int round = 0; round < 1000; round++) {
        make_model(&random, &model);
        size_t element = 1 + random_below(&random, 4), bytes = model.bytes / element * element;
        struct mep_rma_access access = {.action = MEP_COMBINE,
                                        .fetches = true,
                                        .element_bytes = element,
                                        .layout = &model.layout,
                                        .bytes = bytes,
                                        .changed_bytes =
                                            random_below(&random, bytes / element + 1) * element};
        for (size_t offset = 0; offset < bytes; offset += check_piece(&model, &cut, offset)) {
            size_t room = 200 + random_below(&random, 1 << random_below(&random, 15));
            size_t most = element + random_below(&random, 1 << random_below(&random, 15));
            CHECK(mep_access_cut(&access, offset, most, room, &cut));
            CHECK(mep_piece_wire_bytes(&cut.piece) <= room && cut.piece.bytes <= most);
            CHECK_EQ(cut.piece.bytes % element, 0);
            CHECK_EQ(cut.piece.action,
                     offset + cut.piece.bytes <= access.changed_bytes ? MEP_COMBINE : MEP_READ);
            CHECK(cut.piece.action == MEP_COMBINE || offset >= access.changed_bytes);
        }
        mep_layout_destroy(&model.layout);
    }
}

/* Each level is one byte, the level below it some times, and two or three bytes, with gaps. */
static int nest(struct mep_layout *layout, int levels, size_t times)
{
    int error = 0;
    *layout = (struct mep_layout){0};
    for (int level = 0; level < levels && !error; level++) {
        struct mep_layout inner = *layout;
        *layout = (struct mep_layout){0};
        mep_layout_add(layout, 0, 1, 1, 0);
        for (size_t i = 0; i < times; i++)
            mep_layout_add_elements(layout, 2 + (ptrdiff_t)i * inner.extent, &inner, 1);
        mep_layout_add(layout, 3 + (ptrdiff_t)times * inner.extent, 2 + (times == 1 && level % 2),
                       1, 0);
        error = mep_layout_seal(layout, 6 + (ptrdiff_t)times * inner.extent);
        mep_layout_destroy(&inner);
    }
    return error;
}

static void shared_parts_are_kept_once(void)
{
    struct mep_layout layout;
    struct mep_run last;
    CHECK_EQ(nest(&layout, 50, 2), 0);
    CHECK_EQ(layout.bytes, 3 * ((1LL << 50) - 1));
    struct mep_runs runs = mep_runs_of(&layout, layout.bytes - 3, 1);
    CHECK(mep_runs_next(&runs, &last));
    CHECK_EQ(last.start, layout.extent - 6);
    mep_layout_destroy(&layout);
}

static void too_deep_a_layout_is_refused(void)
{
    struct mep_layout layout;
    CHECK_EQ(nest(&layout, MEP_MAX_LAYOUT_DEPTH, 1), 0);
    mep_layout_destroy(&layout);
    CHECK_EQ(nest(&layout, 100 * MEP_MAX_LAYOUT_DEPTH, 1), -ELOOP);
    mep_layout_destroy(&layout);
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

    struct mep_layout array = {0};
    mep_layout_add_elements(&array, 0, &layout, 100000);
    mep_layout_seal(&array, 16 * 100001);
    mep_rows_visit(&array, 0, 3 * array.bytes, cover, &covering);
    CHECK_EQ(covering.calls, 2 + 3 * 2);
    mep_layout_destroy(&array);
    mep_layout_destroy(&layout);
}

static void regular_blocks_become_one_run(void)
{
    struct mep_layout layout = {0};
    for (ptrdiff_t block = 0; block < 100000; block++)
        mep_layout_add(&layout, 24 * block, 8, 1, 0);
    CHECK_EQ(layout.typemap->count, 1);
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
    const struct test_case cases[] = {CASE(any_part_packs_and_unpacks),
                                      CASE(rows_cover_any_part_once),
                                      CASE(an_array_of_structures_takes_a_copy_per_member),
                                      CASE(regular_blocks_become_one_run),
                                      CASE(vectors_copy_into_each_other),
                                      CASE(runs_follow_any_part),
                                      CASE(pieces_cover_an_access_and_keep_to_their_room),
                                      CASE(shared_parts_are_kept_once),
                                      CASE(too_deep_a_layout_is_refused),
                                      CASE(streaming_copy_takes_any_alignment)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
