/* Where the ranks of a job meet as they start MPI. util/pmi.h describes the requests.
 *
 * A rank may start MPI several times: in a session after MPI_Finalize, or in the next program of
 * its script. The nth starts of all ranks are one round. */
#include "pm/hydra/mep_hydra.h"
#include "util/pmi.h"
#include "util/system.h"
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum presence { DUE, STARTING, READY, LEAVING, LEFT };

struct seat {
    enum presence presence;
    struct mep_caller caller;
    char *card;
    char *invitation; /* of the node that has this number */
};

struct start_round {
    struct seat *seats; /* by rank; NULL once the ranks have started together */
    int arrived, present, leaving;
    bool needs_all; /* a rank is in MPI_Init */
    char *terms;    /* NULL unless the ranks start apart */
};

struct attendee {
    int starts, exit_status;
    bool has_ended;
};

struct roster {
    int size, round_count, ended;
    bool parent_is_outward;
    struct attendee *ranks;
    struct start_round *rounds;
};

static struct roster *jobs;
static int job_count;

static void *zeroed(size_t count, size_t bytes)
{
    return memset(mep_alloc(count * bytes), 0, count * bytes);
}

static char *copy_of(const char *text)
{
    return memcpy(mep_alloc(strlen(text) + 1), text, strlen(text) + 1);
}

static struct roster *find_job(int number, int size)
{
    if (number >= job_count)
        jobs = mep_realloc(jobs, (number + 1) * sizeof *jobs);
    while (job_count <= number)
        jobs[job_count++] = (struct roster){0};
    if (!jobs[number].ranks)
        jobs[number] =
            (struct roster){.size = size, .ranks = zeroed(size, sizeof(struct attendee))};
    return &jobs[number];
}

static const char *value_of(char *const words[], const char *key)
{
    size_t length = strlen(key);
    for (; *words; words++) {
        if (!strncmp(*words, key, length) && (*words)[length] == '=')
            return *words + length + 1;
    }
    return "";
}

/* Returns -1 unless it is a rank of the job. */
static int rank_in(const struct roster *job, char *const words[], const char *key)
{
    char *end;
    const char *text = value_of(words, key);
    long rank = strtol(text, &end, 10);
    return *text && !*end && rank >= 0 && rank < job->size ? (int)rank : -1;
}

static void reply(struct mep_caller caller, const char *key, const char *value)
{
    char *line = mep_alloc(sizeof MEP_MEET " =\n" + strlen(key) + strlen(value));
    sprintf(line, MEP_MEET " %s=%s\n", key, value);
    caller.send(caller.proxy, caller.line, line);
    free(line);
}

static void admit(const struct roster *job, const struct start_round *round, int rank)
{
    if (round->terms)
        reply(round->seats[rank].caller, "terms", round->terms);
    else
        reply(round->seats[rank].caller, "outward", job->parent_is_outward ? "1" : "0");
}

/* The first round is left to verdict.c, which knows more about a rank that has never started. */
static void end_if_stuck(const struct roster *job)
{
    int last = job->round_count - 1;
    if (last < 1 || !job->ended || !job->rounds[last].needs_all)
        return;
    for (int rank = 0; rank < job->size; rank++) {
        const struct attendee *other = &job->ranks[rank];
        if (other->has_ended && other->starts && other->starts <= last)
            mep_verdict_give(other->exit_status ? other->exit_status : 1,
                             "%srank %d has ended after MPI_Finalize, but others wait for it to "
                             "start MPI again; all ranks must call MPI_Init equally often",
                             job == jobs ? "" : "spawned ", rank);
    }
}

static void arrive(struct roster *job, int rank, bool needs_all, struct mep_caller caller)
{
    if (job->ranks[rank].starts == job->round_count) {
        job->rounds = mep_realloc(job->rounds, ++job->round_count * sizeof *job->rounds);
        job->rounds[job->round_count - 1] =
            (struct start_round){.seats = zeroed(job->size, sizeof(struct seat))};
    }
    struct start_round *round = &job->rounds[job->ranks[rank].starts++];
    round->seats[rank].presence = STARTING;
    round->seats[rank].caller = caller;
    round->arrived++;
    round->present++;
    if (needs_all && !round->needs_all) {
        round->needs_all = true;
        if (job == jobs)
            mep_verdict_mpi_began();
        end_if_stuck(job);
    }
    if (round->terms) {
        admit(job, round, rank);
    } else if (round->arrived == job->size) {
        for (int other = 0; other < job->size; other++)
            admit(job, round, other);
        free(round->seats);
        round->seats = NULL;
    }
}

