#include "engine/batch.h"

#include "util/thread.h"
#include <semaphore.h>

/* Waking the thread for each batch would cost more than batching saves, so it ticks while they are
 * frequent. A send is held for at most a tick and STALE_NS. */
enum { TICK_NS = 400000, STALE_NS = 100000, IDLE_TICKS = 250 };
enum state { ABSENT, TICKING, PARKED, STOPPING, REFUSED };

_Thread_local uint64_t mep_batch_endpoints;

static _Atomic enum state state;
static atomic_bool wanted; /* a batch has begun since the thread last cleared this */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static sem_t alarm_bell;

void mep_batch_release(struct mep_endpoint *endpoint)
{
    bool all = true;
    for (unsigned t = 0; t < atomic_load_explicit(&endpoint->link_count, memory_order_relaxed);
         t++) {
        struct mep_link *link = endpoint->links[t];
        all &= !link->transport->release || link->transport->release(link);
    }
    if (all)
        atomic_store_explicit(&endpoint->holding_since_ns, 0, memory_order_relaxed);
}

void mep_batch_release_own(void)
{
    for (uint64_t set = mep_batch_endpoints; set; set &= set - 1) {
        struct mep_endpoint *endpoint = mep_job.endpoints[__builtin_ctzll(set)];
        if (endpoint && mep_batch_is_held(endpoint)) {
            mep_endpoint_enter(endpoint);
            mep_batch_release(endpoint);
            mep_endpoint_leave(endpoint);
        }
    }
    mep_batch_endpoints = 0;
}

/* Returns whether any endpoint was holding sends. */
static bool sweep(void)
{
    bool found = false;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++) {
        struct mep_endpoint *endpoint = mep_job.endpoints[i];
        uint64_t since = atomic_load(&endpoint->holding_since_ns);
        found |= since != 0;
        if (since && mep_now_ns() - since > STALE_NS) {
            mep_lock_acquire(&endpoint->lock);
            mep_batch_release(endpoint);
            mep_lock_release(&endpoint->lock);
        }
    }
    return found;
}

/* All is sequentially consistent here and in mep_batch_begin: either this sees the new batch, or
 * that sees PARKED. See test/model/batch.pml. */
static void park(void)
{
    enum state ticking = TICKING, parked = PARKED;
    if (!atomic_compare_exchange_strong(&state, &ticking, PARKED))
        return;
    if (!sweep() || !atomic_compare_exchange_strong(&state, &parked, TICKING))
        while (sem_wait(&alarm_bell))
            continue;
}

static void *tick(void *unused)
{
    pthread_setname_np(pthread_self(), "mep-batch");
    mep_thread_hurry();
    while (atomic_load(&state) != STOPPING) {
        for (int i = 0; i < IDLE_TICKS && atomic_load(&state) != STOPPING; i++) {
            nanosleep(&(struct timespec){0, TICK_NS}, NULL);
            sweep();
        }
        if (!atomic_exchange(&wanted, false))
            park();
    }
    return unused;
}

static void start(void)
{
    pthread_mutex_lock(&mutex);
    if (state == ABSENT) {
        sem_init(&alarm_bell, 0, 0);
        state = mep_thread_start(&thread, tick) ? REFUSED : TICKING;
    }
    pthread_mutex_unlock(&mutex);
}

bool mep_batch_begin(struct mep_endpoint *endpoint, uint64_t now)
{
    enum state parked = PARKED;
    if (MEP_UNLIKELY(state == ABSENT))
        start();
    if (MEP_UNLIKELY(state == REFUSED))
        return false;
    if (!mep_batch_is_held(endpoint))
        atomic_store(&endpoint->holding_since_ns, now);
    if (!wanted)
        wanted = true;
    if (state == PARKED && atomic_compare_exchange_strong(&state, &parked, TICKING))
        sem_post(&alarm_bell);
    mep_batch_endpoints |= (uint64_t)1 << endpoint->index;
    return true;
}

void mep_batch_stop(void)
{
    if (state != ABSENT && state != REFUSED) {
        state = STOPPING;
        sem_post(&alarm_bell);
        pthread_join(thread, NULL);
    }
    state = ABSENT;
}
