/* How each of Hydra's programs comes by its secret. None is ever on a command line, which all users
 * can read. */
#include "pm/cli/words.h"
#include "pm/hydra/mep_hydra.h"
#include "util/auth.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOB_VARIABLE "HYDI_SECRET"

enum { INPUT_LIMIT_MS = 60000 };

typedef char secret_text[MEP_SECRET_DIGITS + 1];

static secret_text of_job;

static bool read_secret(int file, secret_text secret)
{
    size_t length = 0;
    struct pollfd input = {.fd = file, .events = POLLIN};
    while (length < MEP_SECRET_DIGITS && TEMP_FAILURE_RETRY(poll(&input, 1, INPUT_LIMIT_MS)) == 1) {
        ssize_t got = read(file, secret + length, MEP_SECRET_DIGITS - length);
        if (got <= 0)
            break;
        length += got;
    }
    secret[length] = '\0';
    return mep_auth_is_secret(secret);
}

/* Whole or not at all, and only the first of several that try. */
static void make_file(const char *path)
{
    secret_text secret;
    char *draft = mep_keep_text("%s.XXXXXX", path);
    int file = mkstemp(draft);
    if (file < 0)
        return;
    mep_auth_make_secret(secret);
    bool written = dprintf(file, "%s\n", secret) > 0;
    if (close(file) || !written || (link(draft, path) && errno != EEXIST))
        mep_say("cannot make %s: %s", path, strerror(errno));
    unlink(draft);
}

const char *mep_secret_of_user(bool make)
{
    static secret_text secret;
    const char *home = getenv("HOME"), *path = mep_keep_text("%s/.mep-secret", home ? home : "");
    const char *cause = NULL;
    struct stat status;
    if (make && access(path, F_OK))
        make_file(path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status))
        cause = strerror(errno);
    else if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        cause = "it must be yours, with mode 600";
    else if (!read_secret(file, secret))
        cause = "it does not hold 32 hexadecimal digits";
    if (file >= 0)
        close(file);
    if (cause)
        mep_say("cannot take the secret from %.300s: %s", path, cause);
    return cause ? NULL : secret;
}

/* mpirun starts no proxy then, and so can hand nothing to one. */
static bool is_manual(const char *launcher)
{
    return launcher && !strcmp(launcher, "manual");
}

const char *mep_secret_offer(const char *launcher)
{
    if (is_manual(launcher))
        return mep_secret_of_user(true);
    if (!of_job[0])
        mep_auth_make_secret(of_job);
    /* Grid Engine keeps a task's environment in a file that others can read. */
    if (strcmp(launcher, "sge") != 0)
        setenv(JOB_VARIABLE, of_job, 1);
    return of_job;
}

void mep_secret_send(int input)
{
    /* A launcher that has already failed is reported elsewhere. */
    void (*on_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    dprintf(input, "%s\n", of_job);
    signal(SIGPIPE, on_pipe);
    close(input);
}

const char *mep_secret_receive(const char *launcher)
{
    const char *inherited = getenv(JOB_VARIABLE);
    if (is_manual(launcher))
        return mep_secret_of_user(false);
    if (inherited && mep_auth_is_secret(inherited))
        return memcpy(of_job, inherited, sizeof of_job);
    if (read_secret(STDIN_FILENO, of_job))
        return of_job;
    mep_say("the job's secret has not reached this host: the launcher must pass on its standard "
            "input, which ssh -n does not, or its environment");
    return NULL;
}

void mep_secret_hide(void)
{
    unsetenv(JOB_VARIABLE);
}

const char *mep_secret_for_ranks(void)
{
    static secret_text secret;
    mep_auth_make_secret(secret);
    setenv(MEP_PMI_SECRET_VARIABLE, secret, 1);
    return secret;
}
