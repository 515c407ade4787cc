/* The defaults that MEP gives libfabric's providers. The user's own values stay. */
#ifndef MEP_OFI_ENVIRONMENT_H
#define MEP_OFI_ENVIRONMENT_H

#include "transport/net/network.h"

/* Before the library is loaded, since it reads most of them once. */
void mep_ofi_prepare(const struct mep_network *network, const char *job);
/* Before an endpoint of opx is opened, which takes no notice of its domain's name. */
void mep_ofi_select_hfi(const char *nic);

#endif
