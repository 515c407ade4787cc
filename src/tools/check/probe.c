/* Lists the NICs that a job on this host could use. */
#include "check.h"

#include "transport/net/net.h"
#include "transport/net/nic/rails.h"
#include "util/settings.h"
#include "util/site.h"
#include <netdb.h>
#include <string.h>

void probe_network(const char *driver)
{
    struct mep_problem problem;
    mep_settings_read(&mep_settings, &problem);
    mep_site_export("");
    struct mep_network *network = mep_net_load(
        NULL, strcmp(driver, "ucx") ? &mep_ofi_driver : &mep_ucx_driver, "mepcheck", &problem);
    printf(SAYS_DEVICE "%s %s 0 %s\n", driver, network ? "up" : "down",
           network ? network->title : problem.text);
    for (unsigned n = 0; network && n < network->nic_count; n++) {
        const struct mep_nic *nic = &network->nics[n];
        char address[NI_MAXHOST] = "";
        if (!nic->down && !(network->rails.usable & mep_nic_bit(n)))
            continue;
        if (!nic->down)
            getnameinfo(&nic->ip.any, mep_ip_bytes(&nic->ip), address, sizeof address, NULL, 0,
                        NI_NUMERICHOST);
        printf(SAYS_DEVICE "%s/%s %s %u %s\n", driver, nic->name, nic->down ? "down" : "up",
               nic->mbps, address);
    }
    if (network)
        mep_net_unload(network);
}
