/* The start and the end of a job. */
#include "adapter/diagnosis/awaited.h"
#include "adapter/meeting.h"
#include "adapter/pmi.h"
#include "adapter/request.h"
#include "adapter/rma/window.h"
#include "boot/addresses.h"
#include "boot/choice.h"
#include "coll/team.h"
#include "memory/gpu/gpu.h"
#include "memory/gpu/pipeline.h"
#include "mep_restart.h"
#include "p2p/message.h"
#include "rma/mailbox.h"
#include "transport/net/dynamic.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"
#include "util/checker.h"
#include "util/copy.h"
#include "util/launcher.h"
#include "util/notice.h"
#include "util/openmp.h"
#include "util/resources.h"
#include "util/site.h"
#include "util/trace.h"
#include "util/tuning.h"
#include "util/unknown_variables.h"
#include <pthread.h>
#include <sys/resource.h>

struct mep_job mep_job;

static struct mep_problem problem;
static struct mep_watch watch;
static bool reporting, checks_connectivity, has_address_table;

const char *mep_hook_version(void)
{
    return "MEP Version:\t" MEP_VERSION "\n";
}

static void end_job(void)
{
    MPIR_pmi_abort(1, "MEP cannot go on");
}

static void describe_memory(char *text, size_t room)
{
    mep_message_describe(&mep_job, text, room);
}

void mep_hook_aborting(void)
{
    mep_say_last_words();
}

void mep_hook_configure(void)
{
    if (!mep_hook_restarted())
        mep_launcher_check();
    /* A wrong value is reported once the ranks can agree on who says it. */
    problem.text[0] = '\0';
    if (!mep_settings_read(&mep_settings, &problem))
        mep_tuning_load(&mep_tuning, &mep_settings, &problem);
    mep_site_export("");
    mep_cvars_freeze();
    /* MEP_PROGRESS has read it. */
    MPIR_CVAR_ASYNC_PROGRESS = 0;
    /* Scripts written for MPICH name a netmod, and MEP has just this one. */
    *(char *)MPIR_CVAR_CH4_NETMOD = '\0';
    /* Before a driver starts threads, which would make this take milliseconds. */
    mep_lock_setup();
    mep_copy_setup();
}

static int expected_threads(void)
{
    if (mep_openmp_attach() && mep_settings.thread_runtime == MEP_RUNTIME_OPENMP)
        return mep_openmp_team_size();
    int threads = mep_openmp_parse_threads(getenv("OMP_NUM_THREADS")), cpus = mep_cpu_count();
    return (int)mep_min(threads > cpus ? threads : cpus, MEP_MAX_ENDPOINTS);
}

static void allow(struct mep_card *card, uint64_t endpoints, enum mep_notice otherwise)
{
    if (endpoints < card->endpoints_allowed) {
        card->endpoints_allowed = endpoints;
        card->shortage = 1 + otherwise;
    }
}

/* All ranks pay for each endpoint of the job, even one that runs no threads itself. */
static void heed_limits(struct mep_card *card)
{
    if (mep_job.segment) {
        allow(card, mep_segment_afford(mep_job.segment, mep_resource_limit(RLIMIT_FSIZE)),
              MEP_NOTICE_FILE_SIZE);
        allow(card, mep_segment_afford(mep_job.segment, mep_address_space_left()),
              MEP_NOTICE_ADDRESS_SPACE);
    }
    if (card->provider[0])
        allow(card, mep_pool_afford(mep_job.network), MEP_NOTICE_DESCRIPTORS);
}

static void explain_endpoints(const struct mep_summary *all)
{
    if (all->endpoints_wanted > mep_job.endpoint_count && all->shortage)
        mep_notices_tell(1U << (all->shortage - 1), all->short_rank);
}

static struct mep_first_terms own_terms(void)
{
    struct mep_first_terms own = {
        .card = mep_card_for(&mep_settings, mep_job.threaded, expected_threads()),
        .place = mep_nodes_place(),
        .rank = mep_job.rank,
        .shuns_shm =
            mep_settings.fabrics == MEP_FABRICS_OFI || mep_settings.fabrics == MEP_FABRICS_UCX};
    own.card.unknowns = mep_unknown_variables_find();
    own.card.tuning = mep_tuning.digest;
    own.card.key = mep_random();
    return own;
}

/* `here` says that all ranks reach each other through loopback. */
static struct mep_summary introduce_self(struct mep_card card, bool here,
                                         struct mep_net_card *network)
{
    if (MPIR_Process.num_nodes > 1 && mep_settings.fabrics != MEP_FABRICS_SHM && !problem.text[0]) {
        size_t remote_peers = MPIR_Process.size - MPIR_Process.local_size;
        if (!mep_net_start(&mep_job, MPIR_pmi_job_id(), remote_peers, here, network, &problem))
            snprintf(card.provider, sizeof card.provider, "%s", mep_job.network->provider);
    }
    heed_limits(&card);
    card.failed = problem.text[0] != '\0';
    card.subnets = network->subnets;
    card.address_bytes = network->address_bytes;
    struct mep_summary all = mep_summary_of(&card, mep_job.rank);
    mep_bootstrap_reduce(&mep_bootstrap, &all, sizeof all, mep_summary_merge);
    return all;
}

