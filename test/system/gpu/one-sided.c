/* One-sided operations do the same if the window, the origin's buffers or both are on a device. */
#include "device.h"

enum { COUNT = 3000, PART_BYTES = COUNT * EXTENT_BYTES, PARTS = 5, BYTES = PARTS * PART_BYTES };
enum flavour { CREATED, DYNAMIC, ALLOCATED, FLAVOURS };

static MPI_Datatype shapes[SHAPES];

/* Each operation has a part of the window, and a part of the origin's buffer. */
static void operate(MPI_Win window, int target, MPI_Aint start, char *own, int count, int variant)
{
    MPI_Datatype here = shapes[variant % SHAPES], there = shapes[variant / SHAPES % SHAPES];
    MPI_Aint at[PARTS];
    char *part[PARTS];
    MPI_Request request;
    for (int i = 0; i < PARTS; i++) {
        at[i] = start + i * PART_BYTES;
        part[i] = own + i * PART_BYTES;
    }
    MPI_Win_lock_all(0, window);
    MPI_Put(part[0], count, here, target, at[0], count, there, window);
    MPI_Rget(part[1], count, here, target, at[1], count, there, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Accumulate(part[0], count, here, target, at[2], count, there, MPI_SUM, window);
    MPI_Get_accumulate(part[0], count, here, part[3], count, here, target, at[3], count, there,
                       MPI_MAX, window);

    /* The second swap fails, since the first has changed the word. */
    MPI_Put(part[4], 1, MPI_INT, target, at[4], 1, MPI_INT, window);
    MPI_Get(part[4] + 8, 2, MPI_INT, target, at[4] + 8, 2, MPI_INT, window);
    MPI_Win_flush(target, window);
    for (int i = 0; i < 2; i++)
        MPI_Compare_and_swap(part[0] + 4 * i, part[4], part[4] + 16 + 4 * i, MPI_INT, target, at[4],
                             window);
    MPI_Fetch_and_op(part[0], part[4] + 24, MPI_INT, target, at[4], MPI_SUM, window);
    MPI_Fetch_and_op(NULL, part[4] + 28, MPI_INT, target, at[4], MPI_NO_OP, window);
    MPI_Accumulate(part[0], 3, MPI_SHORT_INT, target, at[4] + 32, 3, MPI_SHORT_INT, MPI_REPLACE,
                   window);
    MPI_Win_unlock_all(window);
}

static void run(MPI_Comm comm, enum flavour flavour, char *exposed, char *own, int variant)
{
    MPI_Win window;
    MPI_Aint start = 0;
    char *base = exposed;
    int ranks, me;
    MPI_Comm_size(comm, &ranks);
    MPI_Comm_rank(comm, &me);
    int target = (me + 1) % ranks;
    if (flavour == CREATED) {
        MPI_Win_create(exposed, BYTES, 1, MPI_INFO_NULL, comm, &window);
    } else if (flavour == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
        MPI_Win_attach(window, exposed, BYTES);
        MPI_Get_address(exposed, &start);
        MPI_Sendrecv_replace(&start, 1, MPI_AINT, target, 0, target, 0, comm, MPI_STATUS_IGNORE);
    } else {
        MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, comm, &base, &window);
        copy_any(base, exposed, BYTES);
    }
    MPI_Barrier(comm);
    operate(window, target, start, own, variant % 2 ? COUNT : 2, variant);
    MPI_Barrier(comm);

    MPI_Win_fence(0, window);
    MPI_Get(own + 2 * PART_BYTES, 100, MPI_INT, me, flavour == DYNAMIC ? (MPI_Aint)exposed : 0, 100,
            MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    if (flavour == DYNAMIC)
        MPI_Win_detach(window, exposed);
    if (flavour == ALLOCATED)
        copy_any(exposed, base, BYTES);
    MPI_Win_free(&window);
}

static void compare(MPI_Comm comm, enum flavour flavour, enum memory window, enum memory origin,
                    int variant)
{
    struct twins exposed = new_twins(window, BYTES), own = new_twins(origin, BYTES);
    run(comm, flavour, exposed.model, own.model, variant);
    run(comm, flavour, exposed.buffer, own.buffer, variant);
    free_twins(&exposed);
    free_twins(&own);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    start_device();
    for (int shape = 0; shape < SHAPES; shape++)
        shapes[shape] = new_shape(shape);
    for (int flavour = 0; flavour < FLAVOURS; flavour++) {
        for (int variant = 0; variant < 10; variant += variant < 3 ? 1 : 2) {
            compare(MPI_COMM_WORLD, flavour, DEVICE, DEVICE, variant);
            compare(MPI_COMM_WORLD, flavour, DEVICE, HOST, variant);
            compare(MPI_COMM_WORLD, flavour, rank ? DEVICE : HOST, DEVICE, variant);
            compare(MPI_COMM_SELF, flavour, DEVICE, variant % 3 ? MANAGED : HOST, variant);
        }
    }
    for (int shape = 0; shape < SHAPES; shape++)
        MPI_Type_free(&shapes[shape]);
    return MPI_Finalize();
}
