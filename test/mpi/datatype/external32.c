/* Every predefined datatype has the bytes in external32 that the standard gives it.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/raised.h"
#include <complex.h>
#include <float.h>
#include <math.h>
#include <wchar.h>

#define CONVERTS(type, c_type, bytes, ...)                                                         \
    converts(__LINE__, type, &(c_type){__VA_ARGS__}, bytes, sizeof(bytes) - 1)

#define ZEROS "\0\0\0\0\0\0\0\0"
#define ONE_128 "\x3f\xff\0\0\0\0\0\0" ZEROS
#define MINUS_TWO_128 "\xc0\0\0\0\0\0\0\0" ZEROS

static void packs(int line, MPI_Datatype type, const void *value, const char *bytes, size_t length)
{
    MPI_Aint room, position = 1;
    char *packed = blank(1 + length);
    MPI_Pack_external_size("external32", 1, type, &room);
    expect_at(__FILE__, line, "the size", room, (long long)length);
    MPI_Pack_external("external32", value, 1, type, packed, 1 + room, &position);
    expect_at(__FILE__, line, "the position", position, 1 + room);
    expect_received_at(__FILE__, line, packed + 1, bytes, length);
    free(packed);
}

static void unpack(MPI_Datatype type, const void *bytes, MPI_Aint length, void *value)
{
    MPI_Aint position = 0;
    MPI_Unpack_external("external32", bytes, length, &position, value, 1, type);
    expect(position, length);
}

/* What is unpacked is packed again, since padding may differ. */
static void converts(int line, MPI_Datatype type, const void *value, const char *bytes,
                     size_t length)
{
    _Alignas(16) char back[32];
    packs(line, type, value, bytes, length);
    unpack(type, bytes, (MPI_Aint)length, back);
    packs(line, type, back, bytes, length);
}

/* Those that only turn each scalar round. */
static void reversed_types(void)
{
    // clang-format off
    static const struct { MPI_Datatype type; int scalars, bytes; } types[] = {
        {MPI_PACKED, 1, 1}, {MPI_BYTE, 1, 1}, {MPI_CHAR, 1, 1}, {MPI_SIGNED_CHAR, 1, 1},
        {MPI_UNSIGNED_CHAR, 1, 1}, {MPI_SHORT, 1, 2}, {MPI_UNSIGNED_SHORT, 1, 2}, {MPI_INT, 1, 4},
        {MPI_UNSIGNED, 1, 4}, {MPI_LONG_LONG, 1, 8}, {MPI_UNSIGNED_LONG_LONG, 1, 8},
        {MPI_FLOAT, 1, 4}, {MPI_DOUBLE, 1, 8}, {MPI_INT8_T, 1, 1}, {MPI_INT16_T, 1, 2},
        {MPI_INT32_T, 1, 4}, {MPI_INT64_T, 1, 8}, {MPI_UINT8_T, 1, 1}, {MPI_UINT16_T, 1, 2},
        {MPI_UINT32_T, 1, 4}, {MPI_UINT64_T, 1, 8}, {MPI_AINT, 1, 8}, {MPI_COUNT, 1, 8},
        {MPI_OFFSET, 1, 8}, {MPI_C_FLOAT_COMPLEX, 2, 4}, {MPI_C_DOUBLE_COMPLEX, 2, 8},
        {MPI_CXX_FLOAT_COMPLEX, 2, 4}, {MPI_CXX_DOUBLE_COMPLEX, 2, 8}, {MPI_CHARACTER, 1, 1},
        {MPI_INTEGER, 1, 4}, {MPI_REAL, 1, 4}, {MPI_DOUBLE_PRECISION, 1, 8}, {MPI_COMPLEX, 2, 4},
        {MPI_DOUBLE_COMPLEX, 2, 8}, {MPI_INTEGER1, 1, 1}, {MPI_INTEGER2, 1, 2},
        {MPI_INTEGER4, 1, 4}, {MPI_INTEGER8, 1, 8}, {MPI_REAL4, 1, 4}, {MPI_REAL8, 1, 8},
        {MPI_REAL16, 1, 16}, {MPI_COMPLEX8, 2, 4}, {MPI_COMPLEX16, 2, 8}, {MPI_COMPLEX32, 2, 16},
        {MPI_2INT, 2, 4}, {MPI_FLOAT_INT, 2, 4}, {MPI_2INTEGER, 2, 4}, {MPI_2REAL, 2, 4},
        {MPI_2DOUBLE_PRECISION, 2, 8},
    };
    // clang-format on
    for (int i = 0; i < LENGTH(types); i++) {
        char expected[32];
        int each = types[i].bytes, bytes = types[i].scalars * each;
        for (int b = 0; b < bytes; b++)
            expected[b] = (char)noise[b / each * each + each - 1 - b % each];
        converts(__LINE__, types[i].type, noise, expected, bytes);
    }
}

