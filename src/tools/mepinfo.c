/* mepinfo: what a job that started here and now would find. It contacts no other host. */
#include "io/drivers.h"
#include "transport/net/net.h"
#include "transport/net/nic/rails.h"
#include "transport/shm/cma.h"
#include "transport/shm/segment.h"
#include "util/cpus.h"
#include "util/settings.h"
#include "util/site.h"
#include "util/tuning.h"
#include "util/unknown_variables.h"
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_COLUMNS = 100, INDENT = 6 };

/* Control characters in a user's text would otherwise reach the terminal. */
static void print_safely(const char *text)
{
    for (; *text; text++)
        putchar(iscntrl((unsigned char)*text) ? '?' : *text);
}

static void print_paragraph(const char *text)
{
    while (*text) {
        int length = (int)strlen(text);
        if (length > LINE_COLUMNS - INDENT) {
            const char *space = memrchr(text, ' ', LINE_COLUMNS - INDENT + 1);
            length = space ? (int)(space - text) : length;
        }
        printf("%*s%.*s\n", INDENT, "", length, text);
        text += length + (text[length] == ' ');
    }
}

static void list_aliases(const struct mep_setting *setting, const char *quote, char *text,
                         size_t room)
{
    text[0] = '\0';
    for (int i = 0; i < MEP_MAX_ALIASES && setting->aliases[i]; i++) {
        size_t used = strlen(text);
        snprintf(text + used, room - used, "%s%s%s%s", i ? ", " : "", quote, setting->aliases[i],
                 quote);
    }
}

static void print_origin(const char *origin)
{
    const struct mep_site_line *line = mep_site_line_of(origin);
    fputs(origin ? "  (from " : "  (default", stdout);
    print_safely(line ? mep_site.path : origin ? origin : "");
    if (line)
        printf(", line %u", line->number);
    puts(")");
}

static void show_setting(const struct mep_setting *setting)
{
    char buffer[MEP_NAME_BYTES], allowed[MEP_MESSAGE_BYTES], aliases[MEP_MESSAGE_BYTES];
    char text[4 * MEP_MESSAGE_BYTES];
    const char *origin = mep_setting_origin(&mep_settings, setting->name);
    printf("  %s=", setting->name);
    print_safely(mep_setting_value(&mep_settings, setting, buffer));
    print_origin(origin);
    mep_setting_allowed(setting, allowed, sizeof allowed);
    list_aliases(setting, "", aliases, sizeof aliases);
    snprintf(text, sizeof text, "%s Use %s%s.%s%s%s", setting->help, allowed,
             setting->agreed ? ", the same on all ranks" : "", *aliases ? " Also read as " : "",
             aliases, *aliases ? "." : "");
    print_paragraph(text);
}

static void show_settings(void)
{
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++)
        show_setting(setting);
}

static void show_site(void)
{
    printf("  file: ");
    print_safely(mep_site.path);
    puts(mep_site.exists ? "" : "  (absent)");
    for (unsigned i = 0; i < mep_site.count; i++) {
        const struct mep_site_line *line = &mep_site.lines[i];
        printf("  line %u: %s=", line->number, line->name);
        print_safely(line->value);
        puts(!*line->value || mep_site_default(line->name) ? "" : "  (overruled by a variable)");
    }
}

static void show_host(void)
{
    char text[MEP_NAME_BYTES] = "";
    cpu_set_t cpus;
    printf("  version: MEP %s\n", MEP_VERSION);
    gethostname(text, sizeof text - 1);
    printf("  name: %s\n", text);
    mep_cpus_of_process(&cpus);
    mep_cpus_list(&cpus, text, sizeof text);
    printf("  CPUs: %s\n", text);
}

static bool become_member(struct mep_job *job, int file, uint32_t member)
{
    job->rank = member;
    if (mep_segment_attach(job, file, (const uint32_t[]){0, 1}, 2))
        return false;
    mep_cma_publish(job->segment);
    return true;
}

/* Between two children, since ranks are siblings and the kernel allows more to a parent. The first
 * says through `ready` that it can be read, and stays until this end of `ready` is closed. */
static bool cma_works(void)
{
    int file = memfd_create("mepinfo", MFD_CLOEXEC), ready[2], status = -1;
    struct mep_job job = {0};
    char byte = 0;
    if (file < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ready))
        return false;
    pid_t target = fork();
    if (!target) {
        close(ready[0]);
        _exit(!become_member(&job, file, 0) || write(ready[1], &byte, 1) != 1 ||
              read(ready[1], &byte, 1) != 0);
    }
    close(ready[1]);
    pid_t reader = read(ready[0], &byte, 1) == 1 ? fork() : -1;
    if (!reader)
        _exit(!become_member(&job, file, 1) || !mep_cma_probe_quietly(job.segment, 0));
    if (reader > 0)
        waitpid(reader, &status, 0);
    close(file);
    close(ready[0]);
    if (target > 0)
        waitpid(target, NULL, 0);
    return status == 0;
}

static void show_cma(void)
{
    bool works = cma_works();
    printf("  state: %s\n", works ? "works" : "denied, so large messages are copied twice");
    char scope[8];
    FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "r");
    if (yama && fgets(scope, sizeof scope, yama))
        printf("  kernel.yama.ptrace_scope: %s", scope);
    if (yama)
        fclose(yama);
}

static void show_nic(const struct mep_nic *nic, bool chosen)
{
    char address[NI_MAXHOST];
    printf("    NIC %s: %s", nic->name, nic->down ? "down" : chosen ? "a candidate" : "not chosen");
    if (!getnameinfo(&nic->ip.any, mep_ip_bytes(&nic->ip), address, sizeof address, NULL, 0,
                     NI_NUMERICHOST))
        printf(", %s/%u", address, nic->prefix_bits);
    if (nic->mbps)
        printf(", %g Gb/s", nic->mbps / 1e3);
    putchar('\n');
}

