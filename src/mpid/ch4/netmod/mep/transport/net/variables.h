/* The environment, which is the only way to configure most of libfabric and UCX. The network may
 * start while the program's threads call getenv, under which setenv would free their array. These
 * publish a new array and keep the old. One thread at a time may call them. */
#ifndef MEP_NET_VARIABLES_H
#define MEP_NET_VARIABLES_H

#include "util/message.h"
#include <stdbool.h>

void mep_variable_set(const char *name, const char *format, ...) MEP_PRINTF(2, 3);
/* Leaves a value that is there already, and then returns false. */
bool mep_variable_prefer(const char *name, const char *format, ...) MEP_PRINTF(2, 3);

#endif
