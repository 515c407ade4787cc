/* Tells MPI_Waitany and MPI_Testany where in a long array a request has completed.
 *
 * A watched request marks the bit for its index. Arrays may share a list, and indices a bit, and a
 * mark may be missed. So all in here is a hint, which any thread may change with no lock. */
#ifndef MEP_ADAPTER_WATCHLIST_H
#define MEP_ADAPTER_WATCHLIST_H

#include "util/system.h"
#include <stdalign.h>
#include <stdatomic.h>

enum { MEP_WATCH_BITS = 2048 };

struct mep_watchlist {
    alignas(MEP_LINE_BYTES) _Atomic uint64_t marks[MEP_WATCH_BITS / 64];
    _Atomic(const void *) array;
    _Atomic uint64_t endpoints; /* of its requests */
    /* Where the next search goes on, the last one ended, and a request was pending. */
    atomic_int cursor, last, witness;
};

struct mep_watchlist *mep_watchlist_for(const void *array);

/* What a request holds to be watched. It is never 0. */
uint16_t mep_watchlist_watch(const struct mep_watchlist *list, int index);
void mep_watchlist_mark(uint16_t watch);

/* Clears a mark, and returns the least index that it stands for, or -1 if there is none. */
int mep_watchlist_take(struct mep_watchlist *list);

#endif
