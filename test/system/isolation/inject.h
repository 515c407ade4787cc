/* What the two fault-injecting libraries do to a send, as the environment says.
 *
 *   INJECT_CUT=N      a send of N bytes, or of up to 128 more, loses its last byte
 *   INJECT_GARBAGE=N  in the place of such a send go zeroes, more than any frame holds */
#ifndef INJECT_H
#define INJECT_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static const char stranger[140000];

static inline bool is_chosen(const char *variable, size_t bytes)
{
    const char *value = getenv(variable);
    return value && bytes - strtoul(value, NULL, 10) <= 128;
}

#endif
