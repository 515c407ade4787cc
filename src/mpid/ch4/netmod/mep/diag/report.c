#include "diag/report.h"

#include "util/settings.h"
#include "util/site.h"
#include "util/system.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LIST_BYTES = 120 };

/* The ranks to which one piece of advice applies. It is given once, with the first as
 * the example. */
struct audience {
    bool *members;
    uint32_t size;
    int64_t first; /* or -1 */
    char list[LIST_BYTES + sizeof "ranks "];
};

static struct audience new_audience(uint32_t size)
{
    return (struct audience){.members = mep_alloc_lines(size), .size = size, .first = -1};
}

static void add_if(struct audience *audience, uint32_t rank, bool applies)
{
    audience->members[rank] = applies;
    if (applies && audience->first < 0)
        audience->first = rank;
}

/* Writes the list and frees the rest. Returns whether it has any member. */
static bool close_audience(struct audience *audience)
{
    char ranks[LIST_BYTES];
    size_t count = mep_list_ranges(audience->members, audience->size, ranks, sizeof ranks);
    snprintf(audience->list, sizeof audience->list, "%s %s", count > 1 ? "ranks" : "rank", ranks);
    free(audience->members);
    return count > 0;
}

/* Such as "endpoints 1-2,4". */
static const char *list_set(const char *noun, uint64_t set, char text[LIST_BYTES])
{
    bool members[64];
    for (int i = 0; i < 64; i++)
        members[i] = set >> i & 1;
    int used = snprintf(text, LIST_BYTES, "%s%s ", noun, set & (set - 1) ? "s" : "");
    mep_list_ranges(members, 64, text + used, LIST_BYTES - used);
    return text;
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void say_table(const struct mep_start_facts ranks[], uint32_t count)
{
    char cpus[LIST_BYTES];
    int rank_width = snprintf(NULL, 0, "%4u", count - 1);
    int host_width = wider(0, "host"), cpus_width = wider(0, "CPUs"), nic_width = wider(0, "NIC");
    for (const struct mep_start_facts *rank = ranks; rank < ranks + count; rank++) {
        mep_cpus_list(&rank->cpus, cpus, sizeof cpus);
        host_width = wider(host_width, rank->host);
        cpus_width = wider(cpus_width, cpus);
        nic_width = wider(nic_width, rank->nic);
    }
    mep_say("%*s  %-*s  %-*s  threads  endpoints  %-*s  transport", rank_width, "rank", host_width,
            "host", cpus_width, "CPUs", nic_width, "NIC");
    for (uint32_t i = 0; i < count; i++) {
        const struct mep_start_facts *rank = &ranks[i];
        mep_cpus_list(&rank->cpus, cpus, sizeof cpus);
        mep_say("%*u  %-*s  %-*s  %7u  %9u  %-*s  %s", rank_width, i, host_width, rank->host,
                cpus_width, cpus, rank->threads, rank->endpoints, nic_width,
                rank->nic[0] ? rank->nic : "-", rank->transport);
    }
}

static void say_settings(void)
{
    char buffer[MEP_NAME_BYTES];
    for (const struct mep_setting *setting = mep_setting_table; setting->name; setting++) {
        const char *origin = mep_setting_origin(&mep_settings, setting->name);
        if (!origin)
            continue;
        origin = mep_site_line_of(origin) ? mep_site.path : origin;
        bool own = !strcmp(origin, setting->name);
        mep_say("setting: %s=%s%s%s", setting->name,
                mep_setting_value(&mep_settings, setting, buffer), own ? "" : ", from ",
                own ? "" : origin);
    }
}

/* What the ranks of one host have together. */
struct host {
    const struct mep_start_facts *first;
    cpu_set_t cpus, contested, cores, contested_cores;
    uint64_t numa_nodes, shared_numa_nodes;
    uint32_t threads;
    bool several_nodes, gave_way;
};

static void claim(cpu_set_t *taken, cpu_set_t *contested, const cpu_set_t *more)
{
    cpu_set_t again;
    CPU_AND(&again, taken, more);
    CPU_OR(contested, contested, &again);
    CPU_OR(taken, taken, more);
}

static bool overlap(const cpu_set_t *a, const cpu_set_t *b)
{
    cpu_set_t both;
    CPU_AND(&both, a, b);
    return CPU_COUNT(&both) > 0;
}

/* Returns the hosts, and in `host_of` that of each rank. */
static struct host *sum_up_hosts(const struct mep_start_facts ranks[], uint32_t count,
                                 uint32_t host_of[])
{
    struct host *hosts = mep_alloc_lines(count * sizeof *hosts);
    uint32_t host_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* Backwards, since ranks come in blocks. */
        uint32_t after = host_count;
        while (after && strcmp(hosts[after - 1].first->host, ranks[i].host) != 0)
            after--;
        host_of[i] = after ? after - 1 : host_count++;
        struct host *host = &hosts[host_of[i]];
        host->first = after ? host->first : &ranks[i];
        claim(&host->cpus, &host->contested, &ranks[i].cpus);
        claim(&host->cores, &host->contested_cores, &ranks[i].cores);
        host->gave_way |= ranks[i].gave_way;
        host->shared_numa_nodes |= host->numa_nodes & ranks[i].numa_nodes;
        host->numa_nodes |= ranks[i].numa_nodes;
        host->threads += ranks[i].threads;
        host->several_nodes |= host->first->node != ranks[i].node;
    }
    return hosts;
}

