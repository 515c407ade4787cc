#include "boot/ballot.h"

#include <limits.h>

void mep_ballot_fill(struct mep_ballot *ballot, const unsigned users[], unsigned count, int wish)
{
    /* Only differences matter, and a word counts no further than 32. */
    unsigned fewest = UINT_MAX;
    for (unsigned i = 0; i < count; i++)
        fewest = users[i] < fewest ? users[i] : fewest;
    *ballot = (struct mep_ballot){.count = count, .not_count = ~count};
    for (unsigned i = 0; i < count; i++)
        ballot->vacancy[i] = users[i] - fewest < 32 ? UINT32_MAX << (users[i] - fewest) : 0;
    if (wish >= 0)
        ballot->wished[wish / 32] = 1U << wish % 32;
}

unsigned mep_ballot_count(const struct mep_ballot *ballot)
{
    return (ballot->count ^ ballot->not_count) == UINT16_MAX ? ballot->count : 1;
}

int mep_ballot_wish(const struct mep_ballot *ballot)
{
    uint64_t wished = (uint64_t)ballot->wished[1] << 32 | ballot->wished[0];
    return __builtin_popcountll(wished) == 1 ? __builtin_ctzll(wished) : -1;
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
