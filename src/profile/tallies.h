/* The tallies of this process. Any thread may call these.
 *
 * A thread that ends leaves its tally to the next that comes, so there are never more than the
 * threads that were alive at once. */
#ifndef MEP_PROFILE_TALLIES_H
#define MEP_PROFILE_TALLIES_H

#include "profile/tally.h"

void mep_tallies_start(uint32_t rank_count, uint64_t start_ns, mep_polls_fn *polls_of);

/* The calling thread's. */
struct mep_tally *mep_tallies_own(void);

/* Charges a stall to the call that this thread is in. */
void mep_tallies_stall(uint64_t from_ns, uint64_t to_ns);

/* Has all memos forget a handle, which may soon stand for something else. */
void mep_tallies_forget(int object);

/* Adds them up, when no thread is in a call. With more than `most_peers`, unless that is 0, it
 * sums up ranges of ranks. The caller fills in the header, up to `ends`, and frees the record. */
struct mep_record *mep_tallies_finish(uint32_t most_peers);

#endif
