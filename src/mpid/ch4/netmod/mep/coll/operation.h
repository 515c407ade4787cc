/* The operation of a reduction, on elements that have no gaps. */
#ifndef MEP_COLL_OPERATION_H
#define MEP_COLL_OPERATION_H

#include "coll/kernel.h"
#include "util/system.h"

struct mep_operation {
    mep_kernel_fn *kernel;
    /* If there is no kernel: right = left op right. */
    void (*apply)(const struct mep_operation *operation, const void *left, void *right,
                  size_t bytes);
    size_t element_bytes;
    bool commutes;
    bool is_users; /* so it runs only on the program's threads, and with no lock held */
};

/* Rounds down to whole elements, and to whole lines if those hold whole elements. At least one. */
MEP_INLINE size_t mep_whole_elements(const struct mep_operation *operation, size_t bytes)
{
    bool lines = bytes >= MEP_LINE_BYTES && MEP_LINE_BYTES % operation->element_bytes == 0;
    size_t unit = lines ? MEP_LINE_BYTES : operation->element_bytes;
    return bytes < unit ? unit : bytes / unit * unit;
}

/* out = x0 op (x1 op (x2 op ...)), of one term or more. `out` may be the last term, or overlap
 * `own` if that is one of them. `scratch` has room for the result, and may be the last term. */
void mep_reduce_terms(const struct mep_operation *operation, const char *const terms[],
                      unsigned count, size_t bytes, char *out, const char *own, char *scratch);

#endif
