#include "engine/lock.h"

#include "util/message.h"
#include <errno.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Ending an ownership interrupts every running thread of the process for microseconds. One that
 * lasted less than SHORT_NS did not pay for that, so the next claim takes longer. */
enum { SHORT_NS = 200000, MIN_PENALTY = 16, MAX_PENALTY = 1 << 16 };

/* Stands for every thread that has never made a claim, and so owns nothing. */
static struct mep_thread anonymous;
_Thread_local struct mep_thread *mep_thread_self = &anonymous;

static bool can_own;
static pthread_key_t thread_key;
static pthread_mutex_t unused_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mep_thread *unused_threads;

/* A lock may still name a thread that has ended, so its record is reused and never freed. */
static void retire_thread(void *record)
{
    struct mep_thread *thread = record;
    mep_thread_self = &anonymous;
    pthread_mutex_lock(&unused_mutex);
    thread->next_unused = unused_threads;
    unused_threads = thread;
    pthread_mutex_unlock(&unused_mutex);
}

static void create_key(void)
{
    if (pthread_key_create(&thread_key, retire_thread))
        mep_die("the process has no thread-specific key left");
}

static struct mep_thread *named_self(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (MEP_LIKELY(mep_thread_self != &anonymous))
        return mep_thread_self;
    pthread_once(&once, create_key);
    pthread_mutex_lock(&unused_mutex);
    struct mep_thread *thread = unused_threads;
    if (thread)
        unused_threads = thread->next_unused;
    pthread_mutex_unlock(&unused_mutex);
    mep_thread_self = thread ? thread : mep_alloc_lines(sizeof *thread);
    pthread_setspecific(thread_key, mep_thread_self);
    return mep_thread_self;
}

void mep_lock_setup(void)
{
    can_own = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    /* MPI_Finalize must work when memory has run out. */
    named_self();
}

void mep_lock_init(struct mep_lock *lock, unsigned slot)
{
    *lock = (struct mep_lock){.slot = slot};
}

static bool take(struct mep_lock *lock)
{
    return !atomic_load_explicit(&lock->taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&lock->taken, true, memory_order_acquire);
}

static bool is_inside(const struct mep_thread *thread, const struct mep_lock *lock)
{
    return atomic_load_explicit(&thread->inside[lock->slot], memory_order_acquire);
}

static void note_eviction(struct mep_lock *lock)
{
    lock->streak = 0;
    if (mep_now_ns() - lock->owned_since_ns >= SHORT_NS)
        lock->penalty /= 4;
    else if (lock->penalty < MAX_PENALTY)
        lock->penalty = 2 * lock->penalty + MIN_PENALTY;
}

/* With `taken` held, ends another thread's ownership. Fails if it is inside and `wait` is false. */
static bool evict_owner(struct mep_lock *lock, bool wait)
{
    struct mep_thread *owner = atomic_load_explicit(&lock->owner, memory_order_relaxed);
    if (MEP_LIKELY(!owner || owner == mep_thread_self))
        return true;
    if (!wait && is_inside(owner, lock))
        return false;

    /* After the barrier, either the owner sees this store or we see that it is inside. */
    atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
        mep_die("membarrier worked at start but now fails: %s", strerror(errno));
    for (unsigned spins = 0; is_inside(owner, lock); mep_back_off(&spins)) {
        if (!wait) {
            atomic_store_explicit(&lock->owner, owner, memory_order_relaxed);
            return false;
        }
    }
    note_eviction(lock);
    return true;
}

void mep_lock_acquire(struct mep_lock *lock)
{
    MEP_ASSERT(!mep_lock_is_held(lock));
    if (MEP_UNLIKELY(!take(lock))) {
        atomic_fetch_add_explicit(&lock->contenders, 1, memory_order_relaxed);
        for (unsigned spins = 0; !take(lock);)
            mep_back_off(&spins);
        atomic_fetch_sub_explicit(&lock->contenders, 1, memory_order_relaxed);
    }
    evict_owner(lock, true);
    mep_lock_note_holder(lock, true);
}

bool mep_lock_try(struct mep_lock *lock)
{
    if (atomic_load_explicit(&lock->contenders, memory_order_relaxed) || !take(lock))
        return false;
    if (evict_owner(lock, false))
        return mep_lock_note_holder(lock, true);
    atomic_store_explicit(&lock->taken, false, memory_order_release);
    return false;
}

bool mep_lock_claim(struct mep_lock *lock, unsigned patience)
{
    struct mep_thread *self = named_self();
    if (!mep_lock_is_mine(lock)) {
        atomic_store_explicit(&lock->claimant, self, memory_order_relaxed);
        lock->streak = 0;
    }
    if (lock->streak++ < patience + lock->penalty)
        return false;
    if (can_own) {
        lock->owned_since_ns = mep_now_ns();
        atomic_store_explicit(&lock->owner, self, memory_order_relaxed);
        return true;
    }
    return lock->streak == patience + 1;
}

void mep_lock_disown(struct mep_lock *lock)
{
    atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
    atomic_store_explicit(&lock->claimant, NULL, memory_order_relaxed);
    lock->penalty = 0;
}