static void find_differing_setting(uint32_t reporter)
{
    struct mep_terms first;
    mep_terms_for(&mep_settings, &first);
    mep_bootstrap_broadcast(&mep_bootstrap, &first, sizeof first, 0);
    mep_terms_explain(&first, &mep_settings, reporter, &problem);
}

static _Noreturn void refuse_to_start(uint32_t reporter)
{
    if (reporter == mep_job.rank) {
        mep_resources_explain(problem.text, sizeof problem.text);
        mep_say("%s", problem.text);
    }
    /* No rank may leave before that is out, or the launcher would end the reporter. */
    if (mep_job.size > 1)
        mep_exchange_barrier();
    MPIR_pmi_finalize();
    exit(1);
}

/* Returns the number of endpoints, if the job can start. */
static unsigned agree(const struct mep_summary *all)
{
    uint32_t reporter;
    int endpoints = mep_summary_agree(all, &reporter, &problem);
    if (endpoints == MEP_SETTINGS_DIFFER)
        find_differing_setting(reporter);
    if (endpoints > 0 && MPIR_Process.num_nodes > 1 && mep_settings.fabrics == MEP_FABRICS_SHM)
        endpoints = mep_problem_set(
            &problem, -1, "MEP_FABRICS=shm serves one node, but the job has %d: use shm:ofi",
            MPIR_Process.num_nodes);
    if (endpoints < 0 && all->odd.rank == mep_job.rank)
        mep_net_explain_choice(mep_job.rank);
    if (endpoints < 0)
        refuse_to_start(reporter);
    return endpoints;
}

static void start_notices(void)
{
    static _Atomic uint32_t told_alone;
    _Atomic uint32_t *told = mep_job.segment ? &mep_job.segment->directory->notices : &told_alone;
    bool with_first = mep_bootstrap.node == mep_rank_map_node(mep_bootstrap.mapping, 0);
    /* Rank 0 collects nothing from ranks that have started apart. */
    mep_notice_setup(mep_job.rank, with_first || mep_meeting_is_apart() ? told : NULL);
}

static void keep_first_holders(void *into, const void *other)
{
    for (unsigned notice = 0; notice < MEP_NOTICES; notice++)
        ((uint32_t *)into)[notice] =
            mep_min(((uint32_t *)into)[notice], ((const uint32_t *)other)[notice]);
}

/* Between nodes it is a barrier too. */
static void collect_notices(void)
{
    uint32_t holders[MEP_NOTICES];
    for (unsigned notice = 0; notice < MEP_NOTICES; notice++)
        holders[notice] = mep_notices_held() >> notice & 1 ? mep_job.rank : MEP_NOBODY;
    mep_bootstrap_reduce(&mep_bootstrap, holders, sizeof holders, keep_first_holders);
    for (unsigned notice = 0; mep_job.rank == 0 && notice < MEP_NOTICES; notice++) {
        if (holders[notice] != MEP_NOBODY)
            mep_notices_tell(1U << notice, holders[notice]);
    }
}

static void join_together(const struct mep_first_terms *own)
{
    struct mep_net_card network = {0};
    /* UCX does not reach a parent's NIC from loopback. */
    bool here = MPIR_Process.num_nodes == 1 && !mep_meeting_parent_is_outward();
    mep_nodes_form(own->shuns_shm);
    here = here && MPIR_Process.num_nodes > 1 && mep_nodes_share_place();
    start_notices();
    struct mep_summary all = introduce_self(own->card, here, &network);
    mep_unknown_variables_warn(mep_summary_unknown_variables(&all, mep_job.rank));
    mep_job.endpoint_count = agree(&all);
    if (mep_job.rank == 0)
        explain_endpoints(&all);
    mep_job.key = all.first.card.key;
    reporting = all.wants_report;
    has_address_table = MPIR_Process.num_nodes > 1;
    checks_connectivity = has_address_table && !all.skips_check;
    mep_watch_start(&mep_job, &watch, mep_awaited_describe, all.wants_report || all.has_timeout);

    if (MPIR_Process.local_size > 1) {
        mep_shm_start(&mep_job);
        mep_job.transports[mep_job.transport_count++] = &mep_shm_transport;
    }
    if (has_address_table) {
        mep_addresses_exchange(mep_job.network, &mep_bootstrap, &network, &all);
        mep_job.transports[mep_job.transport_count++] = &mep_net_transport;
    }
}

static void join_apart(const struct mep_first_terms *own, const struct mep_first_terms *terms)
{
    if (problem.text[0])
        mep_die("%s", problem.text);
    if (own->rank == terms->rank) {
        mep_unknown_variables_warn(own->card.unknowns);
        if (mep_settings.report)
            mep_say("warning: MEP_REPORT is left out, since the ranks have not started together");
    }
    reporting = checks_connectivity = has_address_table = false;
    mep_watch_start(&mep_job, &watch, mep_awaited_describe, false);
    mep_apart_join(own, terms);
    start_notices();
}

