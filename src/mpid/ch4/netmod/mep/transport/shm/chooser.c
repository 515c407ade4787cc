#include "transport/shm/chooser.h"

#include "util/system.h"

/* A turn takes two messages, because the first one after a change finds the caches as the other
 * method left them. One will do for a message that is larger than they are. */
enum { CACHED_BYTES = 4 << 20 };

/* The loser gets another turn soon, and then ever less often, until its turns cost one part in
 * RETRY_SHARE of the time. Periods are powers of two, so that both ranks of an exchange try at
 * once: a pipeline looks slow for as long as its sender is busy with CMA. */
enum { FIRST_PERIOD = 8, RETRY_SHARE = 256, MIN_PERIOD = 32, MAX_PERIOD = 1024 };

static struct mep_size_class *class_of(struct mep_chooser *chooser, size_t bytes)
{
    size_t units = bytes >> MEP_FIRST_CLASS_BITS;
    return units ? &chooser->classes[mep_min(63 - __builtin_clzll(units), MEP_CLASSES - 1)] : NULL;
}

/* One that is not measured yet comes first. */
static enum mep_method best_of(const struct mep_costs *costs)
{
    return costs->ns_per_byte[MEP_METHOD_DIRECT] < costs->ns_per_byte[MEP_METHOD_PIPELINE]
               ? MEP_METHOD_DIRECT
               : MEP_METHOD_PIPELINE;
}

static uint32_t period_of(const struct mep_costs *costs)
{
    float won = costs->ns_per_byte[best_of(costs)], lost = costs->ns_per_byte[!best_of(costs)];
    if (costs->turns < MEP_METHODS + FIRST_PERIOD)
        return FIRST_PERIOD;
    uint32_t period = MIN_PERIOD;
    while (2 * period <= costs->turns && (float)period * won < RETRY_SHARE * (lost - won))
        period *= 2;
    return period;
}

bool mep_chooser_has_won(struct mep_chooser *chooser, size_t bytes, bool is_far)
{
    const struct mep_size_class *class = class_of(chooser, bytes);
    return !class || (class->costs[is_far].turns > MEP_METHODS + FIRST_PERIOD && class->is_steady &&
                      class->method == best_of(&class->costs[is_far]));
}

enum mep_method mep_chooser_pick(struct mep_chooser *chooser, size_t bytes, bool is_far)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return MEP_METHOD_PIPELINE;
    uint32_t choice = class->choices++, length = bytes < CACHED_BYTES ? 2 : 1;
    if (choice % length == 0) {
        struct mep_costs *costs = &class->costs[is_far];
        bool retries = choice / length % period_of(costs) == 0;
        /* The very first message meets page faults, so its method needs a second one. */
        bool is_opening = costs->turns < MEP_METHODS + (length == 1);
        class->method = is_opening ? costs->turns % MEP_METHODS : best_of(costs) ^ retries;
        costs->turns += costs->turns < MAX_PERIOD;
    }
    return class->method;
}

void mep_chooser_learn(struct mep_chooser *chooser, size_t bytes, bool is_far,
                       enum mep_method method, uint64_t elapsed_ns)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return;
    /* Page faults and preemption only add time: believe good news at once, and bad news slowly. */
    float *cost = &class->costs[is_far].ns_per_byte[method];
    float sample = (float)elapsed_ns / (float)bytes;
    class->is_steady = sample < 1.25F * *cost;
    if (*cost == 0 || sample < *cost)
        *cost = sample;
    else
        *cost += ((sample < 2 * *cost ? sample : 2 * *cost) - *cost) / 8;
}
