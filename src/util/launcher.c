#include "util/launcher.h"

#include "util/message.h"
#include "util/parse.h"
#include <poll.h>
#include <stdlib.h>
#include <time.h>

/* A launcher that runs inside another comes first. */
static const struct {
    const char *task_variable, *size_variable, *name, *remedy;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", "MEP's mpirun"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "srun", "srun --mpi=pmi2, or mpirun"},
    {"PMIX_RANK", NULL, "a launcher that speaks only PMIx", "MEP's mpirun"},
};

bool mep_launcher_speaks_pmi(void)
{
    return getenv("PMI_FD") || getenv("PMI_PORT");
}

void mep_launcher_await_verdict(void)
{
    struct timespec left = {.tv_sec = 3};
    while (mep_launcher_speaks_pmi() && nanosleep(&left, &left))
        continue;
}

void mep_launcher_check_line(void)
{
    const char *number = getenv("PMI_FD");
    struct pollfd line = {.fd = number ? (int)mep_parse_count(number) : -1};
    if (poll(&line, 1, 0) == 1 && line.revents & POLLHUP) {
        mep_say("the launcher has hung up on this rank; a rank can run only one MPI program, so "
                "give each its own mpirun");
        exit(1);
    }
}

void mep_launcher_check(void)
{
    if (mep_launcher_speaks_pmi())
        return;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        const char *task = getenv(launchers[i].task_variable);
        if (!task)
            continue;
        /* Without a size, task 1 is the first to know that it has company. */
        const char *size = launchers[i].size_variable ? getenv(launchers[i].size_variable) : NULL;
        if (size ? !mep_parse_count(task) && mep_parse_count(size) > 1 : mep_parse_count(task) == 1)
            mep_say("warning: %s has started the tasks without PMI, so each is an MPI job of size "
                    "1; for one job, use %s",
                    launchers[i].name, launchers[i].remedy);
        return;
    }
}
