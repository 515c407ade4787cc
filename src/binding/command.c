#include "binding/command.h"

#include "util/system.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_WORDS = 2048 };

char **mep_command_read(void)
{
    char **words = mep_alloc_lines((MAX_WORDS + 1) * sizeof *words);
    FILE *file = fopen("/proc/thread-self/cmdline", "re");
    for (size_t i = 0, room = 0; file && i < MAX_WORDS; i++, room = 0) {
        if (getdelim(&words[i], &room, '\0', file) < 0) {
            free(words[i]);
            words[i] = NULL;
            break;
        }
    }
    if (file)
        fclose(file);
    return words;
}

void mep_command_free(char **words)
{
    for (char **word = words; *word; word++)
        free(*word);
    free(words);
}
