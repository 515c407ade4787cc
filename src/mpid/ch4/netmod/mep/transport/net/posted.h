/* Which of a port's frames are to be posted for what arrives. The port's lock guards it.
 *
 * A driver fills them in turn, so long frames would pass through more memory than the cache holds.
 * Where a sender simply waits while none is posted, most are parked as long frames come in, until
 * short ones come in numbers. */
#ifndef MEP_NET_POSTED_H
#define MEP_NET_POSTED_H

#include "transport/net/driver.h"

enum { MEP_RECEIVE_FRAMES = 32, MEP_FRAMES_PER_ROUTE = 2, MEP_PARKED_FRAME_BYTES = 8 << 10 };

/* It starts zeroed but for `least`. */
struct mep_posted {
    struct mep_net_transfer *due, *parked;
    unsigned parked_count;
    unsigned least; /* that stay in use */
};

static inline void mep_frames_push(struct mep_net_transfer **stack, struct mep_net_transfer *frame)
{
    frame->next = *stack;
    *stack = frame;
}

static inline unsigned mep_posted_in_use(const struct mep_posted *posted)
{
    return MEP_RECEIVE_FRAMES - posted->parked_count;
}

/* Has this many in use, or all. */
static inline void mep_posted_unpark(struct mep_posted *posted, unsigned wanted)
{
    for (; posted->parked && mep_posted_in_use(posted) < wanted; posted->parked_count--) {
        struct mep_net_transfer *frame = posted->parked;
        posted->parked = frame->next;
        mep_frames_push(&posted->due, frame);
    }
}

/* A peer that stops in the middle of a frame holds it. */
static inline void mep_posted_add_route(struct mep_posted *posted)
{
    posted->least = mep_min(posted->least + MEP_FRAMES_PER_ROUTE, MEP_RECEIVE_FRAMES);
    mep_posted_unpark(posted, posted->least);
}

static inline void mep_posted_return(struct mep_posted *posted, struct mep_net_transfer *frame)
{
    bool parks =
        frame->bytes >= MEP_PARKED_FRAME_BYTES && mep_posted_in_use(posted) > posted->least;
    mep_frames_push(parks ? &posted->parked : &posted->due, frame);
    posted->parked_count += parks;
}

#endif
