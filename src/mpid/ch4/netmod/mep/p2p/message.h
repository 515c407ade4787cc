/* A message that arrived before its receive. The endpoint's lock guards it.
 *
 * Whatever arrives is kept, since the receiver may be waiting for the last of it. credit.h is what
 * bounds the data. */
#ifndef MEP_P2P_MESSAGE_H
#define MEP_P2P_MESSAGE_H

#include "engine/endpoint.h"

/* Every message has room for this much data, so an RTS may bring it along without credit. */
enum { MEP_ENVELOPE_ROOM = 64 };

/* How to get the data of a rendezvous: see struct mep_control. */
struct mep_rts {
    uint64_t sender_op, address, ticket;
    struct mep_op **taker; /* if the data is being fetched already: where its receive is to wait */
};

struct mep_message {
    struct mep_entry entry;
    struct mep_conn *conn;
    size_t total;
    size_t room, held;  /* bytes of `data`, and how many have arrived */
    struct mep_rts rts; /* its sender_op is 0 if the message is eager */
    uint64_t stamp;     /* 0 if it has none */
    struct mep_moved_rts
        *moved; /* while it is in the queue of another endpoint than its connection's */
    uint16_t error_bits;
    char data[];
};

/* Queues a message with room for `room` bytes of data, of which it has none yet. The key is as it
 * arrived. */
struct mep_message *mep_message_keep(struct mep_conn *conn, struct mep_key key, uint16_t error_bits,
                                     size_t total, size_t room);

/* For mep_describe_memory. It takes no lock, since the job is ending. */
void mep_message_describe(const struct mep_job *job, char *text, size_t room);

/* For a message that has left the queue. */
void mep_message_free(struct mep_message *message);

/* Makes a whole message that of another endpoint's connection. The caller holds both locks. */
void mep_message_move(struct mep_message *message, struct mep_conn *conn);

/* The message in that endpoint's queue with that RTS, or NULL. */
struct mep_message *mep_message_find_rts(struct mep_endpoint *endpoint, const struct mep_conn *conn,
                                         uint64_t sender_op);

/* Frees the queued messages of the contexts that nobody can receive on. Returns how many stay. */
size_t mep_message_drop_if(struct mep_endpoint *endpoint, bool (*is_past)(uint32_t context));
void mep_message_drop_all(struct mep_endpoint *endpoint);

static inline void mep_message_fill(struct mep_message *message, const void *data, size_t bytes)
{
    mep_copy(message->data + message->held, data, bytes);
    message->held += bytes;
}

/* The oldest message that a receive with this key would match, or NULL. */
MEP_INLINE struct mep_message *mep_message_find(struct mep_endpoint *endpoint, struct mep_key key)
{
    struct mep_entry *entry = mep_queue_find_message(&endpoint->unexpected, key);
    return entry ? MEP_CONTAINER(entry, struct mep_message, entry) : NULL;
}

/* Takes it from the queue, so that no other receive can match it. */
MEP_INLINE void mep_message_claim(struct mep_endpoint *endpoint, struct mep_message *message)
{
    mep_queue_remove(&endpoint->unexpected, &message->entry);
}

#endif
