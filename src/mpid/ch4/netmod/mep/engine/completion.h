/* What must not run under an endpoint's lock, or on the background thread: whatever may call the
 * user's code. A thread of the program runs it, once it has left the endpoint. */
#ifndef MEP_ENGINE_COMPLETION_H
#define MEP_ENGINE_COMPLETION_H

#include "engine/endpoint.h"

struct mep_completion {
    struct mep_completion *next;
    void (*run)(struct mep_completion *completion);
};

/* The caller holds the endpoint's lock. */
void mep_completion_post(struct mep_endpoint *endpoint, struct mep_completion *completion,
                         void (*run)(struct mep_completion *completion));

int mep_completions_run_posted(struct mep_endpoint *endpoint);

/* The caller holds no lock. Returns how many ran. */
MEP_INLINE int mep_completions_run(struct mep_endpoint *endpoint)
{
    return MEP_UNLIKELY(atomic_load_explicit(&endpoint->completions, memory_order_relaxed))
               ? mep_completions_run_posted(endpoint)
               : 0;
}

#endif
