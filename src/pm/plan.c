#include "pm/plan.h"

#include "pm/hosts/pool.h"
#include "util/openmp.h"
#include "util/parse.h"
#include "util/unknown_variables.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

const struct mep_machine *mep_plan_machine(const struct mep_command *command,
                                           struct mep_problem *problem)
{
    struct mep_machine *machine = mep_keep(sizeof *machine);
    const char *within = command->options.cpu_set, *excluded = command->options.excluded;
    if (mep_machine_load(machine, true, problem) ||
        (within && mep_machine_restrict(machine, within, problem)) ||
        (excluded && mep_machine_exclude(machine, excluded, problem)))
        return NULL;
    return machine;
}

/* Only those of placement: the others are for the library to judge. */
static int read_settings(const struct mep_command *command, const struct mep_program *program,
                         const struct mep_words *inherited, struct mep_settings *settings,
                         struct mep_problem *problem)
{
    static const char *const names[] = {"MEP_PERHOST", "MEP_PIN_DOMAIN", "MEP_PIN_PROCESSOR_LIST"};
    struct mep_words variables = {0};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
        const struct mep_setting *setting = mep_setting_find(names[n]);
        for (int i = -1; i < MEP_MAX_ALIASES && (i < 0 || setting->aliases[i]); i++) {
            const char *name = i < 0 ? setting->name : setting->aliases[i];
            const char *value = mep_command_variable(command, program, inherited, name);
            if (value)
                mep_words_set(&variables, name, value);
        }
    }
    char **own = environ;
    environ = (char **)variables.at;
    int error = mep_settings_read(settings, problem);
    environ = own;
    return error;
}

/* `each` ranks for every part of that level. */
static int count_per_host(const struct mep_command *command, int each, enum mep_level level,
                          int *ranks, struct mep_problem *problem)
{
    int64_t parts = 1;
    if (level != MEP_LEVEL_HOST) {
        const struct mep_machine *machine = mep_plan_machine(command, problem);
        if (!machine)
            return -EINVAL;
        parts = mep_machine_parts(machine, level);
    }
    *ranks = (int)mep_min(each * parts, MEP_MAX_RANKS);
    return 0;
}

static int choose_per_host(const struct mep_command *command, const char *setting,
                           struct mep_mapping *mapping, struct mep_problem *problem)
{
    struct mep_dealing *dealing = &mapping->dealing;
    const char *text = command->options.per_host;
    const struct mep_pinning *pinning = &mapping->pinning;
    if (!text && pinning->per_region)
        return count_per_host(command, pinning->per_region, pinning->region, &dealing->per_host,
                              problem);
    if (!text && !(text = setting))
        return 0;
    int level = mep_level_parse_all(text);
    if (level >= 0)
        return count_per_host(command, 1, level, &dealing->per_host, problem);
    return mep_ranks_parse("the ranks per host", text, &dealing->per_host, problem);
}

/* As Intel MPI does, the ranks move up into the entries that remain. */
static int exclude_from_list(const char **list, const char *excluded, struct mep_problem *problem)
{
    struct mep_words kept = {0};
    struct mep_mask barred = {0};
    mep_pin_list_parse(excluded, -1, &barred);
    int64_t entries = mep_pin_list_parse(*list, -1, &(struct mep_mask){0});
    for (int64_t entry = 0; entry < entries && entry < MEP_MAX_CPUS; entry++) {
        struct mep_mask cpus = {0};
        mep_pin_list_parse(*list, entry, &cpus);
        for (size_t w = 0; w < MEP_MAX_CPUS / MEP_WORD_BITS; w++)
            cpus.words[w] &= ~barred.words[w];
        if (mep_mask_count(&cpus))
            mep_words_add(&kept, mep_keep_text("%s:", mep_mask_text(&cpus)));
    }
    if (!kept.count)
        return mep_problem_set(problem, -EINVAL, "all of the CPUs %.200s are excluded", *list);
    *list = mep_words_join(&kept, "");
    return 0;
}

static int describe_programs(struct mep_plan *plan, const struct mep_words *inherited,
                             struct mep_mapping *mapping, struct mep_problem *problem)
{
    const struct mep_command *command = plan->command;
    const char *per_host = NULL;
    for (size_t p = 0; p < command->program_count; p++) {
        struct mep_plan_program *planned = &plan->programs[p];
        struct mep_settings settings;
        planned->program = &command->programs[p];
        if (read_settings(command, planned->program, inherited, &settings, problem))
            return -EINVAL;
        per_host = per_host ? per_host : settings.perhost;
        planned->by_default = !mep_pinning_of(&settings, &planned->pinning) && !mapping->pins;
        if (mapping->pins)
            planned->pinning = mapping->pinning;
        struct mep_pinning *pinning = &planned->pinning;
        pinning->one_thread = mapping->pinning.one_thread;
        pinning->renumbers = mapping->pinning.renumbers, pinning->cycle = mapping->pinning.cycle;
        if (pinning->kind == MEP_PIN_LIST && command->options.excluded &&
            exclude_from_list(&pinning->list, command->options.excluded, problem))
            return -EINVAL;

        planned->threads = mep_openmp_parse_threads(
            mep_command_variable(command, planned->program, inherited, "OMP_NUM_THREADS"));
    }
    if (mapping->spans &&
        count_per_host(command, 1, mapping->pinning.cycle, &mapping->dealing.run, problem))
        return -EINVAL;
    return choose_per_host(command, per_host, mapping, problem);
}

