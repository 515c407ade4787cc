/* Refuses the spawns that would hang: the launcher reports success before it has tried to run the
 * program, and tells the parent nothing if it cannot. */
#include "adapter/adapter.h"
#include "util/launcher.h"
#include <sys/stat.h>

static bool is_program(const char *directory, size_t length, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s%s", (int)length, directory, length ? "/" : "", name);
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static bool can_run(const char *command)
{
    const char *path = strchr(command, '/') ? "" : getenv("PATH");
    for (size_t length; path; path = path[length] ? path + length + 1 : NULL) {
        length = strcspn(path, ":");
        if (is_program(path, length, command))
            return true;
    }
    return false;
}

/* With any of these keys, the program is looked for in a place that this process cannot judge. */
static bool looks_elsewhere(MPIR_Info *info)
{
    static const char *const keys[] = {"host", "hosts", "hostfile", "path", "wdir"};
    int length, found = 0;
    for (size_t i = 0; info && !found && i < sizeof keys / sizeof *keys; i++)
        MPIR_Info_get_valuelen_impl(info, keys[i], &length, &found);
    return found;
}

int mep_hook_spawn_check(int count, char *commands[], MPIR_Info *infos[])
{
    if (!mep_launcher_speaks_pmi()) {
        mep_say("a program that spawns must be started by mpirun");
        return MPI_ERR_SPAWN;
    }
    for (int i = 0; i < count; i++) {
        if (!(infos && looks_elsewhere(infos[i])) && !can_run(commands[i])) {
            mep_say("cannot spawn %.200s: no such program", commands[i]);
            return MPI_ERR_SPAWN;
        }
    }
    return MPI_SUCCESS;
}
