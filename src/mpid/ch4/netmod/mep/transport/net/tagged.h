/* A port's receives for tagged frames. The port's lock guards them.
 *
 * Over a stream a long eager message is one frame, whose tag is a digest of its headers. A receiver
 * that foresees those preposts the user's buffer for just that tag: see prepost.c. Any other such
 * frame goes to the catch-all of its connection's group, and is copied from there.
 *
 * The driver takes the oldest receive that fits, so a preposted frame cancels its group's
 * catch-all. That is posted again some polls later, by when the frame has mostly come. */
#ifndef MEP_NET_TAGGED_H
#define MEP_NET_TAGGED_H

#include "transport/net/driver.h"

/* Zeroed, it has no receives. */
struct mep_tagged {
    const struct mep_driver *driver;
    void *device;
    char *catch_alls;
    unsigned due, posted; /* sets of groups */
    uint8_t polls_withheld[MEP_FRAME_GROUPS];
    struct mep_net_transfer *preposted; /* all that the driver holds */
};

/* The tag of a frame with an EAGER packet. Their lengths and error bits do not count. */
uint64_t mep_frame_tag(const struct mep_frame *frame, struct mep_key key);

void mep_tagged_start(struct mep_tagged *tagged, const struct mep_driver *driver, void *device);
/* After the device has been closed. */
void mep_tagged_stop(struct mep_tagged *tagged);

/* Posts the catch-alls that are due. A poll leaves out those that are still withheld. Returns the
 * driver's result. */
int mep_tagged_post(struct mep_tagged *tagged, bool is_poll);
/* Returns the driver's result. */
int mep_tagged_prepost(struct mep_tagged *tagged, struct mep_net_transfer *frame);
/* For a transfer with a frame's tag that the driver has given back. Returns false if that was a
 * cancelled catch-all, and nothing more is to be done. */
bool mep_tagged_collect(struct mep_tagged *tagged, struct mep_net_transfer *frame);
/* For a catch-all that has been read. */
void mep_tagged_return(struct mep_tagged *tagged, const struct mep_net_transfer *frame);

static inline bool mep_is_tagged_receive(const struct mep_net_transfer *transfer)
{
    return transfer->kind == MEP_PREPOSTED_FRAME ||
           (transfer->kind == MEP_POSTED_FRAME && transfer->tag);
}

#endif
