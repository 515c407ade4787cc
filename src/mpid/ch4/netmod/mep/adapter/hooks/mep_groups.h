/* Calls that the patches add to MPICH's constructors of communicators. See adapter/groups.c. */
#ifndef MEP_GROUPS_H
#define MEP_GROUPS_H

/* meeting.c: waits until the group's processes have started MPI. */
int mep_hook_group_await(const MPIR_Group *group);

/* Checks the leaders of two groups. Gives the local leader the other's rank in MPI_COMM_WORLD, and
 * all other processes MPI_PROC_NULL. */
int mep_hook_groups_leader(const MPIR_Group *local, int leader, const MPIR_Group *remote,
                           int remote_leader, int *world_rank);

/* Collective over two groups, each of which has tried to take a context id and passes the result.
 * Fails in both if that did in either, and then frees `id` unless that is NULL. A group that has
 * failed needs no `local`, if only its leader names the other. */
int mep_hook_groups_agree(int error, const MPIR_Context_id_t *id, MPIR_Comm *local, int leader,
                          MPIR_Comm *bridge, int remote_leader, int tag);

#endif
