#include "core/message.h"

#include "core/send.h"
#include <stdlib.h>

/* Short messages are recycled, because malloc would cost more than the rest of their way. */
enum { SPARE_ROOM = 64, MAX_SPARES = 1024 };

static void pause_sender(struct mep_conn *conn)
{
    /* A process that waited for itself would wait for ever. */
    if (conn->pausing || conn->peer == mep_job.rank)
        return;
    conn->pausing = true;
    conn->endpoint->paused_peers++;
    mep_send_control(conn, MEP_PACKET_PAUSE, (struct mep_control){0});
}

static void resume_senders(struct mep_endpoint *endpoint)
{
    for (struct mep_conn *conn = endpoint->first_conn; conn; conn = conn->next) {
        if (conn->pausing) {
            conn->pausing = false;
            endpoint->paused_peers--;
            mep_send_control(conn, MEP_PACKET_RESUME, (struct mep_control){0});
        }
    }
}

static struct mep_message *take_spare(struct mep_endpoint *endpoint)
{
    struct mep_message *message = endpoint->spare_messages;
    endpoint->spare_messages = (struct mep_message *)(void *)message->entry.link.next;
    endpoint->spare_count--;
    return message;
}

struct mep_message *mep_message_keep(struct mep_conn *conn, struct mep_key key, uint16_t marks,
                                     size_t total, size_t room)
{
    struct mep_endpoint *endpoint = conn->endpoint;
    room = room < SPARE_ROOM ? SPARE_ROOM : room;
    struct mep_message *message = room == SPARE_ROOM && endpoint->spare_count
                                      ? take_spare(endpoint)
                                      : mep_alloc(sizeof *message + room);
    message->entry.key = key;
    message->conn = conn;
    message->total = total;
    message->room = room;
    message->held = 0;
    message->offer.sender_op = 0;
    message->marks = marks;
    mep_queue_append(&endpoint->unexpected, &message->entry);

    endpoint->held_bytes += sizeof *message + room;
    if (MEP_UNLIKELY(endpoint->held_bytes > MEP_HELD_LIMIT_BYTES))
        pause_sender(conn);
    return message;
}

void mep_message_free(struct mep_message *message)
{
    struct mep_endpoint *endpoint = message->conn->endpoint;
    endpoint->held_bytes -= sizeof *message + message->room;
    if (message->room == SPARE_ROOM && endpoint->spare_count < MAX_SPARES) {
        message->entry.link.next = (struct mep_list *)(void *)endpoint->spare_messages;
        endpoint->spare_messages = message;
        endpoint->spare_count++;
    } else {
        free(message);
    }
    if (MEP_UNLIKELY(endpoint->paused_peers) && endpoint->held_bytes < MEP_HELD_LIMIT_BYTES / 2)
        resume_senders(endpoint);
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