int mep_hook_join(int thread_level)
{
    mep_job = (struct mep_job){.rank = MPIR_Process.rank,
                               .size = MPIR_Process.size,
                               .threaded = thread_level == MPI_THREAD_MULTIPLE,
                               .serve_window = mep_window_packet_arrived,
                               .serve_mailbox = mep_mailbox_serve,
                               .arithmetic = &mep_mpi_arithmetic,
                               .fetch_chunks = mep_pipeline_fetch,
                               .serve_chunk = mep_pipeline_serve,
                               .transport_count = 1,
                               .transports = {&mep_self_transport}};
    mep_die_setup(MPIR_Process.rank, mep_launcher_speaks_pmi() ? end_job : NULL);
    mep_describe_memory = describe_memory;
    mep_trace_start(MPIR_Process.rank);
    mep_launcher_join();

    struct mep_first_terms own = own_terms(), terms = own;
    if (mep_meeting_attend(&terms))
        join_together(&own);
    else
        join_apart(&own, &terms);
    return (int)mep_job.endpoint_count;
}

/* MPICH has made its VCIs by now. */
int mep_init_local(int *tag_bits)
{
    *tag_bits = MPIR_TAG_BITS_DEFAULT;
    mep_job_start(&mep_job);
    mep_request_start_pools();
    mep_context_start();
    mep_collectives_start(&mep_job, mep_nodes_machine());
    mep_gpu_start(mep_job.rank == 0, mep_job.threaded);
    mep_recent_endpoint = 0;
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        MPIDI_VCI(i).lock.endpoint = mep_job.endpoints[i];
    return MPI_SUCCESS;
}

struct barrier_call {
    void (*barrier)(void);
    atomic_bool over;
};

static void *await_all_ranks(void *argument)
{
    struct barrier_call *call = argument;
    mep_checker_enter();
    call->barrier();
    mep_checker_leave(false);
    atomic_store(&call->over, true);
    mep_doorbell_wake(mep_job.doorbell, 0, MEP_BELL_WAITER);
    return NULL;
}

/* A rank must serve its peers until the last of them has finished. The process manager's barrier
 * tells when that is, but it blocks, so another thread makes the call. */
static void serve_during(void (*barrier)(void), struct mep_wait *wait)
{
    struct barrier_call call = {barrier, false};
    pthread_t thread;
    int error = pthread_create(&thread, NULL, await_all_ranks, &call);
    if (error) {
        /* Not at first, since the program's thread-local data must fit in it too. */
        enum { SMALL_STACK_BYTES = 128 << 10 };
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, SMALL_STACK_BYTES);
        error = pthread_create(&thread, &small, await_all_ranks, &call);
        pthread_attr_destroy(&small);
    }
    if (error)
        mep_die("cannot start a thread to wait for the other ranks: %s", strerror(error));
    while (!atomic_load(&call.over))
        mep_wait_drain(&mep_job, wait);
    pthread_join(thread, NULL);
}

int mep_init_done(void)
{
    mep_context_post_init();
    if (has_address_table) {
        if (mep_addresses_spread(mep_job.network, &mep_bootstrap))
            serve_during(mep_exchange_barrier, &(struct mep_wait){0});
        mep_addresses_seal(mep_job.network);
    }
    if (checks_connectivity && mep_net_check_connectivity(&mep_job, mep_bootstrap.mapping))
        serve_during(mep_exchange_barrier, &(struct mep_wait){0});
    if (reporting)
        mep_survey_start();
    /* The launcher's wake-ups gather unpinned ranks on one CPU, where ranks that yield to each
     * other can stay for a tenth of a second. */
    if (MPIR_Process.local_size > 1)
        mep_cpu_visit(MPIR_Process.local_rank, MPIR_Process.local_size);
    return MPI_SUCCESS;
}

int mep_finalize(void)
{
    struct mep_wait wait = {0};
    mep_collectives_abandon(&mep_job);
    while (mep_wait_drain(&mep_job, &wait))
        continue;
    mep_net_expect_departures(&mep_job);
    /* No barrier tells when other jobs have all that we sent them. */
    while (mep_dynamic_peers_await_data(&mep_job))
        mep_wait_drain(&mep_job, &wait);
    if (mep_meeting_is_apart())
        mep_apart_leave();
    else if (mep_job.size > 1)
        serve_during(MPIR_Process.num_nodes > 1 ? collect_notices : mep_exchange_barrier, &wait);
    if (reporting)
        mep_survey_end();
    for (unsigned i = 0; i < mep_job.endpoint_count; i++)
        MPIDI_VCI(i).lock.endpoint = NULL;
    mep_gpu_stop();
    mep_notice_setup(mep_job.rank, NULL);
    mep_collectives_stop(&mep_job);
    mep_job_stop(&mep_job);
    mep_launcher_leave();
    return MPI_SUCCESS;
}
