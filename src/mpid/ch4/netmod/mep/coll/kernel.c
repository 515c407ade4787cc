#include "coll/kernel.h"

#include "coll/half.h"
#include <stdint.h>

typedef int8_t i8 __attribute__((may_alias));
typedef int16_t i16 __attribute__((may_alias, aligned(1)));
typedef int32_t i32 __attribute__((may_alias, aligned(1)));
typedef int64_t i64 __attribute__((may_alias, aligned(1)));
typedef uint8_t u8 __attribute__((may_alias));
typedef uint16_t u16 __attribute__((may_alias, aligned(1)));
typedef uint32_t u32 __attribute__((may_alias, aligned(1)));
typedef uint64_t u64 __attribute__((may_alias, aligned(1)));
typedef float f32 __attribute__((may_alias, aligned(1)));
typedef double f64 __attribute__((may_alias, aligned(1)));

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
#define KERNEL(isa, name, type, expression)                                                        \
    TARGET_##isa static void name##_##type##_##isa(void *out, const void *left, const void *right, \
                                                   size_t bytes)                                   \
    {                                                                                              \
        _Pragma("omp simd")                                                                        \
        for (size_t i = 0; i < bytes / sizeof(type); i++) {                                        \
            type a = ((const type *)left)[i], b = ((const type *)right)[i];                        \
            ((type *)out)[i] = (type)(expression);                                                 \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define SIGNED(...) KERNEL_FOR(i8, __VA_ARGS__) KERNEL_FOR(i16, __VA_ARGS__)                       \
                    KERNEL_FOR(i32, __VA_ARGS__) KERNEL_FOR(i64, __VA_ARGS__)
#define UNSIGNED(...) KERNEL_FOR(u8, __VA_ARGS__) KERNEL_FOR(u16, __VA_ARGS__)                     \
                      KERNEL_FOR(u32, __VA_ARGS__) KERNEL_FOR(u64, __VA_ARGS__)
#define REAL(...) KERNEL_FOR(f32, __VA_ARGS__) KERNEL_FOR(f64, __VA_ARGS__)
#define EVERY(...) SIGNED(__VA_ARGS__) UNSIGNED(__VA_ARGS__) REAL(__VA_ARGS__)
#define KERNEL_FOR(type, isa, name, expression) KERNEL(isa, name, type, expression)

#define SHORT_REAL(isa, format)                                                                    \
    KERNEL(isa, sum_##format, u16,                                                                 \
           mep_##format##_round(mep_##format##_widen(a) + mep_##format##_widen(b)))                \
    KERNEL(isa, product_##format, u16,                                                             \
           mep_##format##_round(mep_##format##_widen(a) * mep_##format##_widen(b)))                \
    KERNEL(isa, maximum_##format, u16, mep_##format##_widen(b) > mep_##format##_widen(a) ? b : a)  \
    KERNEL(isa, minimum_##format, u16, mep_##format##_widen(b) < mep_##format##_widen(a) ? b : a)

#define WIDTHS(isa, name, s) name##_##s##8_##isa, name##_##s##16_##isa, name##_##s##32_##isa,      \
                             name##_##s##64_##isa
#define REALS(isa, name) name##_f32_##isa, name##_f64_##isa, name##_half_u16_##isa,                \
                         name##_bfloat_u16_##isa
#define BYTEWISE(kernel) {kernel, kernel, kernel, kernel, kernel, kernel, kernel, kernel}

/* Where the sign does not matter, signed numbers take the unsigned kernel, which may overflow. Of a
 * NaN and a number, the maximum and the minimum are the left one, as in MPICH. */
#define KERNELS(isa)                                                                               \
    UNSIGNED(isa, sum, a + b) REAL(isa, sum, a + b)                                                \
    UNSIGNED(isa, product, 1U * a * b) REAL(isa, product, a * b)                                   \
    EVERY(isa, maximum, b > a ? b : a) EVERY(isa, minimum, b < a ? b : a)                          \
    UNSIGNED(isa, both, (a != 0) & (b != 0)) UNSIGNED(isa, either, (a | b) != 0)                   \
    UNSIGNED(isa, one, (a != 0) ^ (b != 0))                                                        \
    KERNEL(isa, bit_and, u8, a & b) KERNEL(isa, bit_or, u8, a | b) KERNEL(isa, bit_xor, u8, a ^ b) \
    SHORT_REAL(isa, half) SHORT_REAL(isa, bfloat)                                                  \
    KERNEL(isa, product_complex, u32, mep_half_complex_product(a, b))                              \
    static mep_kernel_fn *const kernels_##isa[MEP_OPERATORS][MEP_NUMBERS] = {                      \
        [MEP_SUM] = {WIDTHS(isa, sum, u), WIDTHS(isa, sum, u), REALS(isa, sum),                    \
                     sum_half_u16_##isa},                                                          \
        [MEP_PRODUCT] = {WIDTHS(isa, product, u), WIDTHS(isa, product, u), REALS(isa, product),    \
                         product_complex_u32_##isa},                                               \
        [MEP_MAXIMUM] = {WIDTHS(isa, maximum, i), WIDTHS(isa, maximum, u), REALS(isa, maximum)},   \
        [MEP_MINIMUM] = {WIDTHS(isa, minimum, i), WIDTHS(isa, minimum, u), REALS(isa, minimum)},   \
        [MEP_AND] = {WIDTHS(isa, both, u), WIDTHS(isa, both, u)},                                  \
        [MEP_OR] = {WIDTHS(isa, either, u), WIDTHS(isa, either, u)},                               \
        [MEP_XOR] = {WIDTHS(isa, one, u), WIDTHS(isa, one, u)},                                    \
        [MEP_BIT_AND] = BYTEWISE(bit_and_u8_##isa),                                                \
        [MEP_BIT_OR] = BYTEWISE(bit_or_u8_##isa),                                                  \
        [MEP_BIT_XOR] = BYTEWISE(bit_xor_u8_##isa),                                                \
    };
// clang-format on

#define TARGET_basic
KERNELS(basic)

#ifdef __x86_64__
#define TARGET_avx2 __attribute__((target("avx2")))
#define TARGET_avx512 __attribute__((target("avx512bw,avx512dq")))
KERNELS(avx2)
KERNELS(avx512)

enum mep_vectors mep_widest_vectors(void)
{
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return MEP_VECTORS_AVX512;
    return __builtin_cpu_supports("avx2") ? MEP_VECTORS_AVX2 : MEP_VECTORS_BASIC;
}

static mep_kernel_fn *const (*const kernels[])[MEP_NUMBERS] = {kernels_basic, kernels_avx2,
                                                               kernels_avx512};
#else
enum mep_vectors mep_widest_vectors(void)
{
    return MEP_VECTORS_BASIC;
}

static mep_kernel_fn *const (*const kernels[])[MEP_NUMBERS] = {kernels_basic};
#endif

mep_kernel_fn *mep_kernel_for(enum mep_operator sign, enum mep_number number,
                              enum mep_vectors vectors)
{
    return kernels[vectors][sign][number];
}
