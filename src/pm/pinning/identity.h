/* What a rank's environment says of its place in the job. For the shims. */
#ifndef MEP_IDENTITY_H
#define MEP_IDENTITY_H

/* The variable's value, or -1. */
int mep_identity_number(const char *variable);
int mep_identity_rank(void);

/* Repeats Hydra's variables under the names that wrapper scripts know from other launchers. `size`
 * is the job's, or -1 if that is not known. */
void mep_identity_publish(int size);

#endif
