/* More nodes than read their addresses from the launcher, and uneven ones. Each has one table that
 * no rank can write, and it leads to every rank.
 *
 * ranks: 12
 * configurations: mixed ucx-mixed
 * env: MPIR_CVAR_NUM_CLIQUES=9 MEP_EAGER_THRESHOLD=256
 */
#include "../../support/check.h"

static int sealed_mappings(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    expect(maps != NULL, true);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, " r--s ") && strstr(line, "mep-segment");
    fclose(maps);
    return count;
}

int main(void)
{
    MPI_Comm node;
    int members, heard;
    start(MPI_THREAD_SINGLE);
    /* At once, while other nodes may still be starting. */
    for (int step = 1; step < size; step++) {
        int source = (rank + size - step) % size;
        MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &heard, 1, MPI_INT, source, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect(heard, source);
    }
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &members);
    expect(members, rank % 9 < 3 ? 2 : 1);
    expect(sealed_mappings(), members > 1);
    MPI_Comm_free(&node);
    return MPI_Finalize();
}