static bool exceeds(uint32_t threads, const cpu_set_t *cpus)
{
    return CPU_COUNT(cpus) && threads > (uint32_t)CPU_COUNT(cpus);
}

/* Ranks that are bound to one core's hardware threads would gain nothing from being pinned apart.
 */
static bool is_within_core(const struct mep_start_facts *rank)
{
    return CPU_COUNT(&rank->cores) == 1 && CPU_COUNT(&rank->cpus) > 1;
}

/* Its threads get hardware threads where the host has a core for each. */
static bool halves_cores(const struct mep_start_facts *rank, const struct host *host)
{
    return host->threads <= rank->host_cores &&
           (overlap(&host->contested_cores, &rank->cores) || exceeds(rank->threads, &rank->cores));
}

static void advise_on_cpus(const struct mep_start_facts ranks[], uint32_t count,
                           const struct host hosts[], const uint32_t host_of[])
{
    struct audience cramped = new_audience(count), crowded = new_audience(count),
                    loose = new_audience(count), unpinned = new_audience(count),
                    halved = new_audience(count), astride = new_audience(count);
    for (uint32_t i = 0; i < count; i++) {
        const struct mep_start_facts *rank = &ranks[i];
        const struct host *host = &hosts[host_of[i]];
        bool shares = overlap(&host->contested, &rank->cpus);
        add_if(&crowded, i, shares && exceeds(host->threads, &host->cpus));
        add_if(&cramped, i, !crowded.members[i] && exceeds(rank->threads, &rank->cpus));
        add_if(&unpinned, i, rank->gave_way);
        bool is_explained = crowded.members[i] || host->gave_way;
        add_if(&loose, i, shares && !is_explained && !is_within_core(rank));
        add_if(&halved, i,
               !is_explained && !cramped.members[i] && !loose.members[i] &&
                   halves_cores(rank, host));
        /* A rank that has whole nodes to itself was meant to. */
        uint64_t nodes = rank->numa_nodes;
        add_if(&astride, i, !shares && (nodes & (nodes - 1)) && (nodes & host->shared_numa_nodes));
    }
    if (close_audience(&unpinned))
        mep_say("advice for %s: mpirun did not pin, since another job has pinned its ranks to the "
                "same CPUs; wait for that job, or give each its own CPUs with --cpu-set or the "
                "batch system",
                unpinned.list);
    if (close_audience(&cramped))
        mep_say("advice for %s: more threads than CPUs (%u on %d); lower OMP_NUM_THREADS, start "
                "fewer ranks on each host or widen the binding",
                cramped.list, ranks[cramped.first].threads, CPU_COUNT(&ranks[cramped.first].cpus));
    if (close_audience(&crowded)) {
        const struct host *host = &hosts[host_of[crowded.first]];
        mep_say("advice for %s: more threads than CPUs (%u on %d of %s); lower OMP_NUM_THREADS or "
                "start fewer ranks on each host",
                crowded.list, host->threads, CPU_COUNT(&host->cpus), host->first->host);
    }
    if (close_audience(&loose))
        mep_say("advice for %s: ranks may run on each other's CPUs; pin them apart, as mpirun "
                "does by default",
                loose.list);
    if (close_audience(&halved)) {
        const struct host *host = &hosts[host_of[halved.first]];
        mep_say("advice for %s: threads run on hardware threads of the same core, though %s has %u "
                "cores for %u threads; give each a core, as mpirun does by default and srun with "
                "--hint=nomultithread",
                halved.list, host->first->host, host->first->host_cores, host->threads);
    }
    char text[LIST_BYTES];
    if (close_audience(&astride))
        mep_say("advice for %s: a rank's CPUs lie on %s, so part of its memory is remote; start "
                "as many ranks on each host as it has NUMA nodes or a multiple, or set "
                "MEP_PIN_DOMAIN=numa",
                astride.list, list_set("NUMA node", ranks[astride.first].numa_nodes, text));
}

