#include "shm/chooser.h"

#include "util/system.h"

/* Each trial takes two messages, because the first one after a change finds the caches as the
 * other method left them. The method that lost gets another trial in each period. */
enum { TRIAL = 2, FIRST_PERIOD = 16, PERIOD = 256 };

static struct mep_size_class *class_of(struct mep_chooser *chooser, size_t bytes)
{
    size_t units = bytes >> MEP_FIRST_CLASS_BITS;
    return units ? &chooser->classes[mep_min(63 - __builtin_clzll(units), MEP_CLASSES - 1)] : NULL;
}

enum mep_method mep_chooser_pick(struct mep_chooser *chooser, size_t bytes)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return MEP_METHOD_PIPELINE;
    uint32_t turn = class->choices++;
    if (turn < 2 * TRIAL)
        return turn < TRIAL ? MEP_METHOD_PIPELINE : MEP_METHOD_DIRECT;
    bool direct = class->ns_per_byte[MEP_METHOD_DIRECT] < class->ns_per_byte[MEP_METHOD_PIPELINE];
    bool retry = turn % PERIOD < TRIAL || (turn >= FIRST_PERIOD && turn < FIRST_PERIOD + TRIAL);
    return direct != retry ? MEP_METHOD_DIRECT : MEP_METHOD_PIPELINE;
}

void mep_chooser_learn(struct mep_chooser *chooser, size_t bytes, enum mep_method method,
                       uint64_t elapsed_ns)
{
    struct mep_size_class *class = class_of(chooser, bytes);
    if (!class)
        return;
    /* Page faults and preemption only add time: believe good news at once, and bad news slowly. */
    float *cost = &class->ns_per_byte[method], sample = (float)elapsed_ns / (float)bytes;
    if (*cost == 0 || sample < *cost)
        *cost = sample;
    else
        *cost += ((sample < 2 * *cost ? sample : 2 * *cost) - *cost) / 8;
}
