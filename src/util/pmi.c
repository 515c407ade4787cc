#include "util/pmi.h"

#include "util/system.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

void mep_pmi_escape(FILE *line, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c <= ' ' || *c > '~' || strchr("%,;=", *c))
            fprintf(line, "%%%02X", *c);
        else
            putc(*c, line);
    }
}

char *mep_pmi_unescape(char *text)
{
    char *end = text;
    for (const char *c = text; *c; c++) {
        if (*c == '%' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2])) {
            *end++ = (char)strtol((char[]){c[1], c[2], '\0'}, NULL, 16);
            c += 2;
        } else {
            *end++ = *c;
        }
    }
    *end = '\0';
    return text;
}

bool mep_pmi_send(int connection, const char *line)
{
    for (size_t left = strlen(line); left;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(connection, line, left, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        line += sent, left -= sent;
    }
    return true;
}

char *mep_pmi_receive(int connection)
{
    char *line = NULL;
    size_t length = 0, room = 0;
    do {
        if (length == room)
            line = mep_realloc(line, room = 2 * room + BUFSIZ);
        ssize_t got = TEMP_FAILURE_RETRY(recv(connection, line + length, room - length, 0));
        if (got <= 0) {
            free(line);
            return NULL;
        }
        length += got;
    } while (line[length - 1] != '\n');
    line[length - 1] = '\0';
    return line;
}

bool mep_pmi_value(const char *line, const char *key, char *value, size_t room)
{
    size_t key_length = strlen(key);
    while (*line && (strncmp(line, key, key_length) != 0 || line[key_length] != '=')) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    if (!*line)
        return false;
    line += key_length + 1;
    char *copy = strndup(line, strcspn(line, " "));
    bool fits = copy && (size_t)snprintf(value, room, "%s", mep_pmi_unescape(copy)) < room;
    free(copy);
    return fits;
}
