/* What the ranks tell each other at start, and what they conclude from it. No I/O happens here. */
#ifndef MEP_BOOT_AGREE_H
#define MEP_BOOT_AGREE_H

#include "util/settings.h"
#include <stdbool.h>

enum { MEP_MIN_AUTO_ENDPOINTS = 8 };

struct mep_card {
    uint8_t protocol;
    uint8_t failed; /* the rank cannot start, and knows why */
    uint8_t endpoints_wanted;
    uint8_t endpoints_allowed;
    uint32_t settings; /* a digest of those on which all ranks must agree */
    uint8_t wants_report;
    uint8_t unknowns;    /* which kinds of unknown variables its environment has */
    uint8_t shortage;    /* the notice that explains `endpoints_allowed`, plus one; or 0 */
    uint8_t skips_check; /* the call that shows whether the NICs reach each other */
    uint8_t has_timeout;
    uint8_t unused[11];
    uint64_t tuning;   /* a digest of the tuning file */
    uint64_t key;      /* random; that of rank 0 becomes the job's */
    char provider[24]; /* empty if the rank uses no network */
};

_Static_assert(sizeof(struct mep_card) == 64, "wire format");

/* This rank's card, but for `failed`, `unknowns`, `tuning`, `shortage`, `key` and `provider`.
 * `threads` is how many it may run. */
struct mep_card mep_card_for(const struct mep_settings *settings, bool threaded, int threads);

enum { MEP_SETTINGS_DIFFER = -2 };

/* Returns the number of endpoints. If the job cannot start it returns -1, and sets `reporter` to
 * the rank that is to say why: one whose card has `failed`, or else rank 0, with `problem` set.
 * It returns MEP_SETTINGS_DIFFER if the reporter is to learn why from the terms of rank 0. */
int mep_cards_agree(const struct mep_card cards[], uint32_t count, uint32_t *reporter,
                    struct mep_problem *problem);

/* Whether any rank wants it. */
bool mep_cards_want_report(const struct mep_card cards[], uint32_t count);

/* Whether any wants it or has a time limit, at which every rank is to name its call. */
bool mep_cards_want_watch(const struct mep_card cards[], uint32_t count);

/* Whether all do. */
bool mep_cards_want_check(const struct mep_card cards[], uint32_t count);

/* The kinds of unknown variables of which `rank` is to warn: those that no rank before it has. */
unsigned mep_cards_unknown_variables(const struct mep_card cards[], uint32_t rank);

/* The settings on which ranks must agree, by row. They are sent only if the cards differ. */
struct mep_terms {
    struct {
        uint64_t digest;
        char value[56]; /* its start */
    } rows[MEP_MAX_SETTINGS];
};

void mep_terms_for(const struct mep_settings *settings, struct mep_terms *terms);

/* Names a setting in which `rank`, which has `settings`, differs from rank 0. */
void mep_terms_explain(const struct mep_terms *first, const struct mep_settings *settings,
                       uint32_t rank, struct mep_problem *problem);

#endif
