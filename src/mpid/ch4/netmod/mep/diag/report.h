/* What MEP_REPORT says about a job, from facts that the ranks have gathered. It only writes. */
#ifndef MEP_DIAG_REPORT_H
#define MEP_DIAG_REPORT_H

#include "util/cpus.h"
#include <stdbool.h>
#include <stdint.h>

/* One rank at the start. */
struct mep_start_facts {
    cpu_set_t cpus;
    cpu_set_t cores;                        /* the first CPU of each core that has some of those */
    uint64_t numa_nodes;                    /* likewise, a bit for each */
    uint64_t user_namespace, pid_namespace; /* 0 if not known */
    char host[64];
    char nic[48]; /* empty if the rank uses no network */
    char transport[48];
    uint32_t node; /* ranks with the same number share memory */
    uint32_t threads;
    uint32_t endpoints;
    uint32_t cma_denied; /* to the next rank of its node */
    uint32_t host_cores; /* 0 if not known */
    uint32_t gave_way;   /* mpirun has left it unpinned, for another job's sake */
};

/* An endpoint that changes hands less often is only set up or cleaned up by another thread. */
enum { MEP_SHARED_HANDOVERS = 64 };

/* One rank at the end. Each set has a bit for each endpoint. */
struct mep_end_facts {
    uint64_t shared_by_comms; /* threads took turns on it, and it had several communicators */
    uint64_t shared_comm;     /* likewise, and it had just one */
    uint64_t broken_promise;  /* with thread split, calls on its one communicator overlapped */
    uint64_t polled;          /* it was shared only with threads that just wait and test */
    uint32_t endpoints;
    uint32_t most_comms; /* on all endpoints together */
};

_Static_assert(sizeof(struct mep_start_facts) == 464 && sizeof(struct mep_end_facts) == 40,
               "wire format");

/* The table, the settings that are not at their default, and advice. */
void mep_report_start(const struct mep_start_facts ranks[], uint32_t count);
/* Advice, or nothing if threads kept out of each other's way. */
void mep_report_end(const struct mep_end_facts ranks[], uint32_t count);

#endif
