/* Prints facts about the job as "name=value" lines, for scripts that vary the settings.
 * With the argument "serialized" it asks for MPI_THREAD_SERIALIZED. */
#include "../endpoint.h"
#include <omp.h>
#include <signal.h>

static bool is_mapped(const char *library)
{
    char line[4096];
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    expect(maps != NULL, true);
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, library) != NULL;
    fclose(maps);
    return found;
}

static void print(const char *name, long long value)
{
    if (rank == 0 && value == ABSENT)
        printf("%s=absent\n", name);
    else if (rank == 0)
        printf("%s=%lld\n", name, value);
}

static void print_endpoint_with_key(const char *key)
{
    MPI_Comm comm = duplicate_with(key, "5");
    print(key, reported(comm, "mep_endpoint"));
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    bool serialized = argc > 1 && strcmp(argv[1], "serialized") == 0;
    start(serialized ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE);
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        expect_working(comm);

    long long numa_node = reported(comm, "mep_endpoint_numa_node");
    print("endpoints", reported(comm, "mep_endpoints"));
    print("endpoint", reported(comm, "mep_endpoint"));
    print("thread", reported(comm, "mep_endpoint_thread"));
    print("placed", numa_node != ABSENT);
    print("fabric_endpoint", reported(comm, "mep_fabric_endpoint"));
    print("libfabric_loaded", is_mapped("/libfabric.so"));
    print("ucx_loaded", is_mapped("/libucp.so"));
    print("signals_taken", signal(SIGSEGV, SIG_DFL) != SIG_DFL);
    MPI_Comm_free(&comm);

    print_endpoint_with_key("thread_id");
    print_endpoint_with_key("my_key");
    return MPI_Finalize();
}
