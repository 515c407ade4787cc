/* What a window says of itself. MPI_Win_shared_query gives a rank's memory or no bytes, whatever
 * made the window. Hints come back as given, and a new window has no name.
 * ranks: 3
 * configurations: shm ofi mixed
 */
#include "../../support/check.h"

static const MPI_Comm world = MPI_COMM_WORLD;

/* Rank 0 has no memory, so that MPI_PROC_NULL has to pass it over. */
static MPI_Aint bytes_of(int owner)
{
    return (MPI_Aint)sizeof(int) * owner;
}

static MPI_Win create(int flavor, MPI_Comm comm, int me)
{
    static int exposed[3];
    int *mine = exposed;
    MPI_Win window;
    if (flavor == MPI_WIN_FLAVOR_CREATE)
        MPI_Win_create(mine, bytes_of(me), 1 + me, MPI_INFO_NULL, comm, &window);
    else if (flavor == MPI_WIN_FLAVOR_ALLOCATE)
        MPI_Win_allocate(bytes_of(me), 1 + me, MPI_INFO_NULL, comm, &mine, &window);
    else
        MPI_Win_allocate_shared(bytes_of(me), 1 + me, MPI_INFO_NULL, comm, &mine, &window);
    if (me)
        *mine = me;
    MPI_Win_fence(0, window);
    return window;
}

static void query(int flavor, MPI_Comm comm, bool one_node)
{
    int me, members, unit, *memory, first = 0;
    MPI_Aint bytes, large_unit;
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &members);
    MPI_Win window = create(flavor, comm, me);
    for (int owner = members - 1; owner >= 0; owner--) {
        MPI_Win_shared_query(window, owner, &bytes, &unit, &memory);
        if (bytes || owner == me || (one_node && flavor != MPI_WIN_FLAVOR_CREATE))
            expect(bytes, bytes_of(owner));
        if (bytes) {
            expect(unit, 1 + owner);
            expect(*memory, owner);
            first = owner;
        }
    }
    MPI_Win_shared_query_c(window, MPI_PROC_NULL, &bytes, &large_unit, &memory);
    expect(bytes, bytes_of(first));
    if (bytes) {
        expect(large_unit, 1 + first);
        expect(*memory, first);
    }
    MPI_Win_free(&window);
}

/* Of many short pieces of MPI_Alloc_mem's, the first are mapped and the last are not. */
static void query_created(MPI_Comm node)
{
    enum { PIECES = 1000 };
    int *pieces[PIECES], members, *memory;
    MPI_Aint bytes;
    MPI_Win window;
    MPI_Comm_size(node, &members);
    for (int i = 0; i < PIECES; i++) {
        MPI_Alloc_mem(sizeof(int), MPI_INFO_NULL, &pieces[i]);
        *pieces[i] = i + 1;
    }
    for (int i = 0; i < PIECES; i += PIECES - 1) {
        int me;
        MPI_Comm_rank(node, &me);
        MPI_Win_create(pieces[i], sizeof(int), 1, MPI_INFO_NULL, node, &window);
        MPI_Win_shared_query(window, (me + 1) % members, &bytes, &(int){0}, &memory);
        expect(bytes ? *memory : 0, i == 0 || members == 1 ? i + 1 : 0);
        MPI_Win_free(&window);
    }
    for (int i = 0; i < PIECES; i++)
        MPI_Free_mem(pieces[i]);
}

static void alignment(MPI_Comm node)
{
    MPI_Info info;
    MPI_Win window;
    MPI_Aint bytes;
    int me, members, *own, *next;
    MPI_Comm_rank(node, &me);
    MPI_Comm_size(node, &members);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    for (int is_shared = 0; is_shared < 2; is_shared++) {
        (is_shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes_of(me), 1, info, node, &own,
                                                                 &window);
        if (!is_shared || me == 1)
            expect((uintptr_t)own % MIB, 0);
        if (me)
            own[me - 1] = me;
        MPI_Win_fence(0, window);
        if (me + 1 < members) {
            MPI_Win_shared_query(window, me + 1, &bytes, &(int){0}, &next);
            expect(next[me], me + 1);
            expect(!is_shared || !me || next == own + me, true);
        }
        MPI_Win_free(&window);
    }
    MPI_Info_free(&info);
}

static void refusals(bool one_node)
{
    MPI_Comm comm = duplicate(world);
    MPI_Win window;
    MPI_Aint bytes;
    void *memory;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (!one_node)
        expect(class_of(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, comm, &memory, &window)),
               MPI_ERR_RMA_SHARED);
    expect(class_of(MPI_Win_allocate_c(8, (1L << 32) + 8, MPI_INFO_NULL, comm, &memory, &window)),
           MPI_ERR_DISP);
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Win_shared_query(window, 0, &bytes, &(int){0}, &memory)),
           MPI_ERR_RMA_FLAVOR);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
}

static bool says(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL] = "";
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &(int){0});
    return strcmp(value, expected) == 0;
}

static void hints_and_names(void)
{
    static const struct {
        const char *key, *given, *used;
    } hints[] = {{"accumulate_ordering", "rar, waw", "rar,waw"},
                 {"which_accumulate_ops", "max,unheard_of,sum", "max,sum"},
                 {"perf_preference", "lat,mr", "lat,mr"}};
    MPI_Info given, used;
    MPI_Info_create(&given);
    for (int i = 0; i < LENGTH(hints); i++)
        MPI_Info_set(given, hints[i].key, hints[i].given);

    for (int round = 0; round < 3; round++) {
        MPI_Win window;
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Win_create_dynamic(round ? given : MPI_INFO_NULL, world, &window);
        MPI_Win_get_info(window, &used);
        expect(round || says(used, "perf_preference", ""), true);
        for (int i = 0; round && i < LENGTH(hints); i++) {
            expect(says(given, hints[i].key, hints[i].given), true);
            expect(says(used, hints[i].key, hints[i].used), true);
        }
        MPI_Info_free(&used);
        MPI_Win_get_name(window, name, &length);
        expect(length, 0);
        MPI_Win_set_name(window, "earlier");
        MPI_Win_free(&window);
    }
    MPI_Info_free(&given);
}

int main(void)
{
    MPI_Comm node;
    int on_node;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &on_node);
    query(MPI_WIN_FLAVOR_CREATE, world, on_node == size);
    query(MPI_WIN_FLAVOR_ALLOCATE, world, on_node == size);
    query(MPI_WIN_FLAVOR_ALLOCATE, node, true);
    query(MPI_WIN_FLAVOR_SHARED, node, true);
    query(MPI_WIN_FLAVOR_SHARED, MPI_COMM_SELF, true);
    query_created(node);
    alignment(node);
    refusals(on_node == size);
    hints_and_names();
    return MPI_Finalize();
}
