/* "altered OFFSET VALUE": rank 1 sends a put in a packet and, while that waits in shared memory,
 * overwrites the 32 bits that lie OFFSET bytes into it. With a third argument, the target's
 * datatype has two levels of gaps, and its runs are that many bytes long. */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for mincore
#include "../../support/signal-files.h"
#include "watched.h"

/* The packet's header, the piece's, and the data. */
enum { DATA_OFFSET = 16 + 24, PAGE_BYTES = 4096, POLLS = 100 };

static const uint64_t marker = 0x5ca1ab1e0ddba115;

/* Only pages that exist are read, since the mapping is vast and sparse. */
static char *search(char *start, const char *end)
{
    for (unsigned char present; start < end; start += PAGE_BYTES) {
        if (mincore(start, PAGE_BYTES, &present) || !(present & 1))
            continue;
        for (char *word = start; word < start + PAGE_BYTES; word += sizeof marker) {
            if (!memcmp(word, &marker, sizeof marker))
                return word;
        }
    }
    return NULL;
}

static char *find_data(void)
{
    char line[512], *found = NULL;
    void *start, *end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && !found && fgets(line, sizeof line, maps)) {
        if (strstr(line, " rw-s ") && strstr(line, "mep-") &&
            sscanf(line, "%p-%p", &start, &end) == 2)
            found = search(start, end);
    }
    expect(found && !fclose(maps), true);
    return found;
}

static MPI_Datatype with_gaps(void)
{
    MPI_Datatype inner, outer;
    MPI_Type_indexed(2, (int[]){1, 3}, (int[]){0, 4}, MPI_BYTE, &inner);
    MPI_Type_vector(2, 1, 3, inner, &outer);
    MPI_Type_commit(&outer);
    MPI_Type_free(&inner);
    return outer;
}

int main(int argc, char **argv)
{
    MPI_Win window;
    expect(argc == 3 || argc == 4, true);
    long data_offset = DATA_OFFSET + (argc == 4 ? strtol(argv[3], NULL, 0) : 0);
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(watched_memory(PAGE_BYTES) + 64, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    if (rank == 0) {
        make_file("outside");
        await_file("altered.done");
    } else {
        await_file("outside");
        if (argc == 4)
            MPI_Put(&marker, 8, MPI_BYTE, 0, 0, 1, with_gaps(), window);
        else
            MPI_Put(&marker, 2, MPI_INT, 0, 0, 2, MPI_INT, window);
        /* Polls send what has been held back. */
        for (int i = 0; i < POLLS; i++)
            MPI_Win_flush_local(0, window);
        uint32_t value = (uint32_t)strtoll(argv[2], NULL, 0);
        memcpy(find_data() - data_offset + strtol(argv[1], NULL, 0), &value, sizeof value);
        make_file("altered.done");
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
