/* Asks mpirun for a new job. It answers when that job is through MPI_Init's checks or has failed,
 * so the parent never waits for one that will not connect. */
#include "adapter/adapter.h"
#include "adapter/pmi.h"
#include "mep_launch.h"
#include "util/launcher.h"
#include "util/pmi.h"
#include <sys/utsname.h>

struct request {
    FILE *line;
    const char *own_directory;
    bool is_own_mpirun; /* which is still where this process was at its first spawn */
};

static _Thread_local bool stays_here;

/* After `directory`, unless that is NULL or the word is an absolute path. */
static void add_word(const struct request *request, const char *directory, const char *word)
{
    if (directory && *word != '/') {
        mep_pmi_escape(request->line, directory);
        putc('/', request->line);
    }
    mep_pmi_escape(request->line, word);
    putc(',', request->line);
}

static const char *hint(MPIR_Info *info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int found = 0;
    if (info)
        MPIR_Info_get_impl(info, key, MPI_MAX_INFO_VAL, value, &found);
    return found ? value : "";
}

static const char *hosts_in(MPIR_Info *info, char value[MPI_MAX_INFO_VAL + 1])
{
    return hint(info, *hint(info, "host", value) ? "host" : "hosts", value);
}

static void add_program(const struct request *request, const char *command, char **arguments,
                        int ranks, MPIR_Info *info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    const char *base = request->is_own_mpirun ? request->own_directory : NULL;
    bool is_relative =
        strchr(command, '/') && !*hint(info, "wdir", value) && !*hint(info, "path", value);
    int count = 0;
    while (arguments && arguments[count])
        count++;
    fprintf(request->line, "%d,", ranks);
    add_word(request, base, hint(info, "wdir", value));
    add_word(request, NULL, hint(info, "path", value));
    add_word(request, NULL, hosts_in(info, value));
    const char *hostfile = hint(info, "hostfile", value);
    add_word(request, *hostfile ? base : NULL, hostfile);
    /* The new ranks start in mpirun's directory, but the caller names their program from its own.
     */
    add_word(request, is_relative ? request->own_directory : NULL, command);
    fprintf(request->line, "%d,", count);
    for (int i = 0; i < count; i++)
        add_word(request, NULL, arguments[i]);
}

/* Returns whether it has succeeded. */
static bool ask(int connection, const char *line, struct mep_problem *problem)
{
    char code[sizeof "0"] = "";
    char *reply = mep_launcher_ask(connection, line);
    if (!reply || !mep_pmi_value(reply, "rc", code, sizeof code))
        mep_problem_set(problem, 0, "mpirun has ended");
    else
        mep_pmi_value(reply, "msg", problem->text, sizeof problem->text);
    free(reply);
    return code[0] == '0';
}

static int start_job(int count, char *commands[], char **arguments[], const int ranks[],
                     MPIR_Info *infos[], const char *port)
{
    struct mep_problem problem = {"out of memory"};
    char *line = NULL, *directory = get_current_dir_name();
    struct request request = {.own_directory = directory};
    int connection = mep_mpirun_connection(&request.is_own_mpirun, &problem);
    size_t length;
    bool started = false;
    if (connection >= 0 && (request.line = open_memstream(&line, &length))) {
        fputs("cmd=mep_spawn words=", request.line);
        add_word(&request, NULL, port);
        for (int p = 0; p < count; p++)
            add_program(&request, commands[p], arguments ? arguments[p] : NULL, ranks[p],
                        infos ? infos[p] : NULL);
        putc('\n', request.line);
        started = !fclose(request.line) && ask(connection, line, &problem);
    }
    free(line);
    free(directory);
    return started ? MPI_SUCCESS
                   : MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                          MPI_ERR_SPAWN, "**fail", "%s", problem.text);
}

static bool names_other_host(MPIR_Info *info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    struct utsname own;
    uname(&own);
    if (*hint(info, "hostfile", value))
        return true;
    const char *hosts = hosts_in(info, value);
    return *hosts && strcmp(hosts, "localhost") != 0 && strcmp(hosts, own.nodename) != 0;
}

bool mep_spawn_stays_here(void)
{
    return stays_here;
}

int mep_hook_spawn(int count, char *commands[], char **arguments[], const int ranks[],
                   MPIR_Info *infos[], char *port)
{
    stays_here = mep_launcher_has_one_host();
    for (int p = 0; infos && p < count; p++)
        stays_here &= !names_other_host(infos[p]);
    int error = MPID_Open_port(NULL, port);
    stays_here = false;
    if (!error && (error = start_job(count, commands, arguments, ranks, infos, port)))
        MPID_Close_port(port);
    return error;
}
