/* Calls on communicators, groups, topologies, datatypes, attributes and info objects refuse each
 * invalid argument with its error class.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/refused.h"

static const MPI_Comm world = MPI_COMM_WORLD;
static int number, numbers[4], zero = 0, one = 1, two = 2, minus = -1;
static MPI_Comm comm;
static MPI_Group group;
static MPI_Datatype type;

static void communicators(void)
{
    refused(MPI_ERR_COMM, MPI_Comm_size(MPI_COMM_NULL, &number));
    refused(MPI_ERR_COMM, MPI_Comm_size(MPI_COMM_WORLD + 9, &number));
    refused(MPI_ERR_COMM, MPI_Comm_dup((MPI_Comm)MPI_INT, &comm));
    refused(MPI_ERR_ARG, MPI_Comm_rank(world, NULL));
    refused(MPI_ERR_ARG, MPI_Comm_dup(world, NULL));
    refused(MPI_ERR_ARG, MPI_Comm_split(world, 0, 0, NULL));
    refused(MPI_ERR_ARG, MPI_Comm_split_type(world, 77, 0, MPI_INFO_NULL, &comm));
    refused(MPI_ERR_ARG, MPI_Comm_free(NULL));
    refused(MPI_ERR_COMM, MPI_Comm_free(&(MPI_Comm){MPI_COMM_SELF}));
    refused(MPI_ERR_ARG, MPI_Comm_set_name(world, NULL));
    refused(MPI_ERR_GROUP, MPI_Comm_create(world, MPI_GROUP_NULL, &comm));
    refused(MPI_ERR_COMM, MPI_Comm_remote_size(world, &number));
    refused(MPI_ERR_COMM, MPI_Comm_remote_group(world, &group));
    refused(MPI_ERR_COMM, MPI_Intercomm_merge(world, 0, &comm));
    refused(MPI_ERR_RANK, MPI_Intercomm_create(MPI_COMM_SELF, 1, world, 1 - rank, 0, &comm));
    refused(MPI_ERR_RANK, MPI_Intercomm_create(MPI_COMM_SELF, 0, world, size, 0, &comm));
    refused(MPI_ERR_ERRHANDLER, MPI_Comm_set_errhandler(world, MPI_ERRHANDLER_NULL));
}

static void groups(void)
{
    MPI_Group all, stale;
    MPI_Comm_group(world, &all);
    refused(MPI_ERR_GROUP, MPI_Comm_create(MPI_COMM_SELF, all, &comm));
    refused(MPI_ERR_GROUP, MPI_Comm_create_group(MPI_COMM_SELF, all, 0, &comm));
    refused(MPI_ERR_GROUP, MPI_Group_size(MPI_GROUP_NULL, &number));
    refused(MPI_ERR_ARG, MPI_Group_incl(all, -1, numbers, &group));
    refused(MPI_ERR_ARG, MPI_Group_incl(all, 1, NULL, &group));
    refused(MPI_ERR_ARG, MPI_Group_excl(all, 1, NULL, &group));
    refused(MPI_ERR_ARG, MPI_Group_range_incl(all, 1, NULL, &group));
    refused(MPI_ERR_ARG, MPI_Group_range_excl(all, 1, NULL, &group));
    refused(MPI_ERR_ARG, MPI_Group_range_incl(all, 1, (int[][3]){{0, 1, 0}}, &group));
    refused(MPI_ERR_ARG, MPI_Group_translate_ranks(all, 1, NULL, all, numbers));
    refused(MPI_ERR_RANK, MPI_Group_translate_ranks(all, 1, &size, all, numbers));
    refused(MPI_ERR_RANK, MPI_Group_incl(all, 1, &size, &group));
    refused(MPI_ERR_RANK, MPI_Group_incl(all, 2, (int[]){1, 1}, &group));
    refused(MPI_ERR_RANK, MPI_Group_excl(all, 3, (int[]){0, 1, 0}, &group));

    MPI_Group_incl(all, 1, &one, &group);
    stale = group;
    MPI_Group_free(&group);
    refused(MPI_ERR_GROUP, MPI_Group_free(&stale));
    MPI_Group_free(&all);
}

static void grids(void)
{
    refused(MPI_ERR_DIMS, MPI_Cart_create(world, 1, &zero, &one, 0, &comm));
    refused(MPI_ERR_DIMS, MPI_Cart_create(world, 2, (int[]){-1, -2}, numbers, 0, &comm));
    refused(MPI_ERR_ARG, MPI_Cart_create(world, 2, (int[]){1 << 16, 1 << 16}, numbers, 0, &comm));
    refused(MPI_ERR_ARG, MPI_Cart_create(world, 1, NULL, &one, 0, &comm));
    refused(MPI_ERR_DIMS, MPI_Cart_map(world, 1, &minus, &one, &number));
    refused(MPI_ERR_ARG, MPI_Dims_create(0, 2, (int[]){0, 0}));
    refused(MPI_ERR_DIMS, MPI_Dims_create(7, 2, (int[]){2, 0}));
    refused(MPI_ERR_TOPOLOGY, MPI_Cart_get(world, 1, numbers, numbers, numbers));
    refused(MPI_ERR_TOPOLOGY, MPI_Cart_shift(world, 0, 1, &number, &number));
    refused(MPI_ERR_TOPOLOGY, MPI_Cart_coords(world, 0, 1, numbers));
    refused(MPI_ERR_TOPOLOGY, MPI_Cart_sub(world, &one, &comm));

    MPI_Cart_create(world, 1, &two, &zero, 0, &comm);
    refused(MPI_ERR_ARG, MPI_Cart_get(comm, 0, NULL, NULL, NULL));
    refused(MPI_ERR_ARG, MPI_Cart_shift(comm, 1, 1, &number, &number));
    refused(MPI_ERR_ARG, MPI_Cart_rank(comm, &two, &number));
    refused(MPI_ERR_RANK, MPI_Cart_coords(comm, size, 1, numbers));
    MPI_Comm_free(&comm);
}

static int directed(const int *sources, const int *degrees, const int *targets)
{
    return MPI_Dist_graph_create(world, 1, sources, degrees, targets, MPI_UNWEIGHTED, MPI_INFO_NULL,
                                 0, &comm);
}

static int adjacent(const int *source, const int *target, const int *weight)
{
    return MPI_Dist_graph_create_adjacent(world, 1, source, weight, 1, target, weight,
                                          MPI_INFO_NULL, 0, &comm);
}

static void graphs(void)
{
    refused(MPI_ERR_ARG, MPI_Graph_create(world, -1, &one, &zero, 0, &comm));
    refused(MPI_ERR_ARG, MPI_Graph_create(world, 1, &one, &one, 0, &comm));
    refused(MPI_ERR_TOPOLOGY, MPI_Graph_neighbors(world, 0, 1, numbers));
    refused(MPI_ERR_RANK, directed(&size, &one, &zero));
    refused(MPI_ERR_RANK, directed(&zero, &one, &minus));
    refused(MPI_ERR_ARG, directed(&zero, &minus, &zero));
    refused(MPI_ERR_ARG, directed(&zero, &one, NULL));
    refused(MPI_ERR_RANK, adjacent(&size, &zero, MPI_UNWEIGHTED));
    refused(MPI_ERR_RANK, adjacent(&zero, &(int){-7}, MPI_UNWEIGHTED));
    refused(MPI_ERR_ARG, adjacent(&rank, &rank, NULL));

    adjacent(&rank, &rank, &one);
    refused(MPI_ERR_ARG, MPI_Dist_graph_neighbors(comm, 1, numbers, NULL, 1, numbers, NULL));
    MPI_Comm_free(&comm);
}

static int subarray(int dimensions, const int *size, const int *part, const int *first)
{
    return MPI_Type_create_subarray(dimensions, size, part, first, MPI_ORDER_C, MPI_INT, &type);
}

static int darray(int dimensions, const int *size, int distribution, int processes)
{
    return MPI_Type_create_darray(2, 0, dimensions, size, &distribution, &two, &processes,
                                  MPI_ORDER_C, MPI_INT, &type);
}

static void datatypes(void)
{
    MPI_Aint place = 0;
    refused(MPI_ERR_ARG, MPI_Type_commit(NULL));
    refused(MPI_ERR_ARG, MPI_Type_free(NULL));
    refused(MPI_ERR_TYPE, MPI_Type_free(&(MPI_Datatype){MPI_INT}));
    refused(MPI_ERR_COUNT, MPI_Type_contiguous(-1, MPI_INT, &type));
    refused(MPI_ERR_COUNT, MPI_Type_vector(1, -1, 1, MPI_INT, &type));
    refused(MPI_ERR_TYPE, MPI_Type_dup(MPI_DATATYPE_NULL, &type));
    refused(MPI_ERR_ARG, MPI_Type_indexed(1, NULL, &one, MPI_INT, &type));
    refused(MPI_ERR_TYPE,
            MPI_Type_create_struct(1, &one, &place, &(MPI_Datatype){MPI_DATATYPE_NULL}, &type));
    refused(MPI_ERR_TYPE,
            MPI_Type_create_struct(1, &one, &place, &(MPI_Datatype){MPI_COMM_SELF}, &type));
    refused(MPI_ERR_ARG, subarray(0, &two, &one, &one));
    refused(MPI_ERR_ARG, subarray(1, NULL, &one, &one));
    refused(MPI_ERR_ARG, subarray(1, &two, NULL, &one));
    refused(MPI_ERR_ARG, subarray(1, &two, &minus, &one));
    refused(MPI_ERR_ARG, subarray(1, &two, &two, &one));
    refused(MPI_ERR_ARG, darray(0, &two, MPI_DISTRIBUTE_BLOCK, 2));
    refused(MPI_ERR_ARG, darray(1, NULL, MPI_DISTRIBUTE_BLOCK, 2));
    refused(MPI_ERR_ARG, darray(1, &two, 77, 2));
    refused(MPI_ERR_ARG, darray(1, &two, MPI_DISTRIBUTE_CYCLIC, 0));
    refused(MPI_ERR_ARG, darray(1, &two, MPI_DISTRIBUTE_CYCLIC, 3));

    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    refused(MPI_ERR_TYPE, MPI_Type_commit(&stale));
    refused(MPI_ERR_TYPE, MPI_Type_free(&stale));
}

static void packing(void)
{
    refused(MPI_ERR_ARG, MPI_Pack(&one, 1, MPI_INT, NULL, 4, &(int){0}, world));
    refused(MPI_ERR_ARG, MPI_Pack(&one, 1, MPI_INT, numbers, 4, &(int){-4}, world));
    refused(MPI_ERR_TRUNCATE, MPI_Pack(&one, 1, MPI_INT, numbers, 4, &(int){1}, world));
    refused(MPI_ERR_ARG, MPI_Unpack(NULL, 4, &(int){0}, &number, 1, MPI_INT, world));
    refused(MPI_ERR_TRUNCATE, MPI_Unpack(numbers, 4, &(int){1}, &number, 1, MPI_INT, world));
    refused(MPI_ERR_BUFFER, MPI_Unpack(numbers, 4, &(int){0}, NULL, 1, MPI_INT, world));
}

static void attributes(void)
{
    int key, stale;
    void *value;
    refused(MPI_ERR_ARG, MPI_Comm_create_keyval(NULL, NULL, NULL, NULL));
    refused(MPI_ERR_KEYVAL, MPI_Comm_set_attr(world, MPI_KEYVAL_INVALID, &one));
    refused(MPI_ERR_KEYVAL, MPI_Comm_get_attr(world, MPI_KEYVAL_INVALID, &value, &number));
    refused(MPI_ERR_KEYVAL, MPI_Comm_set_attr(world, MPI_TAG_UB, &one));
    refused(MPI_ERR_KEYVAL, MPI_Comm_delete_attr(world, MPI_TAG_UB));
    refused(MPI_ERR_ARG, MPI_Comm_get_attr(world, MPI_TAG_UB, NULL, &number));

    MPI_Comm_create_keyval(NULL, NULL, &key, NULL);
    refused(MPI_ERR_KEYVAL, MPI_Type_set_attr(MPI_INT, key, &one));
    stale = key;
    MPI_Comm_free_keyval(&key);
    refused(MPI_ERR_KEYVAL, MPI_Comm_set_attr(world, stale, &one));
    refused(MPI_ERR_KEYVAL, MPI_Comm_free_keyval(&stale));
}

static void infos(void)
{
    MPI_Info info, stale;
    char text[MPI_MAX_INFO_KEY];
    refused(MPI_ERR_ARG, MPI_Info_create(NULL));
    refused(MPI_ERR_INFO, MPI_Info_set(MPI_INFO_NULL, "key", "value"));
    refused(MPI_ERR_INFO, MPI_Info_free(&(MPI_Info){MPI_INFO_ENV}));

    MPI_Info_create(&info);
    refused(MPI_ERR_INFO_KEY, MPI_Info_set(info, NULL, "value"));
    refused(MPI_ERR_ARG, MPI_Info_set(info, "key", NULL));
    refused(MPI_ERR_INFO_NOKEY, MPI_Info_delete(info, "key"));
    refused(MPI_ERR_ARG, MPI_Info_get_nthkey(info, 0, text));
    refused(MPI_ERR_ARG, MPI_Info_get(info, "key", -1, text, &number));
    stale = info;
    MPI_Info_free(&info);
    refused(MPI_ERR_INFO, MPI_Info_get_nkeys(stale, &number));
    refused(MPI_ERR_INFO, MPI_Info_free(&stale));
}

int main(void)
{
    start_counting_errors();
    communicators();
    groups();
    grids();
    graphs();
    datatypes();
    packing();
    attributes();
    infos();
    expect(handled_errors, 0);
    return MPI_Finalize();
}
