/* Every kernel, in every width of vector that this CPU has, gives what plain C gives. */
#include "coll/kernel.h"
#include "harness.h"
#include <math.h>
#include <string.h>

enum { MOST_ELEMENTS = 300, ROOM = 8 * MOST_ELEMENTS + 64 };

static size_t width_of(enum mep_number number)
{
    return number == MEP_FLOAT ? 4 : number == MEP_DOUBLE ? 8 : (size_t)1 << number % 4;
}

static uint64_t on_integers(enum mep_operator sign, uint64_t a, uint64_t b, bool less)
{
    const uint64_t results[] = {a + b,  a * b,    less ? b : a, less ? a : b, a && b,
                                a || b, !a != !b, a & b,        a | b,        a ^ b};
    return results[sign];
}

static double on_reals(enum mep_operator sign, double a, double b)
{
    const double results[] = {a + b, a * b, b > a ? b : a, b < a ? b : a};
    return results[sign];
}

static void expect_element(enum mep_operator sign, enum mep_number number, const char *left,
                           const char *right, const char *found)
{
    union {
        uint64_t bits;
        float single;
        double twice;
    } a = {0}, b = {0}, wanted = {0};
    size_t width = width_of(number), shift = 64 - 8 * width;
    memcpy(&a, left, width);
    memcpy(&b, right, width);
    bool less = number < MEP_UINT8 ? (int64_t)(a.bits << shift) < (int64_t)(b.bits << shift)
                                   : a.bits < b.bits;
    if (number == MEP_FLOAT)
        wanted.single = (float)on_reals(sign, a.single, b.single);
    else if (number == MEP_DOUBLE)
        wanted.twice = on_reals(sign, a.twice, b.twice);
    else
        wanted.bits = on_integers(sign, a.bits, b.bits, less);
    if (memcmp(found, &wanted, width) != 0)
        fail(__FILE__, __LINE__, "operator %d on number %d is wrong", sign, number);
}

static void fill(char *data, enum mep_number number, bool nans, struct random *random)
{
    size_t width = width_of(number);
    for (size_t at = 0; at + width <= ROOM - 8; at += width) {
        double real = nans && !random_below(random, 8)
                          ? NAN
                          : ((double)random_below(random, 20001) - 10000) / 7;
        float single = (float)real;
        bool zero = !random_below(random, 4);
        for (size_t i = 0; i < width; i++)
            data[at + i] = (char)(zero ? 0 : random_below(random, 256));
        if (number >= MEP_FLOAT)
            memcpy(data + at, number == MEP_FLOAT ? (void *)&single : &real, width);
    }
}

static void try_kernel(mep_kernel_fn *kernel, enum mep_operator sign, enum mep_number number,
                       struct random *random)
{
    char left[ROOM], right[ROOM], out[ROOM];
    size_t width = width_of(number), bytes = random_below(random, MOST_ELEMENTS) * width;
    char *a = left + random_below(random, 8), *b = right + random_below(random, 8);
    fill(a, number, sign >= MEP_MAXIMUM, random);
    fill(b, number, sign >= MEP_MAXIMUM, random);
    for (int place = 0; place < 3; place++) {
        char *result = memset(out, 0x5a, ROOM);
        result += random_below(random, 8);
        if (place)
            memcpy(result, place == 1 ? a : b, bytes);
        kernel(result, place == 1 ? result : a, place == 2 ? result : b, bytes);
        for (size_t at = 0; at < bytes; at += width)
            expect_element(sign, number, a + at, b + at, result + at);
        CHECK_EQ(result[bytes], 0x5a);
    }
}

static void kernels_match_plain_c(void)
{
    struct random random = random_stream(0);
    for (unsigned vectors = 0; vectors <= mep_widest_vectors(); vectors++) {
        for (unsigned sign = 0; sign < MEP_OPERATORS; sign++) {
            for (unsigned number = 0; number <= MEP_DOUBLE; number++) {
                mep_kernel_fn *kernel = mep_kernel_for(sign, number, vectors);
                CHECK_EQ(kernel != NULL, number < MEP_FLOAT || sign <= MEP_MINIMUM);
                for (int round = 0; kernel && round < 10; round++)
                    try_kernel(kernel, sign, number, &random);
            }
        }
    }
}

/* By the format's definition. Infinity counts as the next power of two, which is how it rounds. */
static double short_value(enum mep_number number, unsigned bits)
{
    int digits = number == MEP_HALF ? 10 : 7, bias = number == MEP_HALF ? 15 : 127;
    int exponent = (bits & 0x7fff) >> digits, fraction = bits & ((1 << digits) - 1);
    if (exponent == 2 * bias + 1 && fraction)
        return NAN;
    double value = ldexp(fraction + (exponent ? 1 << digits : 0), (exponent ?: 1) - bias - digits);
    return bits & 0x8000 ? -value : value;
}

static void expect_short(enum mep_operator sign, enum mep_number number, unsigned left,
                         unsigned right, unsigned found)
{
    unsigned infinity = number == MEP_HALF ? 0x7c00 : 0x7f80, magnitude = found & 0x7fff;
    double a = short_value(number, left), b = short_value(number, right);
    double exact = on_reals(sign, (left & 0x7fff) == infinity ? a * INFINITY : a,
                            (right & 0x7fff) == infinity ? b * INFINITY : b);
    bool is_right = magnitude > infinity;
    if (!isnan(exact)) {
        double own = short_value(number, magnitude), size = fabs(exact);
        double low = magnitude ? (own + short_value(number, magnitude - 1)) / 2 : 0;
        double high =
            magnitude < infinity ? (own + short_value(number, magnitude + 1)) / 2 : INFINITY;
        is_right = !is_right && !signbit(exact) == !(found >> 15) &&
                   (found & 1 ? low < size && size < high : low <= size && size <= high);
    }
    if (!is_right)
        fail(__FILE__, __LINE__, "operator %d on %#x and %#x gives %#x", sign, left, right, found);
}

/* Every value, with a partner that is random or, so that sums have to round, of like size. */
static void short_floats_round_to_nearest(void)
{
    enum { VALUES = 1 << 16 };
    static uint16_t left[VALUES], right[VALUES], out[VALUES];
    struct random random = random_stream(1);
    for (unsigned i = 0; i < VALUES; i++) {
        left[i] = i;
        right[i] =
            i ^ (random_below(&random, VALUES) & (random_below(&random, 2) ? 0x8fff : 0xffff));
    }
    for (unsigned vectors = 0; vectors <= mep_widest_vectors(); vectors++) {
        for (unsigned sign = 0; sign <= MEP_MINIMUM; sign++) {
            for (unsigned number = MEP_HALF; number <= MEP_BFLOAT; number++) {
                mep_kernel_for(sign, number, vectors)(out, left, right, sizeof out);
                for (unsigned i = 0; i < VALUES; i++)
                    expect_short(sign, number, left[i], right[i], out[i]);
            }
        }
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(kernels_match_plain_c),
                                      CASE(short_floats_round_to_nearest)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
