#include "pm/cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int try_file(const char *file, const char *directory)
{
    struct stat status;
    if (directory && *file != '/')
        file = mep_keep_text("%s/%s", directory, file);
    if (stat(file, &status))
        return ENOENT;
    return S_ISDIR(status.st_mode) ? EISDIR : (access(file, X_OK) ? errno : 0);
}

const char *mep_program_find(const char *name, const char *path, const char *directory, int *status,
                             struct mep_problem *problem)
{
    struct mep_words files = {0};
    if (strchr(name, '/')) {
        mep_words_add(&files, name);
    } else if (*name) {
        struct mep_words places = mep_words_split(path ? path : "/bin:/usr/bin", ":");
        mep_words_add(&places, ".");
        for (size_t i = 0; i < places.count; i++)
            mep_words_add(&files, mep_keep_text("%s/%s", places.at[i], name));
    }
    int cause = ENOENT;
    for (size_t i = 0; i < files.count; i++) {
        int error = try_file(files.at[i], directory);
        if (!error)
            return files.at[i];
        cause = cause == ENOENT ? error : cause;
    }
    *status = cause == ENOENT ? 127 : 126;
    mep_problem_set(problem, 0, "cannot run %.300s: %s", name,
                    cause == ENOENT ? "no such program" : strerror(cause));
    return NULL;
}

int mep_program_become(const char *file, char *const argv[], struct mep_problem *problem)
{
    /* Unlike execv, it gives a script without #! to the shell. */
    execvp(file, argv);
    return mep_problem_set(problem, 126, "cannot run %.300s: %s", file,
                           errno == ENOENT ? "its interpreter is missing" : strerror(errno));
}

const char *mep_program_beside(const char *relative)
{
    const char *own = (const char *)getauxval(AT_EXECFN);
    char real[PATH_MAX], real_directory[PATH_MAX], *directory = dirname(mep_keep_text("%s", own));
    /* Other hosts use the result, and may lack the place that a linked directory leads to here. */
    if (realpath(own, real) && realpath(directory, real_directory) &&
        (strcmp(dirname(real), real_directory) != 0 || *own != '/'))
        directory = real;
    return mep_keep_text("%s/%s", directory, relative);
}

int mep_file_to_hand_on(void)
{
    /* It must not take the place of a standard stream, which Hydra closes in its proxies. */
    int file = memfd_create("mpirun", MFD_CLOEXEC);
    return file < 0 ? -1 : fcntl(file, F_DUPFD, STDERR_FILENO + 1);
}
