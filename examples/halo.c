/* A halo exchange on a periodic four-dimensional lattice, as in lattice QCD. Threads exchange the
 * eight faces of a rank's block at the same time, each on its own duplicate of the communicator,
 * and so on its own endpoint. A wave diffuses, and the program checks that it fades as it must.
 * The program is standard MPI and runs with any library.
 *
 *     mpicc -O2 -fopenmp halo.c -o halo -lm
 *     OMP_NUM_THREADS=4 mpirun -np 2 ./halo
 */
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { DIMS = 4, FACES = 2 * DIMS, STEPS = 50 };
/* One rank's block. */
enum { EDGE = 12, FACE_SITES = EDGE * EDGE * EDGE, SITES = EDGE * FACE_SITES };

static const int stride[DIMS] = {1, EDGE, FACE_SITES / EDGE, FACE_SITES};
static const double rate = 0.1, full_turn = 6.283185307179586;

/* Face 2 * d looks down dimension d, and face 2 * d + 1 looks up. */
static int neighbour[FACES];
static double outgoing[FACES][FACE_SITES], halo[FACES][FACE_SITES];
static double fields[2][SITES];

/* The position along `dim` is dropped from a site's number to give its number in a face. */
static int face_index(int site, int dim)
{
    return site % stride[dim] + site / (stride[dim] * EDGE) * stride[dim];
}

static int site_at(int index, int dim, int position)
{
    return index % stride[dim] + (index / stride[dim] * EDGE + position) * stride[dim];
}

/* What leaves through one face arrives at the opposite face of the neighbour. */
static void exchange(const double *field, int face, MPI_Comm comm)
{
    int opposite = face ^ 1;
    for (int i = 0; i < FACE_SITES; i++)
        outgoing[face][i] = field[site_at(i, face / 2, face % 2 ? EDGE - 1 : 0)];
    MPI_Sendrecv(outgoing[face], FACE_SITES, MPI_DOUBLE, neighbour[face], face, halo[opposite],
                 FACE_SITES, MPI_DOUBLE, neighbour[opposite], face, comm, MPI_STATUS_IGNORE);
}

static double diffused(const double *field, int site)
{
    double sum = 0;
    for (int dim = 0; dim < DIMS; dim++) {
        int position = site / stride[dim] % EDGE, index = face_index(site, dim);
        sum += position > 0 ? field[site - stride[dim]] : halo[2 * dim][index];
        sum += position < EDGE - 1 ? field[site + stride[dim]] : halo[2 * dim + 1][index];
    }
    return field[site] + rate * (sum - FACES * field[site]);
}

static void step(const double *field, double *next, const MPI_Comm comms[], int lanes)
{
#pragma omp parallel
    {
#pragma omp for schedule(static, 1)
        for (int lane = 0; lane < lanes; lane++) {
            for (int face = lane; face < FACES; face += lanes)
                exchange(field, face, comms[lane]);
        }
#pragma omp for
        for (int site = 0; site < SITES; site++)
            next[site] = diffused(field, site);
    }
}

/* One period along each dimension of the whole lattice. */
static double wave(int site, const int grid[DIMS], const int block[DIMS])
{
    double turns = 0;
    for (int dim = 0; dim < DIMS; dim++) {
        int position = block[dim] * EDGE + site / stride[dim] % EDGE;
        turns += (double)position / (grid[dim] * EDGE);
    }
    return sin(full_turn * turns);
}

/* A step only scales such a wave, by this much. */
static double fading(const int grid[DIMS])
{
    double factor = 1;
    for (int dim = 0; dim < DIMS; dim++)
        factor -= 2 * rate * (1 - cos(full_turn / (grid[dim] * EDGE)));
    return factor;
}

int main(int argc, char **argv)
{
    int level, rank, ranks, grid[DIMS] = {0}, block[DIMS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    if (level < MPI_THREAD_MULTIPLE) {
        fprintf(stderr, "halo: this MPI library lacks MPI_THREAD_MULTIPLE\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }

    MPI_Comm lattice, comms[FACES];
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, DIMS, grid);
    MPI_Cart_create(MPI_COMM_WORLD, DIMS, grid, (int[DIMS]){1, 1, 1, 1}, 1, &lattice);
    MPI_Comm_rank(lattice, &rank);
    MPI_Cart_coords(lattice, rank, DIMS, block);
    for (int dim = 0; dim < DIMS; dim++)
        MPI_Cart_shift(lattice, dim, 1, &neighbour[2 * dim], &neighbour[2 * dim + 1]);

    /* All ranks must deal out the faces alike, even if some have more CPUs. */
    int lanes = omp_get_max_threads() < FACES ? omp_get_max_threads() : FACES;
    MPI_Allreduce(MPI_IN_PLACE, &lanes, 1, MPI_INT, MPI_MIN, lattice);
    comms[0] = lattice;
    for (int lane = 1; lane < lanes; lane++)
        MPI_Comm_dup(lattice, &comms[lane]);

    for (int site = 0; site < SITES; site++)
        fields[0][site] = wave(site, grid, block);
    double start = MPI_Wtime();
    for (int s = 0; s < STEPS; s++)
        step(fields[s % 2], fields[1 - s % 2], comms, lanes);
    double ms = (MPI_Wtime() - start) * 1e3 / STEPS;

    int correct = 1;
    double amplitude = pow(fading(grid), STEPS);
    for (int site = 0; site < SITES; site++)
        correct &= fabs(fields[STEPS % 2][site] - amplitude * wave(site, grid, block)) < 1e-12;
    MPI_Allreduce(MPI_IN_PLACE, &correct, 1, MPI_INT, MPI_LAND, lattice);
    if (rank == 0)
        printf("%d x %d x %d x %d ranks, %d threads exchanging: %.3f ms per step, result %s\n",
               grid[0], grid[1], grid[2], grid[3], lanes, ms, correct ? "correct" : "WRONG");

    for (int lane = 0; lane < lanes; lane++)
        MPI_Comm_free(&comms[lane]);
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
