/* A child of mepcheck's: one rank of a trial, whose path says what it does and over what. */
#include "check.h"

#include "util/parse.h"
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static bool starts_with(const char *path, const char *word)
{
    return !strncmp(path, word, strlen(word));
}

static void set_number(const char *variable, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(variable, text, 1);
}

/* Other settings stay the user's and the site's, since those are under test too. */
static void choose_settings(const char *path, const char *detail, int timeout_s)
{
    setenv("MEP_REPORT", "0", 1);
    setenv("MEP_STATS", "off", 1);
    /* The library says more about a hang than the parent can, so it goes first. */
    set_number("MEP_CONNECT_TIMEOUT", timeout_s / 3);
    set_number("MEP_TIMEOUT", 2 * timeout_s / 3);
    if (starts_with(path, "ofi") || starts_with(path, "ucx")) {
        setenv("MEP_FABRICS", starts_with(path, "ofi") ? "ofi" : "ucx", 1);
        if (detail)
            setenv("MEP_NIC", detail, 1);
    } else if (!detail && strcmp(path, "all") != 0) {
        setenv("MEP_FABRICS", "shm", 1);
    } else if (!strcmp(path, "shm/copy")) {
        setenv("MEP_FABRICS", "shm", 1);
        setenv("MEP_SHM_LMT", "shm", 1);
    }
    if (starts_with(path, "gpu"))
        setenv("MEP_CUDA", "1", 1);
}

int run_trial(const char *path, int threads, int time_ms, int timeout_s)
{
    const char *detail = strchr(path, '/') ? strchr(path, '/') + 1 : NULL;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (starts_with(path, PROBE_PATH) && detail) {
        if (!strcmp(detail, "gpu"))
            probe_gpus();
        else
            probe_network(detail);
        return EXIT_SUCCESS;
    }
    choose_settings(path, detail, timeout_s);
    /* Within a host, each GPU meets the next. */
    if (starts_with(path, "gpu"))
        choose_gpu((int)strtol(path + strlen("gpu"), NULL, 10) +
                   (detail ? 0 : (int)mep_parse_count(getenv("PMI_RANK") ?: "0")));

    bool has_threads = starts_with(path, "threads");
    int provided, rank;
    double figures[MEASURES] = {0}, budget_s = time_ms / 1e3;
    MPI_Init_thread(NULL, NULL, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (has_threads) {
        measure_threads(threads, budget_s, figures);
    } else if (!strcmp(path, "memory")) {
        measure_memory(budget_s, figures);
    } else {
        check_data();
        if (strcmp(path, "all") != 0)
            measure_link(budget_s, figures);
    }
    MPI_Finalize();
    if (!rank)
        printf(SAYS_FIGURES "%.2f %.0f %.2f\n", figures[LATENCY_US], figures[MB_PER_S],
               figures[SPEEDUP]);
    return EXIT_SUCCESS;
}
