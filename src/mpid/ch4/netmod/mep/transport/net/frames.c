#include "transport/net/frames.h"

#include "transport/net/port.h"
#include "transport/net/posted.h"
#include "util/trace.h"
#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* More than the endpoints that can share a port, since each may keep one in hand. */
    SEND_FRAMES = MEP_MAX_ENDPOINTS + 32,
    /* Long frames that queue behind peers that do not read would else touch them all. */
    MAX_BYTES_IN_FLIGHT = 4 * MEP_PEER_BYTES_IN_FLIGHT,
    /* What a frame counts for at least. */
    LEAST_FRAME_BYTES = MEP_PEER_BYTES_IN_FLIGHT / 64,
    SPARES_PER_PEER = 4,
    /* A spare may cost a registration, so it is not for a pool that is merely busy. */
    STUCK_NS = 200000,
};

/* What goes before a spare frame. */
struct spare {
    alignas(struct mep_net_transfer) struct mep_list link;
};

void mep_frames_start(struct mep_frames *frames, size_t frame_bytes)
{
    size_t stride = mep_round_up(sizeof(struct mep_net_transfer) + frame_bytes, MEP_LINE_BYTES);
    *frames = (struct mep_frames){.stride = stride,
                                  .bytes = (MEP_RECEIVE_FRAMES + SEND_FRAMES) * stride,
                                  .touched = MEP_RECEIVE_FRAMES,
                                  .left = SEND_FRAMES};
    frames->memory = mep_alloc_pages(frames->bytes);
    mep_list_init(&frames->spares);
}

void mep_frames_stop(struct mep_frames *frames)
{
    for (struct mep_list *node = frames->spares.next, *next; node != &frames->spares; node = next) {
        next = node->next;
        free(node);
    }
    munmap(frames->memory, frames->bytes);
}

struct mep_net_transfer *mep_frames_at(const struct mep_frames *frames, unsigned index)
{
    return (void *)(frames->memory + index * frames->stride);
}

static struct mep_net_transfer *take_spare(struct mep_frames *frames)
{
    struct spare *spare = mep_alloc(sizeof *spare + frames->stride);
    struct mep_net_transfer *frame = (void *)(spare + 1);
    mep_list_append(&frames->spares, &spare->link);
    *frame = (struct mep_net_transfer){.kind = MEP_SENT_FRAME, .is_spare = true};
    return frame;
}

struct mep_net_transfer *mep_frames_take(struct mep_frames *frames, unsigned peer_bytes)
{
    unsigned held = peer_bytes / LEAST_FRAME_BYTES;
    struct mep_net_transfer *frame = frames->free;
    if (held < frames->left && (frame || frames->bytes_in_flight < MAX_BYTES_IN_FLIGHT)) {
        if (frame) {
            frames->free = frame->next;
        } else {
            frame = mep_frames_at(frames, frames->touched++);
            frame->kind = MEP_SENT_FRAME;
        }
        frames->left--;
        return frame;
    }
    if (held >= SPARES_PER_PEER)
        return NULL;
    if (!frames->drained_ns)
        frames->drained_ns = mep_now_ns();
    return frames->is_stuck ? take_spare(frames) : NULL;
}

void mep_frames_return(struct mep_frames *frames, struct mep_net_transfer *frame)
{
    if (MEP_UNLIKELY(frame->is_spare)) {
        struct spare *spare = (struct spare *)(void *)frame - 1;
        mep_list_remove(&spare->link);
        free(spare);
        return;
    }
    mep_frames_push(&frames->free, frame);
    frames->left++;
    frames->drained_ns = 0;
    frames->is_stuck = false;
}

static unsigned weight_of(const struct mep_net_transfer *frame)
{
    return frame->bytes > LEAST_FRAME_BYTES ? frame->bytes : LEAST_FRAME_BYTES;
}

void mep_frames_note_sent(struct mep_frames *frames, struct mep_net_transfer *frame,
                          atomic_uint *peer_bytes)
{
    frames->bytes_in_flight += weight_of(frame);
    atomic_fetch_add_explicit(frame->pending = peer_bytes, weight_of(frame), memory_order_relaxed);
}

void mep_frames_note_ended(struct mep_frames *frames, struct mep_net_transfer *frame)
{
    frames->bytes_in_flight -= weight_of(frame);
    atomic_fetch_sub_explicit(frame->pending, weight_of(frame), memory_order_relaxed);
    mep_frames_return(frames, frame);
}

void mep_frames_note_poll(struct mep_frames *frames)
{
    if (frames->is_stuck || mep_now_ns() - frames->drained_ns <= STUCK_NS)
        return;
    frames->is_stuck = true;
    MEP_TRACE(MEP_TRACE_RETRY, "peers that do not read hold a port's frames, so others get spares");
}
