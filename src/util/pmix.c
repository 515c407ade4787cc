#include "util/pmix.h"

#include "util/launcher.h"
#include "util/pmix_abi.h"
#include <dlfcn.h>
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LIBRARY "libpmix.so.2"

static struct mep_pmix_calls pmix;
static struct mep_pmix_proc self;
static struct mep_pmix_job job;

#define FIND(library, name) (*(void **)&pmix.name = dlsym(library, "PMIx_" #name))

static bool load(void)
{
    /* Its plugins need its symbols. */
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    return library && FIND(library, Init) && FIND(library, Finalize) && FIND(library, Abort) &&
           FIND(library, Put) && FIND(library, Commit) && FIND(library, Fence_nb) &&
           FIND(library, Get) && FIND(library, Error_string);
}

static void check(int status, const char *call)
{
    if (!status)
        return;
    mep_launcher_await_verdict();
    mep_die("the ranks cannot reach each other through the launcher: %s has failed with %s", call,
            pmix.Error_string(status));
}

static int get(uint32_t rank, const char *key, bool is_optional, struct mep_pmix_value *value)
{
    /* Or else the server would wait for somebody to put it. */
    static const struct mep_pmix_info optional = {"pmix.immediate", 0, {MEP_PMIX_BOOL, {true}}};
    struct mep_pmix_proc owner = self;
    struct mep_pmix_value *found = NULL;
    owner.rank = rank;
    int status = pmix.Get(&owner, key, is_optional ? &optional : NULL, is_optional, &found);
    *value = status || !found ? (struct mep_pmix_value){0} : *found;
    free(found);
    return status;
}

static int number(uint32_t rank, const char *key)
{
    struct mep_pmix_value value;
    get(rank, key, true, &value);
    return value.type == MEP_PMIX_UINT32 ? (int)value.data.uint32 : -1;
}

int mep_pmix_start(struct mep_problem *problem)
{
    if (!load())
        return mep_problem_set(problem, -1,
                               "%.300s; add the directory of the launcher's " LIBRARY
                               " to LD_LIBRARY_PATH, or use MEP's mpirun",
                               dlerror());
    int status = pmix.Init(&self, NULL, 0);
    if (status)
        return mep_problem_set(problem, -1,
                               "PMIx_Init has failed with %s; " LIBRARY
                               " must suit the launcher's, or else use MEP's mpirun",
                               pmix.Error_string(status));
    int size = number(MEP_PMIX_RANK_WILDCARD, "pmix.job.size");
    /* A library that finds no server may make a job of its own. */
    const char *name = getenv("PMIX_NAMESPACE");
    if (size < 1 || self.rank >= (uint32_t)size || !name || strcmp(name, self.nspace) != 0) {
        pmix.Finalize(NULL, 0);
        return mep_problem_set(problem, -1, "its server does not know this job; use MEP's mpirun");
    }
    job = (struct mep_pmix_job){self.nspace, self.rank, size, number(self.rank, "pmix.appnum"),
                                number(MEP_PMIX_RANK_WILDCARD, "pmix.univ.size")};
    return 0;
}

const struct mep_pmix_job *mep_pmix_job(void)
{
    return job.name ? &job : NULL;
}

void mep_pmix_stop(void)
{
    if (job.name)
        pmix.Finalize(NULL, 0);
    job.name = NULL;
}

void mep_pmix_abort(int status, const char *message)
{
    if (job.name)
        pmix.Abort(status, message, NULL, 0);
}

char *mep_pmix_mapping(void)
{
    struct mep_pmix_value value;
    get(MEP_PMIX_RANK_WILDCARD, "pmix.anlmap", true, &value);
    return value.type == MEP_PMIX_STRING ? value.data.string : NULL;
}

void mep_pmix_put(const char *key, const char *value)
{
    struct mep_pmix_value text = {MEP_PMIX_STRING, {.string = (char *)value}};
    check(pmix.Put(MEP_PMIX_GLOBAL, key, &text), "PMIx_Put");
}

void mep_pmix_get(uint32_t writer, const char *key, char *value, size_t room)
{
    struct mep_pmix_value found;
    check(get(writer, key, false, &found), "PMIx_Get");
    char *text = found.type == MEP_PMIX_STRING ? found.data.string : NULL;
    snprintf(value, room, "%s", text ? text : "");
    free(text);
}

/* The library may still use these after a time limit. */
static struct {
    sem_t is_over;
    int status;
} fence;

static void end_fence(int status, void *unused)
{
    (void)unused;
    fence.status = status;
    sem_post(&fence.is_over);
}

bool mep_pmix_fence(int64_t limit_s)
{
    static const struct mep_pmix_info collect = {"pmix.collect", 0, {MEP_PMIX_BOOL, {true}}};
    check(pmix.Commit(), "PMIx_Commit");
    sem_init(&fence.is_over, 0, 0);
    int status = pmix.Fence_nb(NULL, 0, &collect, 1, end_fence, NULL);
    if (status == MEP_PMIX_OPERATION_SUCCEEDED)
        return true;
    check(status, "PMIx_Fence");
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += limit_s;
    if (TEMP_FAILURE_RETRY(limit_s < 0 ? sem_wait(&fence.is_over)
                                       : sem_timedwait(&fence.is_over, &deadline)))
        return false;
    check(fence.status, "PMIx_Fence");
    return true;
}
