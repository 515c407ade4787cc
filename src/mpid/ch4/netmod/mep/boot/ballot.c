#include "boot/ballot.h"

#include "boot/generations.h"
#include <limits.h>

enum { DIGITS = 3, DIGIT_BITS = MEP_GENERATION_BITS / DIGITS };

static uint16_t with_complement(uint8_t value)
{
    return (uint16_t)(value | (value ^ UINT8_MAX) << 8);
}

static int if_unanimous(uint16_t field, int otherwise)
{
    return field == with_complement((uint8_t)field) ? (uint8_t)field : otherwise;
}

void mep_ballot_fill(struct mep_ballot *ballot, const unsigned users[], unsigned count, int wish)
{
    /* Only differences matter, and a word counts no further than 32. */
    unsigned fewest = UINT_MAX;
    for (unsigned i = 0; i < count; i++)
        fewest = users[i] < fewest ? users[i] : fewest;
    *ballot = (struct mep_ballot){.count = with_complement(count)};
    for (unsigned i = 0; i < count; i++)
        ballot->vacancy[i] = users[i] - fewest < 32 ? UINT32_MAX << (users[i] - fewest) : 0;
    if (wish >= 0)
        ballot->wish = with_complement(wish);
}

void mep_ballot_propose(struct mep_ballot *ballot, unsigned generation)
{
    for (int i = 0; i < DIGITS; i++, generation >>= DIGIT_BITS)
        ballot->generation[i] = (uint16_t)(UINT16_MAX << generation % (1 << DIGIT_BITS));
}

unsigned mep_ballot_generation(const struct mep_ballot *ballot)
{
    unsigned generation = 0;
    for (int i = 0; i < DIGITS; i++)
        generation |= __builtin_ctz(ballot->generation[i] | 0x8000U) << i * DIGIT_BITS;
    return generation;
}

unsigned mep_ballot_count(const struct mep_ballot *ballot)
{
    return if_unanimous(ballot->count, 1);
}

int mep_ballot_wish(const struct mep_ballot *ballot)
{
    return if_unanimous(ballot->wish, -1);
}

int mep_ballot_winner(const struct mep_ballot *ballot, uint64_t candidates)
{
    int winner = mep_ballot_wish(ballot);
    if (winner >= 0 && candidates >> winner & 1)
        return winner;
    winner = -1;
    for (int i = 0; i < MEP_MAX_ENDPOINTS; i++) {
        if (candidates >> i & 1 && (winner < 0 || ballot->vacancy[i] > ballot->vacancy[winner]))
            winner = i;
    }
    return winner;
}
