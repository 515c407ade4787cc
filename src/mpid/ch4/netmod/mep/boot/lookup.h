/* An MPI port's name has 256 characters, and a process's name may need more. A locator then takes
 * its place: a secret, and a TCP socket on which a thread tells the name to those who show that.
 * Only a process with such a name opens the socket, when it first meets another job. */
#ifndef MEP_BOOT_LOOKUP_H
#define MEP_BOOT_LOOKUP_H

#include "transport/net/dynamic.h"

/* Replaces the process's own name, which is the same at each call. One thread at a time calls this.
 * With `here` at the first call, only this host can ask. Returns 0 or a negative errno, as does the
 * next. */
int mep_lookup_make(struct mep_network *network, char name[MEP_MAX_NAME_BYTES], bool here,
                    struct mep_problem *problem);
/* Replaces a locator by the name. It leaves any other text as it is. */
int mep_lookup_follow(char name[MEP_MAX_NAME_BYTES], struct mep_problem *problem);

void mep_lookup_stop(struct mep_network *network);

#endif
