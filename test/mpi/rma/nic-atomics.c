/* With the hints for it, the NIC does the accumulates on integers, also a rank's on its own part.
 * None is lost, and one origin's keep their order.
 * ranks: 3
 * configurations: ofi-rma ucx-rma
 * env: FI_PROVIDER=tcp
 */
#include "../../support/check.h"
#include <stddef.h>

enum { ROUNDS = 200 };

struct part {
    int64_t counter, swapped, last[3];
    int32_t pair[2];
    double sum;
};

#define AT(field) offsetof(struct part, field)

static bool uses_nic(MPI_Win window)
{
    MPI_Info info;
    char value[8] = "";
    MPI_Win_get_info(window, &info);
    MPI_Info_get_string(info, "mep_nic_atomics", &(int){sizeof value}, value, &(int){0});
    MPI_Info_free(&info);
    return strcmp(value, "true") == 0;
}

static MPI_Win create(const char *operations, const char *bytes, struct part **own)
{
    MPI_Info info;
    MPI_Win window;
    MPI_Info_create(&info);
    MPI_Info_set(info, "which_accumulate_ops", operations);
    MPI_Info_set(info, "accumulate_max_bytes", bytes);
    MPI_Win_allocate(sizeof **own, 1, info, MPI_COMM_WORLD, own, &window);
    MPI_Info_free(&info);
    **own = (struct part){0};
    MPI_Barrier(MPI_COMM_WORLD);
    return window;
}

static void add_by_swapping(int target, MPI_Win window)
{
    for (int64_t expected = -1, found = 0; found != expected;) {
        expected = found;
        MPI_Compare_and_swap(&(int64_t){expected + 1}, &expected, &found, MPI_INT64_T, target,
                             AT(swapped), window);
        MPI_Win_flush(target, window);
    }
}

/* Returns the counter as it was. */
static int64_t visit(int target, int64_t round, MPI_Win window)
{
    static const int32_t pair[] = {1, -2};
    static const int64_t one = 1;
    static const double half = 0.5;
    int64_t count, before, after;
    MPI_Aint last = (MPI_Aint)(AT(last) + rank * sizeof round);
    MPI_Fetch_and_op(&one, &count, MPI_INT64_T, target, AT(counter), MPI_SUM, window);
    MPI_Accumulate(pair, 2, MPI_INT32_T, target, AT(pair), 2, MPI_INT32_T, MPI_SUM, window);
    MPI_Accumulate(&half, 1, MPI_DOUBLE, target, AT(sum), 1, MPI_DOUBLE, MPI_SUM, window);
    MPI_Fetch_and_op(&round, &before, MPI_INT64_T, target, last, MPI_REPLACE, window);
    MPI_Accumulate(&one, 1, MPI_INT64_T, target, last, 1, MPI_INT64_T, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, &after, MPI_INT64_T, target, last, MPI_NO_OP, window);
    add_by_swapping(target, window);
    expect(before, round);
    expect(after, round + 1);
    return count;
}

int main(void)
{
    struct part *own;
    int64_t counts = 0, visits = 3L * ROUNDS;
    start(MPI_THREAD_SINGLE);
    MPI_Win window = create("sum,max", "8", &own);
    expect(uses_nic(window), false);
    MPI_Win_free(&window);
    window = create("sum", rank ? "8" : "16", &own);
    expect(uses_nic(window), false);
    MPI_Win_free(&window);

    window = create("sum,replace,no_op,cswap", "8", &own);
    expect(uses_nic(window), true);
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2)
            MPI_Win_lock_all(0, window);
        for (int target = 0; target < size; target++) {
            if (round % 2 == 0)
                MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
            counts += visit(target, round, window);
            if (round % 2 == 0)
                MPI_Win_unlock(target, window);
        }
        if (round % 2)
            MPI_Win_unlock_all(window);
    }
    MPI_Allreduce(MPI_IN_PLACE, &counts, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    expect(counts, size * visits * (visits - 1) / 2);
    MPI_Win_fence(0, window);
    expect(own->counter, visits);
    expect(own->swapped, visits);
    expect(own->pair[0], visits);
    expect(own->pair[1], -2 * visits);
    expect(own->sum == 0.5 * (double)visits, true);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
