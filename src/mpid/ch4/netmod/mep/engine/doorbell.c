#include "engine/doorbell.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A futex tells 32 kinds of sleepers apart. Endpoints that share a bit wake each other in vain. */
enum { WAITER_BITS = 31 };
#define BACKGROUND_BIT (UINT32_C(1) << WAITER_BITS)

static uint32_t bit_of(unsigned endpoint)
{
    return UINT32_C(1) << endpoint % WAITER_BITS;
}

bool mep_doorbell_arm(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleeper)
{
    /* A write would take the line from every sender. */
    if (atomic_load(&doorbell->armed[endpoint]) & sleeper)
        return true;
    atomic_fetch_or(&doorbell->armed[endpoint], sleeper);
    return false;
}

void mep_doorbell_disarm(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleeper)
{
    if (atomic_load(&doorbell->armed[endpoint]) & sleeper)
        atomic_fetch_and(&doorbell->armed[endpoint], ~sleeper);
}

bool mep_doorbell_sleep(struct mep_doorbell *doorbell, uint32_t rings, uint64_t endpoints,
                        uint64_t deadline_ns)
{
    uint32_t bits = endpoints ? 0 : BACKGROUND_BIT;
    for (; endpoints; endpoints &= endpoints - 1)
        bits |= bit_of(__builtin_ctzll(endpoints));
    struct timespec deadline = {(time_t)(deadline_ns / MEP_SECOND_NS),
                                (long)(deadline_ns % MEP_SECOND_NS)};
    return !syscall(SYS_futex, &doorbell->rings, FUTEX_WAIT_BITSET, rings,
                    deadline_ns == MEP_NEVER ? NULL : &deadline, NULL, bits) ||
           errno == EAGAIN;
}

static void wake(struct mep_doorbell *doorbell, uint32_t bits)
{
    atomic_fetch_add(&doorbell->rings, 1);
    syscall(SYS_futex, &doorbell->rings, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, bits);
}

void mep_doorbell_wake(struct mep_doorbell *doorbell, unsigned endpoint, unsigned sleepers)
{
    sleepers &= atomic_fetch_and(&doorbell->armed[endpoint], ~sleepers);
    if (sleepers)
        wake(doorbell, (sleepers & MEP_BELL_WAITER ? bit_of(endpoint) : 0) |
                           (sleepers & MEP_BELL_BACKGROUND ? BACKGROUND_BIT : 0));
}

void mep_doorbell_wake_background(struct mep_doorbell *doorbell)
{
    wake(doorbell, BACKGROUND_BIT);
}
