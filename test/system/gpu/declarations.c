/* Each function that MEP calls has the symbol and the type that cuda.h gives it. */
#include <cuda.h>

#include "../../../src/mpid/ch4/netmod/mep/memory/cuda/cuda_calls.h"
#include <stdio.h>
#include <string.h>

#define TEXT(name) #name
#define COMPARE(name, suffix, ...)                                                                 \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult(__VA_ARGS__)), #name);  \
    wrong += differs(#name suffix, TEXT(name));

static int differs(const char *ours, const char *theirs)
{
    return strcmp(ours, theirs) != 0 && printf("%s should be %s\n", ours, theirs);
}

int main(void)
{
    int wrong = 0;
    MEP_CUDA_CALLS(COMPARE)
    MEP_CUDA_NEWER_CALLS(COMPARE)
    return wrong != 0;
}
