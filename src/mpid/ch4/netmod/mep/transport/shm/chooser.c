#include "transport/shm/chooser.h"

#include "util/system.h"

/* A trial takes two messages, because the first one after a change finds the caches as the other
 * method left them. One will do for a message that is larger than they are. The methods that lost
 * take turns at another trial: soon, and then once in each period. */
enum { CACHED_BYTES = 4 << 20, FIRST_PERIOD = 8, PERIOD = 64 };

static struct mep_size_class *class_of(struct mep_chooser *chooser, size_t bytes)
{
    size_t units = bytes >> MEP_FIRST_CLASS_BITS;
    return units ? &chooser->classes[mep_min(63 - __builtin_clzll(units), MEP_CLASSES - 1)] : NULL;
}

static unsigned best_of(const struct mep_size_class *class)
{
    unsigned best = 0;
    for (unsigned method = 1; method < MEP_METHODS; method++)
        best = class->ns_per_byte[method] < class->ns_per_byte[best] ? method : best;
    return best;
}

bool mep_chooser_has_won(struct mep_chooser *chooser, size_t bytes, enum mep_method method)
{
    const struct mep_size_class *class = class_of(chooser, bytes);
    return !class || (class->choices > 2 * (FIRST_PERIOD + 2) && class->is_steady &&
                      method == best_of(class));
}

enum mep_method mep_chooser_pick(struct mep_chooser *chooser, size_t bytes)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return MEP_METHOD_PIPELINE;
    uint32_t trial = class->choices++ / (bytes < CACHED_BYTES ? 2 : 1);
    if (trial < MEP_METHODS)
        return trial;
    unsigned best = best_of(class);
    if (trial == FIRST_PERIOD || trial == FIRST_PERIOD + 1)
        return (best + 1 + trial % 2) % MEP_METHODS;
    return trial % PERIOD ? best : (best + 1 + trial / PERIOD % 2) % MEP_METHODS;
}

void mep_chooser_learn(struct mep_chooser *chooser, size_t bytes, enum mep_method method,
                       uint64_t elapsed_ns)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return;
    /* Page faults and preemption only add time: believe good news at once, and bad news slowly. */
    float *cost = &class->ns_per_byte[method], sample = (float)elapsed_ns / (float)bytes;
    class->is_steady = sample < 1.25F * *cost;
    if (*cost == 0 || sample < *cost)
        *cost = sample;
    else
        *cost += ((sample < 2 * *cost ? sample : 2 * *cost) - *cost) / 8;
}
