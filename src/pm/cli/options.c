#include "pm/cli/options.h"

#include "pm/cli/command.h"
#include "util/parse.h"
#include <string.h>

#define JOB(name) .use = MEP_OPTION_JOB, .field = offsetof(struct mep_job_options, name)
#define PROGRAM(name) .use = MEP_OPTION_PROGRAM, .field = offsetof(struct mep_program_options, name)

const char mep_help[] =
    "Usage: mpirun [OPTION...] [K=V...] PROGRAM [ARGUMENT...] [: the same again]\n"
    "Starts an MPI job. Ranks are spread over the hosts in blocks, and each is pinned\n"
    "to an equal share of its host's CPUs.\n"
    "\n"
    "  -n, -np N             start N ranks\n"
    "  -ppn, -N N            put N consecutive ranks on each host\n"
    "  -f, -hostfile FILE    take the hosts from FILE, one a line\n"
    "  -H, -host A,B:2       use these hosts; by default, the batch job's or this one\n"
    "  --map-by HOW          node, socket, numa, ppr:N:node or ppr:N:socket, and :PE=N\n"
    "  --bind-to PART        none, hwthread, core, l3cache, numa or socket\n"
    "  -genv K V             set a variable in all ranks\n"
    "  -env K V              set it for this program only\n"
    "  -x K[=V]              the same, in Open MPI's way\n"
    "  -wdir DIRECTORY       start the program there\n"
    "  -l                    put the rank before each line of output\n"
    "  -launcher NAME        reach the hosts by ssh, rsh, slurm, lsf, sge or fork\n"
    "  -configfile FILE      read more of the command from FILE, a program a line\n"
    "  --timeout SECONDS     end the job after that time\n"
    "  --report-bindings     show where the ranks run\n"
    "  -gdb                  run each rank under gdb, with one prompt for all\n"
    "  --dry-run             start nothing, and print RANK HOST CPUS for each rank\n"
    "  -h, --help            print this\n"
    "  -V, --version         print the versions of Hydra and MEP\n"
    "\n"
    "The options of MPICH, Intel MPI, Open MPI and MVAPICH work too: see mpirun(1).\n";

