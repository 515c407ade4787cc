#include "transport/net/driver.h"

#include "util/parse.h"
#include "util/settings.h"
#include <stdio.h>
#include <string.h>

struct mep_network mep_network;

const char *mep_network_wish(void)
{
    return mep_settings.nic && mep_parse_choice(mep_settings.nic, "auto|-1") ? mep_settings.nic
                                                                             : NULL;
}

struct mep_nic *mep_network_add_nic(const char *name)
{
    struct mep_nic *nic = mep_network.nics;
    for (; nic < mep_network.nics + mep_network.nic_count; nic++) {
        if (!strncmp(nic->name, name, sizeof nic->name - 1))
            return NULL;
    }
    if (mep_network.nic_count == MEP_MAX_NICS)
        return NULL;
    mep_network.nic_count++;
    snprintf(nic->name, sizeof nic->name, "%s", name);
    return nic;
}
