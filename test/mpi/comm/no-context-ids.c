/* When one process has all the communicators that it can have, each constructor fails on every
 * process, in both groups of an intercommunicator, keeps nothing, and works again later.
 * ranks: 3
 * configurations: shm
 */
#include "../../support/check.h"

enum constructor {
    DUP,
    IDUP,
    SPLIT,
    CREATE,
    SPLIT_TYPE,
    INTER_DUP,
    INTER_IDUP,
    INTER_SPLIT,
    INTER_CREATE,
    INTER_SPLIT_TYPE,
    CREATE_GROUP,
    FROM_GROUP,
    CART,
    CART_SUB,
    GRAPH,
    DIST_GRAPH,
    JOIN,
    JOIN_GROUPS,
    MERGE,
    CONSTRUCTORS
};
enum { MAX_COMMS = 1 << 15, SPARE = 4 };

static const MPI_Comm world = MPI_COMM_WORLD;
static MPI_Comm side, both, grid, hoard[MAX_COMMS];
static MPI_Group all, own, other;
static int hoarded;

static int construct(enum constructor constructor, MPI_Comm *made)
{
    bool between = constructor >= INTER_DUP;
    MPI_Comm parent = between ? both : world;
    MPI_Request request;
    switch (constructor) {
    case DUP:
    case INTER_DUP:
        return MPI_Comm_dup(parent, made);
    case IDUP:
    case INTER_IDUP:
        expect(MPI_Comm_idup(parent, made, &request), MPI_SUCCESS);
        return MPI_Wait(&request, MPI_STATUS_IGNORE);
    case SPLIT:
    case INTER_SPLIT:
        return MPI_Comm_split(parent, 0, 0, made);
    case CREATE:
    case INTER_CREATE:
        return MPI_Comm_create(parent, between ? own : all, made);
    case SPLIT_TYPE:
    case INTER_SPLIT_TYPE:
        return MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made);
    case CREATE_GROUP:
        return MPI_Comm_create_group(world, all, 0, made);
    case FROM_GROUP:
        return MPI_Comm_create_from_group(all, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, made);
    case CART:
        return MPI_Cart_create(world, 1, &size, &(int){0}, true, made);
    case CART_SUB:
        return MPI_Cart_sub(grid, &(int){0}, made);
    case GRAPH:
        return MPI_Graph_create(world, size, (int[]){1, 2, 3}, (int[]){1, 2, 0}, false, made);
    case DIST_GRAPH:
        return MPI_Dist_graph_create(world, 1, &rank, &(int){1}, &rank, MPI_UNWEIGHTED,
                                     MPI_INFO_NULL, false, made);
    case JOIN:
        return MPI_Intercomm_create(side, 0, world, rank == 0, 0, made);
    case JOIN_GROUPS:
        return MPI_Intercomm_create_from_groups(own, 0, other, 0, "both", MPI_INFO_NULL,
                                                MPI_ERRORS_RETURN, made);
    default:
        return MPI_Intercomm_merge(both, false, made);
    }
}

static void fill_up(void)
{
    while (MPI_Comm_dup(MPI_COMM_SELF, &hoard[hoarded]) == MPI_SUCCESS)
        hoarded++;
}

static void let_go(int count)
{
    while (count--)
        MPI_Comm_free(&hoard[--hoarded]);
}

static void with_full(int full_rank)
{
    MPI_Comm made;
    if (rank == full_rank)
        fill_up();
    for (int constructor = 0; constructor < CONSTRUCTORS; constructor++)
        expect(class_of(construct(constructor, &made)), MPI_ERR_OTHER);
    if (rank == full_rank)
        let_go(SPARE);
    for (int constructor = 0; constructor < CONSTRUCTORS; constructor++) {
        expect(construct(constructor, &made), MPI_SUCCESS);
        expect(MPI_Barrier(made), MPI_SUCCESS);
        MPI_Comm_free(&made);
    }
    let_go(hoarded);
}

static int room(void)
{
    fill_up();
    int count = hoarded;
    let_go(hoarded);
    return count;
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_split(world, rank == 0, 0, &side);
    MPI_Comm_group(world, &all);
    MPI_Comm_group(side, &own);
    MPI_Group_difference(all, own, &other);
    construct(JOIN, &both);
    construct(CART, &grid);

    int before = room();
    with_full(0);
    with_full(2);
    expect(room(), before);
    return MPI_Finalize();
}
