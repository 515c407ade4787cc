#include "p2p/match.h"

#include <stdlib.h>
#include <string.h>

enum { SCAN_LIMIT = 8, FIRST_BUCKETS = 64 };
/* Slots are recycled, because malloc would cost as much as the search. */
enum { MAX_SPARES = 16384 };
/* A shape says which parts of a key are wildcards. */
enum { WILD_SOURCE = 1, WILD_TAG = 2, SHAPES = 4 };

/* Slots with one key form a ring, oldest first. Only the oldest is in its bucket's chain, so a
 * long run of equal keys does not slow the search for another key. */
struct mep_slot {
    struct mep_list ring;
    struct mep_slot *chain;
    struct mep_slot *sibling; /* the entry's slot for another shape */
    struct mep_entry *entry;
    struct mep_key key;
    uint64_t age;
};

static unsigned shape_of(struct mep_key key)
{
    return (key.source == MEP_ANY_SOURCE ? WILD_SOURCE : 0) |
           (key.tag == MEP_ANY_TAG ? WILD_TAG : 0);
}

static struct mep_key widened(struct mep_key key, unsigned shape)
{
    return (struct mep_key){key.context, shape & WILD_SOURCE ? MEP_ANY_SOURCE : key.source,
                            shape & WILD_TAG ? MEP_ANY_TAG : key.tag};
}

static bool same_key(struct mep_key a, struct mep_key b)
{
    return a.context == b.context && a.source == b.source && a.tag == b.tag;
}

/* Where the oldest slot with this key is, or would be, linked. */
static struct mep_slot **locate(const struct mep_queue *queue, struct mep_key key)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)key.context << 32 | (uint32_t)key.source) * golden;
    hash = (hash ^ hash >> 32 ^ (uint32_t)key.tag) * golden;
    struct mep_slot **place = &queue->buckets[hash >> 32 & (queue->bucket_count - 1)];
    while (*place && !same_key((*place)->key, key))
        place = &(*place)->chain;
    return place;
}

static void grow(struct mep_queue *queue)
{
    struct mep_slot **old = queue->buckets;
    size_t old_count = queue->bucket_count;
    queue->bucket_count = old_count ? 2 * old_count : FIRST_BUCKETS;
    queue->buckets = mep_alloc_lines(queue->bucket_count * sizeof(void *));
    for (size_t i = 0; i < old_count; i++) {
        for (struct mep_slot *slot = old[i], *next; slot; slot = next) {
            next = slot->chain;
            slot->chain = NULL;
            *locate(queue, slot->key) = slot;
        }
    }
    free(old);
}

static struct mep_slot *take_slot(struct mep_queue *queue)
{
    struct mep_slot *slot = queue->spares;
    if (!slot)
        return mep_alloc(sizeof *slot);
    queue->spares = slot->chain;
    queue->spare_count--;
    return slot;
}

static void drop_slot(struct mep_queue *queue, struct mep_slot *slot)
{
    if (queue->spare_count == MAX_SPARES) {
        free(slot);
        return;
    }
    slot->chain = queue->spares;
    queue->spares = slot;
    queue->spare_count++;
}

static void insert(struct mep_queue *queue, struct mep_entry *entry, struct mep_key key)
{
    if (queue->key_count == queue->bucket_count)
        grow(queue);
    struct mep_slot **place = locate(queue, key), *slot = take_slot(queue);
    *slot = (struct mep_slot){
        .sibling = entry->slots, .entry = entry, .key = key, .age = queue->next_age++};
    entry->slots = slot;
    if (*place) {
        mep_list_append(&(*place)->ring, &slot->ring);
    } else {
        mep_list_init(&slot->ring);
        *place = slot;
        queue->key_count++;
    }
}

void mep_queue_unindex(struct mep_queue *queue, struct mep_entry *entry)
{
    while (entry->slots) {
        struct mep_slot *slot = entry->slots, **place = locate(queue, slot->key);
        if (mep_list_empty(&slot->ring)) {
            *place = slot->chain;
            queue->key_count--;
        } else if (*place == slot) {
            *place = MEP_CONTAINER(slot->ring.next, struct mep_slot, ring);
            (*place)->chain = slot->chain;
        }
        mep_list_remove(&slot->ring);
        entry->slots = slot->sibling;
        drop_slot(queue, slot);
    }
}

static bool has_slot(const struct mep_entry *entry, struct mep_key key)
{
    const struct mep_slot *slot = entry->slots;
    while (slot && !same_key(slot->key, key))
        slot = slot->sibling;
    return slot != NULL;
}

/* Gives every entry a slot for its key in this shape. Those that lack one are the newest. */
static void index_newcomers(struct mep_queue *queue, unsigned shape)
{
    struct mep_list *end = &queue->entries, *link = end->prev;
    while (link != end && !has_slot(mep_entry_of(link), widened(mep_entry_of(link)->key, shape)))
        link = link->prev;
    for (link = link->next; link != end; link = link->next)
        insert(queue, mep_entry_of(link), widened(mep_entry_of(link)->key, shape));
}

/* Where the table is in use already, a look at it is quicker than a scan. */
static int scan_limit(const struct mep_queue *queue)
{
    return queue->key_count > SCAN_LIMIT ? 1 : SCAN_LIMIT;
}

struct mep_entry *mep_queue_search_receives(struct mep_queue *queue, struct mep_key message)
{
    struct mep_list *link = queue->entries.next;
    for (int left = scan_limit(queue); left; left--, link = link->next) {
        if (link == &queue->entries)
            return NULL;
        if (mep_key_accepts(mep_entry_of(link)->key, message))
            return mep_entry_of(link);
    }

    index_newcomers(queue, 0);
    const struct mep_slot *oldest = NULL;
    for (unsigned shape = 0; shape < SHAPES; shape++) {
        const struct mep_slot *slot = *locate(queue, widened(message, shape));
        if (slot && (!oldest || slot->age < oldest->age))
            oldest = slot;
    }
    return oldest ? oldest->entry : NULL;
}

struct mep_entry *mep_queue_search_messages(struct mep_queue *queue, struct mep_key receive)
{
    struct mep_list *link = queue->entries.next;
    for (int left = scan_limit(queue); left; left--, link = link->next) {
        if (link == &queue->entries)
            return NULL;
        if (mep_key_accepts(receive, mep_entry_of(link)->key))
            return mep_entry_of(link);
    }

    index_newcomers(queue, shape_of(receive));
    const struct mep_slot *slot = *locate(queue, receive);
    return slot ? slot->entry : NULL;
}

void mep_queue_init(struct mep_queue *queue)
{
    *queue = (struct mep_queue){0};
    mep_list_init(&queue->entries);
}

void mep_queue_destroy(struct mep_queue *queue)
{
    for (size_t i = 0; i < queue->bucket_count; i++) {
        while (queue->buckets[i])
            mep_queue_unindex(queue, queue->buckets[i]->entry);
    }
    while (queue->spares)
        free(take_slot(queue));
    free(queue->buckets);
}
