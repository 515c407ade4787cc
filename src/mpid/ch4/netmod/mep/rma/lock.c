/* All is sequentially consistent. A release so hands the window's data to the next holder, and sees
 * any sleeper that did not see it. */
#include "rma/lock.h"

/* Longer than most epochs, or those that overlap would keep an exclusive claim out for ever. */
enum { PATIENCE_NS = 250000000 };

/* In `holders`, which otherwise counts those of MPI_Win_lock_all. */
#define HELD_ALONE UINT32_MAX

/* Tickets and releases count exclusive claims in their low half, and shared ones above. */
static uint64_t step_of(enum mep_lock_kind kind)
{
    return kind == MEP_LOCK_EXCLUSIVE ? 1 : UINT64_C(1) << 32;
}

struct mep_rma_claim mep_claim_make(struct mep_rma_seat *seat, enum mep_lock_kind kind)
{
    return (struct mep_rma_claim){
        kind, {kind == MEP_LOCK_ALL ? 0 : atomic_fetch_add(&seat->tickets, step_of(kind))}};
}

static bool try_without_ticket(struct mep_rma_seat *seat, struct mep_rma_claim *claim)
{
    if ((uint32_t)atomic_load(&seat->tickets) != (uint32_t)atomic_load(&seat->releases)) {
        uint64_t now = mep_now_ns();
        claim->since_ns = claim->since_ns ?: now;
        if (now - claim->since_ns < PATIENCE_NS)
            return false;
    }
    for (uint32_t holders = atomic_load(&seat->holders); holders != HELD_ALONE;) {
        if (atomic_compare_exchange_weak(&seat->holders, &holders, holders + 1))
            return true;
    }
    return false;
}

bool mep_claim_try(struct mep_rma_seat *seat, struct mep_rma_claim *claim)
{
    if (claim->kind == MEP_LOCK_ALL)
        return try_without_ticket(seat, claim);
    uint64_t releases = atomic_load(&seat->releases);
    if (claim->kind == MEP_LOCK_SHARED)
        return (uint32_t)releases == (uint32_t)claim->ticket;
    return releases == claim->ticket && !atomic_load(&seat->holders) &&
           atomic_compare_exchange_strong(&seat->holders, &(uint32_t){0}, HELD_ALONE);
}

bool mep_claim_release(struct mep_rma_seat *seat, enum mep_lock_kind kind)
{
    if (kind == MEP_LOCK_ALL) {
        atomic_fetch_sub(&seat->holders, 1);
    } else {
        /* The addition below is its fence. */
        if (kind == MEP_LOCK_EXCLUSIVE)
            atomic_store_explicit(&seat->holders, 0, memory_order_release);
        atomic_fetch_add(&seat->releases, step_of(kind));
    }
    return atomic_load(&seat->wants_ring) && atomic_exchange(&seat->wants_ring, 0);
}
