/* What the patches to Hydra call. Its programs have one thread. */
#ifndef MEP_HYDRA_HOOKS_H
#define MEP_HYDRA_HOOKS_H

#include <stdbool.h>

/* How far a rank has come. */
enum mep_stage { MEP_BEFORE_MPI, MEP_IN_MPI, MEP_AFTER_MPI };

enum {
    /* In place of a wait status: the rank has closed its line to the proxy, but has not ended. */
    MEP_STILL_RUNS = -1,
    /* The exit status of a proxy that has killed its ranks, for its keeper. */
    MEP_PROXY_CUT_SHORT = 75,
};

/* Whether this end of a rank ends its job, whatever the other ranks do. */
bool mep_rank_has_failed(enum mep_stage stage, int wait_status);

/* verdict.c, in mpirun: the first failure ends the job, and gives it its last line and status. */
struct mep_verdict_means {
    void (*kill_ranks)(void);
    /* Waits for the local proxies and for ssh or srun. With `force`, a signal handler calls it. */
    void (*end_launchers)(bool force);
    bool go_on; /* when a rank dies */
};
void mep_verdict_start(struct mep_verdict_means means);
/* Some rank has called MPI_Init. */
void mep_verdict_mpi_began(void);
void mep_verdict_rank_ended(bool spawned, int rank, const char *host, enum mep_stage stage,
                            int wait_status);
/* The text is empty if the cause has been told already. */
void mep_verdict_give(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool mep_verdict_is_given(void);

/* wrapped.c, in the proxy: a rank's program may be a descendant of the process that was started.
 * The second call looks at who has written to the rank's line. Unless that is `started`, it returns
 * a descriptor that becomes readable when the writer ends; otherwise, or if it cannot tell, -1. */
void mep_wrapped_prepare(int line);
int mep_wrapped_find(int line, int started);

/* tether.c: the connection between mpirun and a proxy on another host, which may be idle for days.
 * `timeout` is the value of MEP_LINK_TIMEOUT, or NULL. Other descriptors are never cut. */
void mep_tether_tie(int descriptor, const char *timeout);
bool mep_tether_is_cut(int descriptor);

#endif
