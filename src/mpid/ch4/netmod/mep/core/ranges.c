#include "core/ranges.h"

#include "util/system.h"
#include <string.h>

/* How many ranges start at or below the address. */
static size_t count_up_to(const struct mep_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void update_reach(struct mep_ranges *ranges, size_t first)
{
    uint64_t reach = first ? ranges->items[first - 1].reach : 0;
    for (struct mep_range *item = ranges->items + first; item < ranges->items + ranges->count;
         item++)
        item->reach = reach = item->end > reach ? item->end : reach;
}

void mep_ranges_add(struct mep_ranges *ranges, uint64_t start, uint64_t end)
{
    if (ranges->count == ranges->room) {
        ranges->room = 2 * ranges->room + 4;
        ranges->items = mep_realloc(ranges->items, ranges->room * sizeof *ranges->items);
    }
    size_t place = count_up_to(ranges, start);
    struct mep_range *item = ranges->items + place;
    memmove(item + 1, item, (ranges->count++ - place) * sizeof *item);
    *item = (struct mep_range){start, end, 0};
    update_reach(ranges, place);
}

bool mep_ranges_remove(struct mep_ranges *ranges, uint64_t start)
{
    size_t after = count_up_to(ranges, start);
    if (!after || ranges->items[after - 1].start != start)
        return false;
    struct mep_range *item = ranges->items + after - 1;
    memmove(item, item + 1, (ranges->count-- - after) * sizeof *item);
    update_reach(ranges, after - 1);
    return true;
}

bool mep_ranges_cover(const struct mep_ranges *ranges, uint64_t start, uint64_t end)
{
    while (start < end) {
        size_t count = count_up_to(ranges, start);
        if (!count || ranges->items[count - 1].reach <= start)
            return false;
        start = ranges->items[count - 1].reach;
    }
    return true;
}
