/* The set of ranges, against a plain list. */
#include "harness.h"
#include "rma/ranges.h"
#include <stdlib.h>

enum { ADDRESSES = 64, MAX_RANGES = 12, ROUNDS = 3000 };

static void random_changes(void)
{
    struct random random = random_stream(0);
    struct mep_ranges ranges = {0};
    struct mep_range added[MAX_RANGES];
    unsigned count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = random_below(&random, ADDRESSES), end = start + random_below(&random, 16);
        if (count < MAX_RANGES && random_below(&random, 8) == 0) {
            mep_ranges_add(&ranges, start, end);
            added[count++] = (struct mep_range){.start = start, .end = end};
        } else {
            unsigned after = count;
            while (after && added[after - 1].start != start)
                after--;
            CHECK_EQ(mep_ranges_remove(&ranges, start), after != 0);
            for (count -= after != 0; after && after <= count; after++)
                added[after - 1] = added[after];
        }

        bool covered = true;
        start = random_below(&random, ADDRESSES);
        for (end = start; end < 2 * (uint64_t)ADDRESSES; end++) {
            CHECK_EQ(mep_ranges_cover(&ranges, start, end), covered);
            bool inside = false;
            for (unsigned i = 0; i < count; i++)
                inside |= added[i].start <= end && end < added[i].end;
            covered &= inside;
        }
    }
    free(ranges.items);
}

static unsigned reads;

static bool count_read(void *items, uint32_t index, struct mep_range *item)
{
    reads++;
    *item = ((struct mep_range *)items)[index];
    return true;
}

/* Programs attach and detach in the order of the addresses, up or down. */
static void ordered_changes_keep_searches_short(void)
{
    enum { MANY = 20000, MOST_READS = 64 };
    struct mep_ranges ranges = {0};
    for (int round = 0; round < 4; round++) {
        for (uint64_t i = 0; i < MANY; i++) {
            uint64_t start = 16 * (round % 2 ? i : MANY - 1 - i);
            mep_ranges_add(&ranges, start, start + 8);
        }
        for (uint64_t i = 0; i < MANY; i++) {
            uint64_t start = 16 * (round / 2 ? i : MANY - 1 - i);
            reads = 0;
            CHECK_EQ(mep_ranges_search(count_read, ranges.items, ranges.root, start + 7).end,
                     start + 8);
            CHECK(reads <= MOST_READS);
            CHECK(mep_ranges_remove(&ranges, start));
        }
        CHECK_EQ(ranges.used, MANY);
    }
    free(ranges.items);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(random_changes),
                                      CASE(ordered_changes_keep_searches_short)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
