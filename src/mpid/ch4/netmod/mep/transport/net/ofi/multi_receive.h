/* Multi-receive buffers. The provider packs frames into one until it is nearly full, so a short
 * frame takes only its own length, and a burst from many peers finds room. A buffer is posted again
 * once the provider has released it and all its frames have been read. */
#ifndef MEP_OFI_MULTI_RECEIVE_H
#define MEP_OFI_MULTI_RECEIVE_H

#include "transport/net/driver.h"
#include <rdma/fi_endpoint.h>

enum { MEP_MULTI_BUFFERS = 4 };

/* Zeroed, it has no buffers. It belongs to a device. */
struct mep_multi_receive {
    struct fid_ep *ep;
    void *descriptor;
    struct mep_multi_buffer {
        struct fi_context2 context;
        struct iovec range;
        unsigned users; /* the provider, and each frame that is lent */
    } buffers[MEP_MULTI_BUFFERS];
    unsigned due; /* the set of those to be posted */
    struct mep_net_transfer *unlent;
    struct mep_net_transfer *all; /* linked by `next_piece` */
};

/* Before the endpoint is enabled. Returns whether it can have such buffers. */
bool mep_multi_receive_prepare(struct fid_ep *ep, const struct fi_info *offer,
                               const struct mep_network *network);
void mep_multi_receive_start(struct mep_multi_receive *multi, struct fid_ep *ep, void *descriptor,
                             char *memory, size_t bytes);
void mep_multi_receive_stop(struct mep_multi_receive *multi);

/* Posts the buffers that are due. Returns 0 or an error of libfabric's. */
int mep_multi_receive_post(struct mep_multi_receive *multi);

static inline bool mep_multi_receive_owns(const struct mep_multi_receive *multi,
                                          const void *context)
{
    return (uintptr_t)context - (uintptr_t)multi->buffers < sizeof multi->buffers;
}

/* For a completion with one of its contexts. Returns the frame that has arrived, or NULL if there
 * is none. That is lent until it is returned. */
struct mep_net_transfer *mep_multi_receive_complete(struct mep_multi_receive *multi,
                                                    const struct fi_cq_data_entry *entry);
void mep_multi_receive_return(struct mep_multi_receive *multi, struct mep_net_transfer *frame);

#endif
