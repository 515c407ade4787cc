#include "transport/net/driver.h"

#include "util/parse.h"
#include "util/settings.h"
#include <stdio.h>
#include <string.h>

const char *mep_network_wish(void)
{
    return mep_settings.nic && mep_parse_choice(mep_settings.nic, "auto|-1") ? mep_settings.nic
                                                                             : NULL;
}

struct mep_nic *mep_network_add_nic(struct mep_network *network, const char *name)
{
    struct mep_nic *nic = network->nics;
    for (; nic < network->nics + network->nic_count; nic++) {
        if (!strncmp(nic->name, name, sizeof nic->name - 1))
            return NULL;
    }
    if (network->nic_count == MEP_MAX_NICS)
        return NULL;
    network->nic_count++;
    snprintf(nic->name, sizeof nic->name, "%s", name);
    return nic;
}
