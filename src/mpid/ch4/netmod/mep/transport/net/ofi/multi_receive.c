#include "transport/net/ofi/multi_receive.h"

#include "util/assertion.h"
#include <stdlib.h>
#include <string.h>

bool mep_multi_receive_prepare(struct fid_ep *ep, const struct fi_info *offer,
                               const struct mep_network *network)
{
    size_t least = 0;
    /* Before libfabric 2, rxm releases a buffer while earlier frames may still be on their way into
     * it: over sockets, or if they are longer than its own buffers, whose length this default is.
     */
    if (!(offer->caps & FI_MULTI_RECV) || network->uses_sockets ||
        (strstr(offer->fabric_attr->prov_name, "ofi_rxm") &&
         (fi_getopt(&ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least,
                    &(size_t){sizeof least}) ||
          least < network->frame_bytes)))
        return false;
    least = network->frame_bytes;
    return !fi_setopt(&ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least, sizeof least);
}

void mep_multi_receive_start(struct mep_multi_receive *multi, struct fid_ep *ep, void *descriptor,
                             char *memory, size_t bytes)
{
    size_t each = bytes / MEP_MULTI_BUFFERS / MEP_LINE_BYTES * MEP_LINE_BYTES;
    *multi = (struct mep_multi_receive){
        .ep = ep, .descriptor = descriptor, .due = (1U << MEP_MULTI_BUFFERS) - 1};
    for (unsigned i = 0; i < MEP_MULTI_BUFFERS; i++)
        multi->buffers[i].range = (struct iovec){memory + i * each, each};
}

void mep_multi_receive_stop(struct mep_multi_receive *multi)
{
    for (struct mep_net_transfer *frame = multi->all, *next; frame; frame = next) {
        next = frame->next_piece;
        free(frame);
    }
}

int mep_multi_receive_post(struct mep_multi_receive *multi)
{
    for (; multi->due; multi->due &= multi->due - 1) {
        struct mep_multi_buffer *buffer = &multi->buffers[__builtin_ctz(multi->due)];
        struct fi_msg message = {.msg_iov = &buffer->range,
                                 .desc = &multi->descriptor,
                                 .iov_count = 1,
                                 .addr = FI_ADDR_UNSPEC,
                                 .context = buffer};
        int error = (int)fi_recvmsg(multi->ep, &message, FI_MULTI_RECV | FI_COMPLETION);
        if (error)
            return error;
        buffer->users = 1;
    }
    return 0;
}

static void release(struct mep_multi_receive *multi, struct mep_multi_buffer *buffer)
{
    MEP_ASSERT(buffer->users);
    if (!--buffer->users)
        multi->due |= 1U << (buffer - multi->buffers);
}

static struct mep_net_transfer *lend(struct mep_multi_receive *multi)
{
    struct mep_net_transfer *frame = multi->unlent;
    if (MEP_LIKELY(frame)) {
        multi->unlent = frame->next;
        return frame;
    }
    frame = mep_alloc(sizeof *frame);
    *frame = (struct mep_net_transfer){.kind = MEP_POSTED_FRAME, .next_piece = multi->all};
    return multi->all = frame;
}

struct mep_net_transfer *mep_multi_receive_complete(struct mep_multi_receive *multi,
                                                    const struct fi_cq_data_entry *entry)
{
    struct mep_multi_buffer *buffer = entry->op_context;
    struct mep_net_transfer *frame = entry->flags & FI_RECV && entry->len ? lend(multi) : NULL;
    if (frame) {
        frame->owner = buffer;
        frame->data = entry->buf;
        frame->bytes = entry->len;
        buffer->users++;
    }
    if (entry->flags & FI_MULTI_RECV)
        release(multi, buffer);
    return frame;
}

void mep_multi_receive_return(struct mep_multi_receive *multi, struct mep_net_transfer *frame)
{
    release(multi, frame->owner);
    frame->next = multi->unlent;
    multi->unlent = frame;
}
