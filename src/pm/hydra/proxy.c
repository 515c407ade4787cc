/* Stands before Hydra's proxy, once on each host, to give it a keeper and to load the
 * topology for all its ranks. */
#include "pm/cli/program.h"
#include "pm/cli/request.h"
#include "pm/hosts/srun.h"
#include "pm/hydra/keeper.h"
#include "pm/pinning/machine.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct mep_machine machine;

static int offer_machine(struct mep_problem *problem)
{
    int error = mep_machine_load(&machine, false, problem);
    if (error)
        return error;
    ssize_t bytes = (char *)&machine.cpus[machine.count] - (char *)&machine;
    int file = mep_file_to_hand_on();
    if (file < 0 || write(file, &machine, bytes) != bytes)
        return mep_problem_set(problem, -EIO, "cannot pass the topology on: %s", strerror(errno));
    return setenv(MEP_MACHINE_VARIABLE, mep_keep_text("%d", file), 1);
}

/* For mep_debugger_await_programs. Like the topology's file, it avoids the standard streams. */
static void offer_exec_pipe(void)
{
    int ends[2];
    if (!pipe2(ends, O_CLOEXEC))
        setenv(MEP_EXEC_PIPE_VARIABLE,
               mep_keep_text("%d,%d", fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1),
                             fcntl(ends[0], F_DUPFD, STDERR_FILENO + 1)),
               1);
}

/* Those have no shim, and are not pinned: their parent has the CPUs. */
static bool serves_spawned_ranks(char **argv)
{
    for (; argv[0] && argv[1]; argv++) {
        if (!strcmp(argv[0], "--pgid"))
            return strcmp(argv[1], "0") != 0;
    }
    return false;
}

int main(int argc, char **argv)
{
    struct mep_problem problem = {""};
    mep_keeper_start();
    if (!serves_spawned_ranks(argv)) {
        offer_exec_pipe();
        if (offer_machine(&problem))
            mep_say("warning: the ranks of a host are not pinned: %s", problem.text);
    }
    /* Under srun, the proxy would take the number of its node for its own. That of its task is
     * right for any order of the hosts. */
    if (argc > 1 && getenv("SLURM_PROCID"))
        argv[argc - 1] = (char *)mep_srun_proxy_id(argv[argc - 1], getenv("SLURM_PROCID"));
    argv[0] = (char *)mep_program_beside(MEP_LIBEXEC_TO_BIN "/hydra_pmi_proxy");
    execv(argv[0], argv);
    mep_say("cannot run %s: %s", argv[0], strerror(errno));
    return 1;
}
