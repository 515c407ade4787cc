/* Finds this rank's facts for MEP_REPORT, and has rank 0 report those of all. */
#include "adapter/adapter.h"

#include "diag/report.h"
#include "transport/net/net.h"
#include "transport/shm/cma.h"
#include "transport/shm/segment.h"
#include "util/notice.h"
#include "util/openmp.h"
#include <sys/stat.h>

/* Whether CMA is wanted between this rank and the next on its node, and works. */
enum cma { CMA_UNWANTED, CMA_WORKS, CMA_DENIED };

static enum cma try_cma(void)
{
    unsigned next = (mep_job.segment->self + 1) % mep_job.segment->member_count;
    if (!mep_cma_is_wanted(mep_job.segment, next))
        return CMA_UNWANTED;
    return mep_cma_probe_quietly(mep_job.segment, next) ? CMA_WORKS : CMA_DENIED;
}

static void find_transports(struct mep_start_facts *own)
{
    const char *within = "";
    if (MPIR_Process.local_size > 1) {
        enum cma cma = try_cma();
        within = cma == CMA_WORKS ? "shm+cma" : "shm";
        own->cma_denied = cma == CMA_DENIED;
    }
    if (mep_net_is_started(&mep_job)) {
        bool ucx = mep_job.network->driver == &mep_ucx_driver;
        mep_net_nic_names(mep_job.network, own->nic, sizeof own->nic);
        snprintf(own->transport, sizeof own->transport, "%s%s%s%s", within, *within ? ", " : "",
                 ucx ? "ucx" : "ofi:", ucx ? "" : mep_job.network->provider);
    } else {
        snprintf(own->transport, sizeof own->transport, "%s", *within ? within : "self");
    }
}

static uint64_t identify(const char *namespace)
{
    struct stat file;
    return stat(namespace, &file) ? 0 : file.st_ino;
}

void mep_survey_start(void)
{
    struct mep_start_facts own = {.node = mep_bootstrap.node, .endpoints = mep_job.endpoint_count};
    gethostname(own.host, sizeof own.host - 1);
    mep_cpus_of_process(&own.cpus);
    own.numa_nodes = mep_cpus_numa_nodes(&own.cpus);
    own.host_cores = mep_cpus_cores("/sys", &own.cpus, &own.cores);
    own.gave_way = getenv(MEP_GAVE_WAY_VARIABLE) != NULL;
    own.user_namespace = identify("/proc/self/ns/user");
    own.pid_namespace = identify("/proc/self/ns/pid");
    own.threads = mep_openmp_expected_threads(CPU_COUNT(&own.cpus));
    find_transports(&own);
    struct mep_start_facts *all = mep_gather(&own, sizeof own);
    if (mep_job.rank == 0) {
        mep_report_start(all, mep_job.size);
        for (uint32_t rank = 0; rank < mep_job.size; rank++) {
            if (all[rank].cma_denied)
                mep_notice_waive(MEP_NOTICE_CMA);
        }
    }
    free(all);
}

void mep_survey_end(void)
{
    struct mep_end_facts own = {.endpoints = mep_job.endpoint_count};
    for (unsigned i = 0; i < mep_job.endpoint_count; i++) {
        const struct mep_endpoint *endpoint = mep_job.endpoints[i];
        unsigned comms = mep_context_most_users(i);
        unsigned among_users = atomic_load(&endpoint->user_handovers);
        bool shared = among_users >= MEP_SHARED_HANDOVERS;
        uint64_t bit = (uint64_t)1 << i;
        own.most_comms += comms;
        if (!shared && atomic_load(&endpoint->handovers) >= among_users + MEP_SHARED_HANDOVERS)
            own.polled |= bit;
        else if (comms <= 1 && mep_settings.thread_split && atomic_load(&endpoint->overlapped))
            own.broken_promise |= bit;
        else if (shared)
            *(comms > 1 ? &own.shared_by_comms : &own.shared_comm) |= bit;
    }
    struct mep_end_facts *all = mep_gather(&own, sizeof own);
    if (mep_job.rank == 0)
        mep_report_end(all, mep_job.size);
    free(all);
}
