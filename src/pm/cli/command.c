#include "pm/cli/command.h"

#include "pm/cli/foreign.h"
#include "pm/cli/options.h"
#include "pm/hosts/hosts.h"
#include "util/parse.h"
#include <ctype.h>
#include <errno.h>
#include <string.h>

#define BLANKS " \t"

struct parser {
    struct mep_command *command;
    const struct mep_command *given; /* what a file must not overrule; otherwise it is empty */
    const char *const *next;
    const char *attached; /* what follows the = of the option at hand, until it is taken */
    const struct mep_words *inherited;
    struct mep_problem *problem;
};

static struct mep_program *last_program(const struct mep_command *command)
{
    return &command->programs[command->program_count - 1];
}

static void begin_program(struct mep_command *command)
{
    command->programs =
        mep_keep_growing(command->programs, command->program_count++, sizeof *command->programs);
}

static const char *take(struct parser *parser)
{
    const char *word = parser->attached;
    parser->attached = NULL;
    if (!word && *parser->next)
        word = *parser->next++;
    return word;
}

static const char **field_of(const void *options, const struct mep_option *option)
{
    return (const char **)((const char *)options + option->field);
}

static int set_job_option(struct parser *parser, const struct mep_option *option, const char *typed,
                          const char *value)
{
    const char **field = field_of(&parser->command->options, option);
    if (*field_of(&parser->given->options, option))
        return 0;
    if (*field && strcmp(*field, value) != 0 && parser->command->program_count > 1)
        return mep_problem_set(parser->problem, -EINVAL,
                               "%s holds for the whole job, so it cannot be both %.100s and %.100s",
                               typed, *field, value);
    *field = value;
    return 0;
}

static bool names_hosts(const struct mep_command *command)
{
    for (size_t i = 0; i < command->program_count; i++) {
        if (command->programs[i].options.hosts || command->programs[i].options.hostfile)
            return true;
    }
    return false;
}

static void set_program_option(struct parser *parser, const struct mep_option *option,
                               const char *value)
{
    const struct mep_command *given = parser->given;
    struct mep_program_options *options = &last_program(parser->command)->options;
    const char **field = field_of(options, option);
    if ((field == &options->hosts || field == &options->hostfile) && names_hosts(given))
        return;
    if (given->program_count == parser->command->program_count &&
        *field_of(&last_program(given)->options, option))
        return;
    *field = field == &options->hosts && *field ? mep_keep_text("%s,%s", *field, value) : value;
}

/* -x and K=V hold for the job if they come before the first -n, and else for their program. */
static struct mep_words *exports_of(struct mep_command *command)
{
    struct mep_program *program = last_program(command);
    return command->program_count == 1 && !program->options.ranks ? &command->environment
                                                                  : &program->exports;
}

static bool has_variable(const struct mep_command *command, const char *name)
{
    const struct mep_program *program = last_program(command);
    return mep_words_get(&command->environment, name) ||
           mep_words_get(&program->environment, name) || mep_words_get(&program->exports, name);
}

/* A program that a file adds may have a value of its own. */
static void assign(struct parser *parser, struct mep_words *list, const char *name,
                   const char *value)
{
    const struct mep_command *given = parser->given;
    bool overrules = list == &parser->command->environment
                         ? mep_words_get(&given->environment, name) != NULL
                         : given->program_count == parser->command->program_count &&
                               last_program(given)->argv.count && has_variable(given, name);
    if (!overrules)
        mep_words_set(list, name, value);
}

static int set_variable(struct parser *parser, const struct mep_option *option, const char *typed,
                        const char *word)
{
    const char *name = mep_keep_prefix(word, strcspn(word, "="));
    const char *value = word[strlen(name)] ? word + strlen(name) + 1 : NULL;
    if (!*name || *name == '-')
        return mep_problem_set(parser->problem, -EINVAL, "%s needs a variable's name, not '%.100s'",
                               typed, word);
    if (option->use == MEP_OPTION_EXPORT) {
        if (value || (value = mep_words_get(parser->inherited, name)))
            assign(parser, exports_of(parser->command), name, value);
        return 0;
    }
    if (!value && !(value = take(parser)))
        return mep_problem_set(parser->problem, -EINVAL, "%s %.100s needs a value", typed, name);
    if (option->use == MEP_OPTION_ENV)
        assign(parser, &last_program(parser->command)->environment, name, value);
    else
        assign(parser, &parser->command->environment, name, value);
    return 0;
}

