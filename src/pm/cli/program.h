/* What it takes to start a program: the user's, or one of the installation. */
#ifndef MEP_PROGRAM_H
#define MEP_PROGRAM_H

#include "pm/cli/words.h"

/* The file that a rank would run, from `directory` if that is not NULL: by `path` like a shell, or
 * else in the working directory, like the other libraries' launchers. Returns NULL, with the cause
 * in `problem` and a shell's exit status in `status`, if there is none. */
const char *mep_program_find(const char *name, const char *path, const char *directory, int *status,
                             struct mep_problem *problem);

/* Returns only if that file cannot run, and then likewise. */
int mep_program_become(const char *file, char *const argv[], struct mep_problem *problem);

/* A path from the directory of the running program, so that an installation can be moved. */
const char *mep_program_beside(const char *relative);

/* An empty file in memory, for programs that this process starts. Returns its descriptor or -1. */
int mep_file_to_hand_on(void);

#endif
