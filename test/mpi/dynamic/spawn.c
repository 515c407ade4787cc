/* A job spawns another that has fewer endpoints. Messages of every size, duplicates, a merged
 * communicator and a window work between them, and a rank that took no part can join later.
 * ranks: 2
 * configurations: shm ofi ofi-rendezvous ofi-tcp split
 */
#include "../../support/ring.h"

enum { CHILDREN = 2, TAG = 5 };

static void around(MPI_Comm comm)
{
    for (int i = 0; i < LENGTH(typical_sizes); i++)
        exchange(ring_of(comm), typical_sizes[i], TAG);
}

static void through_a_window(MPI_Comm comm)
{
    struct ring ring = ring_of(comm);
    int cell = -1;
    MPI_Win window;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, comm, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, ring.to, 0, window);
    MPI_Put(&ring.me, 1, MPI_INT, ring.to, 0, 1, MPI_INT, window);
    MPI_Win_unlock(ring.to, window);
    MPI_Win_free(&window);
    expect(cell, ring.from);
}

static MPI_Comm merge_and_use(MPI_Comm between, bool high, int expected_size)
{
    MPI_Comm merged;
    int members;
    MPI_Intercomm_merge(between, high, &merged);
    MPI_Comm_size(merged, &members);
    expect(members, expected_size);
    for (int i = 0; i < 3; i++) {
        MPI_Comm copy = duplicate(merged);
        around(copy);
        through_a_window(copy);
        MPI_Comm_free(&copy);
    }
    return merged;
}

int main(int argc, char **argv)
{
    bool child = argc > 1;
    MPI_Comm family = MPI_COMM_NULL, bridge = MPI_COMM_NULL, everyone;
    start(child ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    if (child)
        MPI_Comm_get_parent(&family);
    else if (rank == 0)
        MPI_Comm_spawn(argv[0], (char *[]){"child", NULL}, CHILDREN, MPI_INFO_NULL, 0,
                       MPI_COMM_SELF, &family, MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL)
        bridge = merge_and_use(family, child, 1 + CHILDREN);

    MPI_Intercomm_create(MPI_COMM_WORLD, 0, bridge, child ? 0 : 1, TAG, &everyone);
    MPI_Comm merged = merge_and_use(everyone, child, 2 + CHILDREN);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&everyone);
    if (family != MPI_COMM_NULL) {
        MPI_Comm_free(&bridge);
        MPI_Comm_disconnect(&family);
    }
    around(MPI_COMM_WORLD);
    return MPI_Finalize();
}