static void integers(void)
{
    long number;
    unsigned long natural;
    wchar_t letter;
    unsigned char truth;
    int logical;
    CONVERTS(MPI_LONG, long, "\xff\xff\xff\xfe", -2);
    CONVERTS(MPI_UNSIGNED_LONG, unsigned long, "\xf1\2\3\4", 0xf1020304);
    CONVERTS(MPI_WCHAR, wchar_t, "\xfb\1", 0xfb01);
    CONVERTS(MPI_C_BOOL, bool, "\1", true);
    CONVERTS(MPI_CXX_BOOL, bool, "\0", false);
    CONVERTS(MPI_LOGICAL, int, "\0\0\0\1", 1);
    unpack(MPI_LONG, "\x80\0\0\1", 4, &number);
    expect(number, -0x7fffffffL);
    unpack(MPI_UNSIGNED_LONG, "\x80\0\0\1", 4, &natural);
    expect((long long)natural, 0x80000001LL);
    unpack(MPI_WCHAR, "\xfb\1", 2, &letter);
    expect(letter, 0xfb01);
    /* Whatever is not zero is true. */
    unpack(MPI_C_BOOL, "\x80", 1, &truth);
    expect(truth, 1);
    unpack(MPI_LOGICAL, "\xff\0\0\0", 4, &logical);
    expect(logical, 1);
    unpack(MPI_LOGICAL4, "\0\2\0\0", 4, &logical);
    expect(logical, 1);
}

/* Their sizes follow from the precision and range that were asked for. */
static void f90_types(void)
{
    MPI_Datatype type;
    MPI_Type_create_f90_integer(2, &type);
    CONVERTS(type, int8_t, "\xfe", -2);
    MPI_Type_create_f90_integer(4, &type);
    CONVERTS(type, int16_t, "\1\2", 0x102);
    MPI_Type_create_f90_integer(9, &type);
    CONVERTS(type, int32_t, "\0\0\1\2", 0x102);
    MPI_Type_create_f90_integer(10, &type);
    CONVERTS(type, int64_t, "\0\0\0\0\0\0\1\2", 0x102);
    MPI_Type_create_f90_real(6, 37, &type);
    CONVERTS(type, float, "\x3f\x80\0\0", 1);
    MPI_Type_create_f90_real(MPI_UNDEFINED, 38, &type);
    CONVERTS(type, double, "\x3f\xf0\0\0\0\0\0\0", 1);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &type);
    CONVERTS(type, float complex, "\x3f\x80\0\0\xc0\0\0\0", 1 - 2 * I);
}

