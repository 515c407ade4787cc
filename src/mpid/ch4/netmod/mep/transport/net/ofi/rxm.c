#include "transport/net/ofi/rxm.h"

#include "transport/net/frame.h"
#include "transport/net/variables.h"
#include "util/resources.h"
#include <stdlib.h>

/* rxm has one pool of buffers for sends and one for receives, each of which grows by this many. */
enum { POOL_BUFFERS = 1024, HEADER_BYTES = 640 };
/* Each connection keeps some posted, unless all share one queue. That gives up rxm's flow control,
 * so it is only for jobs that would else pin too much. */
enum { POSTED_PER_PEER = 128, MOST_UNSHARED_PEERS = 256 };
enum { SHORT_SHARED_QUEUE = POOL_BUFFERS / 2, LONG_SHARED_QUEUE = 4096 };

static size_t number_in(const char *variable, size_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 0) : otherwise;
}

static size_t buffer_bytes(void)
{
    return HEADER_BYTES + number_in("FI_OFI_RXM_BUFFER_SIZE", MEP_FRAME_BYTES);
}

static size_t pinned_with(size_t posted)
{
    return (POOL_BUFFERS + mep_round_up(posted + 1, POOL_BUFFERS)) * buffer_bytes();
}

/* The other half of what the first pools leave is for registrations: see mep_registry_reserve. */
static bool fits(size_t posted)
{
    return posted < POOL_BUFFERS ||
           2 * pinned_with(posted) - pinned_with(0) <= mep_locked_memory_limit();
}

void mep_rxm_size_queues(size_t peers, bool has_rdma_port)
{
    mep_variable_prefer("FI_OFI_RXM_BUFFER_SIZE", "%d", MEP_FRAME_BYTES);
    if (getenv("FI_OFI_RXM_USE_SRX"))
        return;
    bool shares = has_rdma_port && (peers > MOST_UNSHARED_PEERS || !fits(peers * POSTED_PER_PEER));
    if (shares)
        mep_variable_prefer("FI_OFI_RXM_USE_SRX", "1");
    /* Over TCP it would else post 64 MiB for each port. */
    mep_variable_prefer("FI_OFI_RXM_MSG_RX_SIZE", "%d",
                        !shares                   ? POSTED_PER_PEER
                        : fits(LONG_SHARED_QUEUE) ? LONG_SHARED_QUEUE
                                                  : SHORT_SHARED_QUEUE);
}

void mep_rxm_describe_memory(struct mep_network *network)
{
    bool shares = number_in("FI_OFI_RXM_USE_SRX", 0);
    size_t posted =
        number_in("FI_OFI_RXM_MSG_RX_SIZE", shares ? LONG_SHARED_QUEUE : POSTED_PER_PEER);
    network->pinned_bytes = pinned_with(posted);
    network->pinned_peer_bytes = shares ? 0 : posted * buffer_bytes();
}
