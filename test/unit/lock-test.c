/* The ownable lock excludes, and hands over what its holders wrote, with and without an owner.
 *
 * ThreadSanitizer needs no annotation here although it cannot see membarrier. The barrier only
 * decides who enters, and still does so under the sanitizer. The data is ordered by release and
 * acquire, which it does see, so any report is a real fault. Whether the barrier is in the right
 * place is beyond it: that is for the run at full speed to find. */
#include "engine/lock.h"
#include "harness.h"
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { THREADS = 4, TURNS = 50000 };

static struct mep_lock lock;
/* Guarded by the lock, and volatile so that each access is made. */
static volatile unsigned occupants, turns_taken, owned_turns;

static void allow_owners(void)
{
    long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    if (commands < 0 || !(commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED))
        skip("the kernel refuses membarrier");
    mep_lock_setup();
}

static bool claim(unsigned patience)
{
    mep_lock_acquire(&lock);
    bool granted = mep_lock_claim(&lock, patience);
    mep_lock_release(&lock);
    return granted;
}

static bool owns(struct mep_lock *which)
{
    bool entered = mep_lock_enter_owned(which);
    if (entered)
        mep_lock_release(which);
    return entered;
}

static pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, function, argument), 0);
    return thread;
}

static bool finish(pthread_t thread)
{
    void *result;
    CHECK_EQ(pthread_join(thread, &result), 0);
    return result != NULL;
}

static void *try_once(void *which)
{
    if (!mep_lock_try(which))
        return NULL;
    mep_lock_release(which);
    return which;
}

static void *claim_patiently(void *which)
{
    return claim(1000) ? which : NULL;
}

static void *read_turns(void *seen)
{
    mep_lock_acquire(&lock);
    *(unsigned *)seen = turns_taken;
    mep_lock_release(&lock);
    return NULL;
}

static void ownership_takes_patience(void)
{
    allow_owners();
    for (int i = 0; i < 3; i++)
        CHECK(!claim(3) && !owns(&lock));
    CHECK(claim(3) && owns(&lock));

    mep_lock_acquire(&lock);
    mep_lock_disown(&lock);
    mep_lock_release(&lock);
    CHECK(!owns(&lock) && !mep_lock_is_mine(&lock));
}

static void another_claim_ends_a_streak(void)
{
    allow_owners();
    CHECK(!claim(2) && !claim(2) && mep_lock_is_mine(&lock));
    CHECK(!finish(start(claim_patiently, &lock)));
    CHECK(!mep_lock_is_mine(&lock));
    CHECK(!claim(2) && !claim(2) && claim(2));
}

static void without_setup_nobody_owns(void)
{
    CHECK(claim(0));
    CHECK(!owns(&lock));
    CHECK(!claim(0));
}

static void try_evicts_only_an_owner_that_is_outside(void)
{
    allow_owners();
    CHECK(claim(0) && mep_lock_enter_owned(&lock));
    CHECK(!finish(start(try_once, &lock)));
    mep_lock_release(&lock);
    CHECK(owns(&lock));
    CHECK(finish(start(try_once, &lock)));
    CHECK(!owns(&lock));
}

static void acquire_waits_for_the_owner_to_leave(void)
{
    unsigned seen = 0;
    allow_owners();
    CHECK(claim(0) && mep_lock_enter_owned(&lock));
    pthread_t thread = start(read_turns, &seen);
    while (atomic_load_explicit(&lock.owner, memory_order_relaxed))
        sched_yield();
    usleep(20000);
    turns_taken = 42;
    mep_lock_release(&lock);
    finish(thread);
    CHECK_EQ(seen, 42);
    CHECK(!owns(&lock));
}

static void try_gives_way_to_a_waiter(void)
{
    unsigned seen = 0;
    mep_lock_acquire(&lock);
    turns_taken = 1;
    pthread_t thread = start(read_turns, &seen);
    while (!atomic_load_explicit(&lock.contenders, memory_order_relaxed))
        sched_yield();
    mep_lock_release(&lock);
    while (!mep_lock_try(&lock))
        sched_yield();
    CHECK_EQ(seen, 1);
    mep_lock_release(&lock);
    finish(thread);
}

