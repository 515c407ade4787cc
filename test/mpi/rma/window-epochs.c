/* Epochs of every kind, with and without assertions, follow each other in a random order on one
 * window, and none leaves anything behind that disturbs the next.
 * ranks: 3
 * configurations: shm ofi
 */
#include "../../support/check.h"

enum kind { FENCE, POST, LOCK, LOCK_SHARED, LOCK_ALL, KINDS };
enum { ROUNDS = 200 };

static const MPI_Comm world = MPI_COMM_WORLD;
static MPI_Win window;

static MPI_Group group_of(int member)
{
    MPI_Group all, group;
    MPI_Comm_group(world, &all);
    MPI_Group_incl(all, 1, &member, &group);
    MPI_Group_free(&all);
    return group;
}

static void begin(enum kind kind, bool asserts, int from, int to)
{
    int nocheck = asserts ? MPI_MODE_NOCHECK : 0;
    if (kind == FENCE) {
        MPI_Win_fence(asserts ? MPI_MODE_NOPRECEDE : 0, window);
    } else if (kind == POST) {
        MPI_Group origin = group_of(from), target = group_of(to);
        MPI_Win_post(origin, nocheck, window);
        if (asserts)
            MPI_Barrier(world);
        MPI_Win_start(target, nocheck, window);
        MPI_Group_free(&origin);
        MPI_Group_free(&target);
    } else if (kind == LOCK_ALL) {
        MPI_Win_lock_all(nocheck, window);
    } else {
        MPI_Win_lock(kind == LOCK ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, to, nocheck, window);
    }
}

static void end(enum kind kind, bool asserts, int to)
{
    if (kind == FENCE) {
        MPI_Win_fence(asserts ? MPI_MODE_NOSUCCEED : 0, window);
    } else if (kind == POST) {
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    } else if (kind == LOCK_ALL) {
        MPI_Win_unlock_all(window);
    } else {
        MPI_Win_unlock(to, window);
    }
}

static void run_epochs(const volatile int *own)
{
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        enum kind kind = next_random(&seed) % KINDS;
        bool asserts = next_random(&seed) % 2, puts = next_random(&seed) % 2;
        int shift = (int)(next_random(&seed) % size), value = round * size + rank;
        int to = (rank + shift) % size, from = (rank + size - shift) % size;
        begin(kind, asserts, from, to);
        if (puts)
            MPI_Put(&value, 1, MPI_INT, to, 0, 1, MPI_INT, window);
        else
            MPI_Accumulate(&value, 1, MPI_INT, to, 0, 1, MPI_INT, MPI_REPLACE, window);
        end(kind, asserts, to);
        MPI_Barrier(world);
        expect(*own, round * size + from);
        MPI_Barrier(world);
    }
    MPI_Win_free(&window);
}

int main(void)
{
    int exposed, *allocated;
    start(MPI_THREAD_SINGLE);
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, world, &window);
    run_epochs(&exposed);
    MPI_Win_allocate(sizeof exposed, 1, MPI_INFO_NULL, world, &allocated, &window);
    run_epochs(allocated);
    return MPI_Finalize();
}
