#include "pm/debug/console.h"

#include "pm/cli/words.h"
#include "pm/debug/protocol.h"
#include "pm/pinning/domain.h"
#include "util/parse.h"
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Output is held back so that equal answers can be shown once: on a terminal for this long, */
    HOLD_MS = 300,
    /* and anywhere up to this much. */
    HOLD_BYTES = 1 << 20,
    /* After a rank has crashed, the others have this long to do the same before they are stopped.
     */
    CRASH_MS = 1000,
    COMMAND_BYTES = PIPE_BUF / 2,
};

static struct answer {
    char *text;
    size_t bytes;
} * answers; /* by rank */

static struct mep_lines typed = {.file = STDIN_FILENO, .limit = COMMAND_BYTES};
static struct mep_lines news = {.limit = PIPE_BUF - 1};
static struct mep_mask all, chosen, busy;
static int rank_count, orders;
static size_t held_bytes;
static int64_t show_at_ms, interrupt_at_ms; /* or 0 */
static bool on_terminal, started, prompted, quitting, has_lost_gdb;
static volatile sig_atomic_t interrupted;

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Range by range, since a scattered list may not fit a line. */
static void order(const struct mep_mask *ranks, enum mep_gdb_order what, const char *text)
{
    struct mep_words ranges = mep_words_split(mep_mask_text(ranks), ",");
    for (size_t i = 0; i < ranges.count; i++)
        dprintf(orders, "%s %c %s\n", ranges.at[i], what, text);
}

static void show_answers(void)
{
    for (int rank = 0; held_bytes && rank < rank_count; rank++) {
        char *text = answers[rank].text;
        struct mep_mask same = {0};
        if (!text)
            continue;
        for (int other = rank_count - 1; other >= rank; other--) {
            if (!answers[other].text || strcmp(answers[other].text, text) != 0)
                continue;
            mep_mask_add(&same, other);
            if (other != rank)
                free(answers[other].text);
            answers[other] = (struct answer){0};
        }
        const char *label = mep_mask_text(&same);
        for (char *rest = text; *rest;)
            printf("[%s] %s\n", label, strsep(&rest, "\n"));
        free(text);
    }
    held_bytes = 0, show_at_ms = 0;
    fflush(stdout);
    mep_keep_release();
}

static void hold(int rank, const char *line)
{
    struct answer *answer = &answers[rank];
    size_t room = strlen(line) + 2;
    if (!(answer->text = realloc(answer->text, answer->bytes + room)))
        mep_die("out of memory");
    answer->bytes += snprintf(answer->text + answer->bytes, room, "%s\n", line);
    if ((held_bytes += room) > HOLD_BYTES)
        show_answers();
    else if (on_terminal && !show_at_ms)
        show_at_ms = now_ms() + HOLD_MS;
    /* The others would wait for that rank for ever. */
    if (!fnmatch("[PT][rh]* received signal SIG*", line, 0) && !strstr(line, "SIGINT") &&
        !interrupt_at_ms)
        interrupt_at_ms = now_ms() + CRASH_MS;
}

static void hear(const char *line)
{
    int rank, length = 0;
    char kind;
    /* Spawned ranks and Hydra itself print too. */
    if (sscanf(line, MEP_GDB_MARK "%d %c%*c%n", &rank, &kind, &length) != 2 || !length ||
        rank < 0 || rank >= rank_count) {
        puts(line);
        fflush(stdout);
    } else if (kind == MEP_GDB_OUTPUT) {
        hold(rank, line + length);
    } else {
        mep_mask_remove(&busy, rank);
        has_lost_gdb |= kind == MEP_GDB_GONE;
    }
}

static void choose(const char *list)
{
    struct mep_mask ranks = {0};
    if (!*list || !mep_parse_choice(list, "all"))
        ranks = all;
    else if (mep_pin_list_parse(list, -1, &ranks) < 0)
        ranks = (struct mep_mask){0};
    bool valid = mep_mask_count(&ranks);
    for (int rank = rank_count; rank < MEP_MAX_CPUS; rank++)
        valid &= !mep_mask_has(&ranks, rank);
    if (valid)
        chosen = ranks;
    else
        mep_say("z %.100s is not valid: use all, or a list of ranks within %s", list,
                mep_mask_text(&all));
}

