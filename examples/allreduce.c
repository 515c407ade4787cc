/* A threaded allreduce. Each OpenMP thread reduces its slice of an array on its own duplicate of
 * MPI_COMM_WORLD. MEP gives each duplicate an endpoint, so the threads communicate in parallel.
 * The program is standard MPI and runs with any library.
 *
 *     mpicc -O2 -fopenmp allreduce.c -o allreduce
 *     OMP_NUM_THREADS=4 mpirun -np 2 ./allreduce
 */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1048576, WARM_UPS = 10, REPETITIONS = 20 };

struct slice {
    MPI_Comm comm;
    int first, count;
    long long bytes_before; /* what its endpoint had sent when the timing began */
};

static int input[COUNT], result[COUNT];

static void allreduce(const struct slice *slices, int threads, int repetitions)
{
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int t = 0; t < threads; t++) {
        const struct slice *slice = &slices[t];
        for (int r = 0; r < repetitions; r++)
            MPI_Allreduce(input + slice->first, result + slice->first, slice->count, MPI_INT,
                          MPI_SUM, slice->comm);
    }
}

/* A number from the communicator's info, or -1 if the library does not give it. */
static long long info_number(MPI_Comm comm, const char *key)
{
    MPI_Info info;
    char value[32];
    int found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    return found ? strtoll(value, NULL, 10) : -1;
}

static void print_endpoints(const struct slice *slices, int threads)
{
    long long endpoints = info_number(MPI_COMM_WORLD, "mep_endpoints");
    for (int endpoint = 0; endpoint < endpoints; endpoint++) {
        for (int t = 0; t < threads; t++) {
            if (info_number(slices[t].comm, "mep_endpoint") != endpoint)
                continue;
            long long bytes = info_number(slices[t].comm, "mep_endpoint_bytes_sent");
            printf("endpoint %d: %lld bytes sent per allreduce\n", endpoint,
                   (bytes - slices[t].bytes_before) / REPETITIONS);
            break; /* slices that share an endpoint share its counter */
        }
    }
}

int main(int argc, char **argv)
{
    int level, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (level < MPI_THREAD_MULTIPLE) {
        fprintf(stderr, "allreduce: this MPI library lacks MPI_THREAD_MULTIPLE\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }

    /* All ranks must cut the array alike, even if some have more CPUs. */
    int threads = omp_get_max_threads();
    MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    struct slice slices[threads];
    for (int t = 0; t < threads; t++) {
        slices[t].first = (long long)COUNT * t / threads;
        slices[t].count = (long long)COUNT * (t + 1) / threads - slices[t].first;
        MPI_Comm_dup(MPI_COMM_WORLD, &slices[t].comm);
    }

    /* The first messages open the endpoints and their connections. */
    allreduce(slices, threads, WARM_UPS);

    for (int i = 0; i < COUNT; i++)
        input[i] = i % 1009 + rank;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int t = 0; t < threads; t++)
        slices[t].bytes_before = info_number(slices[t].comm, "mep_endpoint_bytes_sent");
    double start = MPI_Wtime();
    allreduce(slices, threads, REPETITIONS);
    double ms = (MPI_Wtime() - start) * 1e3 / REPETITIONS;

    int correct = 1;
    for (int i = 0; i < COUNT; i++)
        correct &= result[i] == i % 1009 * ranks + ranks * (ranks - 1LL) / 2;
    MPI_Allreduce(MPI_IN_PLACE, &correct, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d ranks x %d threads: %.3f ms per allreduce, result %s\n", ranks, threads, ms,
               correct ? "correct" : "WRONG");
        print_endpoints(slices, threads);
    }

    for (int t = 0; t < threads; t++)
        MPI_Comm_free(&slices[t].comm);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
