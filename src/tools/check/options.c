#include "check.h"

#include "tools/usage.h"
#include "util/parse.h"
#include <getopt.h>

static const char help[] =
    "Usage: mpirun [OPTION]... mepcheck [OPTION]... [PART]...\n"
    "       mepcheck --judge REPORT\n"
    "Checks data over each transport, NIC and GPU of the hosts that it is started on, measures\n"
    "them, and names what is broken, slow or badly pinned. Start it as you would an application.\n"
    "The parts are shm, memory, threads, ofi, ucx, gpu and all; by default it runs every one.\n\n"
    "  -o, --output FILE    write the report to FILE (default: mepcheck.txt)\n"
    "  -t, --time MS        spend MS milliseconds on each figure (default: 300)\n"
    "      --timeout S      give a trial up after S seconds (default: 30)\n"
    "      --no-tcp         coordinate over the job's own network, and not over TCP\n"
    "      --judge REPORT   run nothing, and give the verdict on an earlier report\n"
    "      --version        print MEP's version\n"
    "  -h, --help           print this text\n\n"
    "The exit status is 0 for passed, 1 for broken, 3 for slow or badly pinned, and 2 if it could\n"
    "not start.\n";

static int read_parts(int count, char **names, const struct mep_usage *usage,
                      struct options *options)
{
    for (int part = 0; part < PARTS; part++)
        options->wanted[part] = !count;
    for (int i = 0; i < count; i++) {
        int part = mep_parse_choice(names[i], PART_NAMES);
        if (part < 0)
            return mep_usage_refuse(usage, names[i], "is not a part");
        options->wanted[part] = true;
    }
    if (options->time_ms * 10 > options->timeout_s * 1000)
        return mep_usage_refuse(usage, "--time", "is more than a tenth of --timeout");
    return -1;
}

int read_options(int argc, char **argv, bool speaks, struct options *options)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'},  {"time", required_argument, NULL, 't'},
        {"timeout", required_argument, NULL, 'T'}, {"no-tcp", no_argument, NULL, 'n'},
        {"judge", required_argument, NULL, 'j'},   {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},          {0}};
    const struct mep_usage usage = {"mepcheck", help, speaks};
    *options = (struct options){.output = "mepcheck.txt", .time_ms = 300, .timeout_s = 30};
    opterr = optind = 0;
    for (int letter; (letter = getopt_long(argc, argv, ":o:t:h", known, NULL)) != -1;) {
        int64_t value = letter == 't' || letter == 'T' ? mep_parse_count(optarg) : 0;
        switch (letter) {
        case 'o':
            options->output = optarg;
            break;
        case 'j':
            options->judged = optarg;
            break;
        case 'n':
            options->no_tcp = true;
            break;
        case 't':
            if (value < 1 || value > 60000)
                return mep_usage_refuse(&usage, optarg,
                                        "is not a number of milliseconds from 1 to 60000");
            options->time_ms = (int)value;
            break;
        case 'T':
            if (value < 3 || value > 3600)
                return mep_usage_refuse(&usage, optarg,
                                        "is not a number of seconds from 3 to 3600");
            options->timeout_s = (int)value;
            break;
        default:
            return mep_usage_answer(&usage, letter, argv[optind - 1]);
        }
    }
    return read_parts(argc - optind, argv + optind, &usage, options);
}
