#include "tune.h"

#include "util/system.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SHAPES = 32 * 32 };

/* Where this rank is in the job. */
static int rank, size, node, nodes, member, most_members;
static double started_s;
static unsigned steps_done, steps_in_all;

static void find_place(void)
{
    MPI_Comm local;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
    MPI_Comm_rank(local, &member);
    int is_first = member == 0, members = member + 1;
    MPI_Scan(&is_first, &node, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    node--;
    MPI_Bcast(&node, 1, MPI_INT, 0, local);
    MPI_Allreduce(&is_first, &nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&members, &most_members, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Comm_free(&local);
}

/* The counts that end at `count`, if `all` from the power of two below it on. */
static struct mep_rule_range range_up_to(unsigned count, bool all)
{
    return (struct mep_rule_range){
        all && count > 1 ? (1U << (31 - __builtin_clz(count - 1))) + 1 : count, count};
}

/* The whole job and one of its nodes, or else all shapes. Returns how many there are. */
static unsigned list_shapes(struct group groups[], bool all)
{
    unsigned count = 0;
    for (unsigned across = nodes; across;
         across = all ? range_up_to(across, true).least - 1 : across > 1) {
        for (unsigned within = most_members; within && across * within > 1;
             within = all ? range_up_to(within, true).least - 1 : 0)
            groups[count++] = (struct group){.nodes = range_up_to(across, all),
                                             .ranks_per_node = range_up_to(within, all)};
    }
    return count;
}

static void show_progress(const char *what, const struct group *group)
{
    if (rank)
        return;
    fprintf(stderr, "[%u/%u, %.0f s] %s", ++steps_done, steps_in_all, MPI_Wtime() - started_s,
            what);
    if (group)
        fprintf(stderr, " on %u x %u ranks", (unsigned)group->nodes.most,
                (unsigned)group->ranks_per_node.most);
    fputc('\n', stderr);
}

static void tune_thresholds(const struct options *options, FILE *file)
{
    /* The first other rank on rank 0's node, and the first on another. */
    int peers[] = {!node && rank ? rank : size, node ? rank : size};
    MPI_Allreduce(MPI_IN_PLACE, peers, 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    show_progress("eager thresholds", NULL);
    if (peers[0] < size && mep_settings.shm_lmt != MEP_LMT_OFF)
        search_threshold(true, peers[0], options, file);
    if (peers[1] < size)
        search_threshold(false, peers[1], options, file);
}

static void tune_group(struct group *group, const struct options *options, FILE *file)
{
    bool inside =
        (unsigned)node < group->nodes.most && (unsigned)member < group->ranks_per_node.most;
    int ranks = inside, members = inside ? member + 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    /* The first nodes may have fewer ranks than others. */
    if ((unsigned)members < group->ranks_per_node.most)
        group->ranks_per_node = range_up_to(members, options->all_shapes);
    group->shape = (struct mep_shape){ranks, group->nodes.most, members};
    for (unsigned collective = 0; ranks == 1 && collective < MEP_COLLECTIVES; collective++) {
        if (options->wanted[collective])
            show_progress("nothing to measure", group);
    }
    MPI_Comm_split(MPI_COMM_WORLD, inside && ranks > 1 ? 0 : MPI_UNDEFINED, 0, &group->comm);
    if (group->comm == MPI_COMM_NULL)
        return;
    MPI_Comm_dup(group->comm, &group->plain);
    if (file)
        fprintf(file, "\n# collective         nodes   ranks per node, bytes, algorithm\n");
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        if (!options->wanted[collective])
            continue;
        show_progress(mep_collective_table[collective].name, group);
        search_algorithms(group, collective, options, file);
    }
    MPI_Comm_free(&group->plain);
    MPI_Comm_free(&group->comm);
}

static void tune(const struct options *options, FILE *file)
{
    static struct group groups[MOST_SHAPES];
    find_place();
    unsigned group_count = list_shapes(groups, options->all_shapes);
    steps_in_all = options->thresholds;
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++)
        steps_in_all += options->wanted[collective] * group_count;
    started_s = MPI_Wtime();

    if (file)
        fprintf(file,
                "mep-tuning %d\n# Measured by meptune of MEP %s, on %d ranks and %d node%s.\n\n",
                MEP_TUNING_VERSION, MEP_VERSION, size, nodes, nodes > 1 ? "s" : "");
    if (options->thresholds)
        tune_thresholds(options, file);
    for (unsigned i = 0; i < group_count; i++)
        tune_group(&groups[i], options, file);
    if (file)
        fputs("\nend\n", file);
}

/* The result replaces a plain file only when it is whole. Until then it has the name `draft`. */
static FILE *open_output(const char *path, char **draft)
{
    struct stat status;
    *draft = NULL;
    if (!*path || (!lstat(path, &status) && !S_ISREG(status.st_mode)))
        return fopen(path, "ae");
    *draft = mep_alloc(strlen(path) + 32);
    sprintf(*draft, "%s.%d.part", path, (int)getpid());
    return fopen(*draft, "wxe");
}

static bool save(const char *text, const char *path)
{
    char *draft;
    FILE *file = open_output(path, &draft);
    bool saved = file != NULL;
    if (file && text) {
        /* A link's target is rewritten in place. */
        saved = (!ftruncate(fileno(file), 0) || errno == EINVAL) && fputs(text, file) >= 0;
    }
    saved = file && !fclose(file) && saved && (!text || !draft || !rename(draft, path));
    if (!saved)
        mep_say("meptune: cannot write %s: %s", path, strerror(errno));
    if (file && draft)
        unlink(draft);
    free(draft);
    return saved;
}

static int run(const struct options *options)
{
    if (size == 1) {
        mep_say("meptune: there is only one rank; start it as you would the application: mpirun "
                "-np N meptune");
        return 2;
    }
    /* With no text, it only finds out, before minutes are spent, whether the file can
     * be written. */
    int writable = rank || save(NULL, options->output);
    MPI_Bcast(&writable, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!writable)
        return EXIT_FAILURE;

    char *text = NULL;
    size_t length;
    FILE *file = rank ? NULL : open_memstream(&text, &length);
    tune(options, file);
    if (rank)
        return EXIT_SUCCESS;
    bool saved = file && !fclose(file) && save(text, options->output);
    if (saved)
        mep_say("meptune: done; to use the result, set MEP_TUNING_FILE=%s", options->output);
    else if (text)
        fputs(text, stdout);
    free(text);
    return saved ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* The baseline is MEP's own table, whatever the job script or the site says. */
static void forget_tuning(void)
{
    setenv("MEP_TUNING_FILE", "default", 1);
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++) {
        const struct mep_setting *setting =
            mep_setting_find(mep_collective_table[collective].setting);
        setenv(setting->name, "default", 1);
        unsetenv(setting->aliases[0]);
    }
}

int main(int argc, char **argv)
{
    struct options options;
    struct mep_problem reported_by_mpi;
    forget_tuning();
    mep_settings_read(&mep_settings, &reported_by_mpi);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int status = read_options(argc, argv, rank == 0, &options);
    if (status < 0)
        status = run(&options);
    MPI_Finalize();
    return status;
}
