/* Gives a rank of srun the process that src/pm/watchdog.c describes. */
#include "adapter/pmi.h"
#include "util/pmi.h"
#include "util/pmix.h"
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int watchdog = -1;

void mep_watchdog_start(int launcher)
{
    char path[PATH_MAX];
    int ends[2], error;
    mep_path_from_library(MEP_LIB_TO_LIBEXEC "/watchdog", path);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
        error = errno;
    } else {
        pid_t starter;
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
        if (launcher >= 0)
            posix_spawn_file_actions_adddup2(&files, launcher, STDOUT_FILENO);
        error = posix_spawn(&starter, path, &files, NULL,
                            (char *[]){path, launcher < 0 ? "pmix" : NULL, NULL}, environ);
        posix_spawn_file_actions_destroy(&files);
        close(ends[1]);
        watchdog = ends[0];
        if (!error)
            TEMP_FAILURE_RETRY(waitpid(starter, NULL, 0));
        /* It tells when it has connected. */
        if (!error && launcher < 0 && TEMP_FAILURE_RETRY(read(watchdog, &(char){0}, 1)) != 1)
            error = ENOTCONN;
    }
    if (error)
        mep_say("warning: the job will not end if this rank dies: cannot run %.300s: %s", path,
                strerror(error));
}

void mep_watchdog_stop(void)
{
    if (watchdog < 0)
        return;
    mep_pmi_send(watchdog, "\n");
    /* Slurm would take its end for a rank's death, if it had not left PMIx by the step's end. */
    if (mep_pmix_job())
        free(mep_pmi_receive(watchdog));
    close(watchdog);
    watchdog = -1;
}
