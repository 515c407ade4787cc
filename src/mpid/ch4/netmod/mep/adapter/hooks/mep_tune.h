/* What the library exports for meptune alone. It is no part of MEP's interface. */
#ifndef MEP_TUNE_H
#define MEP_TUNE_H

#include <stdbool.h>
#include <stddef.h>

/* Changes an eager threshold of a process that has one endpoint. */
__attribute__((visibility("default"))) void mep_tune_set_threshold(bool within_node, size_t bytes);

#endif
