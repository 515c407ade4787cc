/* The shared memory of one node: one sparse file, in which zeroes are a valid start for everything.
 *
 *     directory | region | region | ...
 *
 * One region holds the rings: for each member and each of its endpoints, an inbox and its lanes.
 * A ring takes memory only once a sender has reserved it. Anyone may write to an inbox; a sender
 * with much to say claims a lane, which is its alone. Memory so grows with the endpoints in use,
 * and not with the square of the ranks. The other regions hold boards and windows. */
#ifndef MEP_SHM_FORMAT_H
#define MEP_SHM_FORMAT_H

#include "engine/doorbell.h"
#include <stdalign.h>
#include <stdatomic.h>

enum {
    /* CPUs fetch lines in pairs, so words with different writers stand two lines apart. */
    MEP_APART_BYTES = 2 * MEP_LINE_BYTES,
    MEP_RING_BYTES = 256 << 10,
    /* A piece of 16 KiB after one line of headers. */
    MEP_RECORD_BYTES = (16 << 10) + MEP_LINE_BYTES,
    MEP_MAX_LANES = 16,
    MEP_MAX_MEMBERS = UINT16_MAX,
    MEP_MAX_GAPS = 200,
};

/* Starts on a cache line, so a packet of up to 56 bytes shares the line of its stamp. */
struct mep_ring_record {
    _Atomic uint32_t stamp; /* written last: see mep_ring_stamp */
    uint16_t bytes;
    uint16_t sender; /* a member */
    char packet[];
};

struct mep_ring {
    alignas(MEP_APART_BYTES) _Atomic uint64_t tail; /* bytes read so far */

    /* Only in an inbox. */
    alignas(MEP_APART_BYTES) _Atomic uint64_t head; /* bytes reserved so far */
    alignas(MEP_APART_BYTES) _Atomic uint32_t lanes_claimed;
    _Atomic uint64_t chunks; /* of the shared copy in progress: see direct.c */

    /* A record never wraps: one that starts near the end runs on into the extra room. */
    alignas(MEP_APART_BYTES) char lines[MEP_RING_BYTES + MEP_RECORD_BYTES];
};

/* A packet of this kind ends a sender's use of the inbox. Its tag is the lane that it moves to. */
enum { MEP_PACKET_LANE = 0 };

enum { MEP_PLACE_HAS_CPUS = 1, MEP_PLACE_KNOWN };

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
    alignas(MEP_APART_BYTES) struct mep_doorbell doorbell;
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
_Static_assert(sizeof(struct mep_member) == 2 * (size_t)MEP_APART_BYTES, "shared format");
_Static_assert(MEP_RECORD_BYTES <= UINT16_MAX, "a record's length has 16 bits");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics must work between processes");

#endif
