/* Rank 0 uses each kind of window while rank 1 makes no call. */
#ifndef ABSENT_TARGET_H
#define ABSENT_TARGET_H

#include "../../support/check.h"
#include <stdatomic.h>
#include <threads.h>

enum { COUNT = 40000, COUNTER = COUNT, FLAG, INTS };

static void visit(MPI_Win window, MPI_Aint start)
{
    static int ones[COUNT], sent[COUNT], data[COUNT];
    MPI_Aint counter = start + COUNTER * (MPI_Aint)sizeof(int),
             flag = counter + (MPI_Aint)sizeof(int);
    MPI_Datatype every_other;
    MPI_Request request;
    int old[3];
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < COUNT; i++) {
        ones[i] = 1;
        sent[i] = 3 * i + (int)(start % 1000);
    }

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Put(sent, COUNT, MPI_INT, 1, start, COUNT, MPI_INT, window);
    MPI_Win_flush(1, window);
    MPI_Accumulate(ones, COUNT / 2, MPI_INT, 1, start, 1, every_other, MPI_BXOR, window);
    MPI_Win_unlock(1, window);

    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Rget(data, COUNT, MPI_INT, 1, start, COUNT, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Fetch_and_op(ones, &old[0], MPI_INT, 1, counter, MPI_SUM, window);
    MPI_Compare_and_swap(&(int){5}, ones, &old[1], MPI_INT, 1, counter, window);
    MPI_Get_accumulate(NULL, 0, MPI_INT, &old[2], 1, MPI_INT, 1, counter, 1, MPI_INT, MPI_NO_OP,
                       window);
    MPI_Win_unlock(1, window);
    for (int i = 0; i < COUNT; i++)
        expect(data[i], sent[i] ^ !(i % 2));
    expect(old[0] == 0 && old[1] == 1 && old[2] == 5, true);

    MPI_Win_lock_all(0, window);
    MPI_Accumulate(ones, 1, MPI_INT, 1, flag, 1, MPI_INT, MPI_REPLACE, window);
    MPI_Win_unlock_all(window);
    MPI_Type_free(&every_other);
}

static void try_window(MPI_Win window, int *memory, MPI_Aint start)
{
    memory[COUNTER] = memory[FLAG] = 0;
    MPI_Bcast(&start, 1, MPI_AINT, 1, MPI_COMM_WORLD);
    if (rank == 0)
        visit(window, start);
    while (rank == 1 && !atomic_load((atomic_int *)&memory[FLAG]))
        thrd_yield();
    MPI_Win_free(&window);
}

/* The parts differ in size, which the origin so has to find out. */
static void visit_all_kinds(void)
{
    static int own[INTS];
    MPI_Aint bytes = rank * (MPI_Aint)sizeof own;
    int *memory;
    MPI_Win window;
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    try_window(window, rank ? memory : own, 0);
    MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    try_window(window, own, 0);
    MPI_Alloc_mem(sizeof own, MPI_INFO_NULL, &memory);
    MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    try_window(window, memory, 0);
    for (int i = 0; i < 2; i++) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        MPI_Win_attach(window, i ? own : memory, bytes);
        try_window(window, i ? own : memory, (MPI_Aint)(i ? own : memory));
    }
    MPI_Free_mem(memory);
}

#endif