const struct mep_option mep_option_table[] = {
    {"help|h", 0, JOB(help)},
    {"version|info|V", 0, JOB(version)},
    {"dry-run", 0, JOB(dry_run)},
    {"gdb", 0, JOB(gdb)},
    {"gdba", 1, .use = MEP_OPTION_REFUSED, .target = "attach to a rank with gdb -p on its host"},
    {"configfile|app|config", 1, JOB(config_file)},

    /* Hosts */
    {"n|np|c", 1, PROGRAM(ranks)},
    {"hostfile|f|machinefile", 1, PROGRAM(hostfile)},
    {"host|hosts|H|hostlist|machine|machines|machinelist", 1, PROGRAM(hosts)},
    {"default-hostfile", 1, JOB(default_hostfile)},
    {"ppn|perhost|npernode|N|grr", 1, JOB(per_host)},
    {"pernode|rr", 0, JOB(per_host), .before = "1"},
    {"npersocket", 1, JOB(map_by), .before = "ppr:", .after = ":socket"},
    {"map-by", 1, JOB(map_by)},
    {"bynode", 0, JOB(map_by), .before = "node"},
    {"byslot", 0, JOB(map_by), .before = "slot"},
    {"bysocket", 0, JOB(map_by), .before = "socket"},
    {"bycore", 0, JOB(map_by), .before = "core"},
    {"rank-by", 1, JOB(rank_by)},
    {"oversubscribe", 0, JOB(oversubscribe)},
    {"order-nodes", 1, JOB(order_nodes)},
    {"skip-launch-node|nolocal", 0, JOB(skip_local)},
    {"rmk", 1, JOB(rmk)},
    {"rankfile|rf", 1, .use = MEP_OPTION_REFUSED,
     .target = "give the hosts by -hostfile, and the CPUs by MEP_PIN_PROCESSOR_LIST"},

    /* Pinning */
    {"bind-to|binding", 1, JOB(bind_to)},
    {"bind-to-none", 0, JOB(bind_to), .before = "none"},
    {"bind-to-core", 0, JOB(bind_to), .before = "core"},
    {"bind-to-socket", 0, JOB(bind_to), .before = "socket"},
    {"cpus-per-proc|cpus-per-rank", 1, JOB(cpus_per_rank)},
    {"use-hwthread-cpus", 0, JOB(hwthreads)},
    {"cpu-set|cpu-list", 1, JOB(cpu_set)},
    {"membind", 1, JOB(membind)},
    {"report-bindings|print-rank-map|display-map", 0, JOB(report_bindings)},
    {"display", 1, JOB(report_bindings)},
    {"topolib", 1, .use = MEP_OPTION_HYDRA},
    {"gpus-per-proc|g", 1, .use = MEP_OPTION_HYDRA},

    /* The ranks' surroundings */
    {"genv", 1, .use = MEP_OPTION_GENV},
    {"env", 1, .use = MEP_OPTION_ENV},
    {"x", 1, .use = MEP_OPTION_EXPORT},
    {"mca|gmca|omca|prtemca|pmixmca", 2, .use = MEP_OPTION_MCA},
    {"genvlist", 1, .use = MEP_OPTION_HYDRA},
    {"genvnone", 0, .use = MEP_OPTION_HYDRA},
    {"genvall", 0, .use = MEP_OPTION_HYDRA},
    {"envlist", 1, .use = MEP_OPTION_HYDRA_PROGRAM},
    {"envnone", 0, .use = MEP_OPTION_HYDRA_PROGRAM},
    {"envall", 0, .use = MEP_OPTION_HYDRA_PROGRAM},
    {"wdir|wd", 1, PROGRAM(directory)},
    {"gwdir", 1, JOB(directory)},
    {"path", 1, PROGRAM(path)},
    {"umask", 1, JOB(umask)},
    {"usize", 1, .use = MEP_OPTION_HYDRA},
    {"nameserver", 1, .use = MEP_OPTION_HYDRA},

    /* Input and output */
    {"stdin|s", 1, JOB(stdin_to)},
    {"l|prepend-rank|tag-output", 0, .use = MEP_OPTION_HYDRA, .target = "prepend-pattern",
     .before = "[%r] "},
    {"prepend-pattern", 1, .use = MEP_OPTION_HYDRA},
    {"outfile-pattern|outfile", 1, .use = MEP_OPTION_HYDRA},
    {"errfile-pattern|errfile", 1, .use = MEP_OPTION_HYDRA},
    {"output-filename", 1, .use = MEP_OPTION_HYDRA, .target = "outfile-pattern", .after = ".%r"},
    {"output-from", 1, .use = MEP_OPTION_HYDRA},
    {"print-all-exitcodes", 0, .use = MEP_OPTION_HYDRA},
    {"verbose|v|debug", 0, .use = MEP_OPTION_HYDRA},

    /* Starting and ending */
    {"launcher|bootstrap", 1, JOB(launcher)},
    {"ssh", 0, JOB(launcher), .before = "ssh"},
    {"rsh", 0, JOB(launcher), .before = "rsh"},
    {"launcher-exec|bootstrap-exec", 1, .use = MEP_OPTION_HYDRA},
    {"bootstrap-exec-args", 1, .use = MEP_OPTION_VARIABLE, .target = "HYDRA_LAUNCHER_EXTRA_ARGS"},
    {"timeout", 1, .use = MEP_OPTION_VARIABLE, .target = "MPIEXEC_TIMEOUT"},
    {"iface", 1, .use = MEP_OPTION_HYDRA},
    {"localhost", 1, .use = MEP_OPTION_HYDRA},
    {"enable-x", 0, .use = MEP_OPTION_HYDRA},
    {"disable-x", 0, .use = MEP_OPTION_HYDRA},
    {"enable-auto-cleanup", 0, .use = MEP_OPTION_HYDRA},
    {"disable-auto-cleanup|dac", 0, .use = MEP_OPTION_HYDRA},
    {"enable-hostname-propagation", 0, .use = MEP_OPTION_HYDRA},
    {"disable-hostname-propagation", 0, .use = MEP_OPTION_HYDRA},
    {"demux", 1, .use = MEP_OPTION_HYDRA},
    {"pmi-port", 0, .use = MEP_OPTION_HYDRA},
    {"profile", 0, .use = MEP_OPTION_HYDRA},

    {"allow-run-as-root|export|export-all|quiet|q|noprefix", 0, .use = MEP_OPTION_USUAL},
    {"prefix", 1, .use = MEP_OPTION_USUAL},
    {"nooversubscribe|ordered-output|timestamp-output|merge-stderr-to-stdout|display-allocation|"
     "silent-abort|cleanup",
     0, .use = MEP_OPTION_IDLE},
    {"tmpdir|branch-count", 1, .use = MEP_OPTION_IDLE},
    {0},
};

static const struct mep_option *find_by(int (*compare)(const char *, const char *, size_t),
                                        const char *name)
{
    size_t length = strlen(name);
    for (const struct mep_option *option = mep_option_table; option->spellings; option++) {
        for (const char *spelling = option->spellings; *spelling; spelling += *spelling == '|') {
            size_t own = strcspn(spelling, "|");
            if (own == length && !compare(spelling, name, length))
                return option;
            spelling += own;
        }
    }
    return NULL;
}

const struct mep_option *mep_option_find(const char *name)
{
    const struct mep_option *option = find_by(strncmp, name);
    return option ? option : find_by(strncasecmp, name);
}

const char *mep_option_nearest(const char *name)
{
    const char *nearest = NULL;
    size_t least = 1 + strlen(name) / 3;
    for (const struct mep_option *option = mep_option_table; option->spellings; option++) {
        struct mep_words spellings = mep_words_split(option->spellings, "|");
        for (size_t i = 0; i < spellings.count; i++) {
            size_t distance = mep_parse_distance(name, spellings.at[i]);
            if (distance < least)
                least = distance, nearest = spellings.at[i];
        }
    }
    return nearest;
}
