/* A session that begins after MPI_Finalize, or the next program of a rank's script, starts MPI
 * anew, which takes all ranks of the job. */
#include "pm/hydra/mep_hydra.h"
#include "util/system.h"
#include <sys/wait.h>

struct job {
    int restarting;              /* ranks that wait for the others */
    int ended_rank, exit_status; /* the first is -1 while none has ended */
};

static struct job *jobs;
static int job_count;

static struct job *find_job(int number)
{
    if (number >= job_count)
        jobs = mep_realloc(jobs, (number + 1) * sizeof *jobs);
    while (job_count <= number)
        jobs[job_count++] = (struct job){.ended_rank = -1};
    return &jobs[number];
}

/* No rank that has restarted ends well before all have. */
static void end_if_stuck(const struct job *job)
{
    if (job->restarting && job->ended_rank >= 0)
        mep_verdict_give(job->exit_status ? job->exit_status : 1,
                         "%srank %d has ended after MPI_Finalize, but others wait for it in "
                         "MPI_Session_init or in their next program; all ranks must start MPI "
                         "equally often",
                         job == jobs ? "" : "spawned ", job->ended_rank);
}

void mep_restart_rank_joined(int number, int size)
{
    struct job *job = find_job(number);
    job->restarting = (job->restarting + 1) % size;
    end_if_stuck(job);
}

void mep_restart_rank_ended(int number, int rank, int wait_status)
{
    struct job *job = find_job(number);
    job->ended_rank = rank;
    job->exit_status = WEXITSTATUS(wait_status);
    end_if_stuck(job);
}