/* Open MPI's parameters stand for options and settings of all kinds. */
static void set_parameter(struct parser *parser, const char *typed, const char *name,
                          const char *value)
{
    struct mep_command *command = parser->command;
    const struct mep_command *given = parser->given;
    if (!mep_foreign_mca(command, name, value))
        mep_words_add(&command->idle, mep_keep_text("%s %s", typed, name));
    mep_words_set_all(&command->settings, &given->settings);
    const struct mep_job_options *first = &given->options;
    struct mep_job_options *options = &command->options;
    options->ssh = first->ssh ? first->ssh : options->ssh;
    options->ssh_args = first->ssh_args ? first->ssh_args : options->ssh_args;
    options->srun_args = first->srun_args ? first->srun_args : options->srun_args;
    for (const struct mep_option *option = mep_option_table; option->spellings; option++) {
        if (option->use == MEP_OPTION_JOB && *field_of(&given->options, option))
            *field_of(&command->options, option) = *field_of(&given->options, option);
    }
}

static int apply(struct parser *parser, const struct mep_option *option, const char *typed,
                 const char *const values[2])
{
    struct mep_command *command = parser->command;
    const char *value = mep_keep_text("%s%s%s", option->before ? option->before : "", values[0],
                                      option->after ? option->after : "");
    const char *target = option->target;
    if (!target)
        target = mep_keep_prefix(option->spellings, strcspn(option->spellings, "|"));
    switch (option->use) {
    case MEP_OPTION_JOB:
        return set_job_option(parser, option, typed, value);
    case MEP_OPTION_PROGRAM:
        set_program_option(parser, option, value);
        break;
    case MEP_OPTION_HYDRA:
        if (!mep_words_get(&parser->given->for_hydra, target))
            mep_words_set(&command->for_hydra, target, value);
        break;
    case MEP_OPTION_HYDRA_PROGRAM:
        mep_words_set(&last_program(command)->for_hydra, target, value);
        break;
    case MEP_OPTION_VARIABLE:
        if (!mep_words_get(&parser->given->hydra_variables, target))
            mep_words_set(&command->hydra_variables, target, value);
        break;
    case MEP_OPTION_GENV:
    case MEP_OPTION_ENV:
    case MEP_OPTION_EXPORT:
        return set_variable(parser, option, typed, value);
    case MEP_OPTION_MCA:
        set_parameter(parser, typed, value, values[1]);
        break;
    case MEP_OPTION_IDLE:
        mep_words_add(&command->idle, typed);
        break;
    case MEP_OPTION_USUAL:
        break;
    case MEP_OPTION_REFUSED:
        return mep_problem_set(parser->problem, -EINVAL, "%s is not supported: %s", typed, target);
    }
    return 0;
}

static int refuse_unknown(const char *typed, const char *name, struct mep_problem *problem)
{
    const char *nearest = mep_option_nearest(name);
    return mep_problem_set(
        problem, -EINVAL, "unknown option %.100s: %s", typed,
        nearest ? mep_keep_text("did you mean %.*s%s?", (int)(name - typed), typed, nearest)
                : "see mpirun --help");
}

static int parse_option(struct parser *parser)
{
    const char *word = *parser->next++;
    const char *typed = mep_keep_prefix(word, strcspn(word, "=")),
               *name = typed + strspn(typed, "-");
    const struct mep_option *option = mep_option_find(name);
    if (!option)
        return refuse_unknown(typed, name, parser->problem);
    parser->attached = word[strlen(typed)] ? word + strlen(typed) + 1 : NULL;
    const char *values[2] = {"", ""};
    for (int i = 0; i < option->values; i++) {
        if (!(values[i] = take(parser)))
            return mep_problem_set(parser->problem, -EINVAL, "%s needs %s", typed,
                                   option->values > 1 ? "a name and a value" : "a value");
    }
    if (parser->attached)
        return mep_problem_set(parser->problem, -EINVAL, "%s takes no value", typed);
    if (mep_parse_choice(values[0], "-h|-help|--help") == 0) {
        bool hydras = option->use == MEP_OPTION_HYDRA && !option->target;
        if (hydras || mep_parse_choice(name, "bind-to|binding|map-by|membind|launcher|rmk") == 0)
            parser->command->hydra_help = typed;
        parser->command->options.help = "";
        return 0;
    }
    return apply(parser, option, typed, values);
}

