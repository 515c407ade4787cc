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
            for (unsigned number = 0; number < MEP_NUMBERS; number++) {
                mep_kernel_fn *kernel = mep_kernel_for(sign, number, vectors);
                CHECK_EQ(kernel != NULL, number < MEP_FLOAT || sign <= MEP_MINIMUM);
                for (int round = 0; kernel && round < 10; round++)
                    try_kernel(kernel, sign, number, &random);
            }
        }
    }
}

int main(int argc, char **argv)
{
    const struct test_case cases[] = {CASE(kernels_match_plain_c)};
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
