/* The memory of a port's frames, and who may have one to send. The port's lock guards it.
 *
 * A driver keeps a frame until its peer has taken it, so peers that do not read would come to hold
 * them all. Each peer therefore gets no more than are left for the others. If very many peers still
 * drain the pool, the rest get spare frames from the heap. */
#ifndef MEP_NET_FRAMES_H
#define MEP_NET_FRAMES_H

#include "transport/net/driver.h"

struct mep_frames {
    char *memory;
    size_t stride, bytes;
    unsigned touched; /* the rest have never been used */
    unsigned left;    /* to send, touched or not */
    unsigned bytes_in_flight;
    struct mep_net_transfer *free;
    uint64_t drained_ns; /* since when a sender has waited and no frame has come back; or 0 */
    bool is_stuck;       /* polls have found it so for long */
    struct mep_list spares;
};

void mep_frames_start(struct mep_frames *frames, size_t frame_bytes);
/* After the device has been closed. */
void mep_frames_stop(struct mep_frames *frames);

/* The first MEP_RECEIVE_FRAMES are for what arrives. */
struct mep_net_transfer *mep_frames_at(const struct mep_frames *frames, unsigned index);

/* For a peer with so many bytes in flight. Returns NULL if it has to wait. */
struct mep_net_transfer *mep_frames_take(struct mep_frames *frames, unsigned peer_bytes);
void mep_frames_return(struct mep_frames *frames, struct mep_net_transfer *frame);

/* The driver has kept a frame, which counts for its peer until it comes back. */
void mep_frames_note_sent(struct mep_frames *frames, struct mep_net_transfer *frame,
                          atomic_uint *peer_bytes);
void mep_frames_note_ended(struct mep_frames *frames, struct mep_net_transfer *frame);
/* After a poll, if `drained_ns` is set. */
void mep_frames_note_poll(struct mep_frames *frames);

#endif
