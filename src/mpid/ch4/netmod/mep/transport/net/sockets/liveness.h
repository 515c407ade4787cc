/* The one check that a peer lives: TCP probes of a socket of its, which its kernel answers however
 * long it computes. The caller takes the steps, and judges how much silence is too much. */
#ifndef MEP_SOCKETS_LIVENESS_H
#define MEP_SOCKETS_LIVENESS_H

#include "transport/net/nic/nic.h"

enum { MEP_LIVENESS_STEP_NS = 50000000 };

/* It starts zeroed, and is so again after an answer. */
struct mep_liveness {
    int probe; /* a descriptor plus one */
    int error; /* of the last probe */
    uint64_t probed_ns, stepped_ns;
    uint64_t silent_ns; /* how long we have waited for an answer */
};

/* Returns 0 if the peer has answered, or else a negative errno: -ETIMEDOUT for mere silence. Unless
 * the socket `listens`, a refusal is an answer. */
int mep_liveness_step(struct mep_liveness *check, const union mep_ip *from, const union mep_ip *to,
                      bool listens, uint64_t now);
/* The step for a peer that has no socket. */
void mep_liveness_count_silence(struct mep_liveness *check, uint64_t now);
void mep_liveness_reset(struct mep_liveness *check);

#endif
