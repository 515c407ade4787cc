#include "transport/net/ofi/environment.h"

#include "transport/net/nic/rdma.h"
#include "transport/net/ofi/rxm.h"
#include "transport/net/variables.h"
#include "util/settings.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HFI "hfi1_"

/* rxm over verbs opens a completion queue with 256 entries for each peer of the universe. It fails
 * if that is more than the device has: 32,767 for Soft-RoCE, and a million or more for others. */
enum { SOFTWARE_UNIVERSE = 120, LARGEST_UNIVERSE = 4000 };
/* Before libfabric 1.19 it stalls with twice as many connections, so there is room for the peers'
 * further ports and for other jobs. */
enum { SMALLEST_UNIVERSE = 256 };

static void size_queues(size_t peers)
{
    struct mep_rdma_port *ports;
    size_t count = mep_rdma_ports(&ports);
    mep_rxm_size_queues(peers, count);
    bool has_software = false;
    while (count--)
        has_software |= ports[count].is_software;
    free(ports);
    if (has_software)
        mep_variable_prefer("FI_UNIVERSE_SIZE", "%d", SOFTWARE_UNIVERSE);
    else if (peers)
        mep_variable_prefer("FI_UNIVERSE_SIZE", "%zu",
                            (size_t)mep_min(SMALLEST_UNIVERSE + 2 * peers, LARGEST_UNIVERSE));
}

/* The same for all that one mpirun starts, whose jobs are called mep_PID_GROUP_RANDOM_HOST. */
static uint64_t family_of(const char *job)
{
    char pid[16];
    int host = 0;
    if (sscanf(job, "mep_%15[0-9]_%*[0-9]_%*[0-9]_%n", pid, &host) == 1 && host)
        return mep_hash(pid) + 3 * mep_hash(job + host);
    return mep_hash(job);
}

void mep_ofi_prepare(const struct mep_network *network, const char *job)
{
    if (mep_settings.provider)
        mep_variable_set("FI_PROVIDER", "%s", mep_settings.provider);
    size_queues(network->peers);

    /* Omni-Path keeps jobs apart by this, and its default is a constant. */
    uint64_t family = family_of(job);
    mep_variable_prefer("FI_PSM2_UUID", "%08" PRIx32 "-0000-4000-8000-0000%08" PRIx32,
                        (uint32_t)(family >> 32), (uint32_t)family);
    /* opx passes over a value with dashes. */
    mep_variable_prefer("FI_OPX_UUID", "%016" PRIx64 "%016" PRIx64, family, family);
    /* They abort after 5 or 10 s of their own. 0 is for ever. */
    int patience_s = mep_settings.connect_timeout > 0 ? (int)mep_settings.connect_timeout : 0;
    mep_variable_prefer("FI_PSM2_CONN_TIMEOUT", "%d", patience_s);
    mep_variable_prefer("FI_PSM3_CONN_TIMEOUT", "%d", patience_s);
    /* Else the PSM libraries take over signals and pin the thread that opens an endpoint. */
    mep_variable_prefer("IPATH_NO_BACKTRACE", "1");
    mep_variable_prefer("HFI_NO_CPUAFFINITY", "1");

    /* With all matching in the NIC, many senders can use up its lists, which can be fatal. */
    mep_variable_prefer("FI_CXI_RX_MATCH_MODE", "hybrid");

    /* net is the successor of tcp, and the user need not know which one is in use. */
    const char *interface = getenv("FI_TCP_IFACE");
    if (interface)
        mep_variable_prefer("FI_NET_IFACE", "%s", interface);
}

void mep_ofi_select_hfi(const char *nic)
{
    static bool is_ours;
    /* An old opx makes one offer, under another name, for whichever unit it will take. */
    if (strncmp(nic, HFI, strlen(HFI)) != 0)
        return;
    if (is_ours)
        mep_variable_set("FI_OPX_HFI_SELECT", "%s", nic + strlen(HFI));
    else
        is_ours = mep_variable_prefer("FI_OPX_HFI_SELECT", "%s", nic + strlen(HFI));
}
