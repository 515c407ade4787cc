/* What MEP makes of libfabric's offers. There are several for each provider and NIC. */
#ifndef MEP_OFI_OFFERS_H
#define MEP_OFI_OFFERS_H

#include "transport/net/nic/nic.h"
#include "transport/net/ofi/providers.h"

/* Why it cannot be used, or NULL. */
const char *mep_offer_flaw(const struct fi_info *offer);
/* The PSM providers also offer to choose a NIC themselves, under a name that lists them. */
bool mep_offer_is_one_nic(const struct fi_info *offer);
/* Of a list, one whose NIC the user names, then one that is up, then the fastest provider's. */
struct fi_info *mep_offer_best(struct fi_info *list);
/* The first lists what libfabric has, and the second why providers have lost to the best offer. */
void mep_offers_trace(const struct fi_info *list);
void mep_offers_trace_losers(const struct fi_info *list, const struct fi_info *best);
void mep_offer_describe(const struct fi_info *offer, struct mep_nic *nic);

#endif
