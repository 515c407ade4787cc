/* What ranks exchange for a window, and what those of one node share.
 *
 * An RMA packet is a struct mep_header and then pieces. Its context is the window, its source the
 * sender's rank in that, and its error_bits are the flags below. A piece needs no other to make
 * sense, so a target serves each as it arrives and keeps nothing of it.
 *
 * The tag is a mark: how many bytes the origin has sent to this target and asked of it, modulo
 * 2^32. An answer repeats it, and so confirms all that came before. */
#ifndef MEP_RMA_FORMAT_H
#define MEP_RMA_FORMAT_H

#include "memory/gpu/ipc.h"
#include "transport/net/frame.h"
#include "transport/shm/format.h"

enum mep_lock_kind { MEP_UNLOCKED, MEP_LOCK_SHARED, MEP_LOCK_EXCLUSIVE, MEP_LOCK_ALL };

enum {
    /* Before the pieces: a kind of lock. */
    MEP_RMA_LOCK_MASK = 3,
    /* After them. */
    MEP_RMA_UNLOCK = 1 << 2,
    MEP_RMA_COMPLETE = 1 << 3,
    MEP_RMA_ASK = 1 << 4,
    /* These come alone, and without pieces. */
    MEP_RMA_ANSWER = 1 << 5, /* with what the pieces have fetched, one after the other */
    MEP_RMA_POST = 1 << 6,
    MEP_RMA_INQUIRY = 1 << 7,
    MEP_RMA_CARD = 1 << 8, /* with a struct mep_window_card */
};

enum mep_action {
    MEP_CHECK, /* only that the memory is there */
    MEP_PUT,
    MEP_GET,
    /* The rest are atomic. */
    MEP_READ,
    MEP_REPLACE,
    MEP_COMBINE,
    MEP_ADD,  /* the same, for the sum of one integer */
    MEP_SWAP, /* its operand is the new value and then the expected one */
};

/* Part of one operation. Its runs follow, and then its operand, padded to 8 bytes. */
struct mep_piece {
    uint8_t action;
    uint8_t fetches;
    uint16_t run_count; /* 0 if the data has no gaps */
    uint32_t bytes;
    int32_t op, type; /* MPI's predefined handles, for COMBINE and ADD */
    int64_t place;    /* in bytes from the window's start */
};

struct mep_piece_run {
    int64_t start, stride; /* from the piece's place */
    uint32_t block_bytes, blocks;
};

/* What an origin may have sent and asked for that is not answered yet, besides one packet. */
enum { MEP_RMA_UNANSWERED_BYTES = 1 << 20, MEP_RMA_UNGRANTED_BYTES = 64 << 10 };

/* What a rank tells an origin that asks about its part of a window. */
struct mep_window_card {
    uint64_t bytes;
    int32_t unit;
    uint32_t is_registered;
    uint64_t address, key; /* for the NIC */
    struct mep_rkey rkey;
};

/* What a rank shows its node. It starts zeroed. */
struct mep_rma_seat {
    /* See lock.h. */
    alignas(MEP_APART_BYTES) _Atomic uint64_t tickets;
    _Atomic uint64_t releases;
    _Atomic uint32_t holders;
    _Atomic uint8_t wants_ring;

    alignas(MEP_APART_BYTES) _Atomic uint32_t completions; /* calls of MPI_Win_complete, ever */

    /* These never change. */
    alignas(MEP_APART_BYTES) uint64_t bytes;
    /* Of its part in its process, or in the memory that the node has mapped. Of its list, if the
     * window is dynamic. */
    uint64_t address;
    int32_t unit, rank;
    uint32_t member; /* of the segment */
    uint32_t is_on_device;
    struct mep_ipc_handle device;
};

_Static_assert(sizeof(struct mep_piece) == 24 && sizeof(struct mep_piece_run) == 24, "wire format");
_Static_assert(sizeof(struct mep_window_card) == 160, "wire format");
_Static_assert(sizeof(struct mep_rma_seat) == 3 * (size_t)MEP_APART_BYTES, "shared format");

#endif
