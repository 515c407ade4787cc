/* Runs one rank under gdb, for the console of mpirun -gdb: debug PROGRAM [ARGUMENT...] */
#include "pm/cli/program.h"
#include "pm/debug/protocol.h"
#include "pm/pinning/identity.h"
#include "util/pinning.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROMPT MEP_GDB_MARK "ready"

/* gdb's output is shown after this long, also without the end of its line. */
enum { PARTIAL_LINE_MS = 200, LABEL_BYTES = 32 };

static struct mep_problem problem;
static struct mep_lines orders = {.file = STDIN_FILENO, .limit = PIPE_BUF - 1};
static struct mep_lines output = {.limit = PIPE_BUF - LABEL_BYTES};
static int rank, commands;
static pid_t gdb;
static bool busy = true, quitting;

static void tell(enum mep_gdb_news news, const char *text)
{
    char line[PIPE_BUF + LABEL_BYTES];
    int length = snprintf(line, sizeof line, MEP_GDB_MARK "%d %c %s\n", rank, news, text);
    if (write(STDOUT_FILENO, line, length) < 0)
        exit(1);
}

static _Noreturn void become_gdb(char **argv)
{
    static const char *const settings[] = {
        ("set prompt " PROMPT "\\n"), "set confirm off", "set pagination off", "set width 0",
        /* Most of MPI is in a library that is loaded later. */
        "set breakpoint pending on",
        /* These differ between ranks that have nothing else to tell apart. */
        "set print thread-events off", "set print inferior-events off",
        /* The program must not read gdb's commands. */
        "set exec-wrapper /bin/sh -c 'exec \"$0\" \"$@\" </dev/null'"};
    struct mep_words words = mep_words_split("gdb -quiet", " ");
    int status = 1;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        mep_words_add(&words, "-ex");
        mep_words_add(&words, settings[i]);
    }
    const char *debugger = mep_program_find("gdb", getenv("PATH"), NULL, &status, &problem);
    const char *program = mep_program_find(argv[0], getenv("PATH"), NULL, &status, &problem);
    if (debugger && program) {
        mep_words_add(&words, "--args");
        mep_words_add(&words, program);
        while (*++argv)
            mep_words_add(&words, *argv);
        status = mep_program_become(debugger, (char **)words.at, &problem);
    }
    mep_say("%s", problem.text);
    exit(status);
}

static void start_gdb(char **argv)
{
    int down[2], up[2];
    if (pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC) || (gdb = fork()) < 0) {
        mep_say("cannot start gdb: %s", strerror(errno));
        exit(1);
    }
    if (!gdb) {
        dup2(down[0], STDIN_FILENO);
        dup2(up[1], STDOUT_FILENO);
        dup2(up[1], STDERR_FILENO);
        /* A shell has its background jobs ignore it, and the program would inherit that. */
        signal(SIGINT, SIG_DFL);
        become_gdb(argv);
    }
    close(down[0]);
    close(up[1]);
    commands = down[1], output.file = up[0];
}

static void obey(char *line)
{
    struct mep_mask chosen = {0};
    mep_pin_list_parse(strsep(&line, " "), -1, &chosen);
    if (!line || !mep_mask_has(&chosen, rank))
        return;
    if (*line == MEP_GDB_QUIT) {
        quitting = true;
        close(commands);
    } else if (*line == MEP_GDB_COMMAND) {
        busy = true;
        dprintf(commands, "%s\n", line + 2);
    } else if (busy) {
        kill(gdb, SIGINT);
    }
}

static void relay(char *line, bool partial)
{
    char *prompt = strstr(line, PROMPT);
    /* Within "commands" or "define", gdb has a prompt of its own. */
    if (!prompt && partial && !strcmp(line + strspn(line, " "), ">"))
        prompt = line;
    if (prompt)
        *prompt = '\0';
    /* gdb answers the end of its input as if that word had been typed. */
    if (*line && !(quitting && !strcmp(line, "quit")))
        tell(MEP_GDB_OUTPUT, line);
    if (prompt) {
        busy = false;
        tell(MEP_GDB_READY, "");
    }
}

/* Stays until the console says to quit, so that no host leaves while orders are on their way. */
static void serve(void)
{
    while (!orders.ended && !(quitting && output.ended)) {
        struct pollfd files[] = {{.fd = orders.file, .events = POLLIN},
                                 {.fd = output.ended ? -1 : output.file, .events = POLLIN}};
        bool quiet = !poll(files, 2, output.used ? PARTIAL_LINE_MS : -1);
        if (files[0].revents)
            mep_lines_fill(&orders);
        if (files[1].revents)
            mep_lines_fill(&output);
        for (char *line; (line = mep_lines_take(&orders, false));)
            obey(line);
        for (char *line; (line = mep_lines_take(&output, quiet));)
            relay(line, quiet);
        if (files[1].revents && output.ended)
            tell(MEP_GDB_GONE, "");
    }
}

int main(int argc, char **argv)
{
    int status;
    if (argc < 2 || (rank = mep_identity_rank()) < 0) {
        mep_say("%s is for mpirun to start", argv[0]);
        return 1;
    }
    start_gdb(argv + 1);
    signal(SIGPIPE, SIG_IGN);
    serve();
    if (!output.ended)
        kill(gdb, SIGKILL);
    return waitpid(gdb, &status, 0) == gdb && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
