/* The corners of making communicators: grids without dimensions, empty groups, arguments that count
 * only at a leader, truth values other than 1, and short arrays for a graph's neighbours.
 * ranks: 3
 * configurations: shm
 */
#include "../../support/check.h"

static const MPI_Comm world = MPI_COMM_WORLD;

static int size_of(MPI_Comm comm)
{
    int members;
    MPI_Comm_size(comm, &members);
    return members;
}

static void expect_point(MPI_Comm comm, int key_on_self)
{
    MPI_Errhandler handler;
    int number, found;
    void *value;
    expect(comm != MPI_COMM_NULL, true);
    expect(size_of(comm), 1);
    MPI_Topo_test(comm, &number);
    expect(number, MPI_CART);
    MPI_Cartdim_get(comm, &number);
    expect(number, 0);
    MPI_Comm_get_attr(comm, key_on_self, &value, &found);
    expect(found, false);
    MPI_Comm_get_errhandler(comm, &handler);
    expect(handler, MPI_ERRORS_RETURN);
}

static void no_dimensions(void)
{
    MPI_Comm parent = duplicate(world), grid, point, again;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);

    MPI_Cart_create(parent, 2, (int[]){size, 1}, (int[]){1, 0}, false, &grid);
    expect(MPI_Cart_sub(grid, (int[]){0, 0}, &point), MPI_SUCCESS);
    expect_point(point, key);
    expect_point(duplicate(point), key);
    expect(MPI_Cart_sub(point, (int[]){0}, &again), MPI_SUCCESS);
    expect_point(again, key);

    MPI_Cart_create(parent, 0, NULL, NULL, false, &point);
    if (rank == 0)
        expect_point(point, key);
    else
        expect(point, MPI_COMM_NULL);
}

static int join(MPI_Group local, int leader, MPI_Group remote, int remote_leader, MPI_Comm *both)
{
    *both = world;
    return class_of(MPI_Intercomm_create_from_groups(local, leader, remote, remote_leader, "join",
                                                     MPI_INFO_NULL, MPI_ERRORS_RETURN, both));
}

static void from_groups(void)
{
    MPI_Group all, sides[2], none;
    MPI_Comm both, merged;
    MPI_Comm_group(world, &all);
    MPI_Group_incl(all, 1, (int[]){0}, &sides[0]);
    MPI_Group_excl(all, 1, (int[]){0}, &sides[1]);
    MPI_Group_difference(all, all, &none);
    MPI_Group own = sides[rank != 0], other = sides[rank == 0];

    /* These are local, so each rank may try another. */
    MPI_Group pairs[][2] = {{own, MPI_GROUP_EMPTY}, {MPI_GROUP_EMPTY, other}, {none, none}};
    for (int i = rank; i < LENGTH(pairs); i++) {
        expect(join(pairs[i][0], 0, pairs[i][1], 0, &both), MPI_SUCCESS);
        expect(both, MPI_COMM_NULL);
    }
    MPI_Comm_create_from_group(none, "none", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &both);
    expect(both, MPI_COMM_NULL);

    expect(join(own, 0, other, rank == 2 ? 1 << 30 : 0, &both), MPI_SUCCESS);
    MPI_Intercomm_merge(both, rank ? -1 : 1, &merged);
    int place, places = 0;
    MPI_Comm_rank(merged, &place);
    MPI_Allreduce(&(int){1 << place}, &places, 1, MPI_INT, MPI_BOR, world);
    expect(places, (1 << size) - 1);

    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    expect(join(other, 0, own, 0, &both), MPI_ERR_GROUP);
    expect(join(own, size, other, 0, &both), MPI_ERR_RANK);
    expect(join(own, rank == 2, other, size, &both), MPI_ERR_RANK);
}

static void first_neighbours(int room)
{
    const int ranks[] = {2, 0, 1}, weights[] = {5, 6, 7};
    MPI_Comm graph;
    int *lists[4];
    for (int i = 0; i < LENGTH(lists); i++)
        lists[i] = blank(sizeof ranks);
    MPI_Dist_graph_create_adjacent(world, 3, ranks, weights, 3, ranks, weights, MPI_INFO_NULL,
                                   false, &graph);
    MPI_Dist_graph_neighbors(graph, room, lists[0], lists[1], room, lists[2], lists[3]);
    for (int i = 0; i < LENGTH(lists); i++) {
        expect_received(lists[i], i % 2 ? weights : ranks, (room < 3 ? room : 3) * sizeof(int));
        free(lists[i]);
    }
    MPI_Comm_free(&graph);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    no_dimensions();
    for (int room = 0; room < 5; room++)
        first_neighbours(room);
    from_groups();
    return MPI_Finalize();
}
