/* Sends that a transport holds back, so that a burst takes one system call.
 *
 * They leave when the thread that made them waits or tests, or when their endpoint is polled. If
 * the program makes no such call, a thread of MEP's sends them within a millisecond. That thread
 * starts with the first batch, and sleeps for good once there are no more. */
#ifndef MEP_ENGINE_BATCH_H
#define MEP_ENGINE_BATCH_H

#include "engine/endpoint.h"

/* The endpoints on which this thread has had sends held. */
extern _Thread_local uint64_t mep_batch_endpoints;

/* Asks leave to hold sends back. It is refused if the thread cannot be started. The caller holds
 * the endpoint's lock, as for the next. */
bool mep_batch_begin(struct mep_endpoint *endpoint, uint64_t now);
void mep_batch_release(struct mep_endpoint *endpoint);

void mep_batch_release_own(void);
/* Ends the thread. */
void mep_batch_stop(void);

static inline bool mep_batch_is_held(const struct mep_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->holding_since_ns, memory_order_relaxed) != 0;
}

/* The calling thread's burst is over. It holds no lock. */
MEP_INLINE void mep_batch_end(void)
{
    if (MEP_UNLIKELY(mep_batch_endpoints))
        mep_batch_release_own();
}

#endif
