/* The start and the end of a job. Only here does MEP talk to the process manager. */
#include "adapter/diagnosis/awaited.h"
#include "adapter/request.h"
#include "adapter/rma/window.h"
#include "core/agree.h"
#include "gpu/driver.h"
#include "gpu/pipeline.h"
#include "net/guests.h"
#include "net/net.h"
#include "shm/shm.h"
#include "util/launcher.h"
#include "util/openmp.h"
#include "util/parse.h"
#include "util/strays.h"
#include "util/tuning.h"
#include <pthread.h>

struct introduction {
    struct mep_card card;
    struct mep_net_card network;
};

static struct mep_problem problem;
static bool reporting;

const char *mep_hook_version(void)
{
    return "MEP Version:\t" MEP_VERSION "\n";
}

static void end_job(void)
{
    MPIR_pmi_abort(1, "MEP cannot go on");
}

void mep_hook_configure(void)
{
    /* A wrong value is reported once the ranks can agree on who says it. */
    problem.text[0] = '\0';
    if (!mep_settings_read(&mep_settings, &problem))
        mep_tuning_load(&mep_tuning, &mep_settings, &problem);
    mep_cvars_freeze();
    if (mep_settings.fabrics == MEP_FABRICS_OFI || mep_settings.fabrics == MEP_FABRICS_UCX)
        MPIR_CVAR_NOLOCAL = 1;
    /* Scripts written for MPICH name a netmod, and MEP has just this one. */
    *(char *)MPIR_CVAR_CH4_NETMOD = '\0';
    /* Before a driver starts threads, which would make this take milliseconds. */
    mep_lock_setup();
}

static int expected_threads(void)
{
    if (mep_openmp_attach() && mep_settings.thread_runtime == MEP_RUNTIME_OPENMP)
        return mep_openmp_team_size();
    const char *asked = getenv("OMP_NUM_THREADS");
    int64_t threads = asked ? mep_parse_count(asked) : -1, cpus = mep_cpu_count();
    return (int)mep_min(threads > cpus ? threads : cpus, MEP_MAX_ENDPOINTS);
}

static struct introduction introduce_self(void)
{
    struct introduction own = {mep_card_for(&mep_settings, mep_job.threaded, expected_threads()),
                               {0}};
    own.card.strays = mep_strays_find();
    own.card.tuning = mep_tuning.digest;
    own.card.token = mep_random();
    own.card.key = mep_random();
    if (MPIR_Process.num_nodes > 1 && !problem.text[0]) {
        size_t remote_peers = MPIR_Process.size - MPIR_Process.local_size;
        if (mep_settings.fabrics == MEP_FABRICS_SHM)
            mep_problem_set(&problem, 0,
                            "MEP_FABRICS=shm serves one node, but the job has %d: use "
                            "shm:ofi",
                            MPIR_Process.num_nodes);
        else if (!mep_net_start(MPIR_pmi_job_id(), remote_peers, &own.network, &problem))
            snprintf(own.card.provider, sizeof own.card.provider, "%s", mep_network.provider);
    }
    own.card.failed = problem.text[0] != '\0';
    return own;
}

static void find_differing_setting(uint32_t reporter)
{
    struct mep_terms first;
    mep_terms_for(&mep_settings, &first);
    if (MPIR_pmi_bcast(&first, sizeof first, MPIR_PMI_DOMAIN_ALL))
        mep_die("the settings of ranks 0 and %u differ", reporter);
    mep_terms_explain(&first, &mep_settings, reporter, &problem);
}

static _Noreturn void refuse_to_start(uint32_t reporter)
{
    if (reporter == mep_job.rank)
        mep_say("%s", problem.text);
    /* No rank may leave before that is out, or the launcher would end the reporter. */
    if (mep_job.size > 1)
        MPIR_pmi_barrier();
    MPIR_pmi_finalize();
    exit(1);
}

static void start_shared_memory(const struct mep_card cards[])
{
    const int *ranks = MPIR_Process.node_local_map;
    if (mep_shm_start(cards[ranks[0]].token, (const uint32_t *)ranks, MPIR_Process.local_size,
                      &problem))
        mep_die("%s", problem.text);
    mep_job.transports[mep_job.transport_count++] = &mep_shm_transport;
}

void *mep_gather(const void *own, size_t bytes)
{
    void *all = memcpy(mep_alloc(mep_job.size * bytes), own, bytes);
    if (mep_job.size > 1 &&
        MPIR_pmi_allgather(own, (int)bytes, all, (int)bytes, MPIR_PMI_DOMAIN_ALL))
        mep_die("the ranks cannot reach each other through the process manager");
    return all;
}

