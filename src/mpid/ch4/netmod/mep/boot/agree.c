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
                               "rank 0 uses the provider %.24s and rank %u uses %.24s; "
                               "set FI_PROVIDER or MEP_FABRICS to one that all hosts have",
                               first->provider, rank, card->provider);
    return 0;
}

struct mep_summary mep_summary_of(const struct mep_card *card, uint32_t rank)
{
    struct mep_summary own = {.first = {.rank = rank, .card = *card},
                              .odd.rank = MEP_NOBODY,
                              .failed = card->failed ? rank : MEP_NOBODY,
                              .short_rank = card->shortage ? rank : MEP_NOBODY,
                              .shortage = card->shortage,
                              .endpoints_allowed = card->endpoints_allowed,
                              .endpoints_wanted = card->endpoints_wanted,
                              .subnets = card->subnets,
                              .address_bytes = card->address_bytes,
                              .wants_report = card->wants_report,
                              .has_timeout = card->has_timeout,
                              .skips_check = card->skips_check};
    for (unsigned kind = 0; kind < MEP_UNKNOWN_KINDS; kind++)
        own.unknowns[kind] = card->unknowns >> kind & 1 ? rank : MEP_NOBODY;
    return own;
}

/* The first rank that differs from the first of all is one of these four. */
static void merge_cards(struct mep_summary *into, const struct mep_summary *other)
{
    const struct mep_ranked_card cards[] = {into->first, into->odd, other->first, other->odd};
    struct mep_problem ignored;
    if (other->first.rank < into->first.rank)
        into->first = other->first;
    into->odd = (struct mep_ranked_card){.rank = MEP_NOBODY};
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        if (cards[i].rank < into->odd.rank &&
            compare(&into->first.card, &cards[i].card, cards[i].rank, &ignored))
            into->odd = cards[i];
    }
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

void mep_summary_merge(void *into_summary, const void *other_summary)
{
    struct mep_summary *into = into_summary;
    const struct mep_summary *other = other_summary;
    merge_cards(into, other);
    into->failed = mep_min(into->failed, other->failed);
    for (unsigned kind = 0; kind < MEP_UNKNOWN_KINDS; kind++)
        into->unknowns[kind] = mep_min(into->unknowns[kind], other->unknowns[kind]);
    if (other->endpoints_allowed < into->endpoints_allowed ||
        (other->endpoints_allowed == into->endpoints_allowed &&
         other->short_rank < into->short_rank)) {
        into->endpoints_allowed = other->endpoints_allowed;
        into->short_rank = other->short_rank;
        into->shortage = other->shortage;
    }
    into->endpoints_wanted = larger(into->endpoints_wanted, other->endpoints_wanted);
    into->subnets = larger(into->subnets, other->subnets);
    into->address_bytes = larger(into->address_bytes, other->address_bytes);
    into->wants_report |= other->wants_report;
    into->has_timeout |= other->has_timeout;
    into->skips_check |= other->skips_check;
}

int mep_summary_agree(const struct mep_summary *all, uint32_t *reporter,
                      struct mep_problem *problem)
{
    *reporter = all->failed;
    if (all->failed != MEP_NOBODY)
        return -1;
    int error = all->odd.rank == MEP_NOBODY
                    ? 0
                    : compare(&all->first.card, &all->odd.card, all->odd.rank, problem);
    *reporter = error == MEP_SETTINGS_DIFFER ? all->odd.rank : 0;
    return error ? error : (int)mep_min(all->endpoints_wanted, all->endpoints_allowed);
}

unsigned mep_summary_unknown_variables(const struct mep_summary *all, uint32_t rank)
{
    unsigned kinds = 0;
    for (unsigned kind = 0; kind < MEP_UNKNOWN_KINDS; kind++)
        kinds |= (unsigned)(all->unknowns[kind] == rank) << kind;
    return kinds;
}
