#include "util/message.h"

#include "util/resources.h"
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int own_rank;
static void (*end_whole_job)(void);

int mep_problem_set(struct mep_problem *problem, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    return error;
}

void mep_say(const char *format, ...)
{
    char text[MEP_MESSAGE_BYTES + 32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = '?';
    }
    fprintf(stderr, "MEP: %s\n", text);
}

/* A launcher that is told to end the job drops what it has not yet read from our pipe. */
static void await_reader(void)
{
    enum { MAX_NAPS = 500, NAP_US = 1000 };
    struct stat file;
    if (fstat(STDERR_FILENO, &file) || !S_ISFIFO(file.st_mode))
        return;
    for (int naps = 0, unread;
         naps < MAX_NAPS && !ioctl(STDERR_FILENO, FIONREAD, &unread) && unread; naps++)
        usleep(NAP_US);
}

void mep_die(const char *format, ...)
{
    va_list arguments;
    char text[MEP_MESSAGE_BYTES];
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    mep_resources_explain(text, sizeof text);
    mep_say("rank %d: %s", own_rank, text);
    fflush(NULL);
    if (end_whole_job) {
        await_reader();
        end_whole_job();
    }
    _exit(1);
}

void mep_say_last_words(void)
{
    char text[MEP_MESSAGE_BYTES] = "";
    mep_resources_explain(text, sizeof text);
    if (text[0])
        mep_say("rank %d has failed%s", own_rank, text);
    if (end_whole_job)
        await_reader();
}

void mep_die_setup(int rank, void (*end_job)(void))
{
    own_rank = rank;
    end_whole_job = end_job;
}
