/* Accesses that end at the edge of a window work. Those past it, and those to a window that was
 * freed, return an error and touch nothing.
 *
 *   range        dynamic windows are overstepped only where the origin can tell
 *   range CMA    and it can tell for the other rank too */
#include "access.h"

enum { BYTES = MAX_WORDS * sizeof(int) };

static struct words shapes[SHAPES];

static void open_all(MPI_Win window)
{
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Tries everything, so that it ends at `end`. */
static void try_all(int target, MPI_Aint end, MPI_Win window, int error_class)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        for (enum shape shape = 0; shape < SHAPES; shape++)
            expect(access_words(kind, shapes[shape], target, end - shapes[shape].bytes, window),
                   error_class);
    }
}

static void expect_untouched(const char *memory, size_t bytes)
{
    MPI_Barrier(MPI_COMM_WORLD);
    expect(is_blank(memory, bytes), true);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void close_all(MPI_Win window)
{
    MPI_Win freed = window;
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    for (enum kind kind = 0; kind < KINDS; kind++)
        expect(access_words(kind, shapes[WORD], 1 - rank, 0, freed), MPI_ERR_WIN);
}

static void overstep(MPI_Win window, const char *memory, size_t watched)
{
    open_all(window);
    for (int target = 0; target < size; target++) {
        try_all(target, BYTES + 1, window, MPI_ERR_RMA_RANGE);
        try_all(target, INT64_MAX, window, MPI_ERR_RMA_RANGE);
    }
    expect_untouched(memory, watched);
    try_all(1 - rank, BYTES, window, MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    expect(is_blank(memory + BYTES - 1, 1), false);
    close_all(window);
}

static void fixed_windows(void)
{
    MPI_Win window;
    char *memory = blank(BYTES);
    MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    overstep(window, memory, BYTES + GUARD_BYTES);
    free(memory);
    MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    overstep(window, memset(memory, BLANK, BYTES), BYTES);
}

static void dynamic_window(bool tells_for_both)
{
    MPI_Win window;
    MPI_Aint own, starts[2];
    char *memory = blank(BYTES);
    MPI_Get_address(memory, &own);
    MPI_Allgather(&own, 1, MPI_AINT, starts, 1, MPI_AINT, MPI_COMM_WORLD);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    open_all(window);
    int checked = tells_for_both ? 1 - rank : rank;
    try_all(checked, starts[checked] + BYTES, window, MPI_ERR_RMA_RANGE);
    expect_untouched(memory, BYTES);

    /* Pieces that touch count as one. */
    MPI_Win_attach(window, memory, BYTES - 2);
    MPI_Win_attach(window, memory + BYTES - 2, 2);
    MPI_Barrier(MPI_COMM_WORLD);
    try_all(checked, starts[checked] + BYTES + 1, window, MPI_ERR_RMA_RANGE);
    expect_untouched(memory, BYTES + GUARD_BYTES);
    try_all(1 - rank, starts[1 - rank] + BYTES, window, MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    expect(is_blank(memory + BYTES - 1, 1), false);

    MPI_Win_detach(window, memory + BYTES - 2);
    memset(memory, BLANK, BYTES);
    MPI_Barrier(MPI_COMM_WORLD);
    try_all(checked, starts[checked] + BYTES, window, MPI_ERR_RMA_RANGE);
    expect_untouched(memory, BYTES);

    /* A datatype's gaps need not be attached. */
    MPI_Win_detach(window, memory);
    for (size_t word = 0; word < 5; word += 2)
        MPI_Win_attach(window, memory + word * sizeof(int), sizeof(int));
    MPI_Barrier(MPI_COMM_WORLD);
    for (enum kind kind = 0; kind < KINDS; kind++)
        expect(access_words(kind, shapes[STRIDED], 1 - rank, starts[1 - rank], window),
               MPI_SUCCESS);
    expect(access_words(PUT, shapes[STRIDED], checked, starts[checked] + 1, window),
           MPI_ERR_RMA_RANGE);

    /* Nor need those between elements. */
    int words[4] = {0};
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    expect(MPI_Put(words, 3, MPI_INT, 1 - rank, starts[1 - rank], 3, spaced, window), MPI_SUCCESS);
    expect(class_of(MPI_Put(words, 4, MPI_INT, checked, starts[checked], 4, spaced, window)),
           MPI_ERR_RMA_RANGE);
    MPI_Type_free(&spaced);
    close_all(window);
    free(memory);
}

int main(int argc, char **argv)
{
    (void)argv;
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (enum shape shape = 0; shape < SHAPES; shape++)
        shapes[shape] = words_of(shape);
    fixed_windows();
    dynamic_window(argc > 1);
    for (enum shape shape = STRIDED; shape < SHAPES; shape++)
        MPI_Type_free(&shapes[shape].type);
    return MPI_Finalize();
}
