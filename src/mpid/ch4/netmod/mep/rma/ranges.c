#include "rma/ranges.h"

#include "util/system.h"

/* A treap of four billion items is a third as deep. */
enum { MAX_DEPTH = 256 };
enum { LOW, HIGH };

/* Unrelated to the order of the starts, which keeps the tree shallow. */
static uint64_t priority_of(uint32_t index)
{
    uint64_t mixed = index * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t higher(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns the parent. */
static uint32_t adopt(struct mep_range items[], uint32_t parent, int side, uint32_t child)
{
    const struct mep_range *item = &items[child];
    items[parent].children[side] = child;
    items[parent].reaches[side] =
        child ? higher(item->end, higher(item->reaches[LOW], item->reaches[HIGH])) : 0;
    return parent;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the tree */
static uint32_t join(struct mep_range items[], uint32_t low, uint32_t high)
{
    if (!low || !high)
        return low | high;
    return priority_of(low) > priority_of(high)
               ? adopt(items, low, HIGH, join(items, items[low].children[HIGH], high))
               : adopt(items, high, LOW, join(items, low, items[high].children[LOW]));
}

/* Into the ranges that start at or below the address, and the rest. */
static void split(struct mep_range items[], uint32_t tree, uint64_t address, uint32_t parts[2])
{
    if (!tree) {
        parts[LOW] = parts[HIGH] = 0;
        return;
    }
    int side = items[tree].start <= address ? LOW : HIGH;
    split(items, items[tree].children[!side], address, parts);
    parts[side] = adopt(items, tree, !side, parts[side]);
}

/* Returns the tree without its last range, if that has this start. */
static uint32_t drop_last(struct mep_ranges *ranges, uint32_t tree, uint64_t start)
{
    struct mep_range *item = &ranges->items[tree];
    if (item->children[HIGH])
        return adopt(ranges->items, tree, HIGH, drop_last(ranges, item->children[HIGH], start));
    if (item->start != start)
        return tree;
    item->children[HIGH] = ranges->first_free;
    ranges->first_free = tree;
    return item->children[LOW];
}
/* NOLINTEND(misc-no-recursion) */

static uint32_t take_item(struct mep_ranges *ranges)
{
    uint32_t index = ranges->first_free;
    if (index) {
        ranges->first_free = ranges->items[index].children[HIGH];
        return index;
    }
    if (++ranges->used >= ranges->room) {
        ranges->room = 2 * ranges->room + 4;
        ranges->items = mep_realloc(ranges->items, ranges->room * sizeof *ranges->items);
    }
    return ranges->used;
}

void mep_ranges_add(struct mep_ranges *ranges, uint64_t start, uint64_t end)
{
    uint32_t added = take_item(ranges), parts[2];
    ranges->items[added] = (struct mep_range){.start = start, .end = end};
    split(ranges->items, ranges->root, start, parts);
    ranges->root = join(ranges->items, join(ranges->items, parts[LOW], added), parts[HIGH]);
}

bool mep_ranges_remove(struct mep_ranges *ranges, uint64_t start)
{
    uint32_t free_before = ranges->first_free, parts[2];
    split(ranges->items, ranges->root, start, parts);
    if (parts[LOW])
        parts[LOW] = drop_last(ranges, parts[LOW], start);
    ranges->root = join(ranges->items, parts[LOW], parts[HIGH]);
    return ranges->first_free != free_before;
}

void mep_ranges_clear(struct mep_ranges *ranges)
{
    ranges->root = ranges->used = ranges->first_free = 0;
}

struct mep_range mep_ranges_search(mep_range_reader *read, void *set, uint32_t root,
                                   uint64_t address)
{
    struct mep_range item;
    for (unsigned depth = 0; root && depth < MAX_DEPTH && read(set, root, &item); depth++) {
        uint64_t end = higher(item.end, item.reaches[LOW]);
        if (item.start <= address && address < end)
            return (struct mep_range){.start = item.start, .end = end};
        root = item.children[item.start <= address ? HIGH : LOW];
    }
    return (struct mep_range){0};
}

static bool read_own(void *items, uint32_t index, struct mep_range *item)
{
    *item = ((const struct mep_range *)items)[index];
    return true;
}

bool mep_ranges_cover(struct mep_ranges *ranges, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t reach = mep_ranges_search(read_own, ranges->items, ranges->root, start).end;
        if (reach)
            start = reach;
        else if (!ranges->learn || !ranges->learn(ranges, start))
            return false;
    }
    return true;
}

bool mep_ranges_cover_blocks(struct mep_ranges *ranges, uint64_t start, uint64_t block_bytes,
                             uint64_t blocks, int64_t stride)
{
    for (; blocks; blocks--, start += (uint64_t)stride) {
        if (!mep_ranges_cover(ranges, start, start + block_bytes))
            return false;
    }
    return true;
}
