/* This process's view of the node's shared memory. Once it is open, any thread may use it. */
#ifndef MEP_SHM_SEGMENT_H
#define MEP_SHM_SEGMENT_H

#include "transport/shm/layout.h"
#include <sys/types.h>

struct mep_segment {
    struct mep_directory *directory;
    char *rings;
    uint64_t rings_region;
    size_t directory_bytes, ring_bytes;
    int descriptor;
    unsigned endpoint_count;
    unsigned self, member_count;
    uint32_t *peers; /* by member, in rising order */
};

extern struct mep_segment mep_segment;

/* Takes over the file, which every member has and which was empty. Returns 0, or a negative errno
 * if this process cannot have even one endpoint there. Either way mep_segment_close undoes it. */
int mep_segment_attach(int file, const uint32_t peers[], unsigned member_count, uint32_t own_peer);
void mep_segment_close(void);

/* For how many endpoints the rings may be, if a limit leaves `room` bytes. At least 1. */
uint64_t mep_segment_afford(uint64_t room);

/* The next three are collective over the node. They make no progress, and end the job
 * on failure. */
void mep_segment_barrier(void);
/* Maps a new region. A barrier must follow before the next call. */
void *mep_segment_share(size_t bytes, uint64_t *region);
void mep_segment_open_rings(unsigned endpoint_count);

enum { MEP_PID_ENDED = -1 };

/* What this process's namespace calls another member, 0 if that is outside it, or MEP_PID_ENDED. */
pid_t mep_segment_pid(unsigned member);

static inline struct mep_member *mep_segment_self(void)
{
    return &mep_segment.directory->members[mep_segment.self];
}

static inline unsigned mep_segment_index(const struct mep_member *member)
{
    return (unsigned)(member - mep_segment.directory->members);
}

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

#endif
