/* What MPICH asks of MPI-IO. */
#ifndef MEP_FILES_H
#define MEP_FILES_H

/* Whether this thread's call fails for a file's request, whose error the file's handler has seen.
 * It says so once. */
int mep_hook_file_error_was_handled(void);

#endif
