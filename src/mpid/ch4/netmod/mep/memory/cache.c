#include "memory/cache.h"

#include "memory/arena.h"
#include "util/list.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The first bytes of a freed piece. */
struct piece {
    struct mep_list in_class, by_age;
    size_t bytes;
};

struct cache {
    size_t bytes;
    struct mep_list by_age, classes[MEP_ARENA_CLASSES]; /* the oldest first */
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;
static _Thread_local struct cache *own;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct cache common;

/* A short piece wastes most of its last page, so only some exist at a time, in use or kept. */
enum { SHORT_BYTES = 28 << 10, MOST_SHORT_PIECES = 256 };
static atomic_uint short_pieces;

static bool is_short(size_t bytes)
{
    return bytes <= mep_arena_round_up(SHORT_BYTES);
}

static void init(struct cache *cache)
{
    cache->bytes = 0;
    mep_list_init(&cache->by_age);
    for (size_t i = 0; i < MEP_ARENA_CLASSES; i++)
        mep_list_init(&cache->classes[i]);
}

MEP_INLINE void add(struct cache *cache, struct piece *piece)
{
    mep_list_append(&cache->classes[mep_arena_class(piece->bytes)], &piece->in_class);
    mep_list_append(&cache->by_age, &piece->by_age);
    cache->bytes += piece->bytes;
}

MEP_INLINE struct piece *detach(struct cache *cache, struct piece *piece)
{
    mep_list_remove(&piece->in_class);
    mep_list_remove(&piece->by_age);
    cache->bytes -= piece->bytes;
    return piece;
}

MEP_INLINE struct piece *take_newest(struct cache *cache, size_t bytes)
{
    struct mep_list *class = &cache->classes[mep_arena_class(bytes)];
    return class->prev == class ? NULL
                                : detach(cache, MEP_CONTAINER(class->prev, struct piece, in_class));
}

/* NULL if the cache is within the limit. */
MEP_INLINE struct piece *take_excess(struct cache *cache, size_t limit)
{
    return cache->bytes <= limit
               ? NULL
               : detach(cache, MEP_CONTAINER(cache->by_age.next, struct piece, by_age));
}

static void give_to_process(struct piece *piece)
{
    pthread_mutex_lock(&mutex);
    add(&common, piece);
    while ((piece = take_excess(&common, MEP_PROCESS_CACHE_BYTES))) {
        pthread_mutex_unlock(&mutex);
        short_pieces -= is_short(piece->bytes);
        mep_arena_free(piece, piece->bytes);
        pthread_mutex_lock(&mutex);
    }
    pthread_mutex_unlock(&mutex);
}

MEP_INLINE void trim(struct cache *cache, size_t limit)
{
    for (struct piece *piece; (piece = take_excess(cache, limit));)
        give_to_process(piece);
}

static void thread_ends(void *cache)
{
    trim(cache, 0);
    free(cache);
    own = NULL;
}

static void set_up(void)
{
    init(&common);
    has_key = !pthread_key_create(&key, thread_ends);
}

/* A thread whose end would go unnoticed gets no cache. */
static struct cache *make_own(void)
{
    struct cache *cache = has_key ? calloc(1, sizeof *cache) : NULL;
    if (!cache || pthread_setspecific(key, cache)) {
        free(cache);
        return NULL;
    }
    init(cache);
    return own = cache;
}

void *mep_cache_take(size_t *bytes)
{
    if (*bytes > MEP_PROCESS_CACHE_BYTES)
        return mep_arena_alloc(bytes);
    *bytes = mep_arena_round_up(*bytes);
    struct piece *piece = own ? take_newest(own, *bytes) : NULL;
    if (MEP_LIKELY(piece))
        return piece;
    if (is_short(*bytes) &&
        atomic_load_explicit(&short_pieces, memory_order_relaxed) >= MOST_SHORT_PIECES)
        return NULL;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&mutex);
    piece = take_newest(&common, *bytes);
    pthread_mutex_unlock(&mutex);
    if (!piece && (piece = mep_arena_alloc(bytes)))
        short_pieces += is_short(*bytes);
    return piece;
}

void mep_cache_give(void *memory, size_t bytes)
{
    if (bytes > MEP_PROCESS_CACHE_BYTES) {
        mep_arena_free(memory, bytes);
        return;
    }
    struct piece *piece = memory;
    piece->bytes = bytes;
    if (bytes > MEP_THREAD_CACHE_BYTES || (!own && !make_own())) {
        give_to_process(piece);
        return;
    }
    add(own, piece);
    trim(own, MEP_THREAD_CACHE_BYTES);
}
