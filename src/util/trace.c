#include "util/trace.h"

#include "util/parse.h"
#include "util/settings.h"
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

unsigned mep_trace_subjects;

static char writer[HOST_NAME_MAX + sizeof " rank 2147483647"];

/* Returns a bit for each subject that the text names, or -EINVAL. */
static int parse(const char *text)
{
    char words[MEP_NAME_BYTES], *rest = words;
    int subjects = 0, all = mep_parse_choice(text, MEP_OFF_ON "|all");
    if (all >= 0)
        return all ? (1 << MEP_TRACE_SUBJECT_COUNT) - 1 : 0;
    if (!mep_parse_trim(text, words, sizeof words))
        return -EINVAL;
    for (const char *word; (word = strsep(&rest, ","));) {
        int subject = mep_parse_choice(word, MEP_TRACE_SUBJECTS);
        if (subject < 0)
            return -EINVAL;
        subjects |= 1 << subject;
    }
    return subjects;
}

int mep_trace_check(const char *text, struct mep_problem *problem)
{
    (void)problem;
    return parse(text) < 0 ? -EINVAL : 0;
}

void mep_trace_start(int rank)
{
    mep_trace_subjects = (unsigned)parse(mep_settings.trace);
    if (!mep_trace_subjects)
        return;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    if (rank < 0)
        snprintf(writer, sizeof writer, "%s", host);
    else
        snprintf(writer, sizeof writer, "%s rank %d", host, rank);
}

void mep_trace_write(enum mep_trace_subject subject, const char *format, ...)
{
    int saved_errno = errno;
    char text[MEP_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const char *name = MEP_TRACE_SUBJECTS;
    for (unsigned i = 0; i < subject; i++)
        name = strchr(name, ',') + 1;
    /* UTC, and first on the line, so that sort merges the ranks and hosts. */
    uint64_t us = mep_clock_ns(CLOCK_REALTIME) / 1000;
    unsigned s = us / 1000000 % 86400;
    mep_say("%02u:%02u:%02u.%06u %s %.*s: %s", s / 3600, s / 60 % 60, s % 60,
            (unsigned)(us % 1000000), writer, (int)strcspn(name, ","), name, text);
    errno = saved_errno;
}
