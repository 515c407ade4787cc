/* Tries whether a socket can be reached. Its kernel answers, whatever its process does. */
#ifndef MEP_SOCKETS_PROBE_H
#define MEP_SOCKETS_PROBE_H

#include "transport/net/nic/nic.h"

/* Returns a descriptor for the caller to close, or a negative errno. */
int mep_probe_begin(const union mep_ip *from, const union mep_ip *to);
/* Returns 0, -EINPROGRESS if there is no answer in this time, or another negative errno. */
int mep_probe_result(int probe, int timeout_ms);

/* These take a free port, which they write into `ip`, and return as mep_probe_begin does. A probe
 * of a port that is only reserved is refused. */
int mep_probe_reserve(union mep_ip *ip);
int mep_probe_listen(union mep_ip *ip);

/* The address in numbers, for a message. */
enum { MEP_IP_NAME_BYTES = 64 };
const char *mep_ip_name(const union mep_ip *ip, char name[MEP_IP_NAME_BYTES]);

#endif
