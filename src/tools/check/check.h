/* mepcheck: a cluster's acceptance test.
 *
 * The job that the user starts only coordinates, over TCP. For each trial some of its ranks start a
 * child each, and serve those as their launcher. So a trial is a real job with settings of its own,
 * and one that dies or hangs is only a line in the report. */
#ifndef MEPCHECK_H
#define MEPCHECK_H

#include "figures.h"
#include <mpi.h>

/* The first argument of a child. The rest are a path, its threads, and two of the options. */
#define CHILD_OPTION "--trial"
/* The path of a child that lists devices. */
#define PROBE_PATH "probe"
/* A child's lines for its parent start so. */
#define SAYS_DEVICE "device "
#define SAYS_FIGURES "figures "
#define SAYS_WRONG "wrong "

enum { PATH_BYTES = 96 };

enum part { PART_SHM, PART_MEMORY, PART_THREADS, PART_OFI, PART_UCX, PART_GPU, PART_ALL, PARTS };
#define PART_NAMES "shm,memory,threads,ofi,ucx,gpu|gpus,all"

struct options {
    const char *output, *judged;
    bool wanted[PARTS], no_tcp;
    int time_ms, timeout_s;
};

/* options.c: returns -1 to go on, or else the exit status. Only a rank that `speaks` prints. */
int read_options(int argc, char **argv, bool speaks, struct options *options);

/* Where this rank is in the job. */
struct place {
    MPI_Comm local, firsts; /* the host's ranks; the first of each host, or MPI_COMM_NULL */
    int rank, member, members, host, hosts;
    int threads; /* for which its trials have cores */
    char name[PATH_BYTES];
};

/* survey.c. All ranks call these. A host's first writes its lines. */
void find_place(struct place *place);
void survey_ranks(struct place *place, FILE *lines);
void survey_devices(const struct place *place, const struct options *options, FILE *lines);

/* plan.c */
enum scope { ON_TWO_RANKS, ON_HOST, BETWEEN_HOSTS, ON_ALL_HOSTS };

struct step {
    char path[PATH_BYTES];
    enum scope scope;
    int round;
    int peer; /* this host's partner, which may be itself; -1 if it sits out */
};

/* Every host gets the same steps but for `peer`. The caller frees them. */
struct step *plan_steps(const struct figures *figures, const struct options *options, int host,
                        int *count);

/* steps.c: all ranks call it. The first of each trial writes its line. */
void run_step(const struct place *place, const struct step *step, const struct options *options,
              const char *peer_name, FILE *lines);

/* launch.c */
struct outcome {
    enum result result;
    bool was_stopped; /* because another rank's child had failed */
    char *output;     /* for the caller to free */
};

/* Keeps the environment for the children, before MPI changes it. */
void launch_prepare(void);
/* All ranks of `comm` call it, each on a host of its own if they are `apart`. */
struct outcome launch(MPI_Comm comm, bool apart, const char *path, int threads,
                      const struct options *options);
/* Returns the texts of all ranks, joined, on rank 0 or on all. The caller frees that. */
char *gather_text(MPI_Comm comm, const char *text, bool to_all);

/* What the children run. */

/* trial.c: returns the exit status. */
int run_trial(const char *path, int threads, int time_ms, int timeout_s);
/* probe.c */
void probe_network(const char *driver);

/* gpu.c: once a GPU is chosen, buffers are on it. A failure ends the process. */
void probe_gpus(void);
void choose_gpu(int ordinal);
void *buffer_new(size_t bytes);
void buffer_copy(void *to, const void *from, size_t bytes);

/* data.c: these end the process if data is wrong. */
void check_data(void);
void fill_pattern(void *data, size_t bytes, unsigned seed);
void expect_pattern(const void *data, size_t bytes, unsigned seed, const char *call);

/* measure.c: rank 0 gets the figures. */
void measure_link(double budget_s, double figures[MEASURES]);
void measure_memory(double budget_s, double figures[MEASURES]);
void measure_threads(int threads, double budget_s, double figures[MEASURES]);

#endif
