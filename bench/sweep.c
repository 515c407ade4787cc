/* Times kernels at many sizes in one launch. A result is one worker's seconds per operation.
 *
 *   sweep THREADS SECONDS CASE:BYTES...
 *
 * With THREADS 0 the job is MPI_THREAD_SINGLE and uses MPI_COMM_WORLD. Otherwise each OpenMP thread
 * has a duplicate of it. A point is timed for about SECONDS, in batches. Each gives a result,
 * followed by "at" and the workers' distance in ns, which is -1 if it changed meanwhile. */
#include "kernel.h"

#include <omp.h>

enum { BATCHES = 4, GROWTH = 4 };

static struct worker *workers;
static int worker_count;

static const struct kernel *kernel_of(const char *point)
{
    const struct kernel *tables[] = {message_kernels, pattern_kernels, window_kernels};
    for (int t = 0; t < 3; t++) {
        for (const struct kernel *kernel = tables[t]; kernel->name; kernel++) {
            if (point_is(point, kernel->name))
                return kernel;
        }
    }
    require(false, "no such case");
    return NULL;
}

/* The slowest rank's time for `steps` on all its threads. Every rank gets the same answer. */
static double run(const struct kernel *kernel, long steps, bool whole)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_s();
#pragma omp parallel num_threads(worker_count)
    {
        require(omp_get_num_threads() == worker_count, "OpenMP gave too few threads");
        struct worker *worker = &workers[omp_get_thread_num()];
        worker->whole = whole;
        for (long i = 0; i < steps; i++, worker->round++)
            kernel->step(worker);
    }
    double seconds = now_s() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static void time_batches(const char *point, const struct kernel *kernel, double budget_s)
{
    bool used = kernel->options & USED;
    double batch_s = budget_s / BATCHES, seconds;
    long steps = 1;
    /* Untimed: it opens connections and checks every byte. */
    run(kernel, 1, true);
    while ((seconds = run(kernel, steps, used)) < batch_s / GROWTH)
        steps *= GROWTH;

    double step_s = seconds / (double)steps, after = distance_ns(worker_count);
    /* A step that outlasts the budget is repeated only once. */
    for (int batch = 0; batch < (step_s < budget_s ? BATCHES : 1); batch++) {
        double before = after;
        steps = (long)(batch_s / step_s) + 1;
        seconds = run(kernel, steps, used) / (double)steps / workers[0].operations;
        after = distance_ns(worker_count);
        bool has_moved = before > 1.5 * after || after > 1.5 * before;
        if (world_rank() == 0)
            printf("result %s %.6g at %.0f\n", point, seconds, has_moved ? -1 : after);
    }
    fflush(stdout);
}

static void measure(const char *point, double budget_s)
{
    const struct kernel *kernel = kernel_of(point);
    for (int t = 0; t < worker_count; t++) {
        workers[t].bytes = point_size(point);
        kernel->open(&workers[t], kernel->options);
    }
    time_batches(point, kernel, budget_s);
    for (int t = 0; t < worker_count && kernel->close; t++)
        kernel->close(&workers[t]);
}

int main(int argc, char **argv)
{
    require(argc > 3, "usage: sweep THREADS SECONDS CASE:BYTES...");
    int threads = (int)strtol(argv[1], NULL, 10), provided;
    int level = threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    require(provided >= level, "the library lacks MPI_THREAD_MULTIPLE");

    worker_count = threads ? threads : 1;
    workers = allocate(worker_count * sizeof *workers);
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        *worker = (struct worker){.comm = MPI_COMM_WORLD,
                                  .rank = world_rank(),
                                  .size = world_size(),
                                  .thread = (int)(worker - workers),
                                  .round = 1};
        if (threads)
            MPI_Comm_dup(MPI_COMM_WORLD, &worker->comm);
    }

    for (int i = 3; i < argc; i++)
        measure(argv[i], strtod(argv[2], NULL));

    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        buffers_free(worker);
        if (threads)
            MPI_Comm_free(&worker->comm);
    }
    return MPI_Finalize();
}
