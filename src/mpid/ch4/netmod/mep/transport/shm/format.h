/* The shared memory of one node: one sparse file, in which zeroes are a valid start for everything.
 *
 *     directory | region | region | ...
 *
 * One region holds the rings: for each member and each of its endpoints, an inbox, its lanes and
 * a ring's worth of cells. A ring takes memory only once a sender has reserved it. Anyone may write
 * to an inbox; a sender with much to say claims a lane, its alone until recalled. Memory so grows
 * with the endpoints in use, and not with the square of the ranks. The other regions hold boards
 * and windows. */
#ifndef MEP_SHM_FORMAT_H
#define MEP_SHM_FORMAT_H

#include "engine/doorbell.h"
#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* CPUs fetch lines in pairs, so words with different writers stand two lines apart. */
    MEP_APART_BYTES = 2 * MEP_LINE_BYTES,
    MEP_RING_BYTES = 256 << 10,
    /* A piece of 32 KiB after one line of headers. */
    MEP_RECORD_BYTES = (32 << 10) + MEP_LINE_BYTES,
    /* The longest record of a lane that its reader scrubs: see ring.h. */
    MEP_SCRUBBED_BYTES = 16 * MEP_LINE_BYTES,
    MEP_GAUGE_LINES = 3,
    MEP_MAX_LANES = 16,
    MEP_CELLS = 8, /* that each endpoint brings: see cell.c */
    MEP_MAX_MEMBERS = UINT16_MAX,
    MEP_MAX_GAPS = 200,
    MEP_MAILBOX_BYTES = (32 << 10) + 112,
};

/* Starts on a cache line, so a packet of up to 56 bytes shares the line of its stamp. */
struct mep_ring_record {
    _Atomic uint32_t stamp; /* written last: see mep_ring_stamp */
    uint16_t bytes;
    uint16_t sender; /* a member */
    char packet[];
};

/* See gauge.h. It lies within one page. */
struct mep_gauge {
    alignas(MEP_APART_BYTES) _Atomic bool says_far; /* in a lane, for its writer */
    struct mep_gauge_line {
        alignas(MEP_APART_BYTES) _Atomic uint32_t words[MEP_LINE_BYTES / sizeof(uint32_t)];
        alignas(MEP_APART_BYTES) char beyond_prefetching[MEP_APART_BYTES];
    } cached[MEP_GAUGE_LINES], streamed[MEP_GAUGE_LINES];
};

struct mep_ring {
    alignas(MEP_APART_BYTES) _Atomic uint64_t tail; /* bytes read so far */

    /* Only in an inbox. */
    alignas(MEP_APART_BYTES) _Atomic uint64_t head;          /* bytes reserved so far */
    alignas(MEP_APART_BYTES) _Atomic uint32_t claimed_lanes; /* a bit for each */
    _Atomic uint64_t chunks; /* of the shared copy in progress: see direct.c */

    struct mep_gauge gauge; /* only in a lane */

    /* A record never wraps: one that starts near the end runs on into the extra room. */
    alignas(MEP_APART_BYTES) char lines[MEP_RING_BYTES + MEP_RECORD_BYTES];
};

/* Its packet, padded to 8 bytes, ends with a line. Data of whole lines so starts with one, whatever
 * its header, and is copied a tenth faster. */
struct mep_cell {
    alignas(MEP_APART_BYTES) char lines[MEP_RECORD_BYTES];
};

/* A packet of this kind has a notice as its context. Its tag is the lane or the cell. */
enum { MEP_PACKET_NOTICE = 0 };

enum mep_shm_notice {
    MEP_LANE_ENTERED,   /* a sender's last packet in the inbox */
    MEP_LANE_LEFT,      /* and its last in the lane */
    MEP_LANE_RECALLED,  /* the receiver asks for that */
    MEP_LANE_GAUGE_SET, /* the lane's gauge can be read */
    MEP_CELL_FILLED,    /* with a packet, whose length is the source */
    MEP_CELL_RETURNED,
    MEP_INBOX_UNMAPPED, /* by its sender, so its pages can move */
};

enum { MEP_PLACE_HAS_CPUS = 1, MEP_PLACE_KNOWN };

enum mep_mailbox_state {
    MEP_MAILBOX_FREE,
    MEP_MAILBOX_TAKEN, /* by a sender */
    MEP_MAILBOX_POSTED,
    MEP_MAILBOX_CLAIMED, /* by its owner */
    MEP_MAILBOX_DONE,
};

/* See rma/mailbox.h. A piece of one word shares the line of the state. */
struct mep_mailbox {
    alignas(MEP_APART_BYTES) _Atomic uint32_t state;
    uint16_t sender; /* a member */
    /* Of the pieces, which their results follow. If that is 0, there is one, whose place is an
     * address, and whose data lies at `address` in the sender. */
    uint16_t bytes;
    uint64_t address; /* or else of the window */
    char contents[MEP_MAILBOX_BYTES];
};

static inline bool mep_mailbox_is_posted(const struct mep_mailbox *mailbox)
{
    return atomic_load_explicit(&mailbox->state, memory_order_relaxed) == MEP_MAILBOX_POSTED;
}

struct mep_member {
    alignas(MEP_APART_BYTES) _Atomic uint64_t open_inboxes; /* a bit per endpoint */
    /* Reading `secret` from this address shows that CMA works. It is 0 if the member wants none. */
    uint64_t secret;
    uint64_t secret_address;
    /* Its arena, if it has one. The size is written last. */
    int64_t arena_descriptor;
    uint64_t arena_device, arena_inode;
    uint64_t arena_address;
    _Atomic uint64_t arena_bytes;
    _Atomic uint32_t has_attached_device; /* memory to a dynamic window, ever */
    _Atomic uint32_t detachments;         /* from all its dynamic windows */
    /* coll/places.c: the first and last CPU that it is bound to, and what those lie in. */
    _Atomic uint32_t place_stage;
    uint16_t cpus[2];
    int32_t place[3];
    alignas(MEP_APART_BYTES) char note[256]; /* see boot/bootstrap.h */
    alignas(MEP_APART_BYTES) struct mep_doorbell doorbell;
    struct mep_mailbox mailbox;
};

/* Which offsets after the directory are free: the gaps, in no order, and all from `bytes` on. */
struct mep_regions {
    _Atomic uint32_t locked;
    uint32_t gap_count;
    uint64_t bytes;
    struct mep_gap {
        uint64_t offset, bytes;
    } gaps[MEP_MAX_GAPS];
};

struct mep_directory {
    _Atomic uint32_t attached;
    _Atomic uint32_t arrivals;   /* at all barriers so far */
    _Atomic uint32_t notices;    /* see util/notice.h */
    _Atomic uint32_t is_placing; /* a member is loading the topology */
    uint64_t announced_region;   /* by the first member, before a barrier */
    struct mep_regions regions;
    struct mep_member members[];
};

_Static_assert(sizeof(struct mep_ring_record) == 8, "shared format");
_Static_assert(sizeof(struct mep_member) == 261 * (size_t)MEP_APART_BYTES, "shared format");
_Static_assert(MEP_CELLS * sizeof(struct mep_cell) <= sizeof(struct mep_ring), "shared format");
_Static_assert(MEP_MAX_LANES < 32, "a word has a bit for each lane");
_Static_assert(MEP_RECORD_BYTES <= UINT16_MAX, "a record's length has 16 bits");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics must work between processes");

#endif
