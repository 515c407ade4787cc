#include "transport/shm/gauge.h"

#include "util/copy.h"

/* A reading takes about a microsecond. The bytes spare most pieces a look at the clock. */
enum { INTERVAL_NS = 500000, INTERVAL_BYTES = 512 << 10 };

bool mep_gauge_is_due(struct mep_gauge_pace *pace, size_t bytes)
{
    if (!MEP_HAS_NON_TEMPORAL)
        return false;
    if (bytes < pace->bytes_left) {
        pace->bytes_left -= bytes;
        return false;
    }
    pace->bytes_left = INTERVAL_BYTES;
    uint64_t now = mep_now_ns();
    if (now < pace->due_ns)
        return false;
    pace->due_ns = now + INTERVAL_NS;
    return true;
}

void mep_gauge_set(struct mep_gauge *gauge)
{
    static const char zeroes[MEP_LINE_BYTES];
    for (int i = 0; i < MEP_GAUGE_LINES; i++) {
        atomic_store_explicit(gauge->cached[i].words, 0, memory_order_relaxed);
        mep_copy_non_temporal((void *)gauge->streamed[i].words, zeroes, sizeof zeroes);
    }
}

/* Each address depends on the load before it, and their order is none that a prefetcher follows. */
static void load_in_turn(const struct mep_gauge_line lines[])
{
    static const int order[MEP_GAUGE_LINES] = {1, 2, 0};
    uint32_t word = 0;
    for (int i = 0; i < MEP_GAUGE_LINES; i++)
        word = atomic_load_explicit(&lines[order[i]].words[word & 1], memory_order_relaxed);
}

static uint64_t without(uint64_t ns, uint64_t clock_ns)
{
    return ns > clock_ns ? ns - clock_ns : 0;
}

void mep_gauge_read(const struct mep_gauge *gauge, struct mep_distance *distance)
{
    /* A miss in the TLB would count for the cache. */
    (void)atomic_load_explicit(&gauge->says_far, memory_order_relaxed);
    uint64_t began = mep_now_ns();
    load_in_turn(gauge->cached);
    uint64_t halfway = mep_now_ns();
    load_in_turn(gauge->streamed);
    uint64_t ended = mep_now_ns(), clock_ns = mep_now_ns() - ended;
    mep_distance_learn(distance, without(halfway - began, clock_ns),
                       without(ended - halfway, clock_ns));
}

void mep_distance_learn(struct mep_distance *distance, uint64_t cache_ns, uint64_t memory_ns)
{
    /* Noise only adds time, so the lesser of two readings counts. On an EPYC a shared cache takes a
     * fifth of memory's time, and another die's nine tenths. */
    if (distance->memory_ns)
        distance->is_far =
            3 * mep_min(cache_ns, distance->cache_ns) > 2 * mep_min(memory_ns, distance->memory_ns);
    distance->cache_ns = cache_ns;
    distance->memory_ns = memory_ns;
}
