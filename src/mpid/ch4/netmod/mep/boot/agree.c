#include "boot/agree.h"

#include "p2p/packet.h"
#include "util/system.h"
#include <stdio.h>
#include <string.h>

void mep_terms_for(const struct mep_settings *settings, struct mep_terms *terms)
{
    memset(terms, 0, sizeof *terms);
    for (size_t i = 0; mep_setting_table[i].name; i++) {
        char buffer[MEP_NAME_BYTES];
        if (!mep_setting_table[i].agreed)
            continue;
        const char *value = mep_setting_value(settings, &mep_setting_table[i], buffer);
        terms->rows[i].digest = mep_hash(value);
        snprintf(terms->rows[i].value, sizeof terms->rows[i].value, "%s", *value ? value : "unset");
    }
}

void mep_terms_explain(const struct mep_terms *first, const struct mep_settings *settings,
                       uint32_t rank, struct mep_problem *problem)
{
    struct mep_terms own;
    mep_terms_for(settings, &own);
    for (size_t i = 0; mep_setting_table[i].name; i++) {
        if (own.rows[i].digest == first->rows[i].digest)
            continue;
        mep_problem_set(
            problem, 0,
            "%s must be the same on all ranks, but is %.55s on rank 0 and %s on rank %u",
            mep_setting_table[i].name, first->rows[i].value, own.rows[i].value, rank);
        return;
    }
    mep_problem_set(problem, 0, "ranks 0 and %u run different releases of MEP", rank);
}

static uint32_t digest_of(const struct mep_settings *settings)
{
    struct mep_terms terms;
    uint64_t digest = 0;
    mep_terms_for(settings, &terms);
    for (size_t i = 0; i < MEP_MAX_SETTINGS; i++)
        digest = (digest ^ terms.rows[i].digest) * 0x9e3779b97f4a7c15;
    return digest >> 32;
}

struct mep_card mep_card_for(const struct mep_settings *settings, bool threaded, int threads)
{
    struct mep_card card = {.protocol = MEP_PROTOCOL_VERSION,
                            .settings = digest_of(settings),
                            .wants_report = settings->report,
                            .has_timeout = settings->timeout_s > 0,
                            .skips_check = settings->connect_timeout == MEP_AUTO,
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
    if (card->settings != first->settings)
        return MEP_SETTINGS_DIFFER;
    if (card->tuning != first->tuning)
        return mep_problem_set(
            problem, -1,
            "MEP_TUNING_FILE must say the same on all ranks, but differs on ranks 0 and %u", rank);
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
        int error = compare(&cards[0], &cards[rank], rank, problem);
        if (error == MEP_SETTINGS_DIFFER)
            *reporter = rank;
        if (error)
            return error;
        wanted = cards[rank].endpoints_wanted > wanted ? cards[rank].endpoints_wanted : wanted;
        allowed = mep_min(allowed, cards[rank].endpoints_allowed);
    }
    return (int)mep_min(wanted, allowed);
}

bool mep_cards_want_report(const struct mep_card cards[], uint32_t count)
{
    while (count && !cards[count - 1].wants_report)
        count--;
    return count > 0;
}

bool mep_cards_want_watch(const struct mep_card cards[], uint32_t count)
{
    while (count && !cards[count - 1].wants_report && !cards[count - 1].has_timeout)
        count--;
    return count > 0;
}

bool mep_cards_want_check(const struct mep_card cards[], uint32_t count)
{
    while (count && !cards[count - 1].skips_check)
        count--;
    return count == 0;
}

unsigned mep_cards_unknown_variables(const struct mep_card cards[], uint32_t rank)
{
    unsigned kinds = cards[rank].unknowns;
    for (uint32_t earlier = 0; kinds && earlier < rank; earlier++)
        kinds &= ~(unsigned)cards[earlier].unknowns;
    return kinds;
}
