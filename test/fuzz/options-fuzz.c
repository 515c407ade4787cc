/* Plans a job as mpirun --dry-run does. Each line of the input is a word of the command line, or
 * after "$" a variable of the environment, or after "%" a line of a -configfile. */
#include "input.h"
#include "pm/plan.h"
#include <string.h>

enum { CPUS = 48, RANKS_CHECKED = 12 };

static struct mep_problem problem;

/* In the place of machine.c: two sockets, of which a cgroup has taken a few CPUs. */
int mep_machine_load(struct mep_machine *machine, bool pretend, struct mep_problem *problem)
{
    static const int sizes[MEP_LEVELS] = {CPUS, 24, 12, 6, 2, 2, 1};
    (void)pretend, (void)problem;
    machine->count = 0;
    for (int cpu = 0; cpu < CPUS; cpu += 1 + (cpu % 20 == 12), machine->count++) {
        for (int level = 0; level < MEP_LEVELS; level++)
            machine->cpus[machine->count].ids[level] = cpu / sizes[level] * sizes[level];
    }
    return 0;
}

static int check_domain(const struct mep_machine *machine, const struct mep_plan_program *program,
                        struct mep_seat seat)
{
    struct mep_mask domain;
    CHECK(seat.index >= 0 && seat.index < seat.count);
    if (mep_domain_find(machine, &program->pinning, seat, &domain, &problem))
        return -1;
    int allowed = 0;
    for (int i = 0; i < machine->count; i++)
        allowed += mep_mask_has(&domain, machine->cpus[i].ids[MEP_LEVEL_CPU]);
    CHECK(allowed > 0 && allowed == mep_mask_count(&domain));
    return 0;
}

static int check_plan(const struct mep_plan *plan)
{
    const struct mep_machine *machine = mep_plan_machine(plan->command, &problem);
    int rank = 0;
    for (size_t p = 0; machine && p < plan->command->program_count; p++) {
        const struct mep_plan_program *program = &plan->programs[p];
        CHECK(program->first == rank && program->ranks > 0);
        for (int r = 0; r < program->ranks; r++, rank++) {
            CHECK((size_t)plan->host_of[rank] < plan->hosts.count);
            if (r % (program->ranks / RANKS_CHECKED + 1) == 0 &&
                check_domain(machine, program, plan->seats[rank]))
                return -1;
        }
    }
    CHECK(!machine || rank == plan->ranks);
    return !machine;
}

/* So that the plan opens no file and asks no name server. */
static void confine(struct mep_command *command)
{
    command->options.dry_run = "";
    command->options.default_hostfile = NULL;
    for (size_t p = 0; p < command->program_count; p++)
        command->programs[p].options.hostfile = NULL;
}

static int plan_job(const struct mep_words *lines)
{
    struct mep_words words = {0}, inherited = {0}, file = {0}, from_file = {0};
    struct mep_command command = {0};
    struct mep_mapping mapping;
    struct mep_plan plan;
    mep_words_add(&words, "mpirun");
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->at[i];
        if (*line == '%')
            mep_words_add(&file, line + 1);
        else if (*line != '$')
            mep_words_add(&words, line);
        else if (!strstr(line, "FILE="))
            mep_words_add(&inherited, line + 1);
    }
    if (mep_command_parse(&command, words.at + 1, false, &inherited, &problem))
        return -1;
    if (command.options.help || command.options.version)
        return 0;
    command.options.config_file = "config";
    if (mep_config_words("config", &file, &from_file, &problem) ||
        (from_file.count &&
         mep_command_parse(&command, from_file.at, true, &inherited, &problem)) ||
        mep_command_finish(&command, &inherited, &problem))
        return -1;
    for (size_t p = 0; p < command.program_count; p++)
        CHECK(command.programs[p].argv.count || command.options.dry_run);
    if (asks_for_much(mep_words_join(lines, "\n")))
        return mep_mapping_parse(&command.options, &mapping, &problem);
    confine(&command);
    return mep_plan_make(&plan, &command, &inherited, &problem) || check_plan(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mep_words lines = input_lines(data, size);
    problem.text[0] = '\0';
    CHECK(!plan_job(&lines) || problem.text[0]);
    mep_settings_forget();
    mep_keep_release();
    return 0;
}
