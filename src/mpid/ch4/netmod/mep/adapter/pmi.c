/* The connection to the launcher, and the names that it keeps for MPI_Publish_name. */
#include "adapter/pmi.h"

#include "adapter/adapter.h"
#include "mep_launch.h"
#include "mep_restart.h"
#include "util/auth.h"
#include "util/launcher.h"
#include "util/pmi.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sys/socket.h>

/* Of the name of a job that MEP's Hydra has started. */
#define JOB_PREFIX "mep_"

/* PMI-1 promises no more. */
enum { MAX_FOREIGN_LINE_BYTES = 1024 };
enum { CHALLENGE_MS = 2000 };

static pthread_mutex_t line_lock = PTHREAD_MUTEX_INITIALIZER;
static int inherited = -1;
/* For a session after MPI_Finalize, or the next program of the rank's script. */
static bool is_kept, is_taken_back;

int mep_hook_pmi_prove(int connection, int attempt)
{
    const char *secret = getenv(MEP_PMI_SECRET_VARIABLE);
    /* Only MEP's launcher speaks first. */
    if (!secret && poll(&(struct pollfd){connection, POLLIN, 0}, 1, CHALLENGE_MS) == 1) {
        mep_say("mpirun asks for " MEP_PMI_SECRET_VARIABLE ", which has not reached this rank: "
                "a wrapper or container must pass it on");
        exit(1);
    }
    int error = secret ? mep_auth_prove(connection, secret, attempt) : 0;
    if (error == -EACCES)
        exit(1);
    if (error)
        close(connection);
    return !error;
}

void mep_hook_pmi_begins(int connection)
{
    inherited = connection;
    /* An MPI program that this rank runs would take its answers. */
    fcntl(connection, F_SETFD, FD_CLOEXEC);
}

int mep_launcher_connection(void)
{
    return inherited;
}

void mep_hook_pmi_lock(void)
{
    pthread_mutex_lock(&line_lock);
}

void mep_hook_pmi_unlock(void)
{
    pthread_mutex_unlock(&line_lock);
}

bool mep_launcher_is_foreign(void)
{
    return inherited >= 0 && strncmp(MPIR_pmi_job_id(), JOB_PREFIX, strlen(JOB_PREFIX)) != 0;
}

/* Only Slurm sets that, but an mpirun inside a step passes it on. */
static bool launcher_is_slurm(void)
{
    return mep_launcher_is_foreign() && getenv("PMI_JOBID");
}

/* The programs of a rank's script share nothing but the connection, so it bears the mark itself:
 * an option that means nothing to a Unix socket. */
int mep_hook_pmi_needs_init(void)
{
    int is_marked = 0;
    getsockopt(inherited, SOL_SOCKET, SO_REUSEADDR, &is_marked, &(socklen_t){sizeof is_marked});
    return !is_marked || !getenv("PMI_JOBID") || !getenv("PMI_FD");
}

/* Slurm answers "cmd=finalize" by hanging up, and does not miss it. */
int mep_hook_pmi_ends_silently(void)
{
    if (!launcher_is_slurm() ||
        setsockopt(inherited, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)))
        return false;
    is_kept = is_taken_back = true;
    return true;
}

int mep_hook_pmi_ends(void)
{
    is_taken_back = !mep_launcher_is_foreign();
    is_kept |= is_taken_back && getenv("PMI_FD");
    return is_kept;
}

int mep_hook_pmi_kept(void)
{
    return is_kept ? inherited : -1;
}

int mep_hook_is_first_program(void)
{
    if (mep_launcher_is_foreign())
        return true;
    char answer[sizeof "0"], *reply = mep_launcher_ask(inherited, "cmd=mep_is_first\n");
    bool is_later =
        reply && mep_pmi_value(reply, "answer", answer, sizeof answer) && answer[0] == '0';
    free(reply);
    return !is_later;
}

bool mep_pmi_can_restart(void)
{
    return inherited < 0 ? !mep_launcher_joins_by_pmix() : is_taken_back;
}

void mep_path_from_library(const char *relative, char path[PATH_MAX])
{
    Dl_info library = {0};
    char real[PATH_MAX];
    bool found = dladdr(&inherited, &library) && realpath(library.dli_fname, real);
    snprintf(path, PATH_MAX, "%s/%s", found ? dirname(real) : "", relative);
}

void mep_launcher_join(void)
{
    /* Other launchers see a rank's death themselves. */
    if (MPIR_Process.size > 1 && launcher_is_slurm())
        mep_watchdog_start(inherited);
}

void mep_launcher_leave(void)
{
    mep_watchdog_stop();
    mep_singleton_finalize();
}

int mep_mpirun_connection(bool *is_own, struct mep_problem *problem)
{
    *is_own = inherited < 0 || mep_launcher_is_foreign();
    return *is_own ? mep_singleton_connection(problem) : inherited;
}

char *mep_launcher_ask(int connection, const char *request)
{
    mep_hook_pmi_lock();
    char *reply = mep_pmi_send(connection, request) ? mep_pmi_receive(connection) : NULL;
    mep_hook_pmi_unlock();
    if (!reply)
        mep_launcher_await_verdict();
    return reply;
}

/* The ranks of a job share names, so those stay with its launcher, whichever that is. Returns the
 * reply, or NULL. */
static char *ask(const char *request)
{
    struct mep_problem problem;
    /* Slurm's server of PMIx has no name service. */
    if (mep_launcher_joins_by_pmix()) {
        mep_say(
            "the names of services are not kept under PMIx; use MEP's mpirun, or srun --mpi=pmi2");
        return NULL;
    }
    if (mep_launcher_is_foreign() && strlen(request) >= MAX_FOREIGN_LINE_BYTES) {
        mep_say("the name of this service is too long for the launcher; use MEP's mpirun");
        return NULL;
    }
    int connection = inherited >= 0 ? inherited : mep_singleton_connection(&problem);
    if (connection < 0)
        mep_say("%s", problem.text);
    return connection < 0 ? NULL : mep_launcher_ask(connection, request);
}

static int serve_name(const char *command, const char *service, const char *port, char *found)
{
    char *request, code[sizeof "0"];
    FILE *line = open_memstream(&request, &(size_t){0});
    if (!line)
        return -ENOMEM;
    fprintf(line, "cmd=%s service=", command);
    mep_pmi_escape(line, service);
    if (port) {
        fputs(" port=", line);
        mep_pmi_escape(line, port);
    }
    putc('\n', line);
    char *reply = fclose(line) ? NULL : ask(request);
    bool done = reply && mep_pmi_value(reply, "rc", code, sizeof code) && code[0] == '0' &&
                (!found || mep_pmi_value(reply, "port", found, MPI_MAX_PORT_NAME));
    free(reply);
    free(request);
    return done ? 0 : -ENOENT;
}

int mep_hook_name_publish(const char *service, const char *port)
{
    return serve_name("publish_name", service, port, NULL);
}

int mep_hook_name_lookup(const char *service, char *port)
{
    return serve_name("lookup_name", service, NULL, port);
}

int mep_hook_name_unpublish(const char *service)
{
    return serve_name("unpublish_name", service, NULL, NULL);
}
