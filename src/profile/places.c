#include "profile/places.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* With no environment, so that it loads none of the job's preloads and asks no server. */
static void run_addr2line(const char *object, int input, int output)
{
    char *words[] = {"addr2line", "-f", "-C", "-e", (char *)object, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    if (!posix_spawnp(&child, words[0], &actions, NULL, words, (char *[]){NULL})) {
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    posix_spawn_file_actions_destroy(&actions);
}

/* NULL at the end, and for what addr2line does not know. */
static char *read_name(FILE *answers)
{
    char *line = NULL;
    if (getline(&line, &(size_t){0}, answers) > 0 && strncmp(line, "??", 2) != 0) {
        line[strcspn(line, "\n")] = '\0';
        return line;
    }
    free(line);
    return NULL;
}

/* Such as "solve" and "/src/solve.c:12 (discriminator 1)". */
static void read_place(FILE *answers, struct mep_source_place *place)
{
    place->function = read_name(answers);
    char *file = read_name(answers), *colon = file ? strrchr(file, ':') : NULL;
    place->line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    if (place->line) {
        *colon = '\0';
        place->file = file;
    } else {
        free(file);
    }
}

void mep_places_name(struct mep_source_place places[], size_t count)
{
    int input = memfd_create("mep-addresses", MFD_CLOEXEC);
    int output = memfd_create("mep-places", MFD_CLOEXEC);
    FILE *answers = input >= 0 && output >= 0 ? fdopen(output, "r") : NULL;
    if (answers) {
        for (size_t i = 0; i < count; i++)
            dprintf(input, "%#x\n", places[i].address);
        lseek(input, 0, SEEK_SET);
        run_addr2line(places->object, input, output);
        lseek(output, 0, SEEK_SET);
        for (size_t i = 0; i < count; i++)
            read_place(answers, &places[i]);
        fclose(answers);
    } else if (output >= 0) {
        close(output);
    }
    if (input >= 0)
        close(input);
}
