/* How a job that has failed ends. The ranks are killed at once, but mpirun stays a moment to pass
 * on what they wrote, so that its own line comes last. */
#include "pm/hydra/mep_hydra.h"
#include "util/message.h"
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the proxies to answer. */
enum { GRACE_S = 2 };

struct verdict {
    int status;
    struct mep_problem cause;
};

static struct mep_verdict_means hydra;
static struct verdict given;
static bool is_given, mpi_began;
/* The first rank to end before MPI_Init. That is no failure unless another calls it. */
static struct verdict absent;
static char last_line[sizeof "MEP: \n" + MEP_MESSAGE_BYTES];

void mep_verdict_start(struct mep_verdict_means means)
{
    hydra = means;
}

bool mep_verdict_is_given(void)
{
    return is_given;
}

/* Also a signal handler, so it leaves stdio alone. */
static void pronounce(int signal_number)
{
    if (signal_number)
        hydra.end_launchers(true);
    ssize_t written = write(STDERR_FILENO, last_line, strlen(last_line));
    (void)written;
    _exit(given.status);
}

static void conclude(void)
{
    fflush(stdout);
    hydra.end_launchers(false);
    alarm(0);
    pronounce(0);
}

static void give(const struct verdict *verdict)
{
    if (is_given)
        return;
    is_given = true;
    given = *verdict;
    if (given.cause.text[0])
        snprintf(last_line, sizeof last_line, "MEP: %s\n", given.cause.text);
    /* What Hydra would say from here on is about the consequences. The ranks' lines bypass this. */
    FILE *nowhere = fopen("/dev/null", "we");
    stderr = nowhere ? nowhere : stderr;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGALRM, pronounce);
    alarm(GRACE_S);
    atexit(conclude);
    hydra.kill_ranks();
}

void mep_verdict_give(int status, const char *format, ...)
{
    struct verdict verdict = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict.cause.text, sizeof verdict.cause.text, format, arguments);
    va_end(arguments);
    give(&verdict);
}

static void give_if_stuck(void)
{
    if (mpi_began && absent.status && !hydra.go_on)
        give(&absent);
}

void mep_verdict_mpi_began(void)
{
    mpi_began = true;
    give_if_stuck();
}

static struct verdict judge(bool spawned, int rank, const char *host, enum mep_stage stage,
                            int wait_status)
{
    struct verdict verdict = {.status = 1};
    char who[MEP_MESSAGE_BYTES / 2];
    snprintf(who, sizeof who, "%srank %d on %.200s", spawned ? "spawned " : "", rank, host);
    if (wait_status == MEP_STILL_RUNS) {
        mep_problem_set(&verdict.cause, 0, "%s has left the job without calling MPI_Finalize", who);
    } else if (WIFSIGNALED(wait_status)) {
        /* As Hydra has it: the signal, plus 128 with a core dump. */
        verdict.status = wait_status;
        mep_problem_set(&verdict.cause, 0, "%s was killed by signal %d (%s)%s", who,
                        WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)),
                        stage == MEP_AFTER_MPI ? " after MPI_Finalize" : "");
    } else {
        static const char *const when[] = {
            [MEP_BEFORE_MPI] = "before MPI_Init, where the others wait for it",
            [MEP_IN_MPI] = "without calling MPI_Finalize",
            [MEP_AFTER_MPI] = "in MPI_Init"}; /* a later exit is no failure */
        verdict.status = wait_status ? WEXITSTATUS(wait_status) : 1;
        mep_problem_set(&verdict.cause, 0, "%s exited with status %d %s", who,
                        WEXITSTATUS(wait_status), when[stage]);
    }
    return verdict;
}

const char *mep_verdict_describe(bool spawned, int rank, const char *host, enum mep_stage stage,
                                 int wait_status)
{
    static struct verdict verdict;
    verdict = judge(spawned, rank, host, stage, wait_status);
    return verdict.cause.text;
}

void mep_verdict_rank_ended(bool spawned, int rank, const char *host, enum mep_stage stage,
                            int wait_status)
{
    struct verdict verdict = judge(spawned, rank, host, stage, wait_status);
    if (mep_rank_has_failed(stage, wait_status)) {
        if (hydra.go_on)
            mep_say("%s", verdict.cause.text);
        else
            give(&verdict);
    } else if (stage == MEP_BEFORE_MPI && !absent.status) {
        absent = verdict;
        give_if_stuck();
    }
}

bool mep_rank_has_failed(enum mep_stage stage, int wait_status)
{
    return stage == MEP_IN_MPI || WIFSIGNALED(wait_status);
}