/* The length of K in K=V, or 0. */
static size_t assigned_name(const char *word)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_')
        length++;
    return word[length] == '=' && !isdigit((unsigned char)*word) ? length : 0;
}

static int parse_program(struct parser *parser)
{
    struct mep_program *program = last_program(parser->command);
    if (program->argv.count && *parser->next)
        return mep_problem_set(parser->problem, -EINVAL,
                               "both the command line and %.200s name a program: end the first "
                               "with ' :' to run both",
                               parser->command->options.config_file);
    while (*parser->next && strcmp(*parser->next, ":") != 0)
        mep_words_add(&program->argv, *parser->next++);
    return 0;
}

static struct mep_command snapshot(const struct mep_command *command)
{
    struct mep_command copy = {.options = command->options};
    mep_words_add_all(&copy.environment, &command->environment);
    mep_words_add_all(&copy.settings, &command->settings);
    mep_words_add_all(&copy.for_hydra, &command->for_hydra);
    mep_words_add_all(&copy.hydra_variables, &command->hydra_variables);
    for (size_t i = 0; i < command->program_count; i++) {
        begin_program(&copy);
        copy.programs[i].options = command->programs[i].options;
        mep_words_add_all(&copy.programs[i].argv, &command->programs[i].argv);
        mep_words_add_all(&copy.programs[i].environment, &command->programs[i].environment);
        mep_words_add_all(&copy.programs[i].exports, &command->programs[i].exports);
    }
    return copy;
}

int mep_command_parse(struct mep_command *command, const char *const words[], bool from_file,
                      const struct mep_words *inherited, struct mep_problem *problem)
{
    struct mep_command given = from_file ? snapshot(command) : (struct mep_command){0};
    struct parser parser = {command, &given, words, NULL, inherited, problem};
    if (!command->program_count)
        begin_program(command);
    /* A file's lines of options add to the command line's last program. */
    bool has_read_program = !from_file;
    while (*parser.next && !command->options.help) {
        int error = 0;
        const char *word = *parser.next;
        size_t name = assigned_name(word);
        if (!strcmp(word, ":")) {
            parser.next++;
            if (last_program(command)->argv.count && has_read_program)
                begin_program(command);
        } else if (name) {
            assign(&parser, exports_of(command), mep_keep_prefix(word, name), word + name + 1);
            parser.next++;
        } else if (*word == '-' && strcmp(word, "--") != 0) {
            error = parse_option(&parser);
        } else {
            parser.next += *word == '-';
            has_read_program = true;
            error = parse_program(&parser);
        }
        if (error)
            return error;
    }
    return 0;
}

/* Returns whether the line ends in a backslash, which is then no part of a word, or -EINVAL. The
 * first word continues `stem`, which holds what stood right before the last line's backslash. */
static int read_config_line(const char *c, struct mep_words *words, const char **stem)
{
    if (**stem && !strcspn(c, BLANKS "#\"'"))
        mep_words_add(words, *stem), *stem = "";
    while (*(c += strspn(c, BLANKS)) && *c != '#') {
        bool quoted = *c == '"' || *c == '\'';
        size_t length = strcspn(c + quoted, quoted ? (char[]){*c, '\0'} : BLANKS "#");
        if (quoted && !c[1 + length])
            return -EINVAL;
        char *word = mep_keep_text("%s%.*s", *stem, (int)length, c + quoted);
        *stem = "";
        c += length + quoted + quoted;
        if (!quoted && c[-1] == '\\' && strchr("#", c[strspn(c, BLANKS)])) {
            *stem = mep_keep_prefix(word, strlen(word) - 1);
            return true;
        }
        mep_words_add(words, word);
    }
    return false;
}

int mep_config_words(const char *name, const struct mep_words *lines, struct mep_words *words,
                     struct mep_problem *problem)
{
    const char *stem = "";
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->at[i];
        /* So that a comment may stand among the lines of one program. */
        if (line[strspn(line, BLANKS)] == '#')
            continue;
        int continues = read_config_line(line, words, &stem);
        if (continues < 0)
            return mep_problem_set(problem, -EINVAL, "%.200s:%zu: a quote is not closed", name,
                                   i + 1);
        if (!continues)
            mep_words_add(words, ":");
    }
    if (*stem)
        mep_words_add(words, stem);
    return 0;
}

