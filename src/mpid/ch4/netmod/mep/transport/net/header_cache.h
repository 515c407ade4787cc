/* Header compression. Both ends of a connection remember a few pairs of context and source, so
 * that a short frame can name its pair by number. Frames are delivered in order, which keeps the
 * two tables alike. The endpoint's lock guards them. */
#ifndef MEP_NET_HEADER_CACHE_H
#define MEP_NET_HEADER_CACHE_H

#include "transport/net/frame.h"

/* It starts zeroed, and serves one direction. */
struct mep_header_cache {
    struct mep_cached_header {
        uint32_t context;
        int32_t source;
    } pairs[MEP_CACHED_HEADERS];
    unsigned count; /* that are filled */
    unsigned next;  /* to be filled: the oldest, once all are */
};

/* Returns MEP_CACHED_HEADERS if none has them. */
static inline unsigned mep_header_cache_find(const struct mep_header_cache *cache, uint32_t context,
                                             int32_t source)
{
    for (unsigned entry = 0; entry < cache->count; entry++) {
        if (cache->pairs[entry].context == context && cache->pairs[entry].source == source)
            return entry;
    }
    return MEP_CACHED_HEADERS;
}

static inline void mep_header_cache_fill(struct mep_header_cache *cache, uint32_t context,
                                         int32_t source)
{
    cache->pairs[cache->next] = (struct mep_cached_header){context, source};
    cache->next = (cache->next + 1) % MEP_CACHED_HEADERS;
    cache->count += cache->count < MEP_CACHED_HEADERS;
}

#endif
