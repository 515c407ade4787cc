#include "transport/net/nic/sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void mep_sysfs_find(glob_t *found, const char *pattern, ...)
{
    char path[PATH_MAX];
    const char *root = getenv("HWLOC_FSROOT");
    int used = snprintf(path, sizeof path, "%.2000s/sys/", root ? root : "");
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(path + used, sizeof path - (size_t)used, pattern, arguments);
    va_end(arguments);
    *found = (glob_t){0};
    glob(path, 0, NULL, found);
}

bool mep_sysfs_read(const char *directory, const char *file, char *text, size_t room)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, file);
    FILE *stream = fopen(path, "re");
    if (!stream || !fgets(text, (int)room, stream))
        text[0] = '\0';
    if (stream)
        fclose(stream);
    text[strcspn(text, "\n")] = '\0';
    return text[0];
}