static void part(const struct roster *job, struct start_round *round, const char *terms)
{
    if (round->terms)
        return;
    round->terms = copy_of(terms);
    for (int rank = 0; rank < job->size; rank++) {
        if (round->seats[rank].presence == STARTING)
            admit(job, round, rank);
    }
}

static void find(const struct roster *job, const struct start_round *round, int rank,
                 struct mep_caller caller)
{
    while (rank < job->size && round->seats[rank].presence == READY)
        rank++;
    char text[sizeof "-2147483648"];
    snprintf(text, sizeof text, "%d", rank);
    if (rank < job->size && round->seats[rank].presence >= LEAVING)
        reply(caller, "left", text);
    else
        reply(caller, rank < job->size && job->ranks[rank].has_ended ? "ended" : "due", text);
}

/* A rank that is yet to come cannot need those that have gone, so nobody waits for it. */
static void leave(const struct roster *job, struct start_round *round, int rank)
{
    if (round->seats[rank].presence >= LEAVING)
        return;
    round->seats[rank].presence = LEAVING;
    if (++round->leaving < round->present)
        return;
    round->present = round->leaving = 0;
    for (struct seat *seat = round->seats; seat < round->seats + job->size; seat++) {
        seat->presence = seat->presence == LEAVING ? LEFT : seat->presence;
        free(seat->invitation);
        free(seat->card);
        seat->invitation = seat->card = NULL;
    }
}

static bool serve_apart(const struct roster *job, struct start_round *round, int rank,
                        char *const words[], struct mep_caller caller)
{
    const char *step = value_of(words, "step"), *value = value_of(words, "value");
    int about = rank_in(job, words, "about");
    if (about < 0)
        return false;
    struct seat *seat = &round->seats[about];
    if (!strcmp(step, "claim")) {
        seat->invitation = seat->invitation ? seat->invitation : copy_of(value);
        reply(caller, "value", seat->invitation);
    } else if (!strcmp(step, "ready") && about == rank && seat->presence == STARTING) {
        seat->card = copy_of(value);
        seat->presence = READY;
        reply(caller, "rc", "0");
    } else if (!strcmp(step, "find")) {
        find(job, round, about, caller);
    } else if (!strcmp(step, "card") && seat->card) {
        reply(caller, "value", seat->card);
    } else if (!strcmp(step, "leave") && about == rank) {
        leave(job, round, rank);
        reply(caller, "over", seat->presence == LEFT ? "1" : "0");
    } else {
        return false;
    }
    return true;
}

void mep_meeting_serve(int number, int size, char *const words[], struct mep_caller caller)
{
    struct roster *job = find_job(number, size);
    const char *step = value_of(words, "step");
    int rank = rank_in(job, words, "rank"), starts = rank < 0 ? 0 : job->ranks[rank].starts;
    struct start_round *round = starts ? &job->rounds[starts - 1] : NULL;
    if (rank >= 0 && (!strcmp(step, "init") || !strcmp(step, "session"))) {
        arrive(job, rank, !strcmp(step, "init"), caller);
    } else if (round && !strcmp(step, "part")) {
        if (round->seats)
            part(job, round, value_of(words, "value"));
    } else if (!round || !round->terms || !serve_apart(job, round, rank, words, caller)) {
        reply(caller, "rc", "1");
    }
}

void mep_meeting_spawned(int number, int size, const char *parent_port)
{
    find_job(number, size)->parent_is_outward = !strstr(parent_port, "#" MEP_PORT_HERE);
}

void mep_meeting_rank_ended(int number, int size, int rank, int wait_status)
{
    struct roster *job = find_job(number, size);
    job->ranks[rank].has_ended = true;
    job->ranks[rank].exit_status = WEXITSTATUS(wait_status);
    job->ended++;
    end_if_stuck(job);
}
