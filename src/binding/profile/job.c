#include "binding/profile/job.h"

#include "adapter/adapter.h"
#include "adapter/meeting.h"
#include "binding/command.h"
#include "binding/profile/charge.h"
#include "diag/watch.h"
#include "profile/output.h"
#include "profile/tallies.h"
#include "util/checker.h"
#include "util/stall.h"
#include <pthread.h>
#include <sys/resource.h>

enum {
    /* Beyond so many pairs of ranks, a rank with many peers tells of ranges of them. A browser
     * has less patience than a script. */
    MOST_PAIRS = 1 << 22,
    MOST_PAIRS_IN_PAGE = 1 << 18,
    PEERS_ALWAYS_KEPT = 64,
    /* The user's receives cannot match in the context of collectives, and none has this tag. */
    RECORDS_TAG = MPIR_FIRST_NBC_TAG - 1,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t job_start_ns;
static bool naming;

static uint64_t ns_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * MEP_SECOND_NS + (uint64_t)time.tv_usec * 1000;
}

static struct mep_record *own_record(void)
{
    bool page = mep_settings.stats == MEP_STATS_HTML || mep_settings.stats == MEP_STATS_ALL;
    uint32_t peers = (page ? MOST_PAIRS_IN_PAGE : MOST_PAIRS) / mep_job.size;
    struct mep_record *record =
        mep_tallies_finish(peers > PEERS_ALWAYS_KEPT ? peers : PEERS_ALWAYS_KEPT);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    record->wall_ns = mep_now_ns() - job_start_ns;
    record->user_ns = ns_of(usage.ru_utime);
    record->system_ns = ns_of(usage.ru_stime);
    record->peak_memory_bytes = (uint64_t)usage.ru_maxrss << 10;
    gethostname(record->host, sizeof record->host - 1);
    return record;
}

/* The records of a run of ranks, one after another. */
struct records {
    char *data;
    uint64_t bytes;
};

static void pass(void *data, uint64_t bytes, uint32_t rank, bool sending)
{
    MPIR_Errflag_t flag = MPIR_ERR_NONE;
    MPIR_Comm *world = MPIR_Process.comm_world;
    if (sending
            ? MPIC_Send(data, bytes, MPI_BYTE, rank, RECORDS_TAG, world, &flag)
            : MPIC_Recv(data, bytes, MPI_BYTE, rank, RECORDS_TAG, world, MPI_STATUS_IGNORE, &flag))
        mep_die("cannot exchange the profile with rank %u", rank);
}

/* Up a binomial tree, so that no rank opens more than a few connections for it. */
static struct records gather(struct mep_record *own)
{
    struct records held = {(char *)own, mep_record_bytes(own)};
    for (uint32_t step = 1; step < mep_job.size; step *= 2) {
        if (mep_job.rank & step) {
            pass(&held.bytes, sizeof held.bytes, mep_job.rank - step, true);
            pass(held.data, held.bytes, mep_job.rank - step, true);
            break;
        }
        if (mep_job.rank + step >= mep_job.size)
            continue;
        uint64_t more;
        pass(&more, sizeof more, mep_job.rank + step, false);
        char *both = memcpy(mep_alloc(held.bytes + more), held.data, held.bytes);
        free(held.data);
        pass(both + held.bytes, more, mep_job.rank + step, false);
        held = (struct records){both, held.bytes + more};
    }
    return held;
}

static void publish(const char *records)
{
    char **command = mep_command_read();
    struct mep_report report = {.library = "MEP " MEP_VERSION,
                                .command = (const char *const *)command,
                                .function_names = mep_profile_functions,
                                .started = time(NULL) -
                                           (time_t)((mep_now_ns() - job_start_ns) / MEP_SECOND_NS),
                                .rank_count = mep_job.size,
                                .ranks = mep_alloc(mep_job.size * sizeof(void *))};
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        report.ranks[rank] = (const struct mep_record *)(const void *)records;
        records += mep_record_bytes(report.ranks[rank]);
    }
    mep_report_sum_up(&report);
    mep_output_write(&report);
    mep_report_clear(&report);
    free(report.ranks);
    mep_command_free(command);
}

/* The first attribute of MPI_COMM_WORLD is the last to be deleted: by then the callbacks of the
 * user's libraries have made their calls, and messages can still be sent. */
static int finish(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    mep_profile_route(false, naming);
    atomic_store_explicit(&mep_stall_observer, NULL, memory_order_relaxed);
    struct mep_record *own = own_record();
    int absent = mep_meeting_await_all();
    if (absent >= 0) {
        mep_say("warning: no profile is written, since rank %d has not used MPI", absent);
        free(own);
        return MPI_SUCCESS;
    }
    struct records records = gather(own);
    if (mep_job.rank == 0)
        publish(records.data);
    free(records.data);
    return MPI_SUCCESS;
}

static void count(unsigned function, uint64_t ns)
{
    struct mep_tally *tally = mep_tallies_own();
    mep_tally_add(tally, function, MEP_CALLER(&tally->callers), ns);
}

static unsigned polls_of(unsigned endpoint)
{
    return atomic_load_explicit(&mep_job.endpoints[endpoint]->visits, memory_order_relaxed);
}

static void start(unsigned function, uint64_t start_ns)
{
    int key;
    if (PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL) ||
        PMPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL) || PMPI_Comm_free_keyval(&key))
        mep_die("the profile cannot start");
    if (mep_job.rank == 0)
        mep_output_plan(MPIR_Process.has_parent);
    job_start_ns = start_ns;
    mep_tallies_start(mep_job.size, start_ns, polls_of);
    count(function, mep_now_ns() - start_ns);
    atomic_store_explicit(&mep_stall_observer, mep_tallies_stall, memory_order_relaxed);
    mep_profile_route(true, naming);
}

void mep_profile_started(unsigned function, uint64_t start_ns)
{
    pthread_mutex_lock(&lock);
    if (!naming && (mep_watch_is_on(&mep_job) || mep_checker_is_on())) {
        naming = true;
        mep_profile_route(mep_stall_observer != NULL, naming);
    }
    if (mep_settings.stats != MEP_STATS_OFF && !job_start_ns)
        start(function, start_ns);
    pthread_mutex_unlock(&lock);
}

void mep_profile_ending(unsigned function)
{
    count(function, 0);
}
