/* Threads use one group, communicator, datatype or info at once, and add to the tables of the
 * process. Both walk through many new objects, so that they meet in the first use of some.
 * ranks: 5
 * configurations: shm split
 */
#include "../../support/check.h"
#include <omp.h>

enum { THREADS = 2, OBJECTS = 20000, COMMS = 2000, ROUNDS = 100000, CODES = 900, PARTS = 40 };

static void sort_groups(void)
{
    static MPI_Group groups[OBJECTS];
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < OBJECTS; i++)
        MPI_Group_incl(world, 5, (int[]){3, 0, 4, 2, 1}, &groups[i]);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < OBJECTS; i++) {
        int ranks[5];
        MPI_Group_translate_ranks(world, 5, (int[]){0, 1, 2, 3, 4}, groups[i], ranks);
        expect(memcmp(ranks, (int[]){1, 4, 3, 0, 2}, sizeof ranks), 0);
    }
    for (int i = 0; i < OBJECTS; i++)
        MPI_Group_free(&groups[i]);
    MPI_Group_free(&world);
}

static void ask_for_groups(void)
{
    static MPI_Comm comms[COMMS];
    static MPI_Group groups[COMMS][THREADS];
    for (int i = 0; i < COMMS; i++)
        comms[i] = duplicate(MPI_COMM_SELF);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_group(comms[i], &groups[i][omp_get_thread_num()]);
    for (int i = 0; i < COMMS; i++) {
        expect(groups[i][0], groups[i][1]); /* a second group would never be freed */
        MPI_Group_free(&groups[i][0]);
        MPI_Group_free(&groups[i][1]);
        MPI_Comm_free(&comms[i]);
    }
}

static void make_first_topologies(void)
{
    MPI_Comm comms[THREADS] = {duplicate(MPI_COMM_SELF), duplicate(MPI_COMM_SELF)}, grids[THREADS];
#pragma omp parallel num_threads(THREADS)
    {
        int me = omp_get_thread_num(), kind;
#pragma omp barrier
        MPI_Cart_create(comms[me], 1, (int[]){1}, (int[]){1}, 0, &grids[me]);
#pragma omp barrier
        MPI_Topo_test(grids[me], &kind);
        expect(kind, MPI_CART);
        MPI_Comm_free(&grids[me]);
        MPI_Comm_free(&comms[me]);
    }
}

static int count_deletion(int object, int key, void *value, void *count)
{
    (void)object, (void)key, (void)value;
    ++*(int *)count;
    return MPI_SUCCESS;
}

/* The three kinds of handle are all ints, so their functions have the same types. */
static void change_attributes(int object, __typeof__(MPI_Comm_create_keyval) create,
                              __typeof__(MPI_Comm_set_attr) set, __typeof__(MPI_Comm_get_attr) get,
                              __typeof__(MPI_Comm_delete_attr) unset,
                              __typeof__(MPI_Comm_free_keyval) free_key)
{
#pragma omp parallel num_threads(THREADS)
    {
        int key, found, deletions = 0;
        void *value;
        create(MPI_COMM_NULL_COPY_FN, count_deletion, &key, &deletions);
        for (int i = 0; i < ROUNDS; i++) {
            set(object, key, &key);
            get(object, key, &value, &found);
            expect(found && value == &key, true);
            unset(object, key);
            get(object, key, &value, &found);
            expect(found, false);
        }
        expect(deletions, ROUNDS);
        free_key(&key);
    }
}

static void share_attributes(void)
{
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &window);
    change_attributes(MPI_COMM_WORLD, MPI_Comm_create_keyval, MPI_Comm_set_attr, MPI_Comm_get_attr,
                      MPI_Comm_delete_attr, MPI_Comm_free_keyval);
    change_attributes(MPI_INT, MPI_Type_create_keyval, MPI_Type_set_attr, MPI_Type_get_attr,
                      MPI_Type_delete_attr, MPI_Type_free_keyval);
    change_attributes(window, MPI_Win_create_keyval, MPI_Win_set_attr, MPI_Win_get_attr,
                      MPI_Win_delete_attr, MPI_Win_free_keyval);
    MPI_Win_free(&window);
}

/* An attribute that stays is copied every time, while those before it in the list come and go. */
static void copy_attributes(void)
{
    int stays, changes;
    MPI_Comm comm = duplicate(MPI_COMM_SELF);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &stays, NULL);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &changes, NULL);
    MPI_Comm_set_attr(comm, stays, &stays);
    static _Atomic bool done = false;
