/* Every constructor takes types of size zero, two levels deep, and what it builds can be sent,
 * packed, written and put, alone or as a member of a struct.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/check.h"

enum { CONSTRUCTORS = 11, FIRST_WITH_BOUNDS = 8, SEEDS = 5, UNTOUCHED = 7 };

static MPI_Win window;
static MPI_File file;

static MPI_Datatype build(int constructor, MPI_Datatype old)
{
    int lengths[] = {1, 2, 1}, places[] = {0, 3, 7}, four = 4, two = 2, one = 1;
    int cyclic = MPI_DISTRIBUTE_CYCLIC;
    MPI_Aint bytes[] = {8, 40, 24};
    MPI_Datatype type, olds[] = {old, old, old};
    switch (constructor) {
    case 0:
        MPI_Type_contiguous(3, old, &type);
        break;
    case 1:
        MPI_Type_vector(3, 2, 4, old, &type);
        break;
    case 2:
        MPI_Type_create_hvector(3, 2, 40, old, &type);
        break;
    case 3:
        MPI_Type_indexed(3, lengths, places, old, &type);
        break;
    case 4:
        MPI_Type_create_hindexed(3, lengths, bytes, old, &type);
        break;
    case 5:
        MPI_Type_create_indexed_block(3, 2, places, old, &type);
        break;
    case 6:
        MPI_Type_create_struct(3, lengths, bytes, olds, &type);
        break;
    case 7:
        MPI_Type_dup(old, &type);
        break;
    case FIRST_WITH_BOUNDS:
        MPI_Type_create_resized(old, -4, 12, &type);
        break;
    case 9:
        MPI_Type_create_subarray(1, &four, &two, &one, MPI_ORDER_C, old, &type);
        break;
    default:
        MPI_Type_create_darray(2, 1, 1, &four, &cyclic, &one, &two, MPI_ORDER_C, old, &type);
    }
    return type;
}

static MPI_Datatype seed(int which)
{
    int zeros[] = {0, 0}, places[] = {1, 5};
    MPI_Datatype type;
    if (which == 0)
        MPI_Type_contiguous(0, MPI_INT, &type);
    else if (which == 1)
        MPI_Type_vector(3, 0, 2, MPI_INT, &type);
    else if (which == 2)
        MPI_Type_indexed(2, zeros, places, MPI_DOUBLE, &type);
    else if (which == 3)
        MPI_Type_create_indexed_block(2, 0, places, MPI_INT, &type);
    else
        MPI_Type_create_struct(0, NULL, NULL, NULL, &type);
    return type;
}

static void pack(MPI_Datatype type)
{
    char packed[8];
    int value = UNTOUCHED, position = 0, bytes;
    MPI_Aint external_position = 0, external_bytes;
    MPI_Pack_size(3, type, MPI_COMM_WORLD, &bytes);
    MPI_Pack(&value, 3, type, packed, sizeof packed, &position, MPI_COMM_WORLD);
    MPI_Unpack(packed, sizeof packed, &position, &value, 3, type, MPI_COMM_WORLD);
    MPI_Pack_external_size("external32", 3, type, &external_bytes);
    MPI_Pack_external("external32", &value, 3, type, packed, sizeof packed, &external_position);
    MPI_Unpack_external("external32", packed, sizeof packed, &external_position, &value, 3, type);
    expect(bytes + external_bytes + position + external_position, 0);
    expect(value, UNTOUCHED);
}

static void transfer(MPI_Datatype type)
{
    int value = UNTOUCHED, other = 1 - rank, count;
    MPI_Status status;
    MPI_Sendrecv_replace(&value, 3, type, other, 0, other, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, type, &count);
    expect(count, 0);
    MPI_Get_elements(&status, type, &count);
    expect(count, 0);
    MPI_Put(&value, 3, type, other, 0, 3, type, window);
    MPI_Accumulate(&value, 3, type, other, 0, 3, type, MPI_REPLACE, window);
    MPI_Get(&value, 3, type, other, 0, 3, type, window);
    MPI_Win_flush(other, window);
    MPI_File_write_at(file, 0, &value, 3, type, &status);
    MPI_File_read_at(file, 0, &value, 3, type, &status);
    expect(value, UNTOUCHED);
}

static void as_member(MPI_Datatype empty)
{
    struct record {
        int first;
        float second;
        double third;
    } out = {1, 2, 3}, in = {0};
    int lengths[] = {1, 2, 1, 1, 1}, count;
    MPI_Aint places[] = {0, 4, 4, 0, 8};
    MPI_Datatype type, members[] = {MPI_INT, empty, MPI_FLOAT, empty, MPI_DOUBLE};
    MPI_Status status;
    for (int used = 4; used <= 5; used++) {
        MPI_Type_create_struct(used, lengths, places, members, &type);
        MPI_Type_commit(&type);
        MPI_Sendrecv(&out, 1, type, 1 - rank, 0, &in, 1, type, 1 - rank, 0, MPI_COMM_WORLD,
                     &status);
        MPI_Get_elements(&status, type, &count);
        expect(count, used - 2);
        expect(in.first == 1 && in.second == 2 && in.third == (used == 5 ? 3 : 0), true);
        MPI_Type_free(&type);
    }
}

static void check_and_free(MPI_Datatype type, bool has_bounds)
{
    int bytes;
    MPI_Aint lower_bound, extent;
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    expect(bytes, 0);
    MPI_Type_get_extent(type, &lower_bound, &extent);
    if (!has_bounds)
        expect(lower_bound == 0 && extent == 0, true);
    pack(type);
    transfer(type);
    as_member(type);
    MPI_Type_free(&type);
}

/* The extent, not the size, is zero here: every element is the same int. */
static void without_extent(void)
{
    int value = 5, packed[4] = {0}, position = 0;
    MPI_Datatype point;
    MPI_Type_create_resized(MPI_INT, 0, 0, &point);
    MPI_Datatype type = build(3, point);
    MPI_Type_commit(&type);
    MPI_Pack(&value, 1, type, packed, sizeof packed, &position, MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(packed); i++)
        expect(packed[i], value);
    MPI_Type_free(&type);
    MPI_Type_free(&point);
}

int main(void)
{
    int exposed = UNTOUCHED;
    start(MPI_THREAD_MULTIPLE);
    MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(0, window);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, "empty-types.data",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    for (int which = 0; which < SEEDS; which++) {
        MPI_Datatype empty = seed(which);
        for (int inner = 0; inner < CONSTRUCTORS; inner++) {
            MPI_Datatype type = build(inner, empty);
            for (int outer = 0; outer < CONSTRUCTORS; outer++)
                check_and_free(build(outer, type),
                               inner >= FIRST_WITH_BOUNDS || outer >= FIRST_WITH_BOUNDS);
            check_and_free(type, inner >= FIRST_WITH_BOUNDS);
        }
        check_and_free(empty, false);
    }
    without_extent();
    MPI_File_close(&file);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    expect(exposed, UNTOUCHED);
    return MPI_Finalize();
}
