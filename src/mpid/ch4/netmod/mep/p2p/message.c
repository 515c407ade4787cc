#include "p2p/message.h"

#include "p2p/stamp.h"
#include <stdio.h>
#include <stdlib.h>

/* Short messages are recycled, because malloc would cost more than the rest of their way. */
enum { MAX_SPARES = 1024 };

static struct mep_message *take_spare(struct mep_endpoint *endpoint)
{
    struct mep_message *message = endpoint->spare_messages;
    endpoint->spare_messages = (struct mep_message *)(void *)message->entry.link.next;
    endpoint->spare_count--;
    return message;
}

static struct mep_message *allocate(const struct mep_conn *conn, size_t room)
{
    /* Spares live long and may change threads, so they get lines of their own. */
    size_t bytes = sizeof(struct mep_message) + room;
    bool is_spare = room == MEP_ENVELOPE_ROOM && conn->endpoint->held_bytes < MAX_SPARES * bytes;
    struct mep_message *message =
        is_spare ? aligned_alloc(MEP_LINE_BYTES, mep_round_up(bytes, MEP_LINE_BYTES))
                 : malloc(bytes);
    if (!message)
        mep_out_of_memory(bytes);
    conn->endpoint->last_held_peer = conn->peer;
    return message;
}

void mep_message_describe(const struct mep_job *job, char *text, size_t room)
{
    const struct mep_endpoint *fullest = NULL;
    size_t held = 0;
    for (unsigned i = 0; i < job->endpoint_count && job->endpoints[i]; i++) {
        held += job->endpoints[i]->held_bytes;
        if (!fullest || job->endpoints[i]->held_bytes > fullest->held_bytes)
            fullest = job->endpoints[i];
    }
    if (held >> 20)
        snprintf(text, room,
                 ", with %zu MiB of messages that have not been received, lately from rank %u; "
                 "receive them sooner, or lower MEP_UNRECEIVED_LIMIT",
                 held >> 20, fullest->last_held_peer);
}

struct mep_message *mep_message_keep(struct mep_conn *conn, struct mep_key key, uint16_t error_bits,
                                     size_t total, size_t room)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    room = room < MEP_ENVELOPE_ROOM ? MEP_ENVELOPE_ROOM : room;
    struct mep_message *message = room == MEP_ENVELOPE_ROOM && endpoint->spare_count
                                      ? take_spare(endpoint)
                                      : allocate(conn, room);
    message->entry.key = mep_stamp_remove(conn, key);
    message->stamp = mep_stamp_of(conn, key);
    message->moved = NULL;
    message->conn = conn;
    message->total = total;
    message->room = room;
    message->held = 0;
    message->rts.sender_op = 0;
    message->error_bits = error_bits;
    mep_queue_append(&endpoint->unexpected, &message->entry);

    endpoint->held_bytes += sizeof *message + room;
    return message;
}

void mep_message_free(struct mep_message *message)
{
    struct mep_endpoint *endpoint = message->conn->endpoint;
    MEP_ASSERT(mep_lock_is_held(&endpoint->lock));
    endpoint->held_bytes -= sizeof *message + message->room;
    if (message->room == MEP_ENVELOPE_ROOM && endpoint->spare_count < MAX_SPARES) {
        message->entry.link.next = (struct mep_list *)(void *)endpoint->spare_messages;
        endpoint->spare_messages = message;
        endpoint->spare_count++;
    } else {
        free(message);
    }
}

void mep_message_move(struct mep_message *message, struct mep_conn *conn)
{
    message->conn->endpoint->held_bytes -= sizeof *message + message->room;
    conn->endpoint->held_bytes += sizeof *message + message->room;
    message->conn = conn;
}

/* From both ends at once, because programs cancel their oldest or their newest sends. */
struct mep_message *mep_message_find_rts(struct mep_endpoint *endpoint, const struct mep_conn *conn,
                                         uint64_t sender_op)
{
    struct mep_list *end = &endpoint->unexpected.entries;
    for (struct mep_list *links[] = {end->next, end->prev}; links[0] != end;
         links[0] = links[0]->next, links[1] = links[1]->prev) {
        for (int i = 0; i < 2; i++) {
            struct mep_message *message = MEP_CONTAINER(links[i], struct mep_message, entry.link);
            if (message->conn == conn && message->rts.sender_op == sender_op)
                return message;
        }
    }
    return NULL;
}

size_t mep_message_drop_if(struct mep_endpoint *endpoint, bool (*is_past)(uint32_t context))
{
    size_t kept = 0;
    struct mep_list *end = &endpoint->unexpected.entries;
    for (struct mep_list *link = end->next, *next; link != end; link = next) {
        struct mep_message *message = MEP_CONTAINER(link, struct mep_message, entry.link);
        next = link->next;
        /* An RTS may yet be withdrawn, and the rest of a message needs its place. */
        if (message->moved || message->rts.sender_op || message->held < message->total ||
            !is_past(message->entry.key.context)) {
            kept++;
        } else {
            mep_message_claim(endpoint, message);
            mep_message_free(message);
        }
    }
    return kept;
}

void mep_message_drop_all(struct mep_endpoint *endpoint)
{
    struct mep_list *end = &endpoint->unexpected.entries;
    for (struct mep_list *link = end->next, *next; link != end; link = next) {
        struct mep_message *message = MEP_CONTAINER(link, struct mep_message, entry.link);
        next = link->next;
        mep_message_claim(endpoint, message);
        free(message);
    }
    while (endpoint->spare_count)
        free(take_spare(endpoint));
}
