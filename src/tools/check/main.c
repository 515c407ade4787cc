#include "check.h"

#include "util/parse.h"
#include "util/settings.h"
#include "util/site.h"
#include "util/system.h"
#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

enum { MOST_REPORT_MIB = 256 };

/* Text that grows in memory. */
struct text {
    FILE *stream;
    char *start;
    size_t bytes;
};

static struct place place;
/* Rank 0's. The file grows with each step, so that it tells how far a job came that was killed. */
static struct text record;
static FILE *report;

static FILE *open_text(struct text *text)
{
    if (!(text->stream = open_memstream(&text->start, &text->bytes)))
        mep_die("mepcheck: out of memory");
    return text->stream;
}

/* Adds the lines of all hosts to the report. Returns them, `to_all` hosts or else on rank 0. */
static char *collect(struct text *lines, bool to_all)
{
    fclose(lines->stream);
    char *all = place.member ? NULL : gather_text(place.firsts, lines->start, to_all);
    free(lines->start);
    if (!place.rank) {
        fputs(all, record.stream);
        fputs(all, report);
        fflush(report);
    }
    return all;
}

static void write_comment(const char *text, FILE *file)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\r\n");
        fprintf(file, "#%s%.*s\n", length ? " " : "", (int)length, text);
    }
}

/* Only variables that bear on speed and name nothing private. */
static void write_head(FILE *file)
{
    static const char *const variables[] = {"FI_TCP_IFACE", "UCX_TLS", "UCX_NET_DEVICES",
                                            "OMP_NUM_THREADS"};
    char buffer[MEP_NAME_BYTES];
    struct utsname system;
    uname(&system);
    fprintf(file, REPORT_HEAD "\n# MEP " MEP_VERSION " on Linux %s, %s\n", system.release,
            system.machine);
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        if (mep_setting_origin(&mep_settings, setting->name))
            write_comment(mep_setting_text("%s=%s", setting->name,
                                           mep_setting_value(&mep_settings, setting, buffer)),
                          file);
    }
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (getenv(variables[i]))
            write_comment(mep_setting_text("%s=%s", variables[i], getenv(variables[i])), file);
    }
}

static void show_progress(int done, int count, const struct step *step, double started_s)
{
    if (place.rank)
        return;
    fprintf(stderr, "[%d/%d, %.0f s] %s", done + 1, count, MPI_Wtime() - started_s, step->path);
    if (step->round)
        fprintf(stderr, ", round %d", step->round);
    fputc('\n', stderr);
}

static void check_cluster(const struct options *options, const char *head)
{
    double started_s = MPI_Wtime();
    struct text lines;
    fputs(place.rank ? "" : head, open_text(&lines));
    fputs(place.rank ? "" : "looking for NICs and GPUs\n", stderr);
    survey_ranks(&place, lines.stream);
    survey_devices(&place, options, lines.stream);
    char *survey = collect(&lines, true);

    struct figures found = {0};
    struct mep_problem problem;
    int count = 0;
    if (survey && figures_read(&found, survey, &problem))
        mep_die("mepcheck: cannot read what the hosts have found: %s", problem.text);
    struct step *steps = survey ? plan_steps(&found, options, place.host, &count) : NULL;
    MPI_Bcast(&count, 1, MPI_INT, 0, place.local);
    steps = mep_realloc(steps, (count + 1) * sizeof *steps);
    MPI_Bcast(steps, count * (int)sizeof *steps, MPI_BYTE, 0, place.local);
    for (int i = 0; i < count; i++) {
        show_progress(i, count, &steps[i], started_s);
        run_step(&place, &steps[i], options,
                 survey && steps[i].peer >= 0 ? found.hosts[steps[i].peer].name : "",
                 open_text(&lines));
        free(collect(&lines, false));
    }
    fputs(place.rank ? "" : "end\n", open_text(&lines));
    free(collect(&lines, false));
    figures_free(&found);
    free(steps);
    free(survey);
}

/* Prints the verdict, and adds it to the report if one is open. */
static enum status conclude(char *text, const char *name)
{
    struct figures figures;
    struct mep_problem problem;
    enum status status = STATUS_REFUSED;
    if (figures_read(&figures, text, &problem)) {
        mep_say("mepcheck: %s: %s", name, problem.text);
    } else {
        struct text verdict;
        status = judge(&figures, open_text(&verdict));
        fclose(verdict.stream);
        fputs(verdict.start, stdout);
        if (report)
            write_comment(verdict.start, report);
        free(verdict.start);
    }
    figures_free(&figures);
    return status;
}

