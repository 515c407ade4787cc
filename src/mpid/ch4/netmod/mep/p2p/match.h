/* A queue of posted receives, or of messages that no receive has matched yet. The holder of the
 * endpoint's lock may use it.
 *
 * Most programs match in order, so a search first tries the oldest entries. Only when that fails
 * are entries put into a hash table, each at most once per kind of wildcard. A search so takes
 * constant time on average, however long the queue. */
#ifndef MEP_P2P_MATCH_H
#define MEP_P2P_MATCH_H

#include "util/list.h"
#include "util/system.h"

/* MPI's own values, so that arguments need no translation. */
enum { MEP_ANY_SOURCE = -2, MEP_ANY_TAG = -1 };

/* A receive's key may hold wildcards; a message's never does. */
struct mep_key {
    uint32_t context;
    int32_t source;
    int32_t tag;
};

struct mep_entry {
    struct mep_list link;
    struct mep_slot *slots; /* its places in the hash table */
    struct mep_key key;
};

struct mep_queue {
    struct mep_list entries; /* oldest first */
    struct mep_slot **buckets;
    size_t bucket_count, key_count;
    uint64_t next_age;
    struct mep_slot *spares;
    unsigned spare_count;
};

void mep_queue_init(struct mep_queue *queue);
/* Frees the table. The entries are the caller's. */
void mep_queue_destroy(struct mep_queue *queue);

struct mep_entry *mep_queue_search_receives(struct mep_queue *queue, struct mep_key message);
struct mep_entry *mep_queue_search_messages(struct mep_queue *queue, struct mep_key receive);
void mep_queue_unindex(struct mep_queue *queue, struct mep_entry *entry);

MEP_INLINE bool mep_key_accepts(struct mep_key receive, struct mep_key message)
{
    return receive.context == message.context &&
           (receive.source == message.source || receive.source == MEP_ANY_SOURCE) &&
           (receive.tag == message.tag || receive.tag == MEP_ANY_TAG);
}

MEP_INLINE struct mep_entry *mep_entry_of(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct mep_entry, link);
}

MEP_INLINE bool mep_queue_empty(const struct mep_queue *queue)
{
    return mep_list_empty(&queue->entries);
}

MEP_INLINE void mep_queue_append(struct mep_queue *queue, struct mep_entry *entry)
{
    entry->slots = NULL;
    mep_list_append(&queue->entries, &entry->link);
}

MEP_INLINE void mep_queue_remove(struct mep_queue *queue, struct mep_entry *entry)
{
    mep_list_remove(&entry->link);
    if (MEP_UNLIKELY(entry->slots))
        mep_queue_unindex(queue, entry);
}

/* The oldest receive that accepts the message, or NULL. */
MEP_INLINE struct mep_entry *mep_queue_find_receive(struct mep_queue *queue, struct mep_key message)
{
    if (mep_queue_empty(queue))
        return NULL;
    struct mep_entry *oldest = mep_entry_of(queue->entries.next);
    if (MEP_LIKELY(mep_key_accepts(oldest->key, message)))
        return oldest;
    return mep_queue_search_receives(queue, message);
}

/* The oldest message that the receive accepts, or NULL. */
MEP_INLINE struct mep_entry *mep_queue_find_message(struct mep_queue *queue, struct mep_key receive)
{
    return mep_queue_empty(queue) ? NULL : mep_queue_search_messages(queue, receive);
}

#endif
