/* The client of a launcher that speaks PMIx, such as srun --mpi=pmix. It loads libpmix when it is
 * started. One thread at a time may call, and calls with no result end the job on failure. */
#ifndef MEP_PMIX_H
#define MEP_PMIX_H

#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mep_pmix_job {
    const char *name;
    uint32_t rank, size;
    int appnum, universe_size; /* -1 if the launcher does not tell */
};

/* Returns 0 or -1. */
int mep_pmix_start(struct mep_problem *problem);
/* NULL unless it has started. The other calls need that, but for the next two. */
const struct mep_pmix_job *mep_pmix_job(void);
void mep_pmix_stop(void);
/* Asks the launcher to end the job. */
void mep_pmix_abort(int status, const char *message);

/* In the form of PMI_process_mapping, for the caller to free; or NULL. */
char *mep_pmix_mapping(void);

void mep_pmix_put(const char *key, const char *value);
void mep_pmix_get(uint32_t writer, const char *key, char *value, size_t room);
/* A barrier, after which all that was put can be got. Returns false if it has lasted `limit_s`,
 * unless that is negative, and the process must then end. */
bool mep_pmix_fence(int64_t limit_s);

#endif
