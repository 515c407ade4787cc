#include "p2p/handle.h"

#include "engine/endpoint.h"
#include "p2p/damage.h"
#include <stdlib.h>

enum { FIRST_ROOM = 64 };

/* A handle is the number of a slot plus one and, above that, how often the slot has been closed. */
struct mep_handle_slot {
    const struct mep_conn *conn; /* NULL if it is free */
    void *object;
    uint32_t closings;
    union {
        enum mep_handle_use use;
        uint32_t next_free;
    };
};

static void add_slot(struct mep_handles *handles)
{
    if (handles->count == handles->room) {
        handles->room = handles->room ? 2 * handles->room : FIRST_ROOM;
        handles->slots = mep_realloc(handles->slots, handles->room * sizeof *handles->slots);
    }
    handles->slots[handles->count] = (struct mep_handle_slot){0};
    handles->first_free = ++handles->count;
}

uint64_t mep_handle_open(struct mep_conn *conn, enum mep_handle_use use, void *object)
{
    struct mep_handles *handles = &conn->endpoint->handles;
    if (!handles->first_free)
        add_slot(handles);
    uint32_t number = handles->first_free;
    struct mep_handle_slot *slot = &handles->slots[number - 1];
    handles->first_free = slot->next_free;
    handles->open += use < MEP_HANDLE_PARTITIONED_SEND;
    *slot = (struct mep_handle_slot){conn, object, slot->closings, {use}};
    return (uint64_t)slot->closings << 32 | number;
}

void *mep_handle_follow(const struct mep_conn *conn, enum mep_handle_use use, uint64_t handle)
{
    const struct mep_handles *handles = &conn->endpoint->handles;
    uint32_t index = (uint32_t)handle - 1;
    const struct mep_handle_slot *slot = index < handles->count ? &handles->slots[index] : NULL;
    mep_require(conn,
                slot && slot->conn == conn && slot->use == use && slot->closings == handle >> 32,
                "it names no operation that is open to its sender");
    return slot->object;
}

void mep_handle_move(struct mep_conn *conn, uint64_t handle, void *object)
{
    struct mep_handle_slot *slot = &conn->endpoint->handles.slots[(uint32_t)handle - 1];
    MEP_ASSERT(slot->conn == conn);
    slot->object = object;
}

void mep_handle_close(struct mep_conn *conn, uint64_t handle)
{
    struct mep_handles *handles = &conn->endpoint->handles;
    struct mep_handle_slot *slot = &handles->slots[(uint32_t)handle - 1];
    MEP_ASSERT(slot->conn == conn && slot->closings == handle >> 32);
    handles->open -= slot->use < MEP_HANDLE_PARTITIONED_SEND;
    *slot =
        (struct mep_handle_slot){.closings = slot->closings + 1, .next_free = handles->first_free};
    handles->first_free = (uint32_t)handle;
}

void mep_handles_destroy(struct mep_handles *handles)
{
    free(handles->slots);
}
