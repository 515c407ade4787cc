/* Runs the trials of one step, and puts each into a line of the report. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

/* What one child has to tell. */
struct account {
    enum result result;
    char figures[64], text[MEP_MESSAGE_BYTES];
};

static struct account read_output(struct outcome outcome, const char *host)
{
    struct account account = {.result = outcome.result, .figures = "0 0 0"};
    char *rest;
    const char *said = NULL;
    for (char *line = strtok_r(outcome.output, "\r\n", &rest); line;
         line = strtok_r(NULL, "\r\n", &rest)) {
        if (!strncmp(line, SAYS_FIGURES, strlen(SAYS_FIGURES))) {
            snprintf(account.figures, sizeof account.figures, "%s", line + strlen(SAYS_FIGURES));
        } else if (!strncmp(line, SAYS_WRONG, strlen(SAYS_WRONG))) {
            account.result = RESULT_WRONG;
            said = line + strlen(SAYS_WRONG);
            break;
        } else if (!said || (account.result != RESULT_OK && !strncmp(line, "MEP: ", 5))) {
            /* Warnings come before the cause of a failure. */
            said = line;
        }
    }
    if (said)
        snprintf(account.text, sizeof account.text, "%s says: %s", host, said);
    return account;
}

/* Rank 0 gets the account of the rank that fared worst, with its own figures. */
static struct account worst_account(MPI_Comm comm, struct outcome outcome, const char *host)
{
    struct account own = read_output(outcome, host), worst = own;
    /* A child that was stopped has not passed, but says less than one that has failed. */
    bool counts = !outcome.was_stopped || own.result == RESULT_WRONG;
    struct {
        int weight, rank;
    } bid = {2 * (counts ? 2 * (int)own.result : 1) + (own.text[0] != '\0'), 0};
    MPI_Comm_rank(comm, &bid.rank);
    MPI_Allreduce(MPI_IN_PLACE, &bid, 1, MPI_2INT, MPI_MAXLOC, comm);
    MPI_Bcast(&worst, sizeof worst, MPI_BYTE, bid.rank, comm);
    memcpy(worst.figures, own.figures, sizeof own.figures);
    return worst;
}

static MPI_Comm form_team(const struct place *place, const struct step *step)
{
    bool apart = step->scope == BETWEEN_HOSTS || step->scope == ON_ALL_HOSTS;
    int colour = step->scope != BETWEEN_HOSTS ? 0
                 : step->peer < place->host   ? step->peer
                                              : place->host;
    MPI_Comm team = MPI_COMM_NULL;
    if (step->peer < 0 || (step->scope == ON_TWO_RANKS && place->member > 1))
        colour = MPI_UNDEFINED;
    if (!apart || !place->member)
        MPI_Comm_split(apart ? place->firsts : place->local, colour, 0, &team);
    return team;
}

void run_step(const struct place *place, const struct step *step, const struct options *options,
              const char *peer_name, FILE *lines)
{
    MPI_Comm team = form_team(place, step);
    if (team == MPI_COMM_NULL)
        return;
    int rank, size, threads;
    MPI_Comm_rank(team, &rank);
    MPI_Comm_size(team, &size);
    MPI_Allreduce(&place->threads, &threads, 1, MPI_INT, MPI_MIN, team);
    bool has_threads = !strncmp(step->path, "threads", 7);
    bool works_alone = !strncmp(step->path, "gpu", 3) || !strcmp(step->path, "memory");
    if ((size > 1 || works_alone) && (threads > 1 || !has_threads)) {
        bool apart = step->scope == BETWEEN_HOSTS || step->scope == ON_ALL_HOSTS;
        struct outcome outcome = launch(team, apart, step->path, threads, options);
        struct account account = worst_account(team, outcome, place->name);
        if (!rank)
            fprintf(lines, "trial %s %d %s %s %s %d %s%s%s\n", step->path, step->round, place->name,
                    peer_name, result_names[account.result], has_threads ? threads : size,
                    account.figures, *account.text ? " " : "", account.text);
        free(outcome.output);
    }
    MPI_Comm_free(&team);
}