static void advise_on_hosts(const struct mep_start_facts ranks[], uint32_t count)
{
    uint32_t *host_of = mep_alloc(count * sizeof *host_of);
    struct host *hosts = sum_up_hosts(ranks, count, host_of);
    advise_on_cpus(ranks, count, hosts, host_of);
    bool ucx = mep_settings.fabrics == MEP_FABRICS_UCX;
    bool without_shm = ucx || mep_settings.fabrics == MEP_FABRICS_OFI;
    struct audience split = new_audience(count);
    for (uint32_t i = 0; i < count; i++)
        add_if(&split, i, hosts[host_of[i]].several_nodes && without_shm);
    if (close_audience(&split))
        mep_say("advice for %s: ranks of one host talk through the network; MEP_FABRICS=shm:%s "
                "gives them shared memory",
                split.list, ucx ? "ucx" : "ofi");
    free(hosts);
    free(host_of);
}

/* The one whose memory it has tried to read. */
static const struct mep_start_facts *next_on_node(const struct mep_start_facts ranks[],
                                                  uint32_t count, uint32_t rank)
{
    uint32_t next = (rank + 1) % count;
    while (ranks[next].node != ranks[rank].node)
        next = (next + 1) % count;
    return &ranks[next];
}

static bool differ(uint64_t a, uint64_t b)
{
    return a && b && a != b;
}

static void advise_on_cma(const struct mep_start_facts ranks[], uint32_t count)
{
    struct audience denied = new_audience(count), apart = new_audience(count);
    bool by_user = false, by_pid = false;
    for (uint32_t i = 0; i < count; i++) {
        const struct mep_start_facts *rank = &ranks[i];
        const struct mep_start_facts *next =
            rank->cma_denied ? next_on_node(ranks, count, i) : rank;
        bool users = differ(rank->user_namespace, next->user_namespace);
        bool pids = differ(rank->pid_namespace, next->pid_namespace);
        add_if(&apart, i, users || pids);
        add_if(&denied, i, rank->cma_denied && !apart.members[i]);
        by_user |= users;
        by_pid |= pids;
    }
    if (close_audience(&apart))
        mep_say("advice for %s: CMA is denied between different %s namespaces, so large messages "
                "are copied twice; start a host's ranks in one container, such as one Apptainer "
                "instance",
                apart.list,
                by_user && by_pid ? "user and PID"
                : by_user         ? "user"
                                  : "PID");
    if (close_audience(&denied))
        mep_say("advice for %s: CMA is denied, so large messages are copied twice; it needs "
                "kernel.yama.ptrace_scope of 0, or of 1 and ranks that descend from their "
                "launcher, and in a container process_vm_readv allowed; MEP_TRACE=cma shows the "
                "error",
                denied.list);
}

void mep_report_start(const struct mep_start_facts ranks[], uint32_t count)
{
    say_table(ranks, count);
    say_settings();
    advise_on_hosts(ranks, count);
    advise_on_cma(ranks, count);
}

void mep_report_end(const struct mep_end_facts ranks[], uint32_t count)
{
    char text[LIST_BYTES];
    struct audience by_comms = new_audience(count), comm = new_audience(count),
                    broken = new_audience(count), polled = new_audience(count);
    for (uint32_t i = 0; i < count; i++) {
        add_if(&by_comms, i, ranks[i].shared_by_comms);
        add_if(&comm, i, ranks[i].shared_comm);
        add_if(&broken, i, ranks[i].broken_promise);
        add_if(&polled, i, ranks[i].polled);
    }
    if (close_audience(&polled))
        mep_say("advice for %s: a thread that only waits or tests kept taking %s from those that "
                "communicate; if it is there for progress, remove it%s",
                polled.list, list_set("endpoint", ranks[polled.first].polled, text),
                mep_settings.progress ? ", since MEP has a thread for that"
                                      : " and set MEP_PROGRESS=on");
    if (close_audience(&by_comms)) {
        const struct mep_end_facts *rank = &ranks[by_comms.first];
        bool room = rank->most_comms > rank->endpoints && rank->most_comms <= MEP_MAX_ENDPOINTS;
        char remedy[LIST_BYTES] = "choose the busy ones' endpoints with the info key thread_id";
        if (room)
            snprintf(remedy, sizeof remedy, "set MEP_ENDPOINTS=%u", rank->most_comms);
        mep_say("advice for %s: threads shared %s, which served several communicators (%u on %u "
                "in all); %s",
                by_comms.list, list_set("endpoint", rank->shared_by_comms, text), rank->most_comms,
                rank->endpoints, remedy);
    }
    if (close_audience(&comm))
        mep_say("advice for %s: threads shared a communicator, and so %s; give each thread a "
                "duplicate of its own",
                comm.list, list_set("endpoint", ranks[comm.first].shared_comm, text));
    if (close_audience(&broken))
        mep_say("advice for %s: the promise of thread split was broken: threads used the "
                "communicator on %s at the same time, which cost speed but no results; give each "
                "thread a duplicate of its own",
                broken.list, list_set("endpoint", ranks[broken.first].broken_promise, text));
}
