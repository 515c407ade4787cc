/* Starts one spawned rank, or says why it cannot: spawned DIRECTORY PATH PROGRAM [ARGUMENT...]
 * PATH lists the only directories to search, unless it is empty. */
#include "pm/cli/program.h"
#include "pm/pinning/identity.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct mep_problem problem;

static const char *find(const char *name, const char *path, int *status)
{
    struct mep_words places = mep_words_split(*name == '/' ? "" : path, ":");
    const char *file = NULL;
    if (!places.count)
        return mep_program_find(name, getenv("PATH"), NULL, status, &problem);
    for (size_t i = 0; !file && i < places.count; i++)
        file = mep_program_find(mep_keep_text("%s/%s", places.at[i], name), NULL, NULL, status,
                                &problem);
    return file;
}

int main(int argc, char **argv)
{
    int status = 1;
    const char *file;
    if (argc < 4) {
        mep_problem_set(&problem, 0, "%.400s is for mpirun to start", argv[0]);
    } else if (chdir(argv[1])) {
        mep_problem_set(&problem, 0, "cannot work in %.400s: %s", argv[1], strerror(errno));
    } else if ((file = find(argv[3], argv[2], &status))) {
        /* So that the program can spawn itself by that name. */
        if (*argv[2])
            argv[3] = (char *)file;
        mep_identity_publish(mep_identity_number("PMI_SIZE"));
        status = mep_program_become(file, argv + 3, &problem);
    }
    mep_say("%s", problem.text);
    return status;
}
