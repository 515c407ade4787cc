/* MPI's predefined operations on numbers, in vectors. Any thread may call these. */
#ifndef MEP_COLL_KERNEL_H
#define MEP_COLL_KERNEL_H

#include <stdbool.h>
#include <stddef.h>

enum mep_operator {
    MEP_SUM,
    MEP_PRODUCT,
    MEP_MAXIMUM,
    MEP_MINIMUM,
    MEP_AND,
    MEP_OR,
    MEP_XOR,
    MEP_BIT_AND,
    MEP_BIT_OR,
    MEP_BIT_XOR,
    MEP_OPERATORS
};

enum mep_number {
    MEP_INT8,
    MEP_INT16,
    MEP_INT32,
    MEP_INT64,
    MEP_UINT8,
    MEP_UINT16,
    MEP_UINT32,
    MEP_UINT64,
    MEP_FLOAT,
    MEP_DOUBLE,
    MEP_HALF,
    MEP_BFLOAT,
    MEP_HALF_COMPLEX,
    MEP_NUMBERS
};

/* The vectors of the build's target, and wider ones that are used if the CPU has them. */
enum mep_vectors { MEP_VECTORS_BASIC, MEP_VECTORS_AVX2, MEP_VECTORS_AVX512 };

/* out = left op right, element by element. `out` is one of the two or overlaps neither, and none
 * need be aligned. */
typedef void mep_kernel_fn(void *out, const void *left, const void *right, size_t bytes);

enum mep_vectors mep_widest_vectors(void);

/* NULL if the operator does not apply to such numbers. */
mep_kernel_fn *mep_kernel_for(enum mep_operator sign, enum mep_number number,
                              enum mep_vectors vectors);

#endif
