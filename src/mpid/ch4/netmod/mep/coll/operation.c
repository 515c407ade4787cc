#include "coll/operation.h"

#include <string.h>

MEP_INLINE void combine(const struct mep_operation *operation, char *out, const char *left,
                        const char *right, size_t bytes)
{
    if (MEP_LIKELY(operation->kernel)) {
        operation->kernel(out, left, right, bytes);
        return;
    }
    if (out != right)
        memcpy(out, right, bytes);
    operation->apply(operation, left, out, bytes);
}

void mep_reduce_terms(const struct mep_operation *operation, const char *const terms[],
                      unsigned count, size_t bytes, char *out, const char *own, char *scratch)
{
    if (!bytes)
        return;
    const char *right = terms[count - 1];
    if (MEP_UNLIKELY(count == 1)) {
        memmove(out, right, bytes);
        return;
    }
    for (unsigned i = count - 2; i > 0; i--, right = scratch)
        combine(operation, scratch, terms[i], right, bytes);
    bool apart =
        (uintptr_t)out + bytes <= (uintptr_t)own || (uintptr_t)own + bytes <= (uintptr_t)out;
    if (apart || (out == own && operation->kernel)) {
        combine(operation, out, terms[0], right, bytes);
    } else {
        combine(operation, scratch, terms[0], right, bytes);
        memcpy(out, scratch, bytes);
    }
}
