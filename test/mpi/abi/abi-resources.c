/* MPI_Get_hw_resource_info follows the binding, and its keys guide MPI_Comm_split_type.
 * ranks: 2
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_setaffinity */
#include "../../support/raised.h"
#include <dirent.h>
#include <sched.h>

/* A process is wherever any of its threads may run. */
static void bind_process(const cpu_set_t *cpus)
{
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; threads && (thread = readdir(threads));)
        expect(sched_setaffinity(atoi(thread->d_name), sizeof *cpus, cpus), 0);
    expect(threads && closedir(threads) == 0, true);
}

static void bind_to_nth(const cpu_set_t *allowed, int nth)
{
    cpu_set_t one;
    int cpu = -1;
    while (nth >= 0)
        nth -= CPU_ISSET(++cpu, allowed) != 0;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    bind_process(&one);
}

static bool is_confined_to(const char *resource)
{
    MPI_Info info;
    char value[8];
    int found;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get(info, resource, sizeof value - 1, value, &found);
    expect(found, true);
    MPI_Info_free(&info);
    return strcmp(value, "true") == 0;
}

/* 0 for MPI_COMM_NULL. */
static int split_size(MPI_Comm comm, int type, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Comm part;
    int members = 0;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_split_type(comm, type, 0, info, &part);
    MPI_Info_free(&info);
    if (part != MPI_COMM_NULL) {
        MPI_Comm_size(part, &members);
        MPI_Comm_free(&part);
    }
    return members;
}

static void expect_sharing(const char *resource, int members)
{
    expect(
        split_size(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_hw_resource_type", resource),
        members);
    expect(split_size(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", resource),
           members);
}

static void hardware(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    bind_to_nth(&allowed, 0);
    expect(is_confined_to("hwloc://PU") && is_confined_to("hwloc://NUMANode"), true);
    expect_sharing("hwloc://PU", 2);
    expect_sharing("mpi_shared_memory", 2);
    expect_sharing("hwloc://Nothing", 0);
    if (CPU_COUNT(&allowed) > 1) {
        bind_to_nth(&allowed, rank);
        expect_sharing("hwloc://PU", 1);
        expect_sharing("hwloc://Machine", 2);
        if (rank == 1)
            bind_process(&allowed);
        expect(is_confined_to("hwloc://PU"), rank == 0);
        expect_sharing("hwloc://PU", rank == 0);
    }
    bind_process(&allowed);
}

static void process_sets(void)
{
    const int type = MPI_COMM_TYPE_RESOURCE_GUIDED;
    MPI_Session session;
    MPI_Group all;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, "sets", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    expect(split_size(comm, type, "mpi_pset_name", "mpi://WORLD"), 2);
    expect(split_size(comm, type, "mpi_pset_name", "mpi://SELF"), 1);
    expect(split_size(comm, type, "mpi_pset_name", "mpi://NOTHING"), 0);
    expect(split_size(MPI_COMM_WORLD, type, "mpi_pset_name", "mpi://WORLD"), 0);
    expect(split_size(comm, type, "unknown", "key"), 0);
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    hardware();
    process_sets();
    /* MPICH 4.0's number for a neighbourhood, and today's. */
    for (int type = 4; type <= MPIX_COMM_TYPE_NEIGHBORHOOD; type++)
        expect(split_size(MPI_COMM_WORLD, type, "nbhd_common_dirname", "."), 2);
    note_errors_of(MPI_COMM_SELF);
    expect_raised(MPI_Get_hw_resource_info(NULL), MPI_ERR_ARG, MPI_COMM_SELF);
    return MPI_Finalize();
}
