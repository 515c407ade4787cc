/* What the ranks tell each other at start, and what they conclude from it. No I/O happens here. */
#ifndef MEP_BOOT_AGREE_H
#define MEP_BOOT_AGREE_H

#include "boot/bootstrap.h"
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
    uint8_t subnets; /* these two as in struct mep_net_card */
    uint16_t address_bytes;
    uint8_t unused[8];
    uint64_t tuning;   /* a digest of the tuning file */
    uint64_t key;      /* random; that of rank 0 becomes the job's */
    char provider[24]; /* empty if the rank uses no network */
};

_Static_assert(sizeof(struct mep_card) == 64, "wire format");

/* This rank's card, as far as it follows from the settings.
 * `threads` is how many it may run. */
struct mep_card mep_card_for(const struct mep_settings *settings, bool threaded, int threads);

enum { MEP_UNKNOWN_KINDS = 2 };

/* All that follows from any number of cards. A rank in it is the first of its kind, or MEP_NOBODY.
 */
struct mep_summary {
    struct mep_ranked_card {
        uint32_t rank, unused;
        struct mep_card card;
    } first, odd; /* the second cannot work with the first */
    uint32_t failed;
    uint32_t unknowns[MEP_UNKNOWN_KINDS];
    uint32_t short_rank; /* has `shortage`, and allows only `endpoints_allowed` */
    uint8_t shortage, endpoints_allowed;
    /* The most, of any rank. */
    uint8_t endpoints_wanted, subnets;
    uint16_t address_bytes;
    /* Whether any does. With a time limit, every rank is to name its call. */
    bool wants_report, has_timeout, skips_check;
    uint8_t unused[7];
};

_Static_assert(sizeof(struct mep_summary) == 176, "wire format");

struct mep_summary mep_summary_of(const struct mep_card *card, uint32_t rank);
mep_merge_fn mep_summary_merge;

enum { MEP_SETTINGS_DIFFER = -2 };

/* Returns the number of endpoints. If the job cannot start it returns -1, and sets `reporter` to
 * the rank that is to say why: one whose card has `failed`, or else rank 0, with `problem` set.
 * It returns MEP_SETTINGS_DIFFER if the reporter is to learn why from the terms of rank 0. */
int mep_summary_agree(const struct mep_summary *all, uint32_t *reporter,
                      struct mep_problem *problem);

/* The kinds of unknown variables of which `rank` is to warn: those that no rank before it has. */
unsigned mep_summary_unknown_variables(const struct mep_summary *all, uint32_t rank);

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
