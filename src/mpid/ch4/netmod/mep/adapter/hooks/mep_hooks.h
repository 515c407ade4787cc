/* Calls that the patches in maint/patches add to single source files of MPICH. */
#ifndef MEP_HOOKS_H
#define MEP_HOOKS_H

/* init.c: before and after the process manager is contacted. The second returns the number of
 * endpoints that the job agreed on. */
void mep_hook_configure(void);
int mep_hook_join(int thread_level);
const char *mep_hook_version(void);
/* MPICH has said why it ends the job. */
void mep_hook_aborting(void);

/* background.c: as MPI_Init ends and MPI_Finalize begins. The first returns whether several threads
 * may be in MPICH. */
int mep_hook_threads_start(void);
void mep_hook_threads_stop(void);

/* cvars.c: under MPI_T's lock, if it has one. The last two pass MPICH's variables on to it. */
void mep_hook_cvars_add(void);
int mep_hook_cvar_read(MPI_T_cvar_handle handle, void *value);
int mep_hook_cvar_write(MPI_T_cvar_handle handle, const void *value);

/* restart.c: under MPICH's lock for starting and ending. Each returns whether MPICH is to stay as
 * it is. */
int mep_hook_session_begins(void);
int mep_hook_last_session_ends(void);

/* context.c: the choice of a context id, and so of an endpoint. `info` is what the blocking
 * constructor that follows was given. `new_comm` is NULL except in a nonblocking constructor.
 * The `last_try` follows one in which the ranks offered no id in common. */
void mep_hook_context_expect(MPIR_Info *info);
void mep_hook_context_offer(uint32_t mask[], const MPIR_Comm *new_comm, int last_try);
MPIR_Context_id_t mep_hook_context_choose(const uint32_t mask[]);
void mep_hook_context_taken(MPIR_Context_id_t id);
void mep_hook_context_freed(MPIR_Context_id_t id);

/* dynamic.c: collective, before two groups are joined by an intercommunicator, and its tag. */
int mep_hook_groups_meet(MPIR_Comm *local, int leader, MPIR_Comm *bridge, int remote_leader,
                         int tag);
int mep_hook_groups_tag(void);

/* spawn.c: says why, and returns an error, if the launcher would never answer. */
int mep_hook_spawn_check(int count, char *commands[], MPIR_Info *infos[]);

/* operations.c: returns whether one of MEP's kernels has done what MPI_Reduce_local would. */
int mep_hook_reduce(const void *in, void *inout, MPI_Aint count, MPI_Datatype type, MPI_Op op);

/* sizes.c: like mep_hook_check_bytes. The step from one block's type to the next is 0 or 1. */
int mep_hook_check_blocks(MPI_Aint blocks, const MPI_Aint lengths[], const MPI_Datatype types[],
                          int type_step);

/* nesting.c: builds the layout that committing a derived datatype needs, or returns an error. */
int mep_hook_type_prepare(MPI_Datatype handle);

/* comm.c and info.c */
void mep_hook_comm_retire(MPIR_Comm *comm);
int mep_hook_comm_set_info(MPIR_Comm *comm, MPIR_Info *info);
int mep_hook_comm_get_info(MPIR_Comm *comm, MPIR_Info *info);

#endif
