/* Invariants, which only the tests' builds check. Input gets a real check instead. */
#ifndef MEP_ASSERTION_H
#define MEP_ASSERTION_H

#include "util/message.h"

#ifndef MEP_ASSERTIONS
#define MEP_ASSERTIONS 0
#endif

#define MEP_ASSERT(condition)                                                                      \
    (!MEP_ASSERTIONS || (condition)                                                                \
         ? (void)0                                                                                 \
         : mep_die("%s:%d: assertion failed: %s", __FILE__, __LINE__, #condition))

#endif