static void quit(void)
{
    quitting = true;
    order(&all, MEP_GDB_QUIT, "");
}

static void carry_out(char *line)
{
    line += strspn(line, " \t");
    line[strcspn(line, "\r")] = '\0';
    if (!mep_parse_choice(line, "q|quit|exit")) {
        quit();
    } else if (line[0] == 'z' && strchr(" \t", line[1])) {
        choose(line + 1 + strspn(line + 1, " \t"));
    } else {
        busy = chosen;
        order(&chosen, MEP_GDB_COMMAND, line);
    }
}

/* Returns whether the user is to type more. */
static bool take_commands(void)
{
    while (!quitting && !mep_mask_count(&busy)) {
        show_answers();
        started = true, interrupt_at_ms = 0;
        if (on_terminal && !prompted && !has_lost_gdb) {
            printf("(gdb %s) ", mep_mask_text(&chosen));
            fflush(stdout);
        }
        bool too_long = typed.used > COMMAND_BYTES && !memchr(typed.pending, '\n', COMMAND_BYTES);
        char *line = mep_lines_take(&typed, false);
        prompted = !line;
        if (too_long)
            mep_say("a command for gdb has at most %d characters", COMMAND_BYTES);
        if (has_lost_gdb || too_long || (!line && typed.ended))
            quit();
        else if (line)
            carry_out(line);
        else
            return true;
    }
    return false;
}

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

static void serve(void)
{
    /* Ctrl-C arrives only while we wait, so none is missed. */
    sigset_t blocked, usual;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigprocmask(SIG_BLOCK, &blocked, &usual);
    signal(SIGINT, note_interrupt);
    signal(SIGPIPE, SIG_IGN);
    while (!news.ended) {
        struct pollfd files[] = {{.fd = news.file, .events = POLLIN},
                                 {.fd = take_commands() ? typed.file : -1, .events = POLLIN}};
        const struct timespec tick = {.tv_nsec = HOLD_MS * 1000000 / 4};
        ppoll(files, 2, show_at_ms || interrupt_at_ms ? &tick : NULL, &usual);
        if (files[0].revents)
            mep_lines_fill(&news);
        if (files[1].revents)
            mep_lines_fill(&typed);
        for (const char *line; (line = mep_lines_take(&news, false));)
            hear(line);
        if (show_at_ms && now_ms() >= show_at_ms)
            show_answers();
        /* Some host has no gdb to stop yet. */
        if (interrupted && !started)
            exit(128 + SIGINT);
        if (interrupted || (interrupt_at_ms && now_ms() >= interrupt_at_ms)) {
            order(&busy, MEP_GDB_INTERRUPT, "");
            interrupted = false, interrupt_at_ms = 0;
        }
    }
    show_answers();
}

int mep_console_start(int ranks, struct mep_problem *problem)
{
    int down[2], up[2], status;
    pid_t hydra;
    if (ranks > MEP_MAX_CPUS)
        return mep_problem_set(problem, -EINVAL, "-gdb serves at most %d ranks", MEP_MAX_CPUS);
    on_terminal = isatty(STDIN_FILENO);
    typed.ended = fcntl(STDIN_FILENO, F_GETFD) < 0;
    if (pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC) || (hydra = fork()) < 0)
        return mep_problem_set(problem, -EIO, "cannot start the job: %s", strerror(errno));
    if (!hydra) {
        /* Away from the terminal's Ctrl-C, but not beyond the console's life. */
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(down[0], STDIN_FILENO);
        fcntl(STDIN_FILENO, F_SETFD, 0);
        dup2(up[1], STDOUT_FILENO);
        return 0;
    }
    close(down[0]);
    close(up[1]);
    orders = down[1], news.file = up[0], rank_count = ranks;
    answers = memset(mep_alloc(ranks * sizeof *answers), 0, ranks * sizeof *answers);
    for (int rank = 0; rank < ranks; rank++)
        mep_mask_add(&all, rank);
    chosen = busy = all;
    serve();
    exit(waitpid(hydra, &status, 0) == hydra && WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}
