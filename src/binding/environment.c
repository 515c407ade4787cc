/* How the process was started, as MPI_INFO_ENV and the infos of sessions tell it. */
#include "binding/call.h"

#include "binding/command.h"
#include "mep_environment.h"
#include <sys/utsname.h>

static const char *const thread_levels[] = {
    [MPI_THREAD_SINGLE] = "MPI_THREAD_SINGLE",
    [MPI_THREAD_FUNNELED] = "MPI_THREAD_FUNNELED",
    [MPI_THREAD_SERIALIZED] = "MPI_THREAD_SERIALIZED",
    [MPI_THREAD_MULTIPLE] = "MPI_THREAD_MULTIPLE",
};

const char *mep_hook_thread_level_name(int level)
{
    return thread_levels[level];
}

int mep_hook_check_thread_level(MPIR_Info *info)
{
    char wish[MPI_MAX_INFO_VAL + 1];
    int found = false;
    if (info)
        MPIR_Info_get_impl(info, "thread_level", MPI_MAX_INFO_VAL, wish, &found);
    if (!found)
        return MPI_SUCCESS;
    for (int level = MPI_THREAD_SINGLE; level <= MPI_THREAD_MULTIPLE; level++)
        if (strcasecmp(wish, thread_levels[level]) == 0)
            return MPI_SUCCESS;
    return mep_error(MPI_ERR_ARG,
                     "thread_level is \"%.64s\", not MPI_THREAD_ and one of SINGLE, FUNNELED, "
                     "SERIALIZED and MULTIPLE",
                     wish);
}

/* Room for a command and its arguments, and to see that either is too long for a value. */
enum { WORDS_BYTES = 2 * (MPI_MAX_INFO_VAL + 1) + 1 };

/* Each word ends with a null. Returns the bytes. */
static size_t join_words(int count, char **list, char words[WORDS_BYTES])
{
    size_t bytes = 0;
    for (int i = 0; i < count && list[i] && bytes < WORDS_BYTES; i++) {
        size_t more = MPL_MIN(strlen(list[i]) + 1, WORDS_BYTES - bytes);
        memcpy(words + bytes, list[i], more);
        bytes += more;
    }
    return bytes;
}

static size_t read_words(int argc, char **argv, char words[WORDS_BYTES])
{
    if (argc > 0 && argv)
        return join_words(argc, argv, words);
    char **command = mep_command_read();
    size_t bytes = join_words(INT_MAX, command, words);
    mep_command_free(command);
    return bytes;
}

int mep_hook_describe_process(MPIR_Info *info, int argc, char **argv)
{
    char words[WORDS_BYTES + 2] = "", directory[MPI_MAX_INFO_VAL + 1], ranks[16] = "";
    size_t bytes = read_words(argc, argv, words), first = strlen(words) + 1;
    for (size_t i = first; i + 1 < bytes; i++)
        if (!words[i])
            words[i] = ' ';

    struct utsname system = {0};
    uname(&system);
    /* MPI_Info_create_env says the same before MPI starts and after. */
    bool is_world = info->handle == MPI_INFO_ENV && mep_is_running();
    if (is_world)
        snprintf(ranks, sizeof ranks, "%d", MPIR_Process.size);

    const char *const facts[][2] = {
        {"command", words},
        {"argv", bytes < WORDS_BYTES ? words + first : NULL},
        {"maxprocs", ranks},
        {"mpi_initial_errhandler", "mpi_errors_are_fatal"},
        {"host", system.nodename},
        {"arch", system.machine},
        {"wdir", getcwd(directory, sizeof directory)},
        {"thread_level", is_world ? thread_levels[MPIR_ThreadInfo.thread_provided] : NULL},
    };
    int error = MPI_SUCCESS;
    /* A value that was cut would mislead. */
    for (size_t i = 0; i < sizeof facts / sizeof *facts && !error; i++)
        if (facts[i][1] && *facts[i][1] && strlen(facts[i][1]) <= MPI_MAX_INFO_VAL)
            error = MPIR_Info_set_impl(info, facts[i][0], facts[i][1]);
    return error;
}
