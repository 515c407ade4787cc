/* Plans a spawn from the request that util/pmi.h describes. */
#include "pm/cli/program.h"
#include "pm/cli/text.h"
#include "pm/hosts/hosts.h"
#include "pm/hydra/mep_hydra.h"
#include "util/parse.h"
#include "util/pmi.h"
#include "util/system.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct mep_problem problem;

static int read_hosts(const char *const fields[], struct mep_hosts *hosts)
{
    const char *list = fields[MEP_SPAWN_HOSTS], *file = fields[MEP_SPAWN_HOSTFILE];
    struct mep_words lines;
    if (*list && mep_hosts_parse_list(hosts, list, &problem))
        return -EINVAL;
    if (*file && (mep_text_read(file, &lines, &problem) ||
                  mep_hostfile_parse(hosts, file, &lines, &problem)))
        return -EINVAL;
    return 0;
}

static const char *directory_of(const char *given)
{
    if (*given == '/')
        return given;
    char *own = get_current_dir_name();
    const char *directory = mep_keep_text("%s/%s", own ? own : ".", given);
    free(own);
    return directory;
}

/* Returns how many words it has taken, or a negative errno. */
static int read_program(const char *const fields[], size_t left, struct mep_spawn_program *program,
                        struct mep_hosts *hosts)
{
    int64_t count = left < MEP_SPAWN_WORDS ? -1 : mep_parse_count(fields[MEP_SPAWN_ARGUMENT_COUNT]);
    if (count < 0 || (size_t)count > left - MEP_SPAWN_WORDS)
        return mep_problem_set(&problem, -EINVAL, "the request to spawn is cut short");
    int64_t ranks = mep_parse_count(fields[MEP_SPAWN_RANKS]);
    struct mep_words argv = {0};
    mep_words_add(&argv, mep_program_beside("spawned"));
    mep_words_add(&argv, directory_of(fields[MEP_SPAWN_DIRECTORY]));
    mep_words_add(&argv, fields[MEP_SPAWN_PATH]);
    mep_words_add(&argv, fields[MEP_SPAWN_COMMAND]);
    for (int i = 0; i < count; i++)
        mep_words_add(&argv, fields[MEP_SPAWN_WORDS + i]);
    *program = (struct mep_spawn_program){(int)mep_min(ranks, MEP_MAX_RANKS + 1), argv.at};
    return read_hosts(fields, hosts) ? -EINVAL : MEP_SPAWN_WORDS + (int)count;
}

/* Fills the slots in their order, and round again, but keeps the ranks of a host together. */
static void place(struct mep_spawn *spawn, int ranks, const struct mep_hosts *hosts,
                  const struct mep_hosts *all)
{
    int64_t slots = 0;
    for (size_t h = 0; h < hosts->count; h++)
        slots += hosts->at[h].slots;
    if (!slots)
        return;
    int rounds = (int)(ranks / slots), rest = (int)(ranks % slots);
    for (size_t h = 0; h < hosts->count && (rounds || rest); h++) {
        const struct mep_host *host = &hosts->at[h];
        int more = (int)mep_min(rest, host->slots);
        rest -= more;
        spawn->blocks = mep_keep_growing(spawn->blocks, spawn->block_count, sizeof *spawn->blocks);
        spawn->blocks[spawn->block_count++] =
            (struct mep_spawn_block){.host = host->name,
                                     .user = host->user,
                                     .binding = host->binding,
                                     .ranks = rounds * host->slots + more,
                                     .node = (int)(mep_hosts_find(all, host->name) - all->at)};
    }
}

/* MPICH takes the highest node's number for a count. */
static void number_nodes(struct mep_spawn *spawn, size_t host_count)
{
    int *node_of = mep_keep(host_count * sizeof *node_of), nodes = 0; /* plus one */
    for (int b = 0; b < spawn->block_count; b++) {
        int *node = &node_of[spawn->blocks[b].node];
        if (!*node)
            *node = ++nodes;
        spawn->blocks[b].node = *node - 1;
    }
}

const char *mep_spawn_plan(struct mep_spawn *spawn, char *request)
{
    struct mep_words words = {0};
    struct mep_hosts *own = NULL, all = {0};
    mep_keep_release();
    while (strchr(request, ','))
        mep_words_add(&words, mep_pmi_unescape(strsep(&request, ",")));
    *spawn = (struct mep_spawn){.port = words.count ? words.at[0] : ""};
    for (size_t next = 1; next < words.count;) {
        int p = spawn->program_count++;
        spawn->programs = mep_keep_growing(spawn->programs, p, sizeof *spawn->programs);
        own = mep_keep_growing(own, p, sizeof *own);
        int taken = read_program(words.at + next, words.count - next, &spawn->programs[p], &own[p]);
        if (taken < 0)
            return problem.text;
        next += taken;
        if ((spawn->ranks += spawn->programs[p].ranks) > MEP_MAX_RANKS)
            break;
        for (size_t h = 0; h < own[p].count; h++)
            mep_hosts_add(&all, &own[p].at[h]);
    }
    if (!own || !spawn->ranks || spawn->ranks > MEP_MAX_RANKS)
        return mep_keep_text("a spawn needs from 1 to %d ranks", MEP_MAX_RANKS);
    /* A program that names no host shares those of the others. */
    for (int p = 0; p < spawn->program_count; p++)
        place(spawn, spawn->programs[p].ranks, own[p].count ? &own[p] : &all, &all);
    number_nodes(spawn, all.count);
    return NULL;
}

char *mep_spawn_reply(const char *cause)
{
    char *reply;
    FILE *line = open_memstream(&reply, &(size_t){0});
    if (!line)
        mep_die("out of memory");
    fprintf(line, "cmd=spawn_result rc=%d msg=", cause != NULL);
    mep_pmi_escape(line, cause ? cause : "");
    putc('\n', line);
    fclose(line);
    return reply;
}
