/* What the dynamic loader has mapped. Any thread may ask. */
#ifndef MEP_NET_LOADER_H
#define MEP_NET_LOADER_H

#include <stdbool.h>

/* Whether this is static memory of a shared library, which dlclose may take away. */
bool mep_is_in_library(const void *address);

#endif
