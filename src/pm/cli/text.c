#include "pm/cli/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"

enum { MAX_FILE_MIB = 64 };

/* Returns UTF-8 and its length, or NULL. */
static const char *from_utf16(const char *bytes, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return NULL;
    size_t room = 2 * *length;
    char *text = mep_keep(room), *end = text;
    size_t result = iconv(converter, (char **)&bytes, length, &end, &room);
    iconv_close(converter);
    *length = end - text;
    return result == (size_t)-1 ? NULL : text;
}

int mep_text_lines(const char *name, const char *bytes, size_t length, struct mep_words *lines,
                   struct mep_problem *problem)
{
    if (length >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
        bytes = from_utf16(bytes, &length);
    if (!bytes || memchr(bytes, '\0', length))
        return mep_problem_set(problem, -EINVAL, "%.200s is not plain text: save it as UTF-8",
                               name);
    *lines = (struct mep_words){0};
    for (char *line = mep_keep_prefix(bytes, length); *line;) {
        /* Files that were joined have a mark in the middle. */
        if (!strncmp(line, UTF8_MARK, strlen(UTF8_MARK)))
            line += strlen(UTF8_MARK);
        mep_words_add(lines, line);
        char *end = line + strcspn(line, "\r\n");
        line = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
    }
    return 0;
}

int mep_text_read(const char *path, struct mep_words *lines, struct mep_problem *problem)
{
    FILE *file = fopen(path, "re");
    size_t most = (size_t)MAX_FILE_MIB << 20, length = 0;
    /* Only the pages that are filled cost anything. */
    char *bytes = file ? malloc(most) : NULL;
    if (bytes)
        length = fread(bytes, 1, most, file);
    int error = !bytes || ferror(file) ? -errno : 0;
    if (!bytes || error)
        mep_problem_set(problem, 0, "cannot read %.200s: %s", path, strerror(-error));
    else if (length == most)
        error = mep_problem_set(problem, -EFBIG, "%.200s passes the limit of %d MiB", path,
                                MAX_FILE_MIB);
    else
        error = mep_text_lines(path, bytes, length, lines, problem);
    free(bytes);
    if (file)
        fclose(file);
    return error;
}
