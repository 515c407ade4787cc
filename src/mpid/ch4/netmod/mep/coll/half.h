/* The two formats of 16-bit floats, by way of float, for compilers that have no type for them.
 *
 * A float has more than twice their digits, so a sum or product that is rounded to it first comes
 * out as if rounded once. Rounding is to the nearest, and to even on a tie. */
#ifndef MEP_COLL_HALF_H
#define MEP_COLL_HALF_H

#include <stdint.h>

union mep_float_bits {
    float value;
    uint32_t bits;
};

static inline float mep_float_of_bits(uint32_t bits)
{
    return (union mep_float_bits){.bits = bits}.value;
}

static inline uint32_t mep_bits_of_float(float value)
{
    return (union mep_float_bits){.value = value}.bits;
}

/* By masks, since a compiler will not vectorise a choice between results that may have trapped. */
static inline uint32_t mep_bits_select(int first, uint32_t one, uint32_t other)
{
    return (one & -(uint32_t)first) | (other & ((uint32_t)first - 1));
}

/* IEEE 754's binary16, whose exponent has a bias that is less than a float's by this. */
enum { MEP_HALF_REBIAS = (127 - 15) << 23 };

static inline float mep_half_widen(uint32_t half)
{
    int32_t magnitude = half & 0x7fff;
    uint32_t normal = ((uint32_t)magnitude << 13) + MEP_HALF_REBIAS;
    uint32_t large = mep_bits_select(magnitude >= 0x7c00, normal + MEP_HALF_REBIAS, normal);
    uint32_t subnormal = mep_bits_of_float((float)magnitude * 0x1p-24F);
    return mep_float_of_bits((half & 0x8000) << 16 |
                             mep_bits_select(magnitude < 0x400, subnormal, large));
}

static inline uint16_t mep_half_round(float value)
{
    uint32_t bits = mep_bits_of_float(value);
    int32_t magnitude = bits & 0x7fffffff;
    /* The last digit of 0.5 is worth that of a subnormal half, so the addition rounds. */
    uint32_t subnormal = mep_bits_of_float(mep_float_of_bits(magnitude) + 0.5F) & 0xffff;
    uint32_t half = ((uint32_t)magnitude - MEP_HALF_REBIAS + 0xfff + (bits >> 13 & 1)) >> 13;
    half = mep_bits_select(magnitude < (127 - 14) << 23, subnormal, half);
    half = mep_bits_select(magnitude >= (127 + 16) << 23, 0x7c00, half);
    half = mep_bits_select(magnitude > 0x7f800000, 0x7e00, half);
    return (uint16_t)((bits >> 16 & 0x8000) | half);
}

/* bfloat16, the upper half of a float. */
static inline float mep_bfloat_widen(uint32_t bfloat)
{
    return mep_float_of_bits(bfloat << 16);
}

/* A NaN that comes of two such numbers has no lower digits, so it stays one. */
static inline uint16_t mep_bfloat_round(float value)
{
    uint32_t bits = mep_bits_of_float(value);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* Of complex numbers as they lie in a little-endian word, with the real half below. */
static inline uint32_t mep_half_complex_product(uint32_t left, uint32_t right)
{
    float a = mep_half_widen(left), b = mep_half_widen(left >> 16);
    float c = mep_half_widen(right), d = mep_half_widen(right >> 16);
    return mep_half_round(a * c - b * d) | (uint32_t)mep_half_round(a * d + b * c) << 16;
}

#endif
