#include "boot/generations.h"

static unsigned next_of(const struct mep_generations *all, unsigned id)
{
    return atomic_load_explicit(&all->next[id], memory_order_relaxed);
}

void mep_generations_free(struct mep_generations *all, unsigned id, unsigned generation)
{
    unsigned next = generation + 1;
    atomic_store_explicit(&all->next[id], next, memory_order_relaxed);
    all->used_up += next == MEP_GENERATIONS;
    if (id >= all->end_id)
        all->end_id = id + 1;
    if (next > all->proposal)
        all->proposal = next % MEP_GENERATIONS;
}

static void renew_used_up(struct mep_generations *all)
{
    for (unsigned id = 0; id < all->end_id; id++) {
        if (next_of(all, id) == MEP_GENERATIONS)
            atomic_store_explicit(&all->next[id], 0, memory_order_relaxed);
    }
    all->used_up = 0;
}

unsigned mep_generations_propose(struct mep_generations *all, uint32_t mask[], unsigned endpoints,
                                 bool last_try)
{
    /* All that are used up may name one endpoint, which must keep half of its ids. */
    if (last_try || all->used_up > (1U << MEP_ID_BITS) / endpoints / 2)
        renew_used_up(all);
    unsigned proposal = all->proposal;
    for (unsigned word = 0; word * 32 < all->end_id; word++) {
        for (uint32_t bits = mask[word]; bits; bits &= bits - 1) {
            unsigned bit = __builtin_ctz(bits), next = next_of(all, word * 32 + bit);
            if (next <= proposal)
                continue;
            if (last_try)
                proposal = next;
            else
                mask[word] &= ~(1U << bit);
        }
    }
    return proposal;
}

bool mep_generations_is_past(const struct mep_generations *all, unsigned id, unsigned generation)
{
    return generation < next_of(all, id);
}
