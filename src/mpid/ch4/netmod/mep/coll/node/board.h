/* What the ranks of one node share for the collectives of one communicator: a board each.
 *
 * Only its owner writes to a board, and any member reads it. A collective runs in phases, which all
 * members number alike. In a phase a member puts up posts, one for each piece of its data. Zeroes
 * are a valid start, and a board's phases go on rising when it serves another communicator. */
#ifndef MEP_NODE_BOARD_H
#define MEP_NODE_BOARD_H

#include "transport/shm/format.h"

enum {
    MEP_POSTS = 8,
    MEP_TINY_BYTES = 32,
    MEP_PIECE_BYTES = 32 << 10,
    /* Beyond this, a piece has less than a line for each. */
    MEP_MAX_BOARDS = MEP_PIECE_BYTES / MEP_LINE_BYTES,
};

struct mep_post {
    alignas(MEP_APART_BYTES) _Atomic uint64_t phase; /* written last */
    _Atomic uint32_t piece;                          /* and this before it */
    uint32_t offset;                                 /* of the data, from this post */
    /* With these two, readers find out if the ranks disagree about the call. */
    uint64_t total;
    uint64_t form;
    /* Readers poll this line, so it takes only data that can be written in one go with it. */
    char tiny[MEP_TINY_BYTES];
    char small[3 * MEP_LINE_BYTES];
};

struct mep_board {
    /* The owner has left the phases before this one, and needs no piece before this one. */
    alignas(MEP_APART_BYTES) _Atomic uint64_t phase;
    _Atomic uint32_t piece;

    /* Set by a member that sleeps until the owner posts or passes: the MEP_BELL_ bits to ring. */
    alignas(MEP_APART_BYTES) _Atomic uint8_t wants_ring;

    struct mep_post posts[MEP_POSTS];
    struct mep_gauge gauge; /* the last member sets it, and the first reads it */
    alignas(4096) char pieces[MEP_POSTS][MEP_PIECE_BYTES];
};

MEP_INLINE char *mep_board_room(struct mep_board *board, unsigned place, size_t bytes)
{
    struct mep_post *post = &board->posts[place];
    if (bytes <= sizeof post->tiny)
        return post->tiny;
    return bytes <= sizeof post->small ? post->small : board->pieces[place];
}

_Static_assert(sizeof(struct mep_post) == 256, "shared format");
_Static_assert(sizeof(struct mep_board) == 4096 + MEP_POSTS * MEP_PIECE_BYTES, "shared format");

#endif
