/* Keeps the shim out of the MPIR table, from which parallel debuggers learn of the ranks. */
#include "pm/cli/program.h"
#include "pm/cli/request.h"
#include "pm/hydra/mep_hydra.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file system that hangs must not keep the proxy from ending the job. */
enum { EXEC_LIMIT_MS = 10000 };

static const char *full_path(const char *name, const char *directory)
{
    const char *file =
        mep_program_find(name, getenv("PATH"), directory, &(int){0}, &(struct mep_problem){""});
    if (!file)
        return name;
    if (directory && *file != '/')
        file = mep_keep_text("%s/%s", directory, file);
    char real[PATH_MAX];
    return mep_keep_text("%s", realpath(file, real) ? real : file);
}

const char *mep_debugger_program(char *const command[], const char *directory)
{
    /* Hydra asks for every host, all in one go. */
    static struct mep_words asked, found;
    for (int i = 0; i <= 1 + MEP_PIN_REQUEST_WORDS; i++) {
        if (!command[i] || strcmp(basename(command[0]), "pin") != 0)
            return command[0];
    }
    const char *name = command[1 + MEP_PIN_REQUEST_WORDS];
    char question[2 * PATH_MAX];
    snprintf(question, sizeof question, "%s\n%s", directory ? directory : "", name);
    for (size_t i = 0; i < asked.count; i++) {
        if (!strcmp(asked.at[i], question))
            return found.at[i];
    }
    mep_words_add(&asked, mep_keep_text("%s", question));
    mep_words_add(&found, full_path(name, directory));
    return found.at[found.count - 1];
}

void mep_debugger_await_programs(void)
{
    const char *ends = getenv(MEP_EXEC_PIPE_VARIABLE);
    struct pollfd reader = {.events = POLLIN};
    int writer;
    if (!ends || sscanf(ends, "%d,%d", &writer, &reader.fd) != 2)
        return;
    close(writer);
    TEMP_FAILURE_RETRY(poll(&reader, 1, EXEC_LIMIT_MS));
    close(reader.fd);
}