#pragma omp parallel num_threads(THREADS)
    if (omp_get_thread_num() == 0) {
        for (int i = 0, found; i < OBJECTS; i++) {
            void *value;
            MPI_Comm copy = duplicate(comm);
            MPI_Comm_get_attr(copy, stays, &value, &found);
            expect(found && value == &stays, true);
            MPI_Comm_free(&copy);
        }
        done = true;
    } else {
        while (!done) {
            MPI_Comm_set_attr(comm, changes, &changes);
            MPI_Comm_delete_attr(comm, changes);
        }
    }
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&stays);
    MPI_Comm_free_keyval(&changes);
}

static void share_info(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0, found; i < ROUNDS; i++) {
        char key[] = {(char)('a' + omp_get_thread_num()), 0}, value[8];
        MPI_Info_set(info, key, key);
        MPI_Info_get(info, key, sizeof value - 1, value, &found);
        expect(found && !strcmp(value, key), true);
        MPI_Info_delete(info, key);
    }
    MPI_Info_free(&info);
}

/* The threads commit types of their own, made of one that nobody has committed. */
static void commit_shared_parts(void)
{
    static MPI_Datatype parts[OBJECTS];
    int from[2 * PARTS], places[PARTS];
    for (int i = 0; i < 2 * PARTS; i++)
        from[i] = i;
    for (int i = 0; i < PARTS; i++)
        places[i] = 2 * (i ^ 1);
    for (int i = 0; i < OBJECTS; i++)
        MPI_Type_create_indexed_block(PARTS, 1, places, MPI_INT, &parts[i]);
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < OBJECTS; i++) {
        MPI_Datatype own;
        int packed[PARTS], position = 0;
        MPI_Type_contiguous(1, parts[i], &own);
        MPI_Type_commit(&own);
        MPI_Pack(from, 1, own, packed, sizeof packed, &position, MPI_COMM_SELF);
        expect(memcmp(packed, places, sizeof packed), 0);
        MPI_Type_free(&own);
    }
    for (int i = 0; i < OBJECTS; i++)
        MPI_Type_free(&parts[i]);
}

static void add_error_codes(void)
{
#pragma omp parallel num_threads(THREADS)
    {
        int own_class, codes[CODES], length;
        char text[32], stored[MPI_MAX_ERROR_STRING];
#pragma omp barrier
        MPI_Add_error_class(&own_class);
        for (int i = 0; i < CODES; i++) {
            MPI_Add_error_code(own_class, &codes[i]);
            snprintf(text, sizeof text, "%d of %d", i, omp_get_thread_num());
            MPI_Add_error_string(codes[i], text);
        }
        for (int i = 0; i < CODES; i++) {
            snprintf(text, sizeof text, "%d of %d", i, omp_get_thread_num());
            MPI_Error_string(codes[i], stored, &length);
            expect(strcmp(stored, text), 0);
        }
    }
}

static void ask_for_fortran_types(void)
{
    MPI_Datatype types[THREADS][15];
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp barrier
        for (int i = 0; i < LENGTH(types[0]); i++)
            MPI_Type_create_f90_real(i + 1, 30, &types[omp_get_thread_num()][i]);
    }
    expect(memcmp(types[0], types[1], sizeof types[0]), 0);
}

static void publish_names(void)
{
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < CODES; i++) {
        char name[32], port[MPI_MAX_PORT_NAME];
        snprintf(name, sizeof name, "%d-of-%d", i, omp_get_thread_num());
        MPI_Publish_name(name, MPI_INFO_NULL, name);
        MPI_Lookup_name(name, MPI_INFO_NULL, port);
        expect(strcmp(port, name), 0);
        MPI_Unpublish_name(name, MPI_INFO_NULL, name);
    }
}

/* Nobody has asked for the group of the communicator that the new one is made from. */
static void create_from_another_group(void)
{
    MPI_Comm parent = duplicate(MPI_COMM_WORLD), child;
    MPI_Group world;
    int result;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Comm_create_group(parent, world, 0, &child);
    MPI_Comm_compare(child, MPI_COMM_WORLD, &result);
    expect(result, MPI_CONGRUENT);
    MPI_Comm_free(&child);
    MPI_Comm_free(&parent);
    MPI_Group_free(&world);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    create_from_another_group();
    /* The other ranks only fill the groups, and leave the cores to these threads. */
    if (rank == 0) {
        sort_groups();
        ask_for_groups();
        make_first_topologies();
        share_attributes();
        copy_attributes();
        share_info();
        commit_shared_parts();
        add_error_codes();
        ask_for_fortran_types();
        publish_names();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
