/* A session that begins after MPI_Finalize starts MPI anew, which takes all ranks of the job and a
 * line from each to its proxy. */
#include "pm/mep_hydra.h"
#include "util/descriptor.h"
#include "util/system.h"
#include <sys/socket.h>
#include <unistd.h>

int mep_restart_give_line(int line)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    mep_descriptor_send(line, ends[1]);
    if (ends[1] >= 0)
        close(ends[1]);
    return ends[0];
}

struct job {
    int size, restarted; /* in ranks */
    int ended_rank;      /* or -1 */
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
    if (job->restarted < job->size && job->ended_rank >= 0)
        mep_verdict_give(1,
                         "%srank %d has ended after MPI_Finalize, but others wait for it in "
                         "MPI_Session_init; begin the session on all ranks, or before MPI_Finalize",
                         job == jobs ? "" : "spawned ", job->ended_rank);
}

void mep_restart_rank_joined(int number, int size)
{
    struct job *job = find_job(number);
    job->size = size;
    job->restarted++;
    end_if_stuck(job);
}

void mep_restart_rank_ended(int number, int rank)
{
    struct job *job = find_job(number);
    job->ended_rank = rank;
    end_if_stuck(job);
}
