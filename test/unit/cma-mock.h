/* Stands between the core and the kernel's cross-memory attach, to count calls and to refuse them.
 * Each process has its own. */
#ifndef TEST_CMA_MOCK_H
#define TEST_CMA_MOCK_H

#include <stdbool.h>
#include <stddef.h>

struct cma_mock {
    bool denied;          /* refuses everything, as a container's filter does */
    bool data_denied;     /* lets only the probe through */
    void (*before)(void); /* called ahead of each transfer of data */
    _Atomic size_t bytes; /* of data moved */
    _Atomic unsigned refusals;
};

extern struct cma_mock cma_reads, cma_writes;

/* Skips the case if this machine does not let sibling processes read each other. */
void require_cma(void);

#endif
