#include "engine/completion.h"

void mep_completion_post(struct mep_endpoint *endpoint, struct mep_completion *completion,
                         void (*run)(struct mep_completion *completion))
{
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    completion->run = run;
    completion->next = atomic_load_explicit(&endpoint->completions, memory_order_relaxed);
    /* Release, paired with the acquire below, for all that the completion refers to. */
    while (!atomic_compare_exchange_weak_explicit(&endpoint->completions, &completion->next,
                                                  completion, memory_order_release,
                                                  memory_order_relaxed))
        continue;
}

int mep_completions_run_posted(struct mep_endpoint *endpoint)
{
    MEP_ASSERT(!mep_lock_is_held(&endpoint->lock));
    struct mep_completion *completion =
        atomic_exchange_explicit(&endpoint->completions, NULL, memory_order_acquire);
    int count = 0;
    for (struct mep_completion *next; completion; completion = next, count++) {
        next = completion->next;
        completion->run(completion);
    }
    mep_endpoint_wake_waiters(endpoint);
    return count;
}
