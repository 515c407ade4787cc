#include "util/openmp.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int (*get_max_threads)(void);
static int (*get_ancestor_thread_num)(int level);

bool mep_openmp_attach(void)
{
    get_max_threads = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    get_ancestor_thread_num = (int (*)(int))dlsym(RTLD_DEFAULT, "omp_get_ancestor_thread_num");
    return get_max_threads && get_ancestor_thread_num;
}

int mep_openmp_team_size(void)
{
    return get_max_threads ? get_max_threads() : 0;
}

int mep_openmp_thread(void)
{
    return get_ancestor_thread_num ? get_ancestor_thread_num(1) : -1;
}

int mep_openmp_parse_threads(const char *value)
{
    char *rest = NULL;
    long threads = value ? strtol(value, &rest, 10) : 0;
    /* A list is for nested teams, and starts with the outermost. */
    if (threads <= 0 || !strchr(",", rest[strspn(rest, " \t")]))
        return 0;
    return threads < INT_MAX ? (int)threads : INT_MAX;
}

int mep_openmp_expected_threads(int cpus)
{
    int threads = mep_openmp_parse_threads(getenv("OMP_NUM_THREADS"));
    if (!threads)
        threads = cpus;
    return get_max_threads && threads > 0 ? threads : 1;
}

void mep_openmp_add_places(cpu_set_t *cpus)
{
    int (*count_places)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_num_places");
    int (*count_cpus)(int) = (int (*)(int))dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
    void (*list)(int, int *) = (void (*)(int, int *))dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
    /* GCC's runtime binds the first thread as it is loaded. LLVM's waits for its first call. */
    if (!count_places || !count_cpus || !list || dlsym(RTLD_DEFAULT, "__kmpc_fork_call"))
        return;
    for (int place = 0; place < count_places(); place++) {
        int numbers[CPU_SETSIZE], count = count_cpus(place);
        if (count > CPU_SETSIZE)
            continue;
        list(place, numbers);
        for (int i = 0; i < count; i++)
            CPU_SET(numbers[i], cpus);
    }
}
