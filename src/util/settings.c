/* The table of settings. environment.c reads their values. */
#include "util/settings.h"

#include "util/parse.h"
#include "util/pinning.h"
#include "util/trace.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FIELD(name) offsetof(struct mep_settings, name)

/* mep_tuning_load checks these, and the tuning file. */
#define ADJUST(collective, function)                                                               \
    .type = MEP_TYPE_TEXT,                                                                         \
    .allowed = "an algorithm that mepinfo lists, with ranges of bytes and ranks",                  \
    .initial = "auto", .agreed = true, .help = "The algorithm of " function ".",                   \
    .field = FIELD(adjust[MEP_##collective])

struct mep_settings mep_settings;

/* Intel MPI has no such limit, and a script written for it must still run. */
static const char *cap_endpoints(const char *alias, const char *text, struct mep_problem *problem)
{
    (void)alias, (void)problem;
    return mep_parse_count(text) > MEP_MAX_ENDPOINTS ? mep_setting_text("%d", MEP_MAX_ENDPOINTS)
                                                     : text;
}

/* Intel MPI named the network's interface until 2019. libfabric now serves them all. */
static const char *rename_fabrics(const char *alias, const char *text, struct mep_problem *problem)
{
    (void)alias, (void)problem;
    int choice = mep_parse_choice(text, "shm:dapl|shm:ofa|shm:tcp|shm:tmi,"
                                        "dapl|ofa|tcp|tmi|dapl:dapl|ofa:ofa|tcp:tcp|tmi:tmi");
    return choice < 0 ? text : (choice ? "ofi" : "shm:ofi");
}

/* Both are levels. Intel's may have a sign before and options after, and shows pinning from 4. */
static const char *read_verbosity(const char *alias, const char *text, struct mep_problem *problem)
{
    (void)problem;
    long level = strtol(text + strspn(text, "+-"), NULL, 10);
    if (!strcmp(alias, "I_MPI_DEBUG"))
        return level >= 4 ? "1" : NULL;
    return level >= 1 || mep_parse_choice(text, MEP_OFF_ON) == 1 ? "1" : NULL;
}

static int check_info_key(const char *text, struct mep_problem *problem)
{
    (void)problem;
    return strlen(text) < MEP_NAME_BYTES ? 0 : -EINVAL;
}

/* Intel MPI's formats and levels, such as ipm:terse, 20 and native:2-10,ipm, all get the text. */
static const char *translate_stats(const char *alias, const char *text, struct mep_problem *problem)
{
    (void)alias, (void)problem;
    char words[MEP_NAME_BYTES], *rest = words;
    bool asked = false;
    if (!mep_parse_trim(text, words, sizeof words))
        return text;
    for (const char *word; (word = strsep(&rest, ",:-"));) {
        if (mep_parse_count(word) < 0 && mep_parse_choice(word, "ipm|terse|native|all") < 0)
            return text;
        asked |= mep_parse_count(word) != 0;
    }
    return asked ? "ipm" : "off";
}

const struct mep_setting mep_setting_table[] = {
    /* Threads */
    {.name = "MEP_ENDPOINTS",
     .aliases = {"I_MPI_THREAD_MAX", "MPIR_CVAR_CH4_NUM_VCIS"},
     .translate = cap_endpoints,
     .type = MEP_TYPE_COUNT,
     .choices = "auto",
     .least = 1,
     .most = MEP_MAX_ENDPOINTS,
     .initial = "auto",
     .help = "The most endpoints that a process opens.",
     .field = FIELD(endpoints)},
    {.name = "MEP_THREAD_SPLIT",
     .aliases = {"I_MPI_THREAD_SPLIT"},
     .type = MEP_TYPE_CHOICE,
     .choices = MEP_OFF_ON,
     .initial = "0",
     .help = "Promises that each communicator is used by one thread at a time.",
     .field = FIELD(thread_split)},
    {.name = "MEP_THREAD_RUNTIME",
     .aliases = {"I_MPI_THREAD_RUNTIME"},
     .type = MEP_TYPE_CHOICE,
     .choices = "generic,openmp",
     .initial = "generic",
     .help = "Whether to ask the OpenMP runtime for the team's size and for thread numbers.",
     .field = FIELD(thread_runtime)},
    {.name = "MEP_THREAD_ID_KEY",
     .aliases = {"I_MPI_THREAD_ID_KEY"},
     .type = MEP_TYPE_TEXT,
     .check = check_info_key,
     .allowed = "a name of up to 255 characters",
     .initial = "thread_id",
     .help = "The info key that chooses a communicator's endpoint.",
     .field = FIELD(thread_id_key)},
    {.name = "MEP_WAIT",
     .aliases = {"I_MPI_WAIT_MODE"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,spin|0|off|no|false|disable,sleep|1|on|yes|true|enable",
     .initial = "auto",
     .help = "What an idle wait does: spin, yield and then sleep; only spin; or sleep early.",
     .field = FIELD(wait)},
    {.name = "MEP_PROGRESS",
     .aliases = {"I_MPI_ASYNC_PROGRESS", "MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS"},
     .type = MEP_TYPE_CHOICE,
     .choices = MEP_OFF_ON,
     .initial = "on",
     .help = "Whether a sleeping thread of MEP's finishes transfers while the program computes.",
     .field = FIELD(progress)},

    /* Placement */
    {.name = "MEP_PERHOST",
     .aliases = {"I_MPI_PERHOST"},
     .type = MEP_TYPE_TEXT,
     .check = mep_perhost_check,
     .allowed = "a number of 1 or more, all or allcores",
     .early = true,
     .help = "How many consecutive ranks mpirun puts on each host.",
     .field = FIELD(perhost)},
    {.name = "MEP_PIN_DOMAIN",
     .aliases = {"I_MPI_PIN", "MV2_ENABLE_AFFINITY", "I_MPI_PIN_DOMAIN", "I_MPI_PIN_ORDER",
                 "MV2_CPU_BINDING_LEVEL", "MV2_CPU_BINDING_POLICY"},
     .translate = mep_pin_translate,
     .type = MEP_TYPE_TEXT,
     .check = mep_pin_domain_check,
     .allowed = "auto, off, omp, core, cache2, cache3, numa, socket, node or a number of CPUs, "
                "with :compact or :scatter after it if you like",
     .initial = "auto",
     .early = true,
     .help = "The CPUs to which mpirun pins each rank. With auto, an equal share of the host's.",
     .field = FIELD(pin_domain)},
    {.name = "MEP_PIN_PROCESSOR_LIST",
     .aliases = {"I_MPI_PIN_PROCESSOR_LIST", "MV2_CPU_MAPPING"},
     .translate = mep_pin_translate,
     .type = MEP_TYPE_TEXT,
     .check = mep_pin_list_check,
     .allowed = "a CPU for each rank as in 0,2,4-7, or a set for each as in 0:8:9-15",
     .early = true,
     .help = "The CPUs of a host's ranks, in order.",
     .field = FIELD(pin_processor_list)},

    /* Transports */
    {.name = "MEP_FABRICS",
     .aliases = {"I_MPI_FABRICS"},
     .translate = rename_fabrics,
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,shm:ofi,shm,ofi|ofi:ofi,shm:ucx,ucx",
     .initial = "auto",
     .agreed = true,
     .help = "The transports within and between nodes. With auto, shared memory and the fastest "
             "network that opens. With ofi or ucx, each rank is a node.",
     .field = FIELD(fabrics)},
    {.name = "MEP_PROVIDER",
     .aliases = {"FI_PROVIDER", "I_MPI_OFI_PROVIDER"},
     .type = MEP_TYPE_TEXT,
     .allowed = "names of libfabric's providers such as verbs or psm2,opx; or mlx for UCX",
     .help = "The providers among which MEP chooses.",
     .field = FIELD(provider)},
    {.name = "MEP_EAGER_THRESHOLD",
     .aliases = {"I_MPI_EAGER_THRESHOLD", "MV2_IBA_EAGER_THRESHOLD",
                 "OMPI_MCA_btl_openib_eager_limit", "OMPI_MCA_btl_tcp_eager_limit"},
     .type = MEP_TYPE_BYTES,
     .choices = "auto",
     .initial = "auto",
     .help = "The largest message that is sent before its receive is posted.",
     .field = FIELD(eager_threshold)},
    {.name = "MEP_SHM_EAGER_THRESHOLD",
     .aliases = {"I_MPI_INTRANODE_EAGER_THRESHOLD", "MV2_SMP_EAGERSIZE",
                 "OMPI_MCA_btl_sm_eager_limit", "OMPI_MCA_btl_vader_eager_limit"},
     .type = MEP_TYPE_BYTES,
     .choices = "auto",
     .initial = "auto",
     .help = "The same within a node. With auto, it follows MEP_EAGER_THRESHOLD if that is set.",
     .field = FIELD(shm_eager_threshold)},
    {.name = "MEP_UNRECEIVED_LIMIT",
     .type = MEP_TYPE_BYTES,
     .choices = "unlimited",
     .initial = "64M",
     .help = "How much an endpoint holds of messages that it has not received, before senders keep "
             "their data.",
     .field = FIELD(unreceived_limit)},
    {.name = "MEP_SHM_LMT",
     .aliases = {"I_MPI_SHM_LMT"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto,direct|cma,shm,off|0|no|false|disable",
     .initial = "auto",
     .help = "How large messages move within a node: the faster way, by CMA, by a pipelined copy, "
             "or all eagerly.",
     .field = FIELD(shm_lmt)},
    {.name = "MEP_OFI_RMA",
     .type = MEP_TYPE_CHOICE,
     .choices = "auto," MEP_OFF_ON,
     .initial = "auto",
     .help = "Whether to use the network's RMA, if it has any. With auto, windows and long "
             "messages do unless it goes over sockets.",
     .field = FIELD(ofi_rma)},
    {.name = "MEP_NIC",
     .aliases = {"HFI_UNIT"},
     .type = MEP_TYPE_TEXT,
     .allowed = "auto, or names or unit numbers such as hfi1_0,mlx5_1 or 0,1",
     .initial = "auto",
     .help = "The NICs to use. With auto, the fastest that are up, and of those the nearest.",
     .field = FIELD(nic)},
    {.name = "MEP_CONNECT_TIMEOUT",
     .type = MEP_TYPE_COUNT,
     .choices = "off",
     .least = 1,
     .initial = "60",
     .help = "The seconds after which a rank that the network does not reach is reported.",
     .field = FIELD(connect_timeout)},
    {.name = "MEP_LINK_TIMEOUT",
     .type = MEP_TYPE_COUNT,
     .choices = "off",
     .least = 2,
     .initial = "120",
     .early = true,
     .help = "The seconds after which a host that has stopped answering ends the job.",
     .field = FIELD(link_timeout)},

    /* Collectives */
    {.name = "MEP_ADJUST_BARRIER",
     .aliases = {"I_MPI_ADJUST_BARRIER"},
     ADJUST(BARRIER, "MPI_Barrier")},
    {.name = "MEP_ADJUST_BCAST", .aliases = {"I_MPI_ADJUST_BCAST"}, ADJUST(BCAST, "MPI_Bcast")},
    {.name = "MEP_ADJUST_GATHER", .aliases = {"I_MPI_ADJUST_GATHER"}, ADJUST(GATHER, "MPI_Gather")},
    {.name = "MEP_ADJUST_GATHERV",
     .aliases = {"I_MPI_ADJUST_GATHERV"},
     ADJUST(GATHERV, "MPI_Gatherv")},
    {.name = "MEP_ADJUST_SCATTER",
     .aliases = {"I_MPI_ADJUST_SCATTER"},
     ADJUST(SCATTER, "MPI_Scatter")},
    {.name = "MEP_ADJUST_SCATTERV",
     .aliases = {"I_MPI_ADJUST_SCATTERV"},
     ADJUST(SCATTERV, "MPI_Scatterv")},
    {.name = "MEP_ADJUST_ALLGATHER",
     .aliases = {"I_MPI_ADJUST_ALLGATHER"},
     ADJUST(ALLGATHER, "MPI_Allgather")},
    {.name = "MEP_ADJUST_ALLGATHERV",
     .aliases = {"I_MPI_ADJUST_ALLGATHERV"},
     ADJUST(ALLGATHERV, "MPI_Allgatherv")},
    {.name = "MEP_ADJUST_ALLTOALL",
     .aliases = {"I_MPI_ADJUST_ALLTOALL"},
     ADJUST(ALLTOALL, "MPI_Alltoall")},
    {.name = "MEP_ADJUST_ALLTOALLV",
     .aliases = {"I_MPI_ADJUST_ALLTOALLV"},
     ADJUST(ALLTOALLV, "MPI_Alltoallv")},
    {.name = "MEP_ADJUST_ALLTOALLW",
     .aliases = {"I_MPI_ADJUST_ALLTOALLW"},
     ADJUST(ALLTOALLW, "MPI_Alltoallw")},
    {.name = "MEP_ADJUST_REDUCE", .aliases = {"I_MPI_ADJUST_REDUCE"}, ADJUST(REDUCE, "MPI_Reduce")},
    {.name = "MEP_ADJUST_ALLREDUCE",
     .aliases = {"I_MPI_ADJUST_ALLREDUCE"},
     ADJUST(ALLREDUCE, "MPI_Allreduce")},
    {.name = "MEP_ADJUST_REDUCE_SCATTER",
     .aliases = {"I_MPI_ADJUST_REDUCE_SCATTER"},
     ADJUST(REDUCE_SCATTER, "MPI_Reduce_scatter")},
    {.name = "MEP_ADJUST_REDUCE_SCATTER_BLOCK",
     .aliases = {"I_MPI_ADJUST_REDUCE_SCATTER_BLOCK"},
     ADJUST(REDUCE_SCATTER_BLOCK, "MPI_Reduce_scatter_block")},
    {.name = "MEP_ADJUST_SCAN", .aliases = {"I_MPI_ADJUST_SCAN"}, ADJUST(SCAN, "MPI_Scan")},
    {.name = "MEP_ADJUST_EXSCAN", .aliases = {"I_MPI_ADJUST_EXSCAN"}, ADJUST(EXSCAN, "MPI_Exscan")},
    {.name = "MEP_TUNING_FILE",
     .type = MEP_TYPE_TEXT,
     .allowed = "the path of a file that meptune wrote",
     .help = "The algorithms and thresholds that meptune measured.",
     .field = FIELD(tuning_file)},

    /* GPUs */
    {.name = "MEP_CUDA",
     .aliases = {"PSM2_CUDA"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto," MEP_OFF_ON,
     .initial = "auto",
     .help = "Whether buffers may be on a CUDA device. With auto, once the program has loaded the "
             "driver.",
     .field = FIELD(cuda)},
    {.name = "MEP_CUDA_IPC",
     .type = MEP_TYPE_CHOICE,
     .choices = MEP_OFF_ON ",keep",
     .initial = "1",
     .help =
         "Whether devices on a node copy from each other by CUDA IPC. With keep, a receiver maps "
         "the program's own buffer, which must then not be freed.",
     .field = FIELD(cuda_ipc)},
    {.name = "MEP_GDRCOPY",
     .aliases = {"PSM2_GDRCOPY", "PSM2_GDRCPY"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto," MEP_OFF_ON,
     .initial = "auto",
     .help = "Whether the CPU makes short copies to and from a device, with GDRCopy.",
     .field = FIELD(gdrcopy)},
    {.name = "MEP_GDR_COPY_SEND_THRESH",
     .aliases = {"PSM2_GDRCOPY_THRESH_SEND", "PSM2_GDR_COPY_SEND_THRESH"},
     .type = MEP_TYPE_BYTES,
     .initial = "32",
     .help = "The longest send that GDRCopy reads from a device.",
     .field = FIELD(gdr_copy_send_thresh)},
    {.name = "MEP_GDR_COPY_RECV_THRESH",
     .aliases = {"PSM2_GDRCOPY_THRESH_RECV", "PSM2_GDR_COPY_RECV_THRESH"},
     .type = MEP_TYPE_BYTES,
     .initial = "64000",
     .help = "The longest receive that GDRCopy writes to a device.",
     .field = FIELD(gdr_copy_recv_thresh)},
    {.name = "MEP_GPUDIRECT",
     .aliases = {"PSM2_GPUDIRECT"},
     .type = MEP_TYPE_CHOICE,
     .choices = "auto," MEP_OFF_ON,
     .initial = "auto",
     .help = "Whether a NIC that can do so reads and writes device memory itself.",
     .field = FIELD(gpudirect)},
    {.name = "MEP_GPUDIRECT_SEND_THRESH",
     .aliases = {"PSM2_GPUDIRECT_SEND_THRESH"},
     .type = MEP_TYPE_BYTES,
     .choices = "auto",
     .initial = "auto",
     .help = "The longest send that the NIC reads from a device. With auto, 30000 on Omni-Path and "
             "any length elsewhere.",
     .field = FIELD(gpudirect_send_thresh)},
    {.name = "MEP_GPUDIRECT_RECV_THRESH",
     .aliases = {"PSM2_GPUDIRECT_RECV_THRESH"},
     .type = MEP_TYPE_BYTES,
     .choices = "unlimited|auto",
     .initial = "unlimited",
     .help = "The longest receive that the NIC writes to a device.",
     .field = FIELD(gpudirect_recv_thresh)},

    /* Reports */
    {.name = "MEP_REPORT",
     .aliases = {"MV2_SHOW_CPU_BINDING", "I_MPI_DEBUG"},
     .translate = read_verbosity,
     .type = MEP_TYPE_CHOICE,
     .choices = MEP_OFF_ON,
     .initial = "0",
     .help = "Whether to print where each rank runs and how it communicates, with advice.",
     .field = FIELD(report)},
    {.name = "MEP_TRACE",
     .type = MEP_TYPE_TEXT,
     .check = mep_trace_check,
     .allowed = "0, 1 or some of " MEP_TRACE_SUBJECTS,
     .initial = "0",
     .help = "Whether to log what MEP finds and decides, or on which subjects.",
     .field = FIELD(trace)},
    {.name = "MEP_TIMEOUT",
     .aliases = {"MPIR_CVAR_PROGRESS_TIMEOUT"},
     .type = MEP_TYPE_COUNT,
     .choices = "none|0|off|no|false|disable",
     .least = 1,
     .initial = "none",
     .help = "The seconds that a call may wait before the job ends with a report of who waits for "
             "what.",
     .field = FIELD(timeout_s)},
    {.name = "MEP_STATS",
     .aliases = {"I_MPI_STATS"},
     .translate = translate_stats,
     .type = MEP_TYPE_CHOICE,
     .choices = "off|0|no|false|disable|none,ipm|text|1|on|yes|true|enable,json,html,all",
     .initial = "off",
     .agreed = true,
     .help = "Whether to write a profile of MPI's calls: as text, JSON, a page, or all three.",
     .field = FIELD(stats)},
    {.name = "MEP_STATS_FILE",
     .aliases = {"I_MPI_STATS_FILE"},
     .type = MEP_TYPE_TEXT,
     .allowed = "a path",
     .help = "Where the profile goes, if not to stats.ipm, stats.json or stats.html.",
     .field = FIELD(stats_file)},

    {0},
};

_Static_assert(sizeof mep_setting_table / sizeof *mep_setting_table <= MEP_MAX_SETTINGS,
               "raise MEP_MAX_SETTINGS");
