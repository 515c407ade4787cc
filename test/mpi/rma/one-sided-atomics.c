/* Accumulates of one element and of many, from all ranks and threads at once, lose no update. An
 * access outside the window, or to a freed one, is refused.
 * ranks: 3
 * configurations: shm ofi ofi-tcp ofi-no-rma mixed ucx-rma
 */
#include "../../support/check.h"

enum { THREADS = 2, ROUNDS = 300, COUNT = 512, WIDE = COUNT - 1 };

static void add_everywhere(MPI_Win window)
{
    long ones[COUNT], seen, wanted, found;
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Accumulate(ones, WIDE, MPI_LONG, 0, 0, WIDE, MPI_LONG, MPI_SUM, window);
        MPI_Fetch_and_op(ones, &seen, MPI_LONG, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        expect(seen > 2L * round, true);
        for (found = 0, seen = -1; found != seen;) {
            seen = found;
            wanted = seen + 1;
            MPI_Compare_and_swap(&wanted, &seen, &found, MPI_LONG, 0, WIDE, window);
            MPI_Win_flush(0, window);
        }
    }
}

/* Each rank has the next one's cells to itself here, and leaves them zero. */
static void fetch_from_next(MPI_Win window)
{
    int next = (rank + 1) % size;
    long operand = 7, seen = -1, results[4] = {-1, -1, -1, -1};
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_LONG, &pair);
    MPI_Type_commit(&pair);
    const struct {
        MPI_Op op;
        long before;
    } steps[] = {{MPI_REPLACE, 0}, {MPI_SUM, 7}, {MPI_NO_OP, 14}, {MPI_PROD, 14}};
    for (int i = 0; i < LENGTH(steps); i++) {
        MPI_Fetch_and_op(steps[i].op == MPI_NO_OP ? NULL : &operand, &seen, MPI_LONG, next, 2,
                         steps[i].op, window);
        MPI_Win_flush(next, window);
        expect(seen, steps[i].before);
    }
    /* The data ends within an element of the result. */
    MPI_Get_accumulate((long[3]){0}, 3, MPI_LONG, results, 2, pair, next, 0, 3, MPI_LONG,
                       MPI_REPLACE, window);
    MPI_Win_flush(next, window);
    expect(memcmp(results, (long[]){0, 0, 98, -1}, sizeof results), 0);
    MPI_Type_free(&pair);
}

static void reach_outside(MPI_Win window)
{
    long data[2] = {0};
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Put(data, 2, MPI_LONG, 1, WIDE, 2, MPI_LONG, window)), MPI_ERR_RMA_RANGE);
    expect(class_of(MPI_Get(data, 1, MPI_LONG, 1, (MPI_Aint)1 << 62, 1, MPI_LONG, window)),
           MPI_ERR_RMA_RANGE);
    expect(class_of(MPI_Fetch_and_op(data, data + 1, MPI_LONG, 1, COUNT, MPI_SUM, window)),
           MPI_ERR_RMA_RANGE);
    expect(class_of(MPI_Put(data, 2, MPI_LONG, 1, 0, 1, MPI_LONG, window)), MPI_ERR_TRUNCATE);
    expect(class_of(MPI_Accumulate(data, 1, MPI_DOUBLE, 1, 0, 1, MPI_LONG, MPI_SUM, window)),
           MPI_ERR_TYPE);
}

static void try_window(MPI_Win window, long *cells)
{
    memset(cells, 0, COUNT * sizeof *cells);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    fetch_from_next(window);
    MPI_Barrier(MPI_COMM_WORLD);
#pragma omp parallel for num_threads(THREADS)
    for (int thread = 0; thread < THREADS; thread++)
        add_everywhere(window);
    reach_outside(window);
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < COUNT; i++)
        expect(cells[i], rank ? 0 : (i ? 1 : 2) * size * THREADS * ROUNDS);
    MPI_Win freed = window;
    MPI_Win_free(&window);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Win_fence(0, freed)), MPI_ERR_WIN);
    expect(class_of(MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, freed)), MPI_ERR_WIN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(void)
{
    static long own[COUNT];
    long *cells;
    MPI_Win window;
    start(MPI_THREAD_MULTIPLE);
    MPI_Win_allocate(sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &window);
    try_window(window, cells);
    MPI_Win_create(own, sizeof own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    try_window(window, own);
    return MPI_Finalize();
}
