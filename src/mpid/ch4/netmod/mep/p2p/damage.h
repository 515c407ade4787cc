/* What arrives is checked before it is trusted. A packet that breaks the protocol ends the job: it
 * came from a peer with the job's key, so a message may have been lost with it. */
#ifndef MEP_P2P_DAMAGE_H
#define MEP_P2P_DAMAGE_H

#include "transport/transport.h"

/* `fault` completes "a damaged packet came from rank 3: ". */
_Noreturn void mep_damage_report(const struct mep_conn *conn, const char *fault)
    __attribute__((cold));

MEP_INLINE void mep_require(const struct mep_conn *conn, bool condition, const char *fault)
{
    if (MEP_UNLIKELY(!condition))
        mep_damage_report(conn, fault);
}

/* Whether a part lies within a whole of `room` bytes, whatever the three numbers are. */
static inline bool mep_lies_within(uint64_t offset, uint64_t bytes, uint64_t room)
{
    return offset <= room && bytes <= room - offset;
}

#endif
