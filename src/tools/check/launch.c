/* Starts a child in each rank of a communicator, and is their launcher, by PMI-1. What they put is
 * passed among the parents at each barrier. */
#include "check.h"

#include "util/pmi.h"
#include "util/system.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <search.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 1024, OUTPUT_BYTES = 64 << 10, NAP_MS = 10, GRACE_NAPS = 300 };
/* The child's end of its connection. */
enum { CHILD_FD = 3 };

/* What a parent waits for. Where they differ, the highest counts. */
enum event { AT_BARRIER, ENDED, STOPPED, FAILED, TIMED_OUT };

struct child {
    pid_t pid;
    int connection, status;
    uint64_t job, deadline_ns;
    void *values; /* a tree of "KEY VALUE" */
    FILE *puts;   /* since the last barrier */
    char *put_text;
    size_t put_bytes;
};

static char **inherited;
static size_t inherited_count;
enum { OWN_VARIABLES = 3 };

/* A child that saw these would take itself for a rank of the outer job. */
static bool is_launchers(const char *variable)
{
    static const char *const prefixes[] = {"PMI_",  "PMIX_",     "SLURM_",
                                           "HYDI_", "MPI_LOCAL", "MPIR_CVAR_NUM_CLIQUES="};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (!strncmp(variable, prefixes[i], strlen(prefixes[i])))
            return true;
    }
    return false;
}

void launch_prepare(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    inherited = mep_alloc_lines((count + OWN_VARIABLES + 1) * sizeof *inherited);
    for (size_t i = 0; i < count; i++) {
        if (!is_launchers(environ[i]))
            inherited[inherited_count++] = strdup(environ[i]);
    }
}

char *gather_text(MPI_Comm comm, const char *text, bool to_all)
{
    int rank, size, length = (int)strlen(text);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int *lengths = mep_alloc_lines(2 * (size + 1) * sizeof(int)), *starts = lengths + size;
    MPI_Allgather(&length, 1, MPI_INT, lengths, 1, MPI_INT, comm);
    for (int i = 0; i < size; i++)
        starts[i + 1] = starts[i] + lengths[i];
    char *all = mep_alloc_lines(to_all || !rank ? starts[size] + 1 : 1);
    if (to_all)
        MPI_Allgatherv(text, length, MPI_CHAR, all, lengths, starts, MPI_CHAR, comm);
    else
        MPI_Gatherv(text, length, MPI_CHAR, all, lengths, starts, MPI_CHAR, 0, comm);
    free(lengths);
    return all;
}

static int compare_keys(const void *a, const void *b)
{
    size_t length = strcspn(a, " "), other = strcspn(b, " ");
    return length == other ? memcmp(a, b, length) : length < other ? -1 : 1;
}

static void store(struct child *child, const char *pair)
{
    char *copy = strdup(pair), **slot = copy ? tsearch(copy, &child->values, compare_keys) : NULL;
    if (!slot)
        mep_die("mepcheck: out of memory");
    if (*slot != copy)
        free(*slot);
    *slot = copy;
}

static void reply(const struct child *child, const char *command, const char *rest)
{
    char line[2 * LINE_BYTES];
    snprintf(line, sizeof line, "cmd=%s rc=0 %s\n", command, rest);
    mep_pmi_send(child->connection, line);
}

/* Returns whether the child has come to a barrier. */
static bool serve(struct child *child, const char *line)
{
    char command[32] = "", key[LINE_BYTES] = "", text[LINE_BYTES + 32];
    mep_pmi_value(line, "cmd", command, sizeof command);
    mep_pmi_value(line, "key", key, sizeof key);
    const char *value = strstr(line, " value=");
    char **pair = tfind(key, &child->values, compare_keys);
    if (!strcmp(command, "init")) {
        reply(child, "response_to_init", "pmi_version=1 pmi_subversion=1");
    } else if (!strcmp(command, "get_maxes")) {
        reply(child, "maxes", "kvsname_max=256 keylen_max=64 vallen_max=1024");
    } else if (!strcmp(command, "get_appnum")) {
        reply(child, "appnum", "appnum=0");
    } else if (!strcmp(command, "get_universe_size")) {
        reply(child, "universe_size", "size=-1");
    } else if (!strcmp(command, "get_my_kvsname")) {
        snprintf(text, sizeof text, "kvsname=check%" PRIx64, child->job);
        reply(child, "my_kvsname", text);
    } else if (!strcmp(command, "put") && value) {
        fprintf(child->puts, "%s%s\n", key, value);
        reply(child, "put_result", "msg=success");
    } else if (!strcmp(command, "get") && pair) {
        reply(child, "get_result", *pair + strlen(key) + 1);
    } else if (!strcmp(command, "get")) {
        mep_pmi_send(child->connection, "cmd=get_result rc=-1 msg=unknown_key\n");
    } else if (!strcmp(command, "finalize")) {
        reply(child, "finalize_ack", "");
    } else if (strcmp(command, "barrier_in") != 0) {
        /* It has asked to abort, and has said why. */
        kill(child->pid, SIGKILL);
    }
    return !strcmp(command, "barrier_in");
}

static bool has_ended(struct child *child)
{
    if (child->pid > 0 && waitpid(child->pid, &child->status, WNOHANG))
        child->pid = 0;
    return !child->pid;
}