/* Without a count, or with 0, a program gets a rank for each slot. */
static int count_ranks(struct mep_plan *plan, const struct mep_hosts own[],
                       const struct mep_dealing *dealing, struct mep_problem *problem)
{
    for (size_t p = 0; p < plan->command->program_count; p++) {
        struct mep_plan_program *planned = &plan->programs[p];
        const char *text = planned->program->options.ranks;
        int64_t slots = mep_placement_slots(own[p].count ? &own[p] : &plan->hosts, dealing);
        planned->ranks = (int)mep_min(slots, MEP_MAX_RANKS + 1);
        if (text && mep_parse_count(text) &&
            mep_ranks_parse("the number of ranks", text, &planned->ranks, problem))
            return -EINVAL;
        planned->first = plan->ranks;
        if ((plan->ranks += planned->ranks) > MEP_MAX_RANKS)
            return mep_problem_set(problem, -EINVAL, "a job has at most %d ranks", MEP_MAX_RANKS);
    }
    return 0;
}

/* The programs that share the job's hosts are placed as if they were one. */
static int place(struct mep_plan *plan, const struct mep_hosts own[],
                 const struct mep_dealing *dealing, struct mep_problem *problem)
{
    size_t programs = plan->command->program_count;
    int sharing = 0;
    for (size_t p = 0; p < programs; p++)
        sharing += own[p].count ? 0 : plan->programs[p].ranks;
    int *shared = mep_keep(sharing * sizeof *shared);
    if (mep_placement_deal(&plan->hosts, dealing, sharing, shared, problem))
        return -EINVAL;
    plan->host_of = mep_keep(plan->ranks * sizeof *plan->host_of);
    for (size_t p = 0; p < programs; p++) {
        int *host_of = plan->host_of + plan->programs[p].first, ranks = plan->programs[p].ranks;
        if (own[p].count && mep_placement_deal(&own[p], dealing, ranks, host_of, problem))
            return -EINVAL;
        if (dealing->run)
            mep_placement_renumber(own[p].count ? own[p].count : plan->hosts.count, dealing->run,
                                   ranks, own[p].count ? host_of : shared);
        for (int r = 0; r < ranks; r++) {
            const struct mep_host *host =
                own[p].count ? &own[p].at[host_of[r]] : &plan->hosts.at[*shared++];
            const struct mep_host *known = mep_hosts_find(&plan->hosts, host->name);
            known = known ? known : mep_hosts_add(&plan->hosts, host);
            host_of[r] = (int)(known - plan->hosts.at);
        }
    }
    for (size_t h = 0; dealing->per_host && h < plan->hosts.count; h++)
        plan->hosts.at[h].slots = dealing->per_host;
    return 0;
}

static void seat_ranks(struct mep_plan *plan)
{
    int *loads = mep_keep(plan->hosts.count * sizeof *loads), most_threads = 0;
    int64_t busiest = 0;
    plan->seats = mep_keep(plan->ranks * sizeof *plan->seats);
    for (size_t p = 0; p < plan->command->program_count; p++) {
        if (plan->programs[p].threads > most_threads)
            most_threads = plan->programs[p].threads;
    }
    for (int rank = 0; rank < plan->ranks; rank++)
        plan->seats[rank] = (struct mep_seat){loads[plan->host_of[rank]]++, 0, most_threads};
    const struct mep_plan_program *program = plan->programs;
    for (int rank = 0; rank < plan->ranks; rank++) {
        program += rank == program->first + program->ranks;
        int64_t load = plan->seats[rank].count = loads[plan->host_of[rank]];
        if (program->threads > 1 && load * program->threads > busiest)
            busiest = load * program->threads, plan->busiest = rank;
    }
}

int mep_plan_make(struct mep_plan *plan, const struct mep_command *command,
                  const struct mep_words *inherited, struct mep_problem *problem)
{
    struct mep_mapping mapping;
    struct mep_hosts *own = mep_keep(command->program_count * sizeof *own);
    *plan = (struct mep_plan){
        .command = command, .programs = mep_keep(command->program_count * sizeof *plan->programs)};
    int error = mep_mapping_parse(&command->options, &mapping, problem);
    error = error ? error : describe_programs(plan, inherited, &mapping, problem);
    error = error ? error : mep_pools_choose(plan, inherited, own, problem);
    error = error ? error : count_ranks(plan, own, &mapping.dealing, problem);
    error = error ? error : place(plan, own, &mapping.dealing, problem);
    if (error)
        return error;
    mep_words_add_all(&plan->idle, &command->idle);
    mep_words_add_all(&plan->idle, &mapping.idle);
    plan->hydra_pins = mapping.hydra_pins;
    plan->hosts_unsaid &= !mapping.dealing.per_host;
    seat_ranks(plan);
    return 0;
}

void mep_plan_warn_of_variables(const struct mep_command *command,
                                const struct mep_words *inherited)
{
    struct mep_words variables = {0};
    mep_words_add_all(&variables, inherited);
    for (size_t i = 0; i < command->consumed.count; i++)
        mep_words_unset(&variables, command->consumed.at[i]);
    mep_words_set_all(&variables, &command->environment);
    for (size_t p = 0; p < command->program_count; p++)
        mep_words_set_all(&variables, &command->programs[p].environment);
    char **own = environ;
    environ = (char **)variables.at;
    mep_unknown_variables_warn(mep_unknown_variables_find());
    environ = own;
}
