#include "pm/pinning/placement.h"

#include "util/system.h"
#include <errno.h>

static int slots_of(const struct mep_host *host, const struct mep_dealing *dealing)
{
    return dealing->per_host ? dealing->per_host : host->slots;
}

int64_t mep_placement_slots(const struct mep_hosts *hosts, const struct mep_dealing *dealing)
{
    int64_t slots = 0;
    for (size_t h = 0; h < hosts->count; h++)
        slots += slots_of(&hosts->at[h], dealing);
    return slots;
}

/* Goes round the turns, at most `run` ranks at a time, until they or the ranks are used up. Returns
 * how many it has placed. */
static int deal_turns(struct mep_turn turns[], size_t count, int run, int ranks, int host_of[])
{
    int placed = 0;
    for (size_t left; count && placed < ranks; count = left) {
        left = 0;
        for (size_t t = 0; t < count; t++) {
            for (int n = (int)mep_min(run, turns[t].ranks); n && placed < ranks;
                 n--, turns[t].ranks--)
                host_of[placed++] = turns[t].host;
            if (turns[t].ranks)
                turns[left++] = turns[t];
        }
    }
    return placed;
}

void mep_placement_renumber(size_t hosts, int run, int ranks, int host_of[])
{
    struct mep_turn *turns = mep_keep(hosts * sizeof *turns);
    for (int rank = 0; rank < ranks; rank++)
        turns[host_of[rank]] = (struct mep_turn){host_of[rank], turns[host_of[rank]].ranks + 1};
    deal_turns(turns, hosts, run, ranks, host_of);
}

int mep_placement_deal(const struct mep_hosts *hosts, const struct mep_dealing *dealing, int ranks,
                       int host_of[], struct mep_problem *problem)
{
    bool spread = (!hosts->counted || dealing->evenly) && !dealing->per_host && !dealing->by_node;
    /* Each host that has room, and how much. */
    struct mep_turn *open = mep_keep(hosts->count * sizeof *open);
    struct mep_turn *turns = mep_keep(hosts->count * sizeof *turns);
    size_t count = hosts->count;
    for (size_t h = 0; h < count; h++) {
        int most = dealing->oversubscribe ? 0 : hosts->at[h].max_slots;
        open[h] = (struct mep_turn){(int)h, most ? most : ranks};
    }
    for (int placed = 0; placed < ranks;) {
        if (!count)
            return mep_problem_set(problem, -EINVAL,
                                   "max_slots leaves room for %d ranks, not %d: add hosts, or "
                                   "--oversubscribe",
                                   placed, ranks);
        size_t left = 0;
        for (size_t t = 0; t < count; t++) {
            int slots = slots_of(&hosts->at[open[t].host], dealing);
            turns[t] = (struct mep_turn){open[t].host, (int)mep_min(slots, open[t].ranks)};
            if ((open[t].ranks -= turns[t].ranks))
                open[left++] = open[t];
        }
        placed += deal_turns(turns, count, spread || dealing->by_node ? 1 : ranks, ranks - placed,
                             host_of + placed);
        count = left;
    }
    if (spread)
        mep_placement_renumber(hosts->count, ranks, ranks, host_of);
    return 0;
}

struct mep_turns mep_placement_turns(const int host_of[], int ranks, size_t hosts)
{
    struct mep_turns turns = {0};
    bool *seen = mep_keep(hosts);
    int period = ranks;
    for (int rank = 0; rank < ranks; rank++) {
        if (rank && host_of[rank] == host_of[rank - 1])
            continue;
        if (seen[host_of[rank]]) {
            period = rank;
            break;
        }
        seen[host_of[rank]] = true;
    }
    for (int rank = period; rank < ranks; rank++)
        turns.revisits |= host_of[rank] != host_of[rank - period];

    for (int rank = 0; rank < (turns.revisits ? ranks : period); rank++) {
        if (!rank || host_of[rank] != host_of[rank - 1]) {
            turns.at = mep_keep_growing(turns.at, turns.count, sizeof *turns.at);
            turns.at[turns.count++].host = host_of[rank];
        }
        turns.at[turns.count - 1].ranks++;
    }
    return turns;
}
