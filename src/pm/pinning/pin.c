/* The shim: pins one rank and becomes its program, so that the OpenMP runtime starts within the
 * right CPUs. It needs nothing but the C library, to start fast. */
#include "pm/cli/program.h"
#include "pm/cli/request.h"
#include "pm/hydra/mep_hydra.h"
#include "pm/pinning/domain.h"
#include "pm/pinning/identity.h"
#include "util/cpus.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct mep_machine machine;
static struct mep_problem problem;
static char host[HOST_NAME_MAX + 1];
static int exec_pipe = -1;

static void hold_exec_pipe(void)
{
    const char *ends = getenv(MEP_EXEC_PIPE_VARIABLE);
    int reader;
    if (ends && sscanf(ends, "%d,%d", &exec_pipe, &reader) == 2) {
        fcntl(exec_pipe, F_SETFD, FD_CLOEXEC);
        close(reader);
    }
    unsetenv(MEP_EXEC_PIPE_VARIABLE);
}

/* Hydra would leave the other ranks waiting for this one. */
static _Noreturn void end_job(int rank, int status)
{
    mep_say("rank %d on %s: %s", rank, host, problem.text);
    close(exec_pipe);
    if (mep_identity_number("PMI_FD") >= 0) {
        dprintf(mep_identity_number("PMI_FD"), "cmd=abort exitcode=%d\n", status);
        sleep(5);
    }
    exit(status);
}

static bool take_machine(void)
{
    int file = mep_identity_number(MEP_MACHINE_VARIABLE);
    unsetenv(MEP_MACHINE_VARIABLE);
    return file >= 0 && pread(file, &machine, sizeof machine, 0) > 0 && !close(file);
}

static struct mep_seat seat_of(const struct mep_pin_request *request, int rank)
{
    struct mep_seat seat = {mep_identity_number("MPI_LOCALRANKID"),
                            mep_identity_number("MPI_LOCALNRANKS"), request->most_threads};
    int first, index, count, length;
    for (const char *entry = request->seats;
         sscanf(entry, "%d:%d:%d,%n", &first, &index, &count, &length) == 3; entry += length) {
        if (first != rank - seat.index)
            continue;
        seat.index += index, seat.count = count;
        setenv("MPI_LOCALRANKID", mep_keep_text("%d", seat.index), 1);
        setenv("MPI_LOCALNRANKS", mep_keep_text("%d", seat.count), 1);
        break;
    }
    return seat;
}

/* Marks one CPU of the domain as taken, unless other ranks have taken them all. The mark is the
 * name of a socket that accepts nothing, since the kernel removes that however the rank ends. */
static bool claim_cpu(const struct mep_mask *domain)
{
    int claim = socket(AF_UNIX, SOCK_STREAM, 0);
    if (claim < 0)
        return true;
    for (int i = 0; i < machine.count; i++) {
        int cpu = machine.cpus[i].ids[MEP_LEVEL_CPU];
        if (!mep_mask_has(domain, cpu))
            continue;
        struct sockaddr_un name = {.sun_family = AF_UNIX};
        int length = 1 + snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "mep-cpu-%d", cpu);
        if (!bind(claim, (struct sockaddr *)&name, sizeof name.sun_family + length) ||
            errno != EADDRINUSE)
            return true;
    }
    close(claim);
    return false;
}

static int pin(const struct mep_pin_request *request, struct mep_seat seat, int rank)
{
    struct mep_mask domain;
    int allowed = machine.count;
    if ((*request->within && mep_machine_restrict(&machine, request->within, &problem)) ||
        (*request->excluded && mep_machine_exclude(&machine, request->excluded, &problem)) ||
        mep_domain_find(&machine, &request->pinning, seat, &domain, &problem))
        return -EINVAL;
    if (rank == request->busiest &&
        mep_domains_are_crowded(&machine, &request->pinning, seat, request->own_threads, &problem))
        mep_say("%s", problem.text);
    if (mep_mask_count(&domain) == allowed)
        return 0;
    /* Several jobs may together have more ranks than CPUs, and the kernel then balances better. */
    if (!claim_cpu(&domain) && request->gives_way) {
        setenv(MEP_GAVE_WAY_VARIABLE, "1", 1);
        return 0;
    }
    if (sched_setaffinity(0, sizeof domain, (cpu_set_t *)&domain) && !request->gives_way)
        return mep_problem_set(&problem, -errno, "cannot pin to CPUs %.400s: %s",
                               mep_mask_text(&domain), strerror(errno));
    return 0;
}

int main(int argc, char **argv)
{
    struct mep_pin_request request;
    struct mep_mask bound;
    if (argc < 2 + MEP_PIN_REQUEST_WORDS || !mep_pin_request_read(&request, argv + 1)) {
        mep_say("%s is for mpirun to start", argv[0]);
        return 1;
    }
    int rank = mep_identity_rank(), status = 1;
    struct mep_seat seat = seat_of(&request, rank);
    hold_exec_pipe();
    unsetenv(MEP_GAVE_WAY_VARIABLE);
    mep_identity_publish(request.ranks);
    gethostname(host, sizeof host - 1);
    const char *refused = getenv(MEP_REFUSED_CPUS_VARIABLE);
    if (refused) {
        mep_problem_set(&problem, 0, "cannot pin to CPUs '%.400s' of -bind-to user:", refused);
        end_job(rank, status);
    }
    if (take_machine() && !getenv("HYDRA_USER_PROVIDED_BINDING") && pin(&request, seat, rank))
        end_job(rank, status);
    if (request.reports && !sched_getaffinity(0, sizeof bound, (cpu_set_t *)&bound))
        mep_say("rank %d runs on %s, CPUs %s", rank, host, mep_mask_text(&bound));
    if (request.umask >= 0)
        umask(request.umask);

    argv += 1 + MEP_PIN_REQUEST_WORDS;
    const char *file = mep_program_find(argv[0], getenv("PATH"), NULL, &status, &problem);
    end_job(rank, file ? mep_program_become(file, argv, &problem) : status);
}
