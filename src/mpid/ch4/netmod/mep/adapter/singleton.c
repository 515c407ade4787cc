/* The mpirun that a process starts for its spawns if MEP's has not started it. The two then end
 * together, as a rank and its mpirun do. */
#include "adapter/pmi.h"
#include "util/launcher.h"
#include "util/pmi.h"
#include "util/system.h"
#include "util/thread.h"
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int connection = -1;
static pid_t mpirun, parent; /* a forked child is another */
static pthread_t watcher;
static _Atomic pid_t needed; /* mpirun, until MPI_Finalize or the exit */

static char **environment_for_mpirun(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **variables = mep_alloc((count + 2) * sizeof *variables);
    for (size_t i = 0; i < count; i++)
        variables[i] = environ[i];
    variables[count] = MEP_PARENT_VARIABLE "=1";
    variables[count + 1] = NULL;
    return variables;
}

/* Returns an errno. mpirun gets a session of its own, so that Ctrl-C is for the parent to handle.
 */
static int run_mpirun(char *path, int its_end)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, its_end, MEP_PARENT_CONNECTION);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    char **variables = environment_for_mpirun();
    /* The command needs a program, which is never run. */
    int error = posix_spawn(&mpirun, path, &files, &attributes,
                            (char *[]){path, "-n", "1", path, NULL}, variables);
    free(variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* mpirun ends before its parent only if a spawned job has failed, and has said so. */
static void *watch(void *unused)
{
    int status = W_EXITCODE(1, 0);
    pid_t watched = mpirun;
    waitpid(watched, &status, 0);
    if (needed == watched)
        _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    return unused;
}

/* A program without standard streams must not find the connection in their place. */
static int move_up(int descriptor)
{
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, MEP_PARENT_CONNECTION + 1);
    close(descriptor);
    return moved;
}

/* Returns 0 or -1. */
static int await_mpirun(int own_end, struct mep_problem *problem)
{
    char *greeting = mep_pmi_receive(own_end);
    bool is_ready = greeting != NULL;
    free(greeting);
    needed = mpirun;
    int error = is_ready ? mep_thread_start(&watcher, watch, NULL) : 0;
    if (is_ready && !error)
        return 0;
    needed = 0;
    shutdown(own_end, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(mpirun, NULL, 0));
    return mep_problem_set(problem, -1, "cannot start mpirun: %s",
                           error ? strerror(error) : "it has refused its settings");
}

int mep_singleton_connection(struct mep_problem *problem)
{
    char path[PATH_MAX];
    int ends[2];
    if (needed)
        return connection;
    /* A session after MPI_Finalize needs another mpirun. The first ends with its jobs. */
    if (connection >= 0) {
        close(connection);
        pthread_detach(watcher);
        connection = -1;
        parent = 0;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return mep_problem_set(problem, -1, "cannot start mpirun: %s", strerror(errno));
    int own_end = move_up(ends[0]), its_end = move_up(ends[1]);
    /* The one in PATH may be another MPI's. */
    mep_path_from_library(MEP_LIB_TO_BIN "/mpirun", path);
    int error = own_end < 0 || its_end < 0 ? EMFILE : run_mpirun(path, its_end);
    close(its_end);
    if (error)
        mep_problem_set(problem, 0, "cannot run %.400s: %s", path, strerror(error));
    if (error || await_mpirun(own_end, problem)) {
        close(own_end);
        return -1;
    }
    parent = getpid();
    mep_launcher_adopt();
    return connection = own_end;
}

void mep_singleton_finalize(void)
{
    if (atomic_exchange(&needed, 0))
        mep_pmi_send(connection, "cmd=finalize\n");
}

/* After the handlers of atexit, one of which may finalize. If none has, mpirun now kills the
 * spawned jobs. Otherwise they run to their end, and their output comes before the shell's prompt.
 */
__attribute__((destructor)) static void await_children(void)
{
    if (parent != getpid())
        return;
    needed = 0;
    shutdown(connection, SHUT_WR);
    pthread_join(watcher, NULL);
}
