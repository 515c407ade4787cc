/* The predefined datatypes of later releases of MPICH travel, and a reduction that they do not have
 * is an error.
 * ranks: 2
 * configurations: shm
 */
#include "../../support/raised.h"

#define NAMED(type, bytes, alignment)                                                              \
    {                                                                                              \
        type, #type, bytes, alignment                                                              \
    }

enum { COUNT = 4, LOGICALS = 5 };

static const struct type {
    MPI_Datatype handle;
    const char *name;
    int bytes, alignment;
} types[] = {
    NAMED(MPI_LOGICAL1, 1, 1), NAMED(MPI_LOGICAL2, 2, 2),    NAMED(MPI_LOGICAL4, 4, 4),
    NAMED(MPI_LOGICAL8, 8, 8), NAMED(MPI_LOGICAL16, 16, 16), NAMED(MPI_REAL2, 2, 2),
    NAMED(MPI_COMPLEX4, 4, 2), NAMED(MPIX_BFLOAT16, 2, 2),   NAMED(MPI_INTEGER16, 16, 16),
};

static void describes(const struct type *type)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Datatype record;
    MPI_Aint lower, extent;
    MPI_Type_get_name(type->handle, name, &length);
    expect(strcmp(name, type->name), 0);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, type->bytes},
                           (MPI_Datatype[]){type->handle, MPI_CHAR}, &record);
    MPI_Type_get_extent(record, &lower, &extent);
    expect(extent, type->bytes + type->alignment);
    MPI_Type_free(&record);
}

static void travels(const struct type *type)
{
    int bytes = COUNT * type->bytes;
    void *got = blank(bytes), *put = blank(bytes);
    MPI_Win window;
    MPI_Sendrecv(payload(rank, 0), COUNT, type->handle, 1 - rank, 0, got, COUNT, type->handle,
                 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_received(got, payload(1 - rank, 0), bytes);
    MPI_Win_create(put, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(got, COUNT, type->handle, 1 - rank, 0, COUNT, type->handle, MPI_REPLACE, window);
    MPI_Win_fence(0, window);
    expect_received(put, payload(rank, 0), bytes);
    MPI_Win_free(&window);
    free(got);
    free(put);
}

static void packs_externally(const struct type *type)
{
    _Alignas(16) unsigned char value[16] = {1}, packed[16], back[16];
    MPI_Aint position = 0;
    if (type >= types + LOGICALS)
        memcpy(value, noise, sizeof value);
    MPI_Pack_external("external32", value, 1, type->handle, packed, sizeof packed, &position);
    expect(position, type->bytes);
    /* The most significant byte comes first, in each part of a complex number. */
    expect(packed[0], value[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0 : type->alignment - 1]);
    expect(packed[type->alignment - 1], value[0]);
    position = 0;
    MPI_Unpack_external("external32", packed, type->bytes, &position, back, 1, type->handle);
    expect(memcmp(back, value, type->bytes), 0);
}

/* `truths` has one bit for each element. */
static void fill(unsigned char *logicals, int bytes, int truths)
{
    memset(logicals, 0, (size_t)COUNT * bytes);
    for (int i = 0; i < COUNT; i++)
        logicals[i * bytes + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? bytes - 1 : 0)] =
            truths >> i & 1;
}

static void reduces(const struct type *type, MPI_Op op, int truths)
{
    unsigned char mine[COUNT * 16], expected[COUNT * 16];
    void *got = blank((size_t)COUNT * type->bytes);
    fill(mine, type->bytes, rank ? 0xa : 0xc);
    fill(expected, type->bytes, truths);
    MPI_Allreduce(mine, got, COUNT, type->handle, op, MPI_COMM_WORLD);
    expect_received(got, expected, (size_t)COUNT * type->bytes);
    free(got);
}

static void refuses(MPI_Datatype type, MPI_Op op)
{
    char got[16];
    expect_raised(MPI_Allreduce(noise, got, 1, type, op, MPI_COMM_WORLD), MPI_ERR_OP,
                  MPI_COMM_WORLD);
}

static void reduces_halves(void)
{
    /* 1.5 and -4, with their sum, product, maximum and minimum; and (1 + 2i) and (3 - 4i). */
    const struct {
        MPI_Datatype type;
        MPI_Op op;
        uint16_t terms[2][2], result[2];
    } cases[] = {
        {MPI_REAL2, MPI_SUM, {{0x3e00}, {0xc400}}, {0xc100}},
        {MPI_REAL2, MPI_PROD, {{0x3e00}, {0xc400}}, {0xc600}},
        {MPIX_C_FLOAT16, MPI_MAX, {{0x3e00}, {0xc400}}, {0x3e00}},
        {MPIX_BFLOAT16, MPI_SUM, {{0x3fc0}, {0xc080}}, {0xc020}},
        {MPIX_BFLOAT16, MPI_MIN, {{0x3fc0}, {0xc080}}, {0xc080}},
        {MPI_COMPLEX4, MPI_SUM, {{0x3c00, 0x4000}, {0x4200, 0xc400}}, {0x4400, 0xc000}},
        {MPI_COMPLEX4, MPI_PROD, {{0x3c00, 0x4000}, {0x4200, 0xc400}}, {0x4980, 0x4000}},
    };
    uint16_t *exposed;
    MPI_Win win;
    MPI_Win_allocate(4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
    for (int i = 0; i < LENGTH(cases); i++) {
        uint16_t got[2] = {0};
        MPI_Allreduce(cases[i].terms[rank], got, 1, cases[i].type, cases[i].op, MPI_COMM_WORLD);
        expect(memcmp(got, cases[i].result, sizeof got), 0);

        memcpy(exposed, cases[i].terms[rank], sizeof got);
        MPI_Win_fence(0, win);
        MPI_Accumulate(cases[i].terms[rank], 1, cases[i].type, !rank, 0, 1, cases[i].type,
                       cases[i].op, win);
        MPI_Win_fence(0, win);
        expect(memcmp(exposed, cases[i].result, sizeof got), 0);
    }
    MPI_Win_free(&win);
    refuses(MPI_COMPLEX4, MPI_MAX);

    MPI_Datatype real, pair;
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 2, &real);
    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 4, &pair);
    expect(real == MPI_REAL2 && pair == MPI_COMPLEX4, true);
}

int main(void)
{
    const MPI_Op mpix_equal = 0x5800000f;
    start(MPI_THREAD_SINGLE);
    note_errors_of(MPI_COMM_WORLD);
    for (const struct type *type = types; type < types + LENGTH(types); type++) {
        describes(type);
        travels(type);
        packs_externally(type);
        if (type->handle == MPI_INTEGER16) /* see fortran-kinds.f90 */
            continue;
        if (type < types + LOGICALS) {
            refuses(type->handle, MPI_SUM);
            reduces(type, MPI_LAND, 0xa & 0xc);
            reduces(type, MPI_LOR, 0xa | 0xc);
            reduces(type, MPI_LXOR, 0xa ^ 0xc);
        } else {
            refuses(type->handle, MPI_LOR);
        }
    }
    reduces_halves();
    expect(MPI_INTEGER16, 0x4c001032);
    refuses(MPI_BYTE, mpix_equal);
    expect(raised_count, 0);
    return MPI_Finalize();
}
