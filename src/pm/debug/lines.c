#include "pm/debug/protocol.h"

#include "util/system.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

void mep_lines_fill(struct mep_lines *lines)
{
    ssize_t got = read(lines->file, lines->pending + lines->used, PIPE_BUF - lines->used);
    if (got > 0)
        lines->used += got;
    else if (!got || (errno != EINTR && errno != EAGAIN))
        lines->ended = true;
    lines->pending[lines->used] = '\0';
}

char *mep_lines_take(struct mep_lines *lines, bool partial)
{
    const char *end = memchr(lines->pending, '\n', mep_min(lines->used, lines->limit + 1));
    if (!lines->used || (!end && !partial && !lines->ended && lines->used <= lines->limit))
        return NULL;
    size_t length = end ? (size_t)(end - lines->pending) : mep_min(lines->used, lines->limit);
    size_t taken = length + (end != NULL);
    memcpy(lines->line, lines->pending, length);
    lines->line[length] = '\0';
    lines->used -= taken;
    memmove(lines->pending, lines->pending + taken, lines->used + 1);
    return lines->line;
}
