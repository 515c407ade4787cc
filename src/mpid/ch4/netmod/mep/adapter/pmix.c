/* Under a launcher that speaks only PMIx, MPICH's client of PMI takes the process for a job of its
 * own. These put the real job in the place of that one. */
#include "adapter/adapter.h"

#include "adapter/pmi.h"
#include "mep_launch.h"
#include "mep_restart.h"
#include "util/launcher.h"
#include "util/pmix.h"
#include <inttypes.h>
#include <sys/stat.h>

static bool has_company;

/* A server cannot tell a task's programs apart, and when one of them leaves, it ends the fence that
 * its neighbours are in. So the first leaves a file in the server's directory, which goes with it.
 */
static bool is_first_program(void)
{
    const char *directory = getenv("PMIX_SERVER_TMPDIR"), *server = getenv("PMIX_SERVER_URI2");
    char task[MEP_MESSAGE_BYTES], path[PATH_MAX];
    if (!directory || !server)
        return true;
    snprintf(task, sizeof task, "%s %s %s", getenv("PMIX_RANK"), getenv("PMIX_NAMESPACE"), server);
    snprintf(path, sizeof path, "%s/mep-%016" PRIx64, directory, mep_hash(task));
    return !mknod(path, S_IFREG | 0600, 0) || errno != EEXIST;
}

static int start(struct mep_problem *problem)
{
    if (is_first_program())
        return mep_pmix_start(problem);
    return mep_problem_set(problem, -1,
                           "a task can run only one MPI program; give this one a step or an mpirun "
                           "of its own, or use srun --mpi=pmi2");
}

bool mep_launcher_joins_by_pmix(void)
{
    return has_company;
}

void mep_hook_pmix_begins(char *job_name, int room)
{
    struct mep_problem problem;
    if (!mep_launcher_offers_pmix() || mep_hook_restarted())
        return;
    if (start(&problem)) {
        if (mep_launcher_has_one_task())
            return;
        mep_say("cannot join the launcher's tasks by PMIx: %s", problem.text);
        exit(1);
    }
    const struct mep_pmix_job *job = mep_pmix_job();
    has_company = job->size > 1;
    snprintf(job_name, room, "%s", job->name);
    MPIR_Process.rank = (int)job->rank;
    MPIR_Process.size = (int)job->size;
    MPIR_Process.appnum = job->appnum;
}

/* Slurm's server sees a rank's death a second later, unless its host has no rank left by then. */
void mep_launcher_watch_by_pmix(void)
{
    const struct mep_rank_map *hosts = mep_bootstrap.hosts;
    if (!strncmp(mep_pmix_job()->name, "slurm.", strlen("slurm.")) && hosts->node_count > 1 &&
        mep_rank_map_member(hosts, mep_job.rank) == 0)
        mep_watchdog_start(-1);
}

void mep_hook_pmix_universe(int *size)
{
    if (mep_pmix_job() && mep_pmix_job()->universe_size > 0)
        *size = mep_pmix_job()->universe_size;
}

void mep_hook_pmix_ends(void)
{
    mep_pmix_stop();
}

void mep_hook_pmix_aborts(int status, const char *message)
{
    mep_pmix_abort(status, message);
}
