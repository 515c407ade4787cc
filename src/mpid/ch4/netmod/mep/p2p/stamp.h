/* The time at which a message was sent, by which spread.h restores the order of messages that took
 * different endpoints. A counter would do as well, but all threads would write its line.
 *
 * A stamp takes no room. Its low bits stand in the header's `source`, as a negative number. The
 * rest, and the real source, are announced whenever they change. The caller holds the lock. */
#ifndef MEP_P2P_STAMP_H
#define MEP_P2P_STAMP_H

#include "engine/endpoint.h"

#define MEP_LEAST_STAMP (UINT64_C(1) << 40)

/* Whether two readings of the clock, one after the other, always differ. */
bool mep_stamps_are_distinct(void);

/* Stamps the key of the message that is sent next. */
void mep_stamp_put(struct mep_conn *conn, struct mep_key *key);

void mep_stamp_announced(struct mep_conn *conn, const struct mep_control *packet);

/* Of a key that has just arrived: its stamp or 0, and what it was before. */
MEP_INLINE uint64_t mep_stamp_of(const struct mep_conn *conn, struct mep_key key)
{
    return key.source < 0 ? conn->stamps.high_in | (key.source & INT32_MAX) : 0;
}

MEP_INLINE struct mep_key mep_stamp_remove(const struct mep_conn *conn, struct mep_key key)
{
    if (MEP_UNLIKELY(key.source < 0))
        key.source = conn->stamps.source_in;
    return key;
}

#endif
