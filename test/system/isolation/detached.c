/* "detached KIND SHAPE": rank 1 makes an access whose last word rank 0 has detached. */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for ftruncate
#include "access.h"
#include "watched.h"

int main(int argc, char **argv)
{
    MPI_Win window;
    MPI_Aint place;
    expect(argc, 3);
    start(MPI_THREAD_SINGLE);
    struct words words = words_of((enum shape)strtol(argv[2], NULL, 10));
    char *memory = watched_memory(words.bytes), *last = memory + words.bytes - sizeof(int);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, memory, last - memory);
    MPI_Win_attach(window, last, sizeof(int));
    MPI_Win_detach(window, last);
    MPI_Get_address(memory, &place);
    MPI_Bcast(&place, 1, MPI_AINT, 0, MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window);
    if (rank == 1)
        access_words((enum kind)strtol(argv[1], NULL, 10), words, 0, place, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
