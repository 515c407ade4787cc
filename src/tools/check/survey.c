/* Finds the job's hosts, where their ranks run, and what devices they have. */
#include "check.h"

#include "util/cpus.h"
#include "util/openmp.h"
#include "util/system.h"
#include <ctype.h>
#include <hwloc/glibc-sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 16 };

/* Containers may all have one name. */
static void name_host(struct place *place)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    for (char *c = own; *c; c++)
        *c = isgraph((unsigned char)*c) ? *c : '?';
    char(*all)[sizeof own] = mep_alloc(place->hosts * sizeof own);
    MPI_Allgather(own, sizeof own, MPI_CHAR, all, sizeof own, MPI_CHAR, place->firsts);
    int namesakes = 0;
    for (int host = 0; host < place->hosts; host++)
        namesakes += !strcmp(all[host], own);
    snprintf(place->name, sizeof place->name, namesakes > 1 || !*own ? "%s:%d" : "%s", own,
             place->host);
    free(all);
}

void find_place(struct place *place)
{
    *place = (struct place){0};
    MPI_Comm_rank(MPI_COMM_WORLD, &place->rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &place->local);
    MPI_Comm_rank(place->local, &place->member);
    MPI_Comm_size(place->local, &place->members);
    MPI_Comm_split(MPI_COMM_WORLD, place->member ? MPI_UNDEFINED : 0, 0, &place->firsts);
    if (!place->member) {
        MPI_Comm_rank(place->firsts, &place->host);
        MPI_Comm_size(place->firsts, &place->hosts);
        name_host(place);
    }
    MPI_Bcast(&place->host, 1, MPI_INT, 0, place->local);
    MPI_Bcast(place->name, sizeof place->name, MPI_CHAR, 0, place->local);
}

static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology))
        return NULL;
    if (!hwloc_topology_load(topology))
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

/* The cores or NUMA nodes that these CPUs are in. Of the nodes of one CPU only the first counts:
 * the others are further kinds of memory. */
static hwloc_bitmap_t parts_of(hwloc_topology_t topology, hwloc_obj_type_t type,
                               hwloc_const_cpuset_t cpus)
{
    hwloc_bitmap_t parts = hwloc_bitmap_alloc(), left = hwloc_bitmap_dup(cpus);
    for (hwloc_obj_t part = NULL;
         topology && (part = hwloc_get_next_obj_by_type(topology, type, part));) {
        if (hwloc_bitmap_intersects(part->cpuset, left))
            hwloc_bitmap_set(parts, part->logical_index);
        hwloc_bitmap_andnot(left, left, part->cpuset);
    }
    hwloc_bitmap_free(left);
    return parts;
}

/* These two free the set, and return its size. */
static int count_set(hwloc_bitmap_t set)
{
    int count = hwloc_bitmap_weight(set);
    hwloc_bitmap_free(set);
    return count;
}

static int print_set(hwloc_bitmap_t set, FILE *lines)
{
    char *text = NULL;
    fprintf(lines, " %s", hwloc_bitmap_list_asprintf(&text, set) > 0 ? text : "-");
    free(text);
    return count_set(set);
}

void survey_ranks(struct place *place, FILE *lines)
{
    struct facts {
        cpu_set_t cpus;
        int rank, threads;
    } own = {.rank = place->rank}, *all = mep_alloc(place->members * sizeof own);
    int *threads = mep_alloc(place->members * sizeof *threads);
    mep_cpus_of_process(&own.cpus);
    own.threads = mep_openmp_parse_threads(getenv("OMP_NUM_THREADS")) ?: CPU_COUNT(&own.cpus);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, place->local);

    hwloc_topology_t topology = place->member ? NULL : load_topology();
    hwloc_bitmap_t whole = hwloc_bitmap_alloc_full();
    if (!place->member)
        fprintf(lines, "host %s %d %d\n", place->name,
                count_set(parts_of(topology, HWLOC_OBJ_CORE, whole)),
                count_set(parts_of(topology, HWLOC_OBJ_NUMANODE, whole)));
    for (int i = 0; !place->member && i < place->members; i++) {
        hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
        hwloc_cpuset_from_glibc_sched_affinity(topology, cpus, &all[i].cpus, sizeof all[i].cpus);
        fprintf(lines, "rank %s %d %d", place->name, all[i].rank, all[i].threads);
        print_set(hwloc_bitmap_dup(cpus), lines);
        int cores = print_set(parts_of(topology, HWLOC_OBJ_CORE, cpus), lines);
        print_set(parts_of(topology, HWLOC_OBJ_NUMANODE, cpus), lines);
        fputc('\n', lines);
        threads[i] = (int)mep_min(mep_min(cores, all[i].threads), MOST_THREADS);
        hwloc_bitmap_free(cpus);
    }
    MPI_Scatter(threads, 1, MPI_INT, &place->threads, 1, MPI_INT, 0, place->local);
    hwloc_bitmap_free(whole);
    if (topology)
        hwloc_topology_destroy(topology);
    free(threads);
    free(all);
}

/* In a child, since a sick driver may crash or hang. */
static void probe(const struct place *place, const struct options *options, const char *driver,
                  FILE *lines)
{
    char path[PATH_BYTES], *rest;
    snprintf(path, sizeof path, PROBE_PATH "/%s", driver);
    struct outcome outcome = launch(MPI_COMM_SELF, false, path, 1, options);
    if (outcome.result != RESULT_OK)
        fprintf(lines, "trial %s 0 %s %s %s 1 0 0 0 the driver has not listed its devices\n", path,
                place->name, place->name, result_names[outcome.result]);
    for (char *line = strtok_r(outcome.output, "\r\n", &rest); line && outcome.result == RESULT_OK;
         line = strtok_r(NULL, "\r\n", &rest)) {
        if (!strncmp(line, SAYS_DEVICE, strlen(SAYS_DEVICE)))
            fprintf(lines, "device %s %s\n", place->name, line + strlen(SAYS_DEVICE));
    }
    free(outcome.output);
}

void survey_devices(const struct place *place, const struct options *options, FILE *lines)
{
    static const char *const drivers[PARTS] = {
        [PART_OFI] = "ofi", [PART_UCX] = "ucx", [PART_GPU] = "gpu"};
    for (int part = 0; !place->member && part < PARTS; part++) {
        if (drivers[part] && options->wanted[part])
            probe(place, options, drivers[part], lines);
    }
}
