/* Processes of other jobs, which become peers of endpoint 0 when their names are learnt. */
#ifndef MEP_NET_DYNAMIC_H
#define MEP_NET_DYNAMIC_H

#include "transport/net/frame.h"
#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>

/* A name is text, with six bits in each character. */
enum { MEP_MAX_NAME_BYTES = (sizeof(struct mep_name) + sizeof(struct mep_address)) * 4 / 3 + 2 };

/* These two need the transport started. The second needs the lock of endpoint 0, and returns the
 * peer, which may be of this job after all, or a negative errno. */
void mep_dynamic_own_name(char text[MEP_MAX_NAME_BYTES]);
int64_t mep_dynamic_peers_learn(const char *text, struct mep_problem *problem);

/* Any thread may ask. */
bool mep_dynamic_peers_have_come(void);

/* Whether the driver still holds frames that guests may be waiting for. */
bool mep_dynamic_peers_await_data(void);

#endif
