/* Processes of other jobs, which become peers of endpoint 0 when their names are learnt. */
#ifndef MEP_OFI_GUESTS_H
#define MEP_OFI_GUESTS_H

#include "ofi/frame.h"
#include "util/message.h"
#include <stdbool.h>
#include <stddef.h>

static inline size_t mep_name_bytes(const struct mep_name *name)
{
    return offsetof(struct mep_name, address.name) + name->address.bytes;
}

/* These two need the transport started, and the second the lock of endpoint 0. It returns the peer,
 * which may be of this job after all, or a negative errno. */
struct mep_name mep_guests_own_name(void);
int64_t mep_guests_learn(const void *text, size_t bytes, struct mep_problem *problem);

/* Whether the provider still holds frames that guests may be waiting for. */
bool mep_guests_await_data(void);

#endif