static void long_doubles(void)
{
    long double value;
    CONVERTS(MPI_LONG_DOUBLE, long double, "\xbf\xff\x80\0\0\0\0\0" ZEROS, -1.5L);
    CONVERTS(MPI_LONG_DOUBLE, long double, "\x3f\xff\0\0\0\0\0\0\0\2\0\0\0\0\0\0", 1 + 0x1p-63L);
    CONVERTS(MPI_LONG_DOUBLE, long double, "\x80\0\0\0\0\0\0\0" ZEROS, -0.0L);
    CONVERTS(MPI_LONG_DOUBLE, long double, "\x7f\xff\0\0\0\0\0\0" ZEROS, INFINITY);
    CONVERTS(MPI_LONG_DOUBLE, long double, "\0\0\x40\0\0\0\0\0" ZEROS, LDBL_MIN / 4);
    CONVERTS(MPI_C_LONG_DOUBLE_COMPLEX, long double complex, ONE_128 MINUS_TWO_128, 1 - 2 * I);
    CONVERTS(MPI_CXX_LONG_DOUBLE_COMPLEX, long double complex, ONE_128 MINUS_TWO_128, 1 - 2 * I);
    unpack(MPI_LONG_DOUBLE, "\x7f\xff\x80\0\0\0\0\0" ZEROS, 16, &value);
    expect(isnan(value) != 0, true);
    /* More digits than a long double may have are rounded, not cut. */
    unpack(MPI_LONG_DOUBLE, "\x3f\xff\0\0\0\0\0\0\0\1\x80\0\0\0\0\0", 16, &value);
    expect(value == 1 + 0x3p-65L, true);
}

#define PAIR(value_type)                                                                           \
    struct {                                                                                       \
        value_type value;                                                                          \
        int index;                                                                                 \
    }

static void pairs(void)
{
    CONVERTS(MPI_SHORT_INT, PAIR(short), "\1\2\0\0\0\3", 0x102, 3);
    CONVERTS(MPI_LONG_INT, PAIR(long), "\0\0\1\2\0\0\0\3", 0x102, 3);
    CONVERTS(MPI_DOUBLE_INT, PAIR(double), "\x3f\xf0\0\0\0\0\0\0\0\0\0\3", 1, 3);
    CONVERTS(MPI_LONG_DOUBLE_INT, PAIR(long double), ONE_128 "\0\0\0\3", 1, 3);
}

static void mistakes(void)
{
    int value = 0;
    MPI_Aint position = 0;
    note_errors_of(MPI_COMM_WORLD);
    note_errors_of(MPI_COMM_SELF);
    expect(class_of(MPI_Pack_external("native", noise, 1, MPI_INT, &value, 4, &position)),
           MPI_ERR_UNSUPPORTED_DATAREP);
    expect(class_of(MPI_Unpack_external("external32", noise, 0, &position, &value, 1, MPI_INT)),
           MPI_ERR_TRUNCATE);
    expect(class_of(MPI_Pack_external("external32", NULL, 1, MPI_INT, &value, 4, &position)),
           MPI_ERR_BUFFER);
    expect(raised_count, 3);
    expect(position + value, 0);
}

/* One element of more than 2 GiB. Most of the source is never written, and so takes no memory. */
static void above_2gib(void)
{
    const MPI_Count words = ((MPI_Count)1 << 28) + 3, bytes = 8 * words;
    MPI_Count room, position = 0;
    MPI_Datatype type;
    uint64_t *data = calloc(words, 8), *packed = malloc(bytes);
    if (!data || !packed)
        abort();
    data[0] = 1, data[words - 1] = 2;
    MPI_Type_contiguous_c(words, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
    MPI_Pack_external_size_c("external32", 1, type, &room);
    expect(room, bytes);
    MPI_Pack_external_c("external32", data, 1, type, packed, room, &position);
    expect(position, bytes);
    expect(memcmp(packed, "\0\0\0\0\0\0\0\1" ZEROS, 16), 0);
    expect(memcmp(packed + words - 2, ZEROS "\0\0\0\0\0\0\0\2", 16), 0);
    position = data[0] = data[words - 1] = 0;
    MPI_Unpack_external_c("external32", packed, room, &position, data, 1, type);
    expect(position, bytes);
    expect(data[0] == 1 && data[words - 1] == 2, true);
    MPI_Type_free(&type);
    free(data);
    free(packed);
}

int main(void)
{
    start(MPI_THREAD_SINGLE);
    reversed_types();
    integers();
    f90_types();
    long_doubles();
    pairs();
    above_2gib();
    mistakes();
    return MPI_Finalize();
}
