#include "tune.h"

#include "tools/usage.h"
#include "util/parse.h"
#include <getopt.h>

static const char help[] =
    "Usage: mpirun [OPTION]... meptune [OPTION]... [COLLECTIVE | thresholds]...\n"
    "Times MEP's algorithms and eager thresholds on the ranks that it is started on, and writes\n"
    "the fastest to a file for MEP_TUNING_FILE. Start it as you would the application. With no\n"
    "names, it measures everything.\n\n"
    "  -o, --output FILE     write to FILE (default: mep.tuning)\n"
    "  -m, --max-bytes SIZE  measure lengths up to SIZE (default: 4M)\n"
    "  -t, --time MS         spend MS milliseconds on each algorithm and length (default: 10)\n"
    "  -a, --all-shapes      also measure fewer nodes and ranks per node, by powers of two\n"
    "      --version         print MEP's version\n"
    "  -h, --help            print this text\n";

static int read_names(int count, char **names, const struct mep_usage *usage,
                      struct options *options)
{
    options->thresholds = !count;
    for (unsigned collective = 0; collective < MEP_COLLECTIVES; collective++)
        options->wanted[collective] = !count;
    for (int i = 0; i < count; i++) {
        int collective = mep_collective_find(names[i]);
        if (collective >= 0)
            options->wanted[collective] = true;
        else if (mep_parse_choice(names[i], "thresholds") == 0)
            options->thresholds = true;
        else
            return mep_usage_refuse(
                usage, names[i], "is neither a collective that mepinfo lists nor \"thresholds\"");
    }
    return -1;
}

int read_options(int argc, char **argv, bool speaks, struct options *options)
{
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"max-bytes", required_argument, NULL, 'm'},
                                          {"time", required_argument, NULL, 't'},
                                          {"all-shapes", no_argument, NULL, 'a'},
                                          {"version", no_argument, NULL, 'v'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const struct mep_usage usage = {"meptune", help, speaks};
    *options = (struct options){.output = "mep.tuning", .most_bytes = 4 << 20, .cell_s = 0.01};
    opterr = 0;
    for (int letter; (letter = getopt_long(argc, argv, ":o:m:t:ah", known, NULL)) != -1;) {
        int64_t value = letter == 'm'   ? mep_parse_bytes(optarg)
                        : letter == 't' ? mep_parse_count(optarg)
                                        : 0;
        switch (letter) {
        case 'o':
            options->output = optarg;
            break;
        case 'm':
            if (value < 8 || value > 1 << 30)
                return mep_usage_refuse(&usage, optarg, "is not a size from 8 to 1G");
            options->most_bytes = (size_t)value;
            break;
        case 't':
            if (value < 1 || value > 60000)
                return mep_usage_refuse(&usage, optarg,
                                        "is not a number of milliseconds from 1 to 60000");
            options->cell_s = (double)value / 1000;
            break;
        case 'a':
            options->all_shapes = true;
            break;
        default:
            return mep_usage_answer(&usage, letter, argv[optind - 1]);
        }
    }
    return read_names(argc - optind, argv + optind, &usage, options);
}
