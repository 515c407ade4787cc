/* Processes of other jobs, which become peers of endpoint 0 when their names are learnt. */
#ifndef MEP_NET_DYNAMIC_H
#define MEP_NET_DYNAMIC_H

#include "transport/net/frame.h"
#include "transport/net/network.h"
#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>

/* A name is text, with six bits in each character. */
enum { MEP_MAX_NAME_BYTES = (sizeof(struct mep_name) + sizeof(struct mep_address)) * 4 / 3 + 2 };

/* These two need the transport started. The second needs the lock of endpoint 0, and returns the
 * peer, which may be of this job after all, or a negative errno. */
void mep_dynamic_own_name(const struct mep_network *network, char text[MEP_MAX_NAME_BYTES]);
int64_t mep_dynamic_peers_learn(struct mep_network *network, const char *text,
                                struct mep_problem *problem);

/* Whether the driver still holds frames that other jobs may be waiting for. */
bool mep_dynamic_peers_await_data(const struct mep_job *job);

#endif
