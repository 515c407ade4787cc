#include "pm/hosts/pool.h"

#include "pm/cli/text.h"
#include "pm/hosts/batch.h"
#include "pm/hydra/mep_hydra.h"
#include "util/parse.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void add_this_host(struct mep_hosts *hosts)
{
    mep_hosts_add(hosts, &(struct mep_host){.name = mep_host_own_name(), .slots = 1});
}

static int read_hostfile(const char *path, struct mep_hosts *hosts, struct mep_problem *problem)
{
    struct mep_words lines;
    if (!strcmp(path, "HYDRA_USE_LOCALHOST")) {
        add_this_host(hosts);
        return 0;
    }
    int error = mep_text_read(path, &lines, problem);
    return error ? error : mep_hostfile_parse(hosts, path, &lines, problem);
}

/* Beside a hostfile, a list of plain names picks among its lines. */
static int read_list(const char *list, const struct mep_hosts *file, struct mep_hosts *hosts,
                     struct mep_problem *problem)
{
    if (mep_hosts_parse_list(hosts, list, problem))
        return -EINVAL;
    for (size_t h = 0; h < hosts->count; h++) {
        const struct mep_host *line = mep_hosts_find(file, hosts->at[h].name);
        int slots = hosts->at[h].slots;
        if (line)
            hosts->at[h] = *line;
        if (hosts->counted)
            hosts->at[h].slots = slots;
    }
    hosts->counted |= file->counted;
    return 0;
}

static int by_slots(const void *a, const void *b, void *descending)
{
    int difference = ((const struct mep_host *)a)->slots - ((const struct mep_host *)b)->slots;
    return *(int *)descending ? -difference : difference;
}

static int rearrange(struct mep_hosts *hosts, const struct mep_job_options *options,
                     struct mep_problem *problem)
{
    if (!hosts->count || (!options->order_nodes && !options->skip_local))
        return 0;
    if (options->order_nodes) {
        int descending = mep_parse_choice(options->order_nodes, "ascending|up,descending|down");
        if (descending < 0)
            return mep_problem_set(problem, -EINVAL,
                                   "-order-nodes %.100s is not valid: use ascending or descending",
                                   options->order_nodes);
        qsort_r(hosts->at, hosts->count, sizeof *hosts->at, by_slots, &descending);
    }
    struct mep_hosts kept = {.counted = hosts->counted};
    for (size_t h = 0; h < hosts->count; h++) {
        if (!options->skip_local || !mep_host_is_here(hosts->at[h].name, !options->dry_run))
            mep_hosts_add(&kept, &hosts->at[h]);
    }
    *hosts = kept;
    return kept.count
               ? 0
               : mep_problem_set(problem, -EINVAL,
                                 "the job has no host but this one, which it is told to skip");
}

/* A hostfile or list that is the only one holds for the whole job, wherever it stands. */
static struct mep_program_options common_options(const struct mep_command *command)
{
    struct mep_program_options common = {0};
    size_t files = 0, lists = 0;
    for (size_t p = 0; p < command->program_count; p++) {
        const struct mep_program_options *options = &command->programs[p].options;
        if (options->hostfile && (!files || strcmp(options->hostfile, common.hostfile) != 0))
            files++, common.hostfile = options->hostfile;
        if (options->hosts)
            lists++, common.hosts = options->hosts;
    }
    if (lists > 1 || (files && command->program_count > 1))
        common.hosts = NULL;
    if (files != 1)
        common.hostfile = command->options.default_hostfile;
    return common;
}

static int choose_common(struct mep_plan *plan, struct mep_program_options common,
                         const struct mep_words *inherited, struct mep_problem *problem)
{
    struct mep_hosts file = {0};
    int error = common.hostfile ? read_hostfile(common.hostfile, &file, problem) : 0;
    plan->hosts_from_user = common.hostfile || common.hosts;
    if (error)
        return error;
    if (common.hosts)
        return read_list(common.hosts, &file, &plan->hosts, problem);
    plan->hosts = file;
    if (!common.hostfile && plan->batch_system)
        return mep_batch_hosts(plan->batch_system, inherited, &plan->hosts, problem);
    if ((plan->hosts_unsaid = !common.hostfile))
        add_this_host(&plan->hosts);
    return 0;
}

int mep_pools_choose(struct mep_plan *plan, const struct mep_words *inherited,
                     struct mep_hosts own[], struct mep_problem *problem)
{
    const struct mep_command *command = plan->command;
    struct mep_program_options common = common_options(command);
    plan->batch_system = mep_batch_system(inherited, command->options.rmk);
    int error = choose_common(plan, common, inherited, problem);
    bool shared = false;
    for (size_t p = 0; !error && p < command->program_count; p++) {
        const struct mep_program_options *options = &command->programs[p].options;
        bool own_file = options->hostfile &&
                        (!common.hostfile || strcmp(options->hostfile, common.hostfile) != 0);
        struct mep_hosts file = own_file || !common.hostfile ? (struct mep_hosts){0} : plan->hosts;
        if (own_file && (error = read_hostfile(options->hostfile, &file, problem)))
            break;
        if (options->hosts && !common.hosts)
            error = read_list(options->hosts, &file, &own[p], problem);
        else if (own_file)
            own[p] = file;
        error = error ? error : rearrange(&own[p], &command->options, problem);
        shared |= !own[p].count;
        plan->hosts_from_user |= own[p].count > 0;
    }
    if (plan->hosts_unsaid && !shared)
        plan->hosts = (struct mep_hosts){0};
    plan->hosts_unsaid &= !plan->hosts_from_user;
    plan->hosts_from_user |= command->options.order_nodes != NULL;
    return error ? error : rearrange(&plan->hosts, &command->options, problem);
}