static void locks_in_different_slots_are_held_together(void)
{
    struct mep_lock other;
    allow_owners();
    mep_lock_init(&other, MEP_LOCK_SLOTS - 1);
    CHECK(claim(0) && mep_lock_enter_owned(&lock));
    mep_lock_acquire(&other);
    CHECK(!finish(start(try_once, &other)));
    mep_lock_release(&other);
    CHECK(finish(start(try_once, &other)));
    CHECK(!finish(start(try_once, &lock)));
    mep_lock_release(&lock);
}

/* Returns whether the caller came in as the owner. */
static bool enter_somehow(struct random *random)
{
    if (mep_lock_enter_owned(&lock))
        return true;
    if (random_below(random, 2)) {
        mep_lock_acquire(&lock);
    } else {
        while (!mep_lock_try(&lock))
            sched_yield();
    }
    /* Or the penalty would soon put an end to ownerships, and to the evictions under test. */
    mep_lock_disown(&lock);
    mep_lock_claim(&lock, 0);
    return false;
}

static void *take_turns(void *argument)
{
    struct random *random = argument;
    for (int i = 0; i < TURNS; i++) {
        bool owned = enter_somehow(random);
        occupants++;
        turns_taken++;
        owned_turns += owned;
        /* So that threads meet even on one CPU. */
        if (random_below(random, 1000) == 0)
            sched_yield();
        CHECK_EQ(occupants, 1);
        occupants--;
        mep_lock_release(&lock);
    }
    return NULL;
}

/* Later generations inherit the records of threads that ended as owners. */
static void contend(void)
{
    enum { GENERATIONS = 3 };
    for (int generation = 0; generation < GENERATIONS; generation++) {
        pthread_t threads[THREADS];
        struct random streams[THREADS];
        for (int t = 0; t < THREADS; t++) {
            streams[t] = random_stream(generation * THREADS + t);
            threads[t] = start(take_turns, &streams[t]);
        }
        for (int t = 0; t < THREADS; t++)
            finish(threads[t]);
    }
    CHECK_EQ(turns_taken, GENERATIONS * THREADS * TURNS);
}

static void excludes_as_a_spin_lock(void)
{
    contend();
    CHECK_EQ(owned_turns, 0);
}

static void excludes_while_owners_change(void)
{
    allow_owners();
    contend();
    CHECK(owned_turns > 0);
}

static atomic_bool evicting_ended;

/* Stores that miss the cache hold the owner's flag back in the CPU's store buffer. That is the
 * moment for which the barrier is there. */
static void *enter_behind_slow_stores(void *turns)
{
    enum { COLD_BYTES = 64 << 20, SLOW_STORES = 8 };
    volatile char *cold = mep_alloc_pages(COLD_BYTES);
    for (size_t at = 0; !atomic_load_explicit(&evicting_ended, memory_order_relaxed);) {
        for (int i = 0; i < SLOW_STORES; i++, at += 4096 * 33 + MEP_LINE_BYTES)
            cold[at % COLD_BYTES] = 1;
        if (!mep_lock_enter_owned(&lock)) {
            mep_lock_acquire(&lock);
            mep_lock_disown(&lock);
            mep_lock_claim(&lock, 0);
        }
        turns_taken++;
        mep_lock_release(&lock);
        ++*(unsigned *)turns;
    }
    return NULL;
}

static void eviction_sees_an_owner_that_is_just_entering(void)
{
    enum { DURATION_NS = 1000000000 };
    unsigned evictions = 0, owner_turns = 0;
    allow_owners();
    pthread_t owner = start(enter_behind_slow_stores, &owner_turns);
    for (uint64_t end = mep_now_ns() + DURATION_NS; !evictions || mep_now_ns() < end;) {
        if (!atomic_load_explicit(&lock.owner, memory_order_relaxed))
            continue;
        mep_lock_acquire(&lock);
        turns_taken++;
        mep_lock_release(&lock);
        evictions++;
    }
    atomic_store(&evicting_ended, true);
    finish(owner);
    CHECK_EQ(turns_taken, evictions + owner_turns);
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {
        CASE(ownership_takes_patience),
        CASE(another_claim_ends_a_streak),
        CASE(without_setup_nobody_owns),
        CASE(try_evicts_only_an_owner_that_is_outside),
        CASE(acquire_waits_for_the_owner_to_leave),
        CASE(try_gives_way_to_a_waiter),
        CASE(locks_in_different_slots_are_held_together),
        CASE(excludes_as_a_spin_lock),
        CASE(excludes_while_owners_change),
        CASE(eviction_sees_an_owner_that_is_just_entering),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
