#include "util/launcher.h"

#include "util/message.h"
#include "util/parse.h"
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define USE_MPIRUN "MEP's mpirun"

/* The first that has started several tasks is named, so one that runs inside another comes before
 * it, and those that have no variables of their own come last. */
static const struct launcher {
    const char *task_variable, *size_variable, *name, *remedy;
} launchers[] = {
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "jsrun", USE_MPIRUN},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", USE_MPIRUN},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MVAPICH's mpirun_rsh", USE_MPIRUN},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "Flux", "flux run -o pmi=simple"},
    {"PALS_RANKID", "PALS_LOCAL_SIZE", "PALS", USE_MPIRUN},
    {"ALPS_APP_PE", "PMI_SIZE", "aprun", USE_MPIRUN},
    {"MP_CHILD", "MP_PROCS", "poe", USE_MPIRUN},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "srun", "srun --mpi=pmix or --mpi=pmi2, or mpirun"},
    {"PMIX_RANK", "PMIX_SIZE", "a launcher that sets PMIX_RANK but not PMIX_NAMESPACE", USE_MPIRUN},
    {"PMI_RANK", "PMI_SIZE", "a launcher that sets neither PMI_FD nor PMI_PORT", USE_MPIRUN},
};

static atomic_bool adopted;

static int64_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? mep_parse_count(text) : -1;
}

static bool offers_pmi1(void)
{
    return getenv("PMI_FD") || getenv("PMI_PORT");
}

/* An mpirun that such a launcher has started passes its variables on. */
bool mep_launcher_offers_pmix(void)
{
    return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK") && !offers_pmi1();
}

bool mep_launcher_speaks_pmi(void)
{
    return offers_pmi1() || mep_launcher_offers_pmix();
}

void mep_launcher_adopt(void)
{
    adopted = true;
}

void mep_launcher_await_verdict(void)
{
    struct timespec left = {.tv_sec = 3};
    while ((adopted || mep_launcher_speaks_pmi()) && nanosleep(&left, &left))
        continue;
}

bool mep_launcher_has_one_host(void)
{
    /* Where the mpirun that a spawn starts would look, besides Slurm's. */
    static const char *const lists[] = {
        "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE", "LSB_MCPU_HOSTS", "LSB_DJOB_HOSTFILE",
        "LSB_HOSTS",       "PE_HOSTFILE",           "PBS_NODEFILE",   "COBALT_NODEFILE"};
    if (getenv("HYDI_ONE_HOST"))
        return number_in("HYDI_ONE_HOST") == 1;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        if (getenv(lists[i]))
            return false;
    }
    /* The shell of salloc is no task, and may be outside the allocation. */
    if (getenv("SLURM_JOB_NODELIST") || getenv("SLURM_NODELIST"))
        return number_in("SLURM_JOB_NUM_NODES") == 1 && getenv("SLURM_PROCID");
    return !mep_launcher_speaks_pmi();
}

static void check_connection(int descriptor)
{
    struct stat file;
    struct pollfd connection = {.fd = descriptor};
    if (fstat(descriptor, &file) || !S_ISSOCK(file.st_mode)) {
        mep_say("the connection to the launcher (PMI_FD) is closed: if a wrapper closes it, use "
                "mpirun -pmi-port; if a rank has started this program, give it its own mpirun");
        exit(1);
    }
    if (poll(&connection, 1, 0) == 1 && connection.revents & POLLHUP) {
        mep_say("the launcher has hung up on this rank; to run a second MPI program in it, use "
                "MEP's mpirun");
        exit(1);
    }
}

/* Returns 1 if the launcher has started only this task, 2 for more, 0 if it has started none, and
 * -1 if it does not say. */
static int tasks_of(const struct launcher *launcher)
{
    /* MEP's mpirun sets these too, for wrapper scripts. */
    if (strstr(launcher->task_variable, "_COMM_WORLD_") && getenv("MPI_LOCALRANKID"))
        return 0;
    int64_t task = number_in(launcher->task_variable), size = number_in(launcher->size_variable);
    if (task)
        return task < 0 ? 0 : 2;
    /* A batch script is task 0 of no step. srun --pty gives a shell to one task of many. */
    if (!strcmp(launcher->name, "srun") && (size < 0 || getenv("SLURM_PTY_PORT")))
        return 0;
    return size > 1 ? 2 : (int)size;
}

/* Returns the launcher that may have started other tasks beside this one, or NULL. */
static const struct launcher *find_company(void)
{
    const struct launcher *silent = NULL;
    bool is_alone = false;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        int tasks = tasks_of(&launchers[i]);
        if (tasks > 1)
            return &launchers[i];
        if (tasks < 0 && !silent)
            silent = &launchers[i];
        is_alone |= tasks == 1;
    }
    return is_alone ? NULL : silent;
}

bool mep_launcher_has_one_task(void)
{
    return !find_company();
}

void mep_launcher_check(void)
{
    if (getenv("PMI_FD"))
        check_connection((int)number_in("PMI_FD"));
    const struct launcher *launcher = mep_launcher_speaks_pmi() ? NULL : find_company();
    if (!launcher)
        return;
    /* Every task says it, since the launcher may kill the others when the first has failed. */
    mep_say("MEP cannot join the tasks of %s into one job: use %s; for jobs of one rank each, put "
            "'mpirun -launcher fork -n 1' before the program",
            launcher->name, launcher->remedy);
    exit(1);
}
