#include "adapter/watchlist.h"

enum { LISTS = (UINT16_MAX + 1) / MEP_WATCH_BITS };

/* The first is never used. That leaves a prime number, which scatters aligned addresses. */
static struct mep_watchlist lists[LISTS];

struct mep_watchlist *mep_watchlist_for(const void *array)
{
    return &lists[1 + (uintptr_t)array % (LISTS - 1)];
}

uint16_t mep_watchlist_watch(const struct mep_watchlist *list, int index)
{
    return (uint16_t)((list - lists) * MEP_WATCH_BITS + index % MEP_WATCH_BITS);
}

void mep_watchlist_mark(uint16_t watch)
{
    /* Release, paired with the acquire below: who takes the mark sees the request complete. */
    atomic_fetch_or_explicit(&lists[watch / MEP_WATCH_BITS].marks[watch % MEP_WATCH_BITS / 64],
                             (uint64_t)1 << watch % 64, memory_order_release);
}

int mep_watchlist_take(struct mep_watchlist *list)
{
    for (int word = 0; word < MEP_WATCH_BITS / 64; word++) {
        uint64_t marks = atomic_load_explicit(&list->marks[word], memory_order_relaxed);
        if (marks) {
            atomic_fetch_and_explicit(&list->marks[word], ~(marks & -marks), memory_order_acquire);
            return 64 * word + __builtin_ctzll(marks);
        }
    }
    return -1;
}
