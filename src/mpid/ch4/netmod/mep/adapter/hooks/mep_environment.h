/* What the patches call in src/binding/environment.c. */
#ifndef MEP_ENVIRONMENT_H
#define MEP_ENVIRONMENT_H

/* Sets the keys of MPI_INFO_ENV. Without arguments, it takes those of the process. */
int mep_hook_describe_process(MPIR_Info *info, int argc, char **argv);

/* An error code, if the info, which may be NULL, asks for a thread level that does not exist. */
int mep_hook_check_thread_level(MPIR_Info *info);
const char *mep_hook_thread_level_name(int level);

#endif
