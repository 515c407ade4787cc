#include "pm/hydra/keeper.h"

#include "pm/hydra/mep_hydra.h"
#include "util/parse.h"
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns whether there was any. A child's number cannot be reused before we have reaped it. */
static bool kill_children(void)
{
    bool found = false;
    DIR *processes = opendir("/proc");
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)mep_parse_count(entry->d_name);
        siginfo_t unused;
        if (pid > 0 && !waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT))
            found |= !kill(pid, SIGKILL);
    }
    if (processes)
        closedir(processes);
    return found;
}

/* The orphans of each generation come to us. */
static void sweep(void)
{
    while (kill_children()) {
        wait(NULL);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
}

static _Noreturn void keep(pid_t proxy)
{
    /* Whoever kills the proxies by name must not kill their keepers. */
    prctl(PR_SET_NAME, "mep-keeper");
    /* mpirun is to see this close when the proxy ends. */
    if (getenv("HYDI_CONTROL_FD"))
        close((int)mep_parse_count(getenv("HYDI_CONTROL_FD")));
    int status = 0;
    for (pid_t ended = 0; ended != proxy && ended >= 0;)
        ended = wait(&status);
    if (status)
        sweep();
    if (WIFSIGNALED(status))
        exit(128 + WTERMSIG(status));
    /* mpirun knows of that, and srun would report it again. */
    exit(WEXITSTATUS(status) == MEP_PROXY_CUT_SHORT ? 0 : WEXITSTATUS(status));
}

void mep_keeper_start(void)
{
    /* A batch system signals all of a job's processes. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t proxy = fork();
    if (proxy > 0)
        keep(proxy);
    if (!proxy)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
