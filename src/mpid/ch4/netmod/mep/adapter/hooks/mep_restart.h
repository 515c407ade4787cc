/* What the patches call in adapter/restart.c, under MPICH's lock for its start and end. */
#ifndef MEP_RESTART_H
#define MEP_RESTART_H

/* Before anything starts. After MPI_Finalize, it clears what is left of the device, or returns an
 * error code if the launcher cannot take the process back. */
int mep_hook_restart_prepare(void);
/* Whether this is the start after MPI_Finalize. There is no third. */
int mep_hook_restarted(void);
/* In adapter/pmi.c: false if the rank's script has run an MPI program before this one. */
int mep_hook_is_first_program(void);
/* In adapter/meeting.c, without that lock: MPI_Init waits until all ranks have started. */
void mep_hook_world_await(void);

/* In MPICH's contextid.c: makes all ids free. */
void MPIR_context_id_restart(void);

#endif
