/* Puts, gets and accumulates work under each kind of synchronization, small, large and with gaps.
 * ranks: 3
 */
#include "../../support/ring.h"

enum { COUNT = 300000 };

static struct ring ring;
static int out[COUNT], in[COUNT];

static int term(int from, int index)
{
    return 10 * index + from + 1;
}

static void clear(MPI_Win win, int *base)
{
    MPI_Barrier(ring.comm);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    memset(base, 0, COUNT * sizeof *base);
    MPI_Win_unlock(rank, win);
    MPI_Barrier(ring.comm);
}

static void fence(MPI_Win win, int *base, int count)
{
    clear(win, base);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(out, count, MPI_INT, ring.to, 0, count, MPI_INT, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < COUNT; i++)
        expect(base[i], i < count ? term(ring.from, i) : 0);
    memset(in, 0, sizeof in);
    MPI_Get(in, count, MPI_INT, ring.to, 0, count, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int i = 0; i < COUNT; i++)
        expect(in[i], i < count ? term(rank, i) : 0);
}

static void post_start_with_gaps(MPI_Win win, int *base)
{
    enum { BLOCKS = 30000 };
    MPI_Group all, origin, target;
    MPI_Datatype halves, thirds;
    MPI_Type_vector(BLOCKS, 1, 2, MPI_INT, &halves);
    MPI_Type_vector(BLOCKS, 1, 3, MPI_INT, &thirds);
    MPI_Type_commit(&halves);
    MPI_Type_commit(&thirds);
    MPI_Comm_group(ring.comm, &all);
    MPI_Group_incl(all, 1, &ring.from, &origin);
    MPI_Group_incl(all, 1, &ring.to, &target);

    clear(win, base);
    MPI_Win_post(origin, 0, win);
    MPI_Win_start(target, 0, win);
    MPI_Put(out, 1, halves, ring.to, 0, 1, thirds, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    for (int i = 0; i < 3 * BLOCKS; i++)
        expect(base[i], i % 3 ? 0 : term(ring.from, i / 3 * 2));

    memset(in, 0, sizeof in);
    MPI_Win_post(origin, 0, win);
    MPI_Win_start(target, 0, win);
    MPI_Get(in, 1, halves, ring.to, 0, 1, thirds, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    for (int i = 0; i < 2 * BLOCKS; i++)
        expect(in[i], i % 2 ? 0 : term(rank, i));

    MPI_Group_free(&all);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    MPI_Type_free(&halves);
    MPI_Type_free(&thirds);
}

static void accumulate(MPI_Win win, int *base)
{
    MPI_Request request;
    clear(win, base);
    MPI_Win_lock_all(0, win);
    MPI_Accumulate(out, COUNT, MPI_INT, 0, 0, COUNT, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(0, win);
    MPI_Barrier(ring.comm);
    MPI_Rget(in, COUNT, MPI_INT, 0, 0, COUNT, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(win);
    for (int i = 0; i < COUNT; i++)
        expect(in[i], 10 * i * size + size * (size + 1) / 2);
}

static void locks_and_atomics(MPI_Win win, int *base)
{
    enum { TICKET, OWNER, COUNTER };
    int one = 1, nobody = 0, me = rank + 1, seen[3];
    clear(win, base);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Fetch_and_op(&one, &seen[TICKET], MPI_INT, 0, TICKET, MPI_SUM, win);
    MPI_Compare_and_swap(&me, &nobody, &seen[OWNER], MPI_INT, 0, OWNER, win);
    MPI_Win_unlock(0, win);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Get(&seen[COUNTER], 1, MPI_INT, 0, COUNTER, 1, MPI_INT, win);
    MPI_Win_flush(0, win);
    int next = seen[COUNTER] + 1;
    MPI_Put(&next, 1, MPI_INT, 0, COUNTER, 1, MPI_INT, win);
    MPI_Win_unlock(0, win);

    int totals[] = {1 << seen[TICKET], seen[OWNER] == nobody, 1 << seen[COUNTER]};
    MPI_Allreduce(MPI_IN_PLACE, totals, 3, MPI_INT, MPI_SUM, ring.comm);
    expect(totals[TICKET], (1 << size) - 1);
    expect(totals[OWNER], 1);
    expect(totals[COUNTER], (1 << size) - 1);
}

static void shared_window(void)
{
    MPI_Comm comm;
    MPI_Win win;
    MPI_Aint bytes;
    int *mine, *theirs, unit;
    MPI_Comm_split_type(ring.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
    struct ring node = ring_of(comm);
    MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &mine, &win);
    MPI_Win_shared_query(win, node.to, &bytes, &unit, &theirs);
    expect(bytes, sizeof(int));
    MPI_Win_fence(0, win);
    *theirs = 100 + node.me;
    MPI_Win_fence(0, win);
    expect(*mine, 100 + node.from);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
}

int main(void)
{
    static int memory[COUNT];
    MPI_Win win;
    int *base;
    start(MPI_THREAD_MULTIPLE);
    ring = ring_of(duplicate(MPI_COMM_WORLD));
    for (int i = 0; i < COUNT; i++)
        out[i] = term(rank, i);

    MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, ring.comm, &win);
    fence(win, memory, 3);
    fence(win, memory, COUNT);
    post_start_with_gaps(win, memory);
    accumulate(win, memory);
    locks_and_atomics(win, memory);
    MPI_Win_free(&win);

    MPI_Win_allocate(sizeof memory, sizeof(int), MPI_INFO_NULL, ring.comm, &base, &win);
    fence(win, base, 5000);
    locks_and_atomics(win, base);
    MPI_Win_free(&win);

    shared_window();
    MPI_Comm_free(&ring.comm);
    return MPI_Finalize();
}
