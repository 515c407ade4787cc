/* spawner [KEY=VALUE...] RANKS PROGRAM [ARGUMENT...]
 * Spawns that, and prints the number of children or the cause of the failure. "," adds a program to
 * the spawn, and "+" begins another spawn. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PROGRAMS = 4, MAX_CHILDREN = 16 };

struct spawn {
    int count, ranks[MAX_PROGRAMS];
    char *commands[MAX_PROGRAMS], **arguments[MAX_PROGRAMS];
    MPI_Info infos[MAX_PROGRAMS];
};

/* Returns the words of the next spawn, or NULL. */
static char **parse(char **word, struct spawn *spawn)
{
    for (char separator = ','; separator == ',';) {
        int p = spawn->count++;
        MPI_Info_create(&spawn->infos[p]);
        for (char *equals; (equals = strchr(*word, '=')); word++) {
            *equals = '\0';
            MPI_Info_set(spawn->infos[p], *word, equals + 1);
        }
        spawn->ranks[p] = atoi(*word++);
        spawn->commands[p] = *word++;
        spawn->arguments[p] = word;
        while (*word && strcmp(*word, ",") != 0 && strcmp(*word, "+") != 0)
            word++;
        if (!*word)
            return NULL;
        separator = **word;
        *word++ = NULL;
    }
    return word;
}

static void run(struct spawn *spawn, int rank)
{
    int codes[MAX_CHILDREN] = {-1}, class, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Comm children;
    int error =
        MPI_Comm_spawn_multiple(spawn->count, spawn->commands, spawn->arguments, spawn->ranks,
                                spawn->infos, 0, MPI_COMM_WORLD, &children, codes);
    MPI_Error_class(error, &class);
    if (class != (error ? MPI_ERR_SPAWN : MPI_SUCCESS) || codes[0] != class)
        printf("rank %d has class %d and code %d\n", rank, class, codes[0]);
    if (error) {
        MPI_Error_string(error, text, &length);
        const char *cause = strstr(strrchr(text, '\n') ? strrchr(text, '\n') : text, ": ");
        if (!rank)
            printf("failed%s\n", cause ? cause : "");
    } else {
        MPI_Comm_remote_size(children, &length);
        MPI_Comm_disconnect(&children);
        if (!rank)
            printf("spawned %d\n", length);
    }
    fflush(stdout);
    for (int p = 0; p < spawn->count; p++)
        MPI_Info_free(&spawn->infos[p]);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (char **words = argv + 1; words;) {
        struct spawn spawn = {0};
        words = parse(words, &spawn);
        run(&spawn, rank);
    }
    return MPI_Finalize();
}
