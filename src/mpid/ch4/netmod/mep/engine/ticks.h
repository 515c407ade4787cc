/* How often the background thread looks at an endpoint that is in use. It belongs to that thread,
 * and starts zeroed.
 *
 * A look takes some 20 us of a CPU of the program's. So looks are rarer while the program leaves no
 * CPU idle, and grow rarer still for as long as none has been of use. */
#ifndef MEP_ENGINE_TICKS_H
#define MEP_ENGINE_TICKS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MEP_FAST_TICK_NS = 400000,
    MEP_SLOW_TICK_NS = 2000000,
    MEP_LONGEST_TICK_NS = 16000000,
    /* After a ring or a summons, an endpoint in use is looked at for this long. */
    MEP_LINGER_NS = 50000000,
};

struct mep_ticks {
    uint64_t tick_ns; /* until the next look */
    uint64_t fast_ns; /* the same, while tasks are held */
    bool cpus_are_busy;

    uint64_t looked_ns, futile_since_ns;
    uint64_t sampled_ns, sampled_cpu_ns;
};

/* Before each look. `called`: it comes early, for a ring or a summons. */
void mep_ticks_advance(struct mep_ticks *ticks, uint64_t now, bool called);

static inline void mep_ticks_note_service(struct mep_ticks *ticks, uint64_t now)
{
    ticks->futile_since_ns = now;
}

#endif
