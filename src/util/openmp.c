#include "util/openmp.h"

#include <dlfcn.h>
#include <stddef.h>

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
