/* Tries whether a listening socket can be reached. Its kernel answers, whatever its process does.
 */
#ifndef MEP_NET_KNOCK_H
#define MEP_NET_KNOCK_H

#include "net/nic.h"

/* Returns a descriptor for the caller to close, or a negative errno. */
int mep_knock_begin(const union mep_ip *from, const union mep_ip *to);
/* Returns 0, -EINPROGRESS if there is no answer in this time, or another negative errno. */
int mep_knock_result(int knock, int timeout_ms);

/* Listens on a free port, which it writes into `ip`. Returns as mep_knock_begin does. */
int mep_knock_listen(union mep_ip *ip);

#endif