static enum status judge_file(const char *path)
{
    size_t most = (size_t)MOST_REPORT_MIB << 20;
    char *text = mep_alloc_pages(most + 1);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, most, file) : 0;
    const char *fault = !file || ferror(file)     ? strerror(errno)
                        : memchr(text, 0, length) ? "it is not text in ASCII or UTF-8"
                        : length == most          ? "it passes the limit of 256 MiB"
                                                  : NULL;
    if (file)
        fclose(file);
    if (fault)
        mep_say("mepcheck: cannot read %s: %s", path, fault);
    return fault ? STATUS_REFUSED : conclude(text, path);
}

static enum status run(const struct options *options, const char *head)
{
    int size, can_write = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1) {
        mep_say("mepcheck: there is only one rank; start it as you would an application: mpirun "
                "-np N mepcheck");
        return STATUS_REFUSED;
    }
    if (!place.rank && !(can_write = (report = fopen(options->output, "we")) != NULL))
        mep_say("mepcheck: cannot write %s: %s", options->output, strerror(errno));
    MPI_Bcast(&can_write, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!can_write)
        return STATUS_REFUSED;
    open_text(&record);
    check_cluster(options, head);
    fclose(record.stream);
    /* Launchers combine the ranks' statuses in different ways. */
    enum status status = place.rank ? STATUS_PASSED : conclude(record.start, options->output);
    free(record.start);
    if (!place.rank && (ferror(report) | fclose(report))) {
        mep_say("mepcheck: cannot write %s: %s", options->output, strerror(errno));
        return status ? status : STATUS_REFUSED;
    }
    if (!place.rank)
        printf("report: %s\n", options->output);
    return status;
}

static bool names_interface(const char *list)
{
    return list && if_nametoindex(mep_setting_text("%.*s", (int)strcspn(list, ","), list));
}

/* The coordinating job must outlive a dead NIC, and leave the CPUs to the trials. */
static void choose_settings(bool over_tcp)
{
    int64_t fabrics = mep_settings.fabrics;
    if (fabrics != MEP_FABRICS_AUTO)
        setenv("MEP_FABRICS",
               fabrics == MEP_FABRICS_UCX || fabrics == MEP_FABRICS_SHM_UCX ? "shm:ucx" : "shm:ofi",
               1);
    setenv("MEP_WAIT", "sleep", 1);
    setenv("MEP_CUDA", "0", 1);
    setenv("MEP_TIMEOUT", "none", 1);
    setenv("MEP_STATS", "off", 1);
    /* They would start CUDA and open displays. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (!over_tcp)
        return;
    setenv("MEP_PROVIDER", "tcp", 1);
    setenv("UCX_TLS", "tcp,self", 1);
    setenv("MEP_NIC", names_interface(mep_settings.nic) ? mep_settings.nic : "auto", 1);
    if (getenv("UCX_NET_DEVICES") && !names_interface(getenv("UCX_NET_DEVICES")))
        setenv("UCX_NET_DEVICES", "all", 1);
}

int main(int argc, char **argv)
{
    if (argc == 6 && !strcmp(argv[1], CHILD_OPTION))
        return run_trial(argv[2], (int)mep_parse_count(argv[3]), (int)mep_parse_count(argv[4]),
                         (int)mep_parse_count(argv[5]));
    struct options options;
    /* getopt moves the words about. */
    char **words = memcpy(mep_alloc((argc + 1) * sizeof *argv), argv, (argc + 1) * sizeof *argv);
    int status = read_options(argc, words, false, &options);
    free(words);
    if (status < 0 && options.judged)
        return judge_file(options.judged);

    struct mep_problem reported_by_mpi;
    struct text head;
    launch_prepare();
    bool has_valid_settings = !mep_settings_read(&mep_settings, &reported_by_mpi);
    mep_site_export("");
    write_head(open_text(&head));
    fclose(head.stream);
    if (has_valid_settings)
        choose_settings(!options.no_tcp);
    MPI_Init(&argc, &argv);
    find_place(&place);
    if (status < 0)
        status = run(&options, head.start);
    else
        read_options(argc, argv, !place.rank, &options);
    free(head.start);
    fflush(stdout);
    MPI_Finalize();
    return status;
}