static int check_choice(const char *option, const char *value, const char *choices,
                        struct mep_problem *problem)
{
    struct mep_words words = mep_words_split(choices, ", ");
    for (size_t i = 0; value && i < words.count; i++) {
        if (!strcmp(value, words.at[i]))
            return 0;
    }
    return value ? mep_problem_set(problem, -EINVAL, "%s %.100s is not valid: use one of %s",
                                   option, value, choices)
                 : 0;
}

static int check_values(const struct mep_command *command, struct mep_problem *problem)
{
    const struct mep_job_options *options = &command->options;
    const char *timeout = mep_words_get(&command->hydra_variables, "MPIEXEC_TIMEOUT");
    const char *umask = options->umask;
    int64_t seconds = timeout ? mep_parse_count(timeout) : 0;
    if (seconds < 0 || seconds > INT32_MAX)
        return mep_problem_set(problem, -EINVAL,
                               "the time limit must be a number of seconds, not '%.100s'", timeout);
    if (umask && (!*umask || umask[strspn(umask, "01234567")] || strlen(umask) > 4))
        return mep_problem_set(problem, -EINVAL, "-umask %.100s is not valid: use one such as 022",
                               umask);
    /* Hydra puts it into the command that ssh gives to a shell. */
    const char *host = mep_words_get(&command->for_hydra, "localhost");
    if (host && (!*host || host[strspn(host, MEP_NAME_LETTERS)]))
        return mep_problem_set(problem, -EINVAL, "-localhost '%.100s' is not a host's name", host);
    if (check_choice("-launcher", options->launcher, "ssh, rsh, fork, slurm, lsf, sge, ll, manual",
                     problem) ||
        check_choice("-rmk", options->rmk, "user, slurm, pbs, lsf, sge, ll, cobalt", problem))
        return -EINVAL;
    return check_choice("--stdin", options->stdin_to, "0, none", problem);
}

const char *mep_command_variable(const struct mep_command *command,
                                 const struct mep_program *program,
                                 const struct mep_words *inherited, const char *name)
{
    const char *value = mep_words_get(&program->environment, name);
    value = value ? value : mep_words_get(&command->environment, name);
    return value ? value : mep_words_get(inherited, name);
}

/* The console needs the job's input and output as they are. */
static void clear_way_for_gdb(struct mep_command *command)
{
    static const char *const names[] = {"prepend-pattern", "outfile-pattern", "output-from"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (mep_words_get(&command->for_hydra, names[i]))
            mep_words_add(&command->idle, mep_keep_text("-%s with -gdb", names[i]));
        mep_words_unset(&command->for_hydra, names[i]);
    }
    command->options.stdin_to = NULL;
}

int mep_command_finish(struct mep_command *command, const struct mep_words *inherited,
                       struct mep_problem *problem)
{
    static const struct mep_program_options none;
    struct mep_program *last = last_program(command);
    if (command->program_count > 1 && !last->argv.count &&
        !memcmp(&last->options, &none, sizeof none))
        last = &command->programs[--command->program_count - 1];
    if (!last->argv.count && (command->program_count > 1 || !command->options.dry_run))
        return mep_problem_set(problem, -EINVAL, "no program to run%s: see mpirun --help",
                               command->program_count > 1 ? " after the last ':'" : "");
    /* Jobs that it spawns get only the job's variables. */
    if (command->program_count == 1)
        mep_words_set_all(&command->environment, &last->exports);
    for (struct mep_program *program = command->programs; program <= last; program++) {
        mep_words_set_all(&program->environment, &program->exports);
        if (!program->options.directory)
            program->options.directory = command->options.directory;
        const char *path = mep_command_variable(command, program, inherited, "PATH");
        if (program->options.path)
            mep_words_set(
                &program->environment, "PATH",
                mep_keep_text("%s:%s", program->options.path, path ? path : "/bin:/usr/bin"));
    }
    if (command->options.report_bindings)
        mep_words_set(&command->settings, "MEP_REPORT", "1");
    if (command->options.gdb)
        clear_way_for_gdb(command);
    if (mep_foreign_binding(command, problem))
        return -EINVAL;
    mep_foreign_variables(command, inherited);
    return check_values(command, problem);
}