static void exchange(struct introduction own, struct mep_card cards[],
                     struct mep_net_card network[])
{
    struct introduction *all = mep_gather(&own, sizeof own);
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        cards[rank] = all[rank].card;
        network[rank] = all[rank].network;
    }
    free(all);
}

int mep_hook_join(int thread_level)
{
    mep_job = (struct mep_job){.rank = MPIR_Process.rank,
                               .size = MPIR_Process.size,
                               .threaded = thread_level == MPI_THREAD_MULTIPLE,
                               .deliver_active = mep_active_deliver,
                               .fetch_windows = mep_pipeline_fetch,
                               .serve_window = mep_pipeline_serve,
                               .transport_count = 1,
                               .transports = {&mep_self_transport}};
    mep_die_setup(MPIR_Process.rank, mep_job.size > 1 ? end_job : NULL);
    mep_launcher_check();

    struct mep_card *cards = mep_alloc(mep_job.size * sizeof *cards);
    struct mep_net_card *network = mep_alloc(mep_job.size * sizeof *network);
    exchange(introduce_self(), cards, network);
    mep_strays_warn(mep_cards_strays_of(cards, mep_job.rank));
    uint32_t reporter;
    int endpoints = mep_cards_agree(cards, mep_job.size, &reporter, &problem);
    if (endpoints == MEP_SETTINGS_DIFFER)
        find_differing_setting(reporter);
    if (endpoints < 0)
        refuse_to_start(reporter);
    mep_job.endpoint_count = endpoints;
    mep_job.key = cards[0].key;
    reporting = mep_cards_want_report(cards, mep_job.size);
    mep_watch_start(mep_awaited_describe, reporting);

    if (MPIR_Process.local_size > 1)
        start_shared_memory(cards);
    if (MPIR_Process.num_nodes > 1) {
        mep_net_meet(network, mep_gather);
        mep_job.transports[mep_job.transport_count++] = &mep_net_transport;
    }
    free(network);
    free(cards);
    return endpoints;
}

/* MPICH has made its VCIs by now, and passes a barrier before the first message. */
int mep_init_local(int *tag_bits)
{
    *tag_bits = MPIR_TAG_BITS_DEFAULT;
    mep_job_start();
    mep_request_start_pools();
    mep_context_start();
    mep_rma_install();
    mep_gpu_start();
    mep_recent_endpoint = 0;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        MPIDI_VCI(i).lock.endpoint = mep_job.endpoints[i];
    return MPI_SUCCESS;
}

int mep_init_done(void)
{
    mep_context_post_init();
    if (reporting)
        mep_survey_outset();
    /* The launcher's wake-ups gather unpinned ranks on one CPU, where ranks that yield to each
     * other can stay for a tenth of a second. */
    if (MPIR_Process.local_size > 1)
        mep_cpu_visit(MPIR_Process.local_rank, MPIR_Process.local_size);
    return MPI_SUCCESS;
}

static void *await_all_ranks(void *arrived)
{
    if (MPIR_pmi_barrier())
        mep_die("the process manager failed at the end of the job");
    atomic_store((atomic_bool *)arrived, true);
    return NULL;
}

/* A rank must serve its peers until the last of them has finished. The process manager's barrier
 * tells when that is, but it blocks, so another thread makes the call. */
static void serve_until_all_finish(struct mep_wait *wait)
{
    atomic_bool arrived = false;
    pthread_t thread;
    int error = pthread_create(&thread, NULL, await_all_ranks, &arrived);
    if (error)
        mep_die("MPI_Finalize cannot start a thread: %s", strerror(error));
    while (!atomic_load(&arrived))
        mep_wait_drain(wait);
    pthread_join(thread, NULL);
}

int mep_finalize(void)
{
    struct mep_wait wait = {0};
    while (mep_wait_drain(&wait))
        continue;
    mep_net_expect_departures();
    /* No barrier tells when guests have all that we sent them. */
    while (mep_guests_await_data())
        mep_wait_drain(&wait);
    if (mep_job.size > 1)
        serve_until_all_finish(&wait);
    if (reporting)
        mep_survey_outcome();
    mep_request_free_orphans();
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        MPIDI_VCI(i).lock.endpoint = NULL;
    mep_gpu_stop();
    mep_job_stop();
    return MPI_SUCCESS;
}
