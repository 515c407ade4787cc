#include "transport/net/variables.h"

#include "util/system.h"
#include "util/trace.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A reader may be in any of these for as long as the process lives. */
static struct generation {
    struct generation *earlier;
    char *added;
    char *entries[];
} * newest;

static void publish(const char *name, const char *format, va_list arguments)
{
    char *value, *entry;
    if (vasprintf(&value, format, arguments) < 0 || asprintf(&entry, "%s=%s", name, value) < 0)
        mep_die("out of memory");
    const char *present = getenv(name);
    bool is_there = present && !strcmp(present, value);
    free(value);
    if (is_there) {
        free(entry);
        return;
    }
    MEP_TRACE(MEP_TRACE_PROVIDER, "MEP sets %s", strstr(name, "UUID") ? name : entry);
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    struct generation *next = mep_alloc(sizeof *next + (count + 2) * sizeof(char *));
    *next = (struct generation){newest, entry};
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environ[i], entry, strlen(name) + 1) != 0)
            next->entries[kept++] = environ[i];
    }
    next->entries[kept] = entry;
    next->entries[kept + 1] = NULL;
    newest = next;
    /* Release: a reader that sees the array sees its entries, whose addresses depend on it. */
    __atomic_store_n(&environ, next->entries, __ATOMIC_RELEASE);
}

void mep_variable_set(const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    publish(name, format, arguments);
    va_end(arguments);
}

bool mep_variable_prefer(const char *name, const char *format, ...)
{
    if (getenv(name))
        return false;
    va_list arguments;
    va_start(arguments, format);
    publish(name, format, arguments);
    va_end(arguments);
    return true;
}
