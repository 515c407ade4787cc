/* This process's view of the node's shared memory. Once it is open, any thread may use it. */
#ifndef MEP_SHM_SEGMENT_H
#define MEP_SHM_SEGMENT_H

#include "shm/layout.h"
#include "util/message.h"

struct mep_segment {
    struct mep_directory *directory;
    size_t bytes, directory_bytes, ring_bytes;
    int descriptor;
    unsigned endpoint_count;
    unsigned self, member_count;
    uint32_t *peers; /* by member, in rising order */
};

extern struct mep_segment mep_segment;

/* Every member calls this with the same `token`, which no other job has, and they pass a barrier
 * before the first use. Returns 0 or a negative errno. */
int mep_segment_open(uint64_t token, const uint32_t peers[], unsigned member_count, unsigned self,
                     unsigned endpoint_count, struct mep_problem *problem);
void mep_segment_close(void);

/* Returns -1 for a peer on another node. */
int mep_segment_member(uint32_t peer);

/* An inbox must not be touched before it is open. Opening it ends the job if memory is lacking. */
struct mep_ring *mep_segment_open_inbox(unsigned member, unsigned endpoint);
struct mep_ring *mep_segment_inbox(unsigned member, unsigned endpoint);

static inline bool mep_segment_inbox_is_open(unsigned member, unsigned endpoint)
{
    _Atomic uint64_t *open = &mep_segment.directory->members[member].open_inboxes;
    return atomic_load_explicit(open, memory_order_acquire) >> endpoint & 1;
}

/* Returns a lane of the inbox for the caller alone, or -1 if lanes or memory are short. */
int mep_segment_claim_lane(struct mep_ring *inbox);
struct mep_ring *mep_segment_lane(struct mep_ring *inbox, unsigned lane);

/* Returns the offset of a new region of whole pages. */
uint64_t mep_segment_pick_region(size_t bytes);
/* Maps a region and reserves the caller's part of it. Returns NULL if memory is short. */
void *mep_segment_map_region(uint64_t region, size_t bytes, size_t own_offset, size_t own_bytes);
/* Gives back the memory of a region, or of a part. */
void mep_segment_release(uint64_t offset, size_t bytes);

#endif
