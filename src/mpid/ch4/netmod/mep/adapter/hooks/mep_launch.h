/* What the patches to MPICH's client of PMI, its name service and its spawn call. The last four are
 * called under MPICH's mutex for PMI. */
#ifndef MEP_LAUNCH_H
#define MEP_LAUNCH_H

struct MPIR_Info;

/* pmi.c: for a new connection to PMI_PORT. Returns whether the launcher has admitted it, and closes
 * it for another attempt otherwise. */
int mep_hook_pmi_prove(int connection, int attempt);
/* The connection to the launcher that has started this process, or -1. */
void mep_hook_pmi_begins(int connection);
/* Whether the launcher needs "cmd=init", which Slurm takes only once on a connection. */
int mep_hook_pmi_needs_init(void);
/* In MPI_Finalize: whether the launcher is told, and else whether the connection stays open. If it
 * has, the last returns it, and else -1. */
int mep_hook_pmi_ends_silently(void);
int mep_hook_pmi_ends(void);
int mep_hook_pmi_kept(void);
/* Around a request and its reply. An endpoint's lock may be held, so MPICH's mutex will not do. */
void mep_hook_pmi_lock(void);
void mep_hook_pmi_unlock(void);

/* pmix.c: each follows or precedes the like call of PMI's, and does nothing without PMIx. */
void mep_hook_pmix_begins(char *job_name, int room);
void mep_hook_pmix_universe(int *size);
void mep_hook_pmix_ends(void);
void mep_hook_pmix_aborts(int status, const char *message);

/* placement.c: fills in what MPIR_Process says of nodes, but for its maps of all ranks and of all
 * leaders. The second function takes their place. */
void mep_hook_placement_find(void);
int mep_hook_node_of(int rank);

/* pmi.c: each returns 0 on success. */
int mep_hook_name_publish(const char *service, const char *port);
int mep_hook_name_lookup(const char *service, char *port);
int mep_hook_name_unpublish(const char *service);

/* spawn.c: opens `port`, and returns when the new job is about to connect to it. Otherwise it
 * returns an MPI error, and the port is closed. */
int mep_hook_spawn(int count, char *commands[], char **arguments[], const int ranks[],
                   struct MPIR_Info *infos[], char *port);

#endif
