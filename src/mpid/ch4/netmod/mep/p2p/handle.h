/* The numbers by which a peer names our operations, so that no address of ours comes back from the
 * wire. A handle is good for one connection and one use, until it is closed, and is never 0.
 *
 * Each endpoint has a table, which starts zeroed and which its lock guards. */
#ifndef MEP_P2P_HANDLE_H
#define MEP_P2P_HANDLE_H

#include "transport/transport.h"

enum mep_handle_use {
    MEP_HANDLE_SEND = 1,
    MEP_HANDLE_RECEIVE,
    /* These stay open while nothing is under way. */
    MEP_HANDLE_PARTITIONED_SEND,
    MEP_HANDLE_PARTITIONED_RECEIVE,
};

struct mep_handles {
    struct mep_handle_slot *slots;
    uint32_t count, room;
    uint32_t open;       /* of operations that are under way */
    uint32_t first_free; /* plus one */
};

uint64_t mep_handle_open(struct mep_conn *conn, enum mep_handle_use use, void *object);
/* Returns the object, or reports a damaged packet. */
void *mep_handle_follow(const struct mep_conn *conn, enum mep_handle_use use, uint64_t handle);
/* Has an open handle name another object. */
void mep_handle_move(struct mep_conn *conn, uint64_t handle, void *object);
void mep_handle_close(struct mep_conn *conn, uint64_t handle);

void mep_handles_destroy(struct mep_handles *handles);

#endif
