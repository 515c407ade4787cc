/* A reduction of the columns of a matrix needs scratch memory of about the matrix's size, from the
 * first column to the last or the other way round. It touches that memory once.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"

#include <sys/resource.h>

enum { ROWS = 2, COLUMNS = 1 << 18 };

static int terms[ROWS][COLUMNS], sums[ROWS][COLUMNS], step;

static void add_columns(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < *count; i++)
            ((int *)right)[row * COLUMNS + i * step] += ((int *)left)[row * COLUMNS + i * step];
}

enum { SIDE = 1000, WIDTH = 200 };
static double square[2][SIDE][SIDE];

static void add_long_columns(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int row = 0; row < SIDE; row++)
        for (int i = 0; i < *count; i++)
            ((double *)right)[row * SIDE + i] += ((double *)left)[row * SIDE + i];
}

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

/* A piece is a few columns, and its elements lie on a page for each row. */
static void count_page_faults(void)
{
    MPI_Datatype strided, column;
    MPI_Op op;
    MPI_Op_create(add_long_columns, true, &op);
    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(double), &column);
    MPI_Type_commit(&column);
    for (int call = 0; call < 6; call++) {
        square[0][SIDE - 1][WIDTH - 1] = call;
        long before = page_faults();
        MPI_Allreduce(square[0], square[1], WIDTH, column, op, MPI_COMM_WORLD);
        expect(square[1][SIDE - 1][WIDTH - 1], size * call);
        expect(page_faults() - before < 20 * SIDE, true);
    }
}

int main(void)
{
    MPI_Datatype strided, column;
    MPI_Request request;
    MPI_Op op;
    start(MPI_THREAD_SINGLE);
    /* Room for the whole matrix in each column would be 256 GiB. */
    expect(setrlimit(RLIMIT_AS, &(struct rlimit){64L << 30, 64L << 30}), 0);
    MPI_Op_create(add_columns, true, &op);
    MPI_Type_vector(ROWS, 1, COLUMNS, MPI_INT, &strided);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        terms[i / COLUMNS][i % COLUMNS] = i;

    for (step = -1; step <= 1; step += 2) {
        int first = step > 0 ? 0 : COLUMNS - 1;
        MPI_Type_create_resized(strided, 0, step * (MPI_Aint)sizeof(int), &column);
        MPI_Type_commit(&column);
        memset(sums, 0, sizeof sums);
        MPI_Iscan(&terms[0][first], &sums[0][first], COLUMNS, column, op, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int i = 0; i < ROWS * COLUMNS; i++)
            expect(sums[i / COLUMNS][i % COLUMNS], (rank + 1) * i);
        MPI_Type_free(&column);
    }
    count_page_faults();
    return MPI_Finalize();
}
