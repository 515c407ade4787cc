#include "coll/node/method.h"

#include "util/system.h"

/* A pick holds for about this much data, after which its round is no longer noticed. */
enum { HELD_BYTES = 2 << 20, FEWEST_HELD_CALLS = 8, MOST_HELD_CALLS = 64 };

static unsigned length_bits(size_t bytes)
{
    return mep_min(63 - __builtin_clzll(bytes | 1), MEP_LENGTH_CLASSES - 1);
}

/* Brings 2 KiB, or a long block, up to a chooser's first class. */
static size_t scaled(size_t bytes)
{
    return bytes * (bytes < MEP_LONG_BLOCK_BYTES ? 16 : 2);
}

static struct mep_chooser *chooser_for(struct mep_methods *methods, enum mep_pattern pattern,
                                       size_t bytes)
{
    return &methods->choosers[pattern][bytes >= MEP_LONG_BLOCK_BYTES];
}

struct mep_pick mep_methods_held(const struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, uint64_t call)
{
    const struct mep_held_pick *held = &methods->held[pattern][length_bits(bytes)];
    return call <= held->last_call ? held->pick : (struct mep_pick){.method = MEP_METHOD_DIRECT};
}

bool mep_methods_set_gauge(struct mep_methods *methods, struct mep_gauge *gauge, size_t bytes)
{
    /* Most rounds stand for many calls. */
    if (bytes <= MEP_UNSTREAMED_BYTES || !mep_gauge_is_due(&methods->gauge_pace, HELD_BYTES))
        return false;
    mep_gauge_set(gauge);
    return true;
}

struct mep_pick mep_methods_pick(struct mep_methods *methods, enum mep_pattern pattern,
                                 size_t bytes, bool is_timed)
{
    bool is_far = methods->picked_far = methods->distance.is_far;
    struct mep_chooser *chooser = chooser_for(methods, pattern, bytes);
    struct mep_pick pick = {.method = MEP_METHOD_PIPELINE,
                            .non_temporal = is_far && bytes > MEP_UNSTREAMED_BYTES,
                            .pattern = pattern,
                            .length_bits = length_bits(bytes)};
    /* CMA needs the fewest visits of ranks that are computing. */
    if (is_timed)
        pick.method = mep_chooser_pick(chooser, scaled(bytes), is_far);
    else if (bytes >= MEP_LONG_BLOCK_BYTES)
        pick.method = MEP_METHOD_DIRECT;
    /* A short block cannot pay for the system call, even in a trial. */
    if (pick.method == MEP_METHOD_DIRECT && bytes < MEP_LONG_BLOCK_BYTES) {
        mep_chooser_learn(chooser, scaled(bytes), is_far, MEP_METHOD_DIRECT, MEP_SECOND_NS);
        pick.method = MEP_METHOD_PIPELINE;
    }
    if (!is_timed || mep_chooser_has_won(chooser, scaled(bytes), is_far))
        pick.calls = mep_min(FEWEST_HELD_CALLS + (HELD_BYTES >> pick.length_bits), MOST_HELD_CALLS);
    return pick;
}

void mep_methods_learn(struct mep_methods *methods, enum mep_pattern pattern, size_t bytes,
                       enum mep_method method, uint64_t elapsed_ns)
{
    mep_chooser_learn(chooser_for(methods, pattern, bytes), scaled(bytes), methods->picked_far,
                      method, elapsed_ns);
}

void mep_methods_hold(struct mep_methods *methods, struct mep_pick pick, uint64_t call)
{
    if (pick.calls)
        methods->held[pick.pattern][pick.length_bits] =
            (struct mep_held_pick){call + pick.calls, pick};
}