static void show_driver(const char *name, const struct mep_driver *driver)
{
    struct mep_problem problem;
    printf("  %s: ", name);
    struct mep_network *network = mep_net_load(NULL, driver, "mepinfo", &problem);
    if (!network) {
        printf("not available: ");
        print_safely(problem.text);
        putchar('\n');
        return;
    }
    printf("%s, %s\n", network->title,
           network->rma_for_windows ? "RMA for windows and large messages" : "no RMA");
    for (unsigned n = 0; n < network->nic_count; n++)
        show_nic(&network->nics[n], mep_rails_nics(&network->rails) & mep_nic_bit(n));
    mep_net_unload(network);
}

static void show_transports(void)
{
    printf("  shm: available\n");
    show_driver("ofi", &mep_ofi_driver);
    show_driver("ucx", &mep_ucx_driver);
}

static void show_io(void)
{
    printf("  drivers: ufs nfs");
    for (const struct mep_file_driver *const *driver = mep_file_drivers; *driver; driver++)
        printf(" %s", (*driver)->name);
    const struct mep_file_driver *here = mep_file_driver_for(".");
    printf("\n  parallel driver of this directory: %s\n", here ? here->name : "none");
}

/* "shm(10,12)" for an algorithm that Intel MPI's numbers 10 and 12 stand for. */
static void list_algorithms(const struct mep_collective_row *row)
{
    printf("  %s:", row->name);
    for (int i = 0; i < MEP_MOST_ALGORITHMS && row->algorithms[i]; i++) {
        bool numbered = false;
        printf(" %s", mep_algorithm_table[row->algorithms[i]].name);
        for (int number = 1; number <= MEP_MOST_NUMBERS; number++) {
            if (row->numbered[number - 1] == row->algorithms[i]) {
                printf("%c%d", numbered ? ',' : '(', number);
                numbered = true;
            }
        }
        fputs(numbered ? ")" : "", stdout);
    }
    putchar('\n');
}

static void show_algorithms(void)
{
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++)
        list_algorithms(&mep_collective_table[collective]);
    puts("\n  Intel MPI's numbers are in brackets. MPICH's names stand for the nearest of these.");
    for (unsigned algorithm = 0; algorithm < MEP_ALGORITHMS; algorithm++)
        printf("    %-18s %s\n", mep_algorithm_table[algorithm].name,
               mep_algorithm_table[algorithm].help);
}

static const struct section {
    const char *name;
    void (*show)(void);
} sections[] = {
    {"host", show_host},
    {"site", show_site},
    {"settings", show_settings},
    {"algorithms", show_algorithms},
    {"cma", show_cma},
    {"transports", show_transports},
    {"io", show_io},
    {0},
};

static void show_section(const struct section *section)
{
    printf("%s\n", section->name);
    section->show();
}

/* The table in the manual. */
static void show_markdown(void)
{
    char allowed[MEP_MESSAGE_BYTES], aliases[MEP_MESSAGE_BYTES];
    puts("| setting | default | values | meaning | also read as |\n|---|---|---|---|---|");
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        mep_setting_allowed(setting, allowed, sizeof allowed);
        list_aliases(setting, "`", aliases, sizeof aliases);
        printf("| `%s` | %s | %s%s | %s | %s |\n", setting->name,
               setting->initial ? setting->initial : "unset", allowed,
               setting->agreed ? "; the same on all ranks" : "", setting->help, aliases);
    }
}

static void show_usage(FILE *stream)
{
    fputs("Usage: mepinfo [SECTION | SETTING]...\n"
          "Shows MEP's settings with their values, origins and meanings, and what this host\n"
          "offers. The exit status is 1 if a setting has a wrong value.\n\n"
          "  --markdown  print the manual's table of settings\n"
          "  --version   print MEP's version\n"
          "  --help      print this text\n\n"
          "Sections:",
          stream);
    for (const struct section *section = sections; section->name; section++)
        fprintf(stream, " %s", section->name);
    fputs("\n", stream);
}

static const struct section *find_section(const char *name)
{
    const struct section *section = sections;
    while (section->name && strcasecmp(section->name, name) != 0)
        section++;
    return section->name ? section : NULL;
}

/* Returns whether `argument` is an option that has been served. */
static bool serve_option(const char *argument)
{
    if (!strcmp(argument, "--help") || !strcmp(argument, "-h"))
        show_usage(stdout);
    else if (!strcmp(argument, "--version"))
        puts("MEP " MEP_VERSION);
    else if (!strcmp(argument, "--markdown"))
        show_markdown();
    else
        return false;
    return true;
}

int main(int argc, char **argv)
{
    if (argc == 2 && serve_option(argv[1]))
        return EXIT_SUCCESS;
    for (int i = 1; i < argc; i++) {
        if (!find_section(argv[i]) && !mep_setting_find(argv[i])) {
            mep_say("%s is neither a section nor a setting", argv[i]);
            show_usage(stderr);
            return 2;
        }
    }

    struct mep_problem problem;
    int error = mep_settings_read(&mep_settings, &problem);
    mep_site_export("");
    error = error ? error : mep_tuning_load(&mep_tuning, &mep_settings, &problem);
    for (const struct section *section = sections; argc == 1 && section->name; section++)
        show_section(section);
    for (int i = 1; i < argc; i++) {
        if (find_section(argv[i]))
            show_section(find_section(argv[i]));
        else
            show_setting(mep_setting_find(argv[i]));
    }

    /* Last, where they are seen. */
    fflush(stdout);
    mep_unknown_variables_warn(mep_unknown_variables_find());
    if (error)
        mep_say("%s", problem.text);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