/* `news` is that of the rank before, so that a child does not wait long for one that has died. */
static enum event await_event(struct child *child, MPI_Request *request, const int *news)
{
    for (int has_news; !has_ended(child);) {
        MPI_Test(request, &has_news, MPI_STATUS_IGNORE);
        if (has_news && *news >= STOPPED)
            return STOPPED;
        if (mep_now_ns() > child->deadline_ns)
            return TIMED_OUT;
        if (poll(&(struct pollfd){child->connection, POLLIN, 0}, 1, NAP_MS) <= 0)
            continue;
        char *lines = mep_pmi_receive(child->connection), *rest = lines;
        bool is_at_barrier = false;
        if (!lines)
            poll(NULL, 0, 1);
        while (rest)
            is_at_barrier |= serve(child, strsep(&rest, "\n"));
        free(lines);
        if (is_at_barrier)
            return AT_BARRIER;
    }
    return child->status ? FAILED : ENDED;
}

static void open_puts(struct child *child)
{
    if (!(child->puts = open_memstream(&child->put_text, &child->put_bytes)))
        mep_die("mepcheck: out of memory");
}

static void pass_barrier(struct child *child, MPI_Comm comm)
{
    fclose(child->puts);
    char *all = gather_text(comm, child->put_text, true), *rest;
    for (char *pair = strtok_r(all, "\n", &rest); pair; pair = strtok_r(NULL, "\n", &rest))
        store(child, pair);
    free(all);
    free(child->put_text);
    open_puts(child);
    reply(child, "barrier_out", "");
}

static enum event follow(struct child *child, MPI_Comm comm, int rank, int size)
{
    for (;;) {
        int news = AT_BARRIER, worst;
        MPI_Request request;
        MPI_Irecv(&news, 1, MPI_INT, (rank + size - 1) % size, 0, comm, &request);
        int own = await_event(child, &request, &news);
        MPI_Send(&own, 1, MPI_INT, (rank + 1) % size, 0, comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(&own, &worst, 1, MPI_INT, MPI_MAX, comm);
        if (worst != AT_BARRIER)
            return own == AT_BARRIER ? STOPPED : own;
        pass_barrier(child, comm);
    }
}

static void start(struct child *child, int rank, int size, char *const arguments[], int output)
{
    char own[OWN_VARIABLES][32], program[PATH_MAX] = "";
    snprintf(own[0], sizeof own[0], "PMI_FD=%d", CHILD_FD);
    snprintf(own[1], sizeof own[1], "PMI_RANK=%d", rank);
    snprintf(own[2], sizeof own[2], "PMI_SIZE=%d", size);
    for (int i = 0; i < OWN_VARIABLES; i++)
        inherited[inherited_count + i] = own[i];
    int ends[2];
    if (output < 0 || !realpath("/proc/self/exe", program) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        mep_die("mepcheck: cannot prepare a trial: %s", strerror(errno));
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, ends[1], CHILD_FD);
    int error = posix_spawn(&child->pid, program, &files, NULL, arguments, inherited);
    posix_spawn_file_actions_destroy(&files);
    memset(inherited + inherited_count, 0, OWN_VARIABLES * sizeof *inherited);
    close(ends[1]);
    child->connection = ends[0];
    if (error) {
        dprintf(output, "cannot start %s: %s\n", program, strerror(error));
        child->pid = 0;
        child->status = W_EXITCODE(1, 0);
    }
}

/* One that is stuck in a driver is left behind. */
static void stop(struct child *child)
{
    if (!has_ended(child))
        kill(child->pid, SIGKILL);
    for (int naps = 0; naps < GRACE_NAPS && !has_ended(child); naps++)
        poll(NULL, 0, NAP_MS);
    close(child->connection);
    fclose(child->puts);
    free(child->put_text);
    tdestroy(child->values, free);
}

struct outcome launch(MPI_Comm comm, bool apart, const char *path, int threads,
                      const struct options *options)
{
    int rank, size, output = memfd_create("mepcheck", MFD_CLOEXEC);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    struct child child = {.job = mep_random()};
    MPI_Bcast(&child.job, 1, MPI_UINT64_T, 0, comm);
    child.deadline_ns = mep_now_ns() + options->timeout_s * MEP_SECOND_NS;
    char numbers[3][16], mapping[80];
    snprintf(mapping, sizeof mapping, "PMI_process_mapping value=(vector,(0,%d,%d))",
             apart ? size : 1, apart ? 1 : size);
    store(&child, mapping);
    open_puts(&child);
    snprintf(numbers[0], sizeof numbers[0], "%d", threads);
    snprintf(numbers[1], sizeof numbers[1], "%d", options->time_ms);
    snprintf(numbers[2], sizeof numbers[2], "%d", options->timeout_s);
    start(&child, rank, size,
          (char *[]){"mepcheck", CHILD_OPTION, (char *)path, numbers[0], numbers[1], numbers[2],
                     NULL},
          output);

    enum event event = follow(&child, comm, rank, size);
    stop(&child);
    if (event == FAILED && WIFSIGNALED(child.status))
        dprintf(output, "it has ended by a signal: %s\n", strsignal(WTERMSIG(child.status)));
    struct outcome outcome = {.result = event == ENDED    ? RESULT_OK
                                        : event == FAILED ? RESULT_FAILED
                                                          : RESULT_HUNG,
                              .was_stopped = event == STOPPED,
                              .output = mep_alloc_lines(OUTPUT_BYTES + 1)};
    if (pread(output, outcome.output, OUTPUT_BYTES, 0) < 0)
        mep_die("mepcheck: cannot read a trial's output: %s", strerror(errno));
    close(output);
    return outcome;
}
