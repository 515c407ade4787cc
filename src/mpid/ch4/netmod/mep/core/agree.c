#include "core/agree.h"

#include "core/packet.h"
#include "util/system.h"
#include <string.h>

struct mep_card mep_card_for(const struct mep_settings *settings, bool threaded, int threads)
{
    struct mep_card card = {.protocol = MEP_PROTOCOL_VERSION,
                            .fabrics = settings->fabrics,
                            .endpoints_allowed = MEP_MAX_ENDPOINTS};
    /* One for each thread, and one for MPI_COMM_WORLD. */
    size_t wanted = threads < MEP_MIN_AUTO_ENDPOINTS ? MEP_MIN_AUTO_ENDPOINTS : (size_t)threads + 1;
    if (settings->endpoints != MEP_AUTO)
        wanted = card.endpoints_allowed = settings->endpoints;
    card.endpoints_wanted = threaded ? mep_min(wanted, MEP_MAX_ENDPOINTS) : 1;
    return card;
}

static int compare(const struct mep_card *first, const struct mep_card *card, uint32_t rank,
                   struct mep_problem *problem)
{
    if (card->protocol != first->protocol)
        return mep_problem_set(problem, -1, "ranks 0 and %u run different releases of MEP", rank);
    if (card->fabrics != first->fabrics)
        return mep_problem_set(problem, -1,
                               "MEP_FABRICS must be the same on all ranks, but "
                               "differs between ranks 0 and %u",
                               rank);
    if (strncmp(card->provider, first->provider, sizeof card->provider) != 0)
        return mep_problem_set(problem, -1,
                               "rank 0 uses libfabric's provider %.24s and rank %u uses %.24s; "
                               "set FI_PROVIDER to one that all hosts have",
                               first->provider, rank, card->provider);
    return 0;
}

int mep_cards_agree(const struct mep_card cards[], uint32_t count, uint32_t *reporter,
                    struct mep_problem *problem)
{
    for (*reporter = 0; *reporter < count; ++*reporter) {
        if (cards[*reporter].failed)
            return -1;
    }
    *reporter = 0;
    size_t wanted = 1, allowed = MEP_MAX_ENDPOINTS;
    for (uint32_t rank = 0; rank < count; rank++) {
        if (compare(&cards[0], &cards[rank], rank, problem))
            return -1;
        wanted = cards[rank].endpoints_wanted > wanted ? cards[rank].endpoints_wanted : wanted;
        allowed = mep_min(allowed, cards[rank].endpoints_allowed);
    }
    return (int)mep_min(wanted, allowed);
}
