/* Accumulates on one word of mapped memory, by the CPU's atomic instructions. */
#ifndef MEP_RMA_WORD_H
#define MEP_RMA_WORD_H

#include "rma/window.h"
#include "util/copy.h"

union mep_word {
    uint32_t narrow;
    uint64_t wide;
};

MEP_INLINE bool mep_is_word(const void *place, size_t bytes)
{
    return (bytes == 4 || bytes == 8) && !((uintptr_t)place & (bytes - 1));
}

MEP_INLINE union mep_word mep_word_read(const void *from, bool is_wide)
{
    union mep_word word = {.wide = 0};
    if (is_wide)
        memcpy(&word.wide, from, sizeof word.wide);
    else
        memcpy(&word.narrow, from, sizeof word.narrow);
    return word;
}

MEP_INLINE union mep_word mep_word_load(void *place, bool is_wide)
{
    return is_wide ? (union mep_word){.wide = atomic_load((_Atomic uint64_t *)place)}
                   : (union mep_word){.narrow = atomic_load((_Atomic uint32_t *)place)};
}

MEP_INLINE union mep_word mep_word_add(void *place, bool is_wide, union mep_word term)
{
    return is_wide
               ? (union mep_word){.wide = atomic_fetch_add((_Atomic uint64_t *)place, term.wide)}
               : (union mep_word){.narrow =
                                      atomic_fetch_add((_Atomic uint32_t *)place, term.narrow)};
}

MEP_INLINE bool mep_word_exchange(void *place, bool is_wide, union mep_word *expected,
                                  union mep_word wanted)
{
    return is_wide ? atomic_compare_exchange_strong((_Atomic uint64_t *)place, &expected->wide,
                                                    wanted.wide)
                   : atomic_compare_exchange_strong((_Atomic uint32_t *)place, &expected->narrow,
                                                    wanted.narrow);
}

/* Returns the old value. */
MEP_INLINE union mep_word mep_word_change(const struct mep_job *job, void *place,
                                          const struct mep_piece *piece, const char *operand)
{
    bool is_wide = piece->bytes == 8;
    if (piece->action == MEP_READ)
        return mep_word_load(place, is_wide);
    union mep_word given = mep_word_read(operand, is_wide), old;
    if (piece->action == MEP_ADD)
        return mep_word_add(place, is_wide, given);
    if (piece->action == MEP_SWAP) {
        old = mep_word_read(operand + piece->bytes, is_wide);
        mep_word_exchange(place, is_wide, &old, given);
        return old;
    }
    /* With no comparison, since the old value may be uninitialised. */
    if (piece->action == MEP_REPLACE)
        return is_wide
                   ? (union mep_word){.wide =
                                          atomic_exchange((_Atomic uint64_t *)place, given.wide)}
                   : (union mep_word){.narrow =
                                          atomic_exchange((_Atomic uint32_t *)place, given.narrow)};
    for (old = mep_word_load(place, is_wide);;) {
        union mep_word new = old;
        if (piece->action == MEP_COMBINE)
            job->arithmetic->apply(piece->op, piece->type, operand, &new, piece->bytes);
        if (mep_word_exchange(place, is_wide, &old, new))
            return old;
    }
}

/* Does a piece at `place`, in a seat's part. The caller holds the endpoint's lock. */
MEP_INLINE void mep_word_accumulate(const struct mep_window *window, unsigned seat, void *place,
                                    const struct mep_piece *piece, const void *operand,
                                    void *result)
{
    mep_accumulate_lock_enter(window->accumulate_locks, window->seat, seat);
    union mep_word old = mep_word_change(window->endpoint->job, place, piece, operand);
    mep_accumulate_lock_leave(window->accumulate_locks, window->seat);
    if (!piece->fetches || !result)
        return;
    if (piece->bytes == 8)
        memcpy(result, &old.wide, sizeof old.wide);
    else
        memcpy(result, &old.narrow, sizeof old.narrow);
}

#endif
