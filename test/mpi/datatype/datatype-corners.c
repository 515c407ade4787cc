/* What random datatypes do not reach: MPI_LB and MPI_UB, huge counts, great depth, operations,
 * and mistakes.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/check.h"
#include <limits.h>
#include <stddef.h>

#define STRUCT_OF_TWO(first, first_at, second, second_at)                                          \
    struct_of(2, (MPI_Datatype[]){first, second}, (MPI_Aint[]){first_at, second_at})

static MPI_Datatype struct_of(int count, const MPI_Datatype types[], const MPI_Aint places[])
{
    MPI_Datatype type;
    MPI_Type_create_struct(count, (int[]){1, 1, 1, 1, 1}, places, types, &type);
    MPI_Type_commit(&type);
    return type;
}

static void expect_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper)
{
    MPI_Aint lb, extent;
    MPI_Type_get_extent(type, &lb, &extent);
    expect(lb, lower);
    expect(lb + extent, upper);
    MPI_Type_free(&type);
}

/* Each fixes only its own bound, and the outermost one counts. */
static void old_markers(void)
{
    MPI_Datatype upper = STRUCT_OF_TWO(MPI_DOUBLE, 0, MPI_UB, 9);
    MPI_Datatype lower = STRUCT_OF_TWO(MPI_LB, -4, MPI_INT, 0);
    expect_bounds(STRUCT_OF_TWO(MPI_INT, 0, upper, 8), 0, 17);
    expect_bounds(STRUCT_OF_TWO(lower, 4, MPI_DOUBLE, 9), 0, 24);
    expect_bounds(STRUCT_OF_TWO(upper, 0, MPI_INT, 100), 0, 9);
    expect_bounds(struct_of(5, (MPI_Datatype[]){MPI_LB, MPI_LB, MPI_INT, MPI_UB, MPI_UB},
                            (MPI_Aint[]){-3, -1, 0, 7, 5}),
                  -3, 7);
    MPI_Type_free(&upper);
    MPI_Type_free(&lower);
}

/* The bounds of the members join up, but their data does not. */
static void gap_behind_bounds(void)
{
    int numbers[] = {1, 2, 3}, packed[2];
    MPI_Datatype shifted;
    MPI_Type_create_resized(MPI_INT, -4, 4, &shifted);
    MPI_Datatype plain;
    MPI_Type_create_resized(MPI_INT, 0, 4, &plain);
    MPI_Datatype type = STRUCT_OF_TWO(plain, 0, shifted, 8);
    MPI_Pack(numbers, 1, type, packed, sizeof packed, &(int){0}, MPI_COMM_SELF);
    expect(10 * packed[0] + packed[1], 13);
    expect_bounds(type, 0, 8);
    MPI_Type_free(&shifted);
    MPI_Type_free(&plain);
}

/* None of this may walk through the elements. */
static void huge_counts(void)
{
    const MPI_Count records = (MPI_Count)1 << 50;
    MPI_Count count;
    MPI_Status status;
    MPI_Datatype type, record = STRUCT_OF_TWO(MPI_LONG, 0, MPI_CHAR, 8);
    MPI_Type_contiguous_c(records, record, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_size_c("external32", 3, type, &count);
    expect(count, 3 * records * 5);
    MPI_Status_set_elements_x(&status, type, 5 * records + 1);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    expect(count, 5 * records / 2 * 9 + 8);
    MPI_Get_elements_x(&status, type, &count);
    expect(count, 5 * records + 1);
    expect(class_of(MPI_Status_set_elements_x(&status, type, LLONG_MAX / 2)), MPI_ERR_COUNT);
    expect(class_of(MPI_Status_set_elements_c(&status, MPI_INT, -1)), MPI_ERR_COUNT);
    int n;
    expect(class_of(MPI_Type_get_envelope(type, &n, &n, &n, &n)), MPI_ERR_TYPE);
    MPI_Type_free(&type);
    MPI_Type_free(&record);
}

static void great_depth(void)
{
    struct {
        short first;
        int second;
    } value = {0x102, 3};
    char packed[6];
    int elements;
    MPI_Status status;
    MPI_Datatype type = STRUCT_OF_TWO(MPI_SHORT, 0, MPI_INT, 4);
    for (int level = 0; level < 200000; level++) {
        MPI_Datatype inner = type;
        MPI_Type_dup(inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Pack_external("external32", &value, 1, type, packed, sizeof packed, &(MPI_Aint){0});
    expect(memcmp(packed, "\1\2\0\0\0\3", sizeof packed), 0);
    MPI_Status_set_elements(&status, MPI_BYTE, 8);
    MPI_Get_elements(&status, type, &elements);
    expect(elements, 3);
    MPI_Type_free(&type);
}

struct tagged {
    char unsent, tag;
    long double value;
};

static void add_values(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    expect(((uintptr_t)left | (uintptr_t)right) % _Alignof(struct tagged), 0);
    for (int i = 0; i < *count; i++)
        ((struct tagged *)right)[i].value += ((struct tagged *)left)[i].value;
}

/* The data starts at an odd address, and the operation still gets aligned structs. */
static void aligned_terms(void)
{
    struct tagged terms[2] = {{.value = 1}, {.value = 2}};
    MPI_Op op;
    MPI_Request request;
    MPI_Datatype type, data = STRUCT_OF_TWO(MPI_CHAR, offsetof(struct tagged, tag), MPI_LONG_DOUBLE,
                                            offsetof(struct tagged, value));
    MPI_Type_create_resized(data, 0, sizeof *terms, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_values, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, terms, 2, type, op, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, terms, 2, type, op, MPI_COMM_WORLD);
    expect(terms[0].value == size * size && terms[1].value == 2 * size * size, true);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&data);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    old_markers();
    gap_behind_bounds();
    great_depth();
    aligned_terms();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    huge_counts();
    return MPI_Finalize();
}
