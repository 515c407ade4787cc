/* The keeper: a parent of Hydra's proxy, which outlives it to clear its host of a failed job. */
#ifndef MEP_KEEPER_H
#define MEP_KEEPER_H

/* Forks, and returns only in the child. The parent waits for it. Unless the job has ended by
 * itself, it then kills all that the ranks started, in whatever session. */
void mep_keeper_start(void);

#endif
