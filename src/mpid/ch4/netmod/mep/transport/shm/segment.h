/* One rank's view of the node's shared memory. Once it is open, any thread may use it. */
#ifndef MEP_SHM_SEGMENT_H
#define MEP_SHM_SEGMENT_H

#include "transport/shm/format.h"
#include "util/assertion.h"
#include <sys/types.h>

struct mep_job;

struct mep_segment {
    struct mep_directory *directory;
    char *rings;
    uint64_t rings_region;
    size_t directory_bytes, ring_bytes;
    int descriptor;
    unsigned endpoint_count;
    unsigned self, member_count;
    uint32_t *peers; /* by member, in rising order */
    /* What this process knows of each member. */
    struct mep_neighbour {
        _Atomic pid_t pid;     /* once cma.c has probed it */
        _Atomic(char *) arena; /* once arena.c has mapped it */
    } * neighbours;
    uint64_t secret; /* cma.c: 0 unless published */
};

/* Takes over the file, which every member has and which was empty. Returns 0 and sets job->segment,
 * or a negative errno if this rank cannot have even one endpoint there. */
int mep_segment_attach(struct mep_job *job, int file, const uint32_t peers[],
                       unsigned member_count);
/* It does nothing if the job has none. */
void mep_segment_close(struct mep_job *job);

/* For how many endpoints the rings may be, if a limit leaves `room` bytes. At least 1. */
uint64_t mep_segment_afford(const struct mep_segment *segment, uint64_t room);

/* The next three are collective over the node. They make no progress, and end the job
 * on failure. */
void mep_segment_barrier(const struct mep_segment *segment);
/* Maps a new region. A barrier must follow before the next call. */
void *mep_segment_share(const struct mep_segment *segment, size_t bytes, uint64_t *region);
void mep_segment_open_rings(struct mep_segment *segment, unsigned endpoint_count);
/* Does the work of the last beforehand, with no barrier. One member `is_first`, and has returned
 * before any other gets the file. */
void mep_segment_open_rings_alone(struct mep_segment *segment, unsigned endpoint_count,
                                  bool is_first);

enum { MEP_PID_NONE = -1 };

/* What this process's namespace calls another member, 0 if that is outside it, or MEP_PID_NONE if
 * no other process is that member. */
pid_t mep_segment_pid(const struct mep_segment *segment, unsigned member);

static inline struct mep_member *mep_segment_self(const struct mep_segment *segment)
{
    return &segment->directory->members[segment->self];
}

/* Returns -1 for a peer on another node, or if `segment` is NULL. */
int mep_segment_member(const struct mep_segment *segment, uint32_t peer);

/* An inbox must not be touched before it is open. Opening it ends the job if memory is lacking. */
struct mep_ring *mep_segment_open_inbox(const struct mep_segment *segment, unsigned member,
                                        unsigned endpoint);
struct mep_ring *mep_segment_inbox(const struct mep_segment *segment, unsigned member,
                                   unsigned endpoint);

static inline bool mep_segment_inbox_is_open(const struct mep_segment *segment, unsigned member,
                                             unsigned endpoint)
{
    _Atomic uint64_t *open = &segment->directory->members[member].open_inboxes;
    return atomic_load_explicit(open, memory_order_acquire) >> endpoint & 1;
}

/* Returns a lane of the inbox for the caller alone, or -1 if lanes or memory are short. */
int mep_segment_claim_lane(const struct mep_segment *segment, struct mep_ring *inbox);
/* For its reader, which has read all of it. It keeps its memory. */
void mep_segment_free_lane(struct mep_ring *inbox, unsigned lane);
struct mep_ring *mep_segment_lane(const struct mep_segment *segment, struct mep_ring *inbox,
                                  unsigned lane);

/* Reserves this rank's cells. Returns false if memory is short. */
bool mep_segment_open_cells(const struct mep_segment *segment, unsigned endpoint);
/* Cells are numbered through all members. */
struct mep_cell *mep_segment_cell(const struct mep_segment *segment, unsigned endpoint,
                                  uint32_t cell);

#endif
