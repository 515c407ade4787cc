#include "coll/node/pool.h"

#include "coll/node/direct.h"
#include "transport/shm/region.h"
#include "util/checker.h"
#include "util/notice.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Slab n is a region of 2^n boards, so few boards take little address space, and many take few
     * mappings. */
    SLABS = 9,
    /* Further boards that nobody uses give their memory back. */
    SPARE_BOARDS = 8,
};

_Static_assert(MEP_POOL_BOARDS < 1 << SLABS, "all have a slab");

struct entry {
    struct mep_node node;
    unsigned index;
    enum {
        TAKEN,
        READ, /* given back, but its last posts may not have been read */
        SPARE,
        BARE, /* without memory for its pieces */
    } state;
    unsigned reader_count; /* whose boards are node.subgroups[0].boards */
};

struct mep_board_pool {
    pthread_mutex_t mutex;
    struct mep_segment *segment;
    size_t page_bytes, board_bytes;
    unsigned count, taken;
    struct entry *entries[MEP_POOL_BOARDS];
    uint64_t regions[SLABS];
    char *slabs[][SLABS]; /* by member of the segment */
};

static unsigned slab_of(unsigned index)
{
    return 31 - __builtin_clz(index + 1);
}

static size_t offset_of(const struct mep_board_pool *pool, unsigned index)
{
    return (index + 1 - (1U << slab_of(index))) * pool->board_bytes;
}

static struct mep_board_address address_of(const struct mep_board_pool *pool, unsigned index)
{
    return (struct mep_board_address){pool->regions[slab_of(index)], 0, pool->segment->self, index};
}

struct mep_board_pool *mep_board_pool_create(struct mep_segment *segment)
{
    struct mep_board_pool *pool =
        mep_alloc_lines(sizeof *pool + segment->member_count * sizeof pool->slabs[0]);
    pthread_mutex_init(&pool->mutex, NULL);
    pool->segment = segment;
    pool->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    pool->board_bytes = mep_round_up(sizeof(struct mep_board), pool->page_bytes);
    return pool;
}

/* Leaves the node its board, its phase and its scratch. */
static void forget_members(struct entry *entry)
{
    struct mep_node *node = &entry->node;
    for (unsigned i = 0; i <= MEP_MAX_LEVELS; i++) {
        free(node->subgroups[i].boards);
        free(node->subgroups[i].seen);
        free(node->subgroups[i].methods);
    }
    free(node->in_segment);
    free(node->terms);
    free(node->lengths);
    free(node->addresses);
    *node = (struct mep_node){.board = node->board,
                              .phase = node->phase,
                              .scratch = node->scratch,
                              .segment = node->segment};
}

void mep_board_pool_destroy(struct mep_board_pool *pool)
{
    for (unsigned i = 0; i < pool->count; i++) {
        forget_members(pool->entries[i]);
        if (pool->entries[i]->state != BARE)
            munmap(pool->entries[i]->node.scratch, MEP_SCRATCH_BYTES);
        free(pool->entries[i]);
    }
    for (unsigned member = 0; member < pool->segment->member_count; member++) {
        for (unsigned slab = 0; slab < SLABS; slab++) {
            if (!pool->slabs[member][slab])
                continue;
            mep_checker_unshare(pool->slabs[member][slab], pool->board_bytes << slab);
            munmap(pool->slabs[member][slab], pool->board_bytes << slab);
        }
    }
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

static struct mep_board *map(struct mep_board_pool *pool, struct mep_board_address address)
{
    unsigned slab = slab_of(address.index);
    char **start = &pool->slabs[address.member][slab];
    if (!*start &&
        (*start = mep_region_map(pool->segment, address.region, pool->board_bytes << slab)))
        mep_checker_share(*start, pool->board_bytes << slab);
    if (!*start) {
        mep_notice(MEP_NOTICE_SHARED_MEMORY);
        return NULL;
    }
    return (struct mep_board *)(void *)(*start + offset_of(pool, address.index));
}

struct mep_board *mep_board_pool_map(struct mep_board_pool *pool,
                                     const struct mep_board_address *address)
{
    pthread_mutex_lock(&pool->mutex);
    struct mep_board *board = map(pool, *address);
    pthread_mutex_unlock(&pool->mutex);
    return board;
}

static bool is_read(const struct entry *entry)
{
    for (unsigned member = 0; member < entry->reader_count; member++) {
        /* Acquire, paired with the release in mep_node_enter: its reads are over. */
        if (atomic_load_explicit(&entry->node.subgroups[0].boards[member]->phase,
                                 memory_order_acquire) < entry->node.phase)
            return false;
    }
    return true;
}

/* The first page stays, since those that it has shared a communicator with look at its phase. */
static void strip(struct mep_board_pool *pool, struct entry *entry)
{
    uint64_t offset = address_of(pool, entry->index).region + offset_of(pool, entry->index);
    mep_region_release(pool->segment, offset + pool->page_bytes,
                       pool->board_bytes - pool->page_bytes);
    munmap(entry->node.scratch, MEP_SCRATCH_BYTES);
    entry->state = BARE;
}

/* Returns a board that nobody uses, with memory if there is one such. */
static struct entry *tidy(struct mep_board_pool *pool)
{
    struct entry *found = NULL;
    for (unsigned i = 0, spares = 0; i < pool->count; i++) {
        struct entry *entry = pool->entries[i];
        if (entry->state == READ && is_read(entry)) {
            forget_members(entry);
            entry->state = SPARE;
        }
        if (entry->state == SPARE && ++spares > SPARE_BOARDS)
            strip(pool, entry);
        if (entry->state >= SPARE && (!found || entry->state < found->state))
            found = entry;
    }
    return found;
}

static struct entry *add_entry(struct mep_board_pool *pool)
{
    unsigned index = pool->count, slab = slab_of(index);
    if (index == MEP_POOL_BOARDS)
        return NULL;
    if (!pool->regions[slab])
        pool->regions[slab] = mep_region_take(pool->segment, pool->board_bytes << slab);
    struct mep_board *board = map(pool, address_of(pool, index));
    if (!board)
        return NULL;
    struct entry *entry = pool->entries[pool->count++] = mep_alloc_lines(sizeof *entry);
    *entry = (struct entry){{.board = board, .segment = pool->segment}, index, BARE, 0};
    return entry;
}

static bool give_memory(struct mep_board_pool *pool, struct entry *entry)
{
    uint64_t offset = address_of(pool, entry->index).region + offset_of(pool, entry->index);
    void *scratch = mep_region_reserve(pool->segment, offset, pool->board_bytes)
                        ? mmap(NULL, MEP_SCRATCH_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                        : MAP_FAILED;
    if (scratch == MAP_FAILED)
        mep_notice(MEP_NOTICE_SHARED_MEMORY);
    entry->node.scratch = scratch;
    return scratch != MAP_FAILED;
}

struct mep_node *mep_board_pool_take(struct mep_board_pool *pool, unsigned most,
                                     struct mep_board_address *address)
{
    pthread_mutex_lock(&pool->mutex);
    struct entry *entry = NULL;
    if (pool->taken < most && !(entry = tidy(pool)))
        entry = add_entry(pool);
    bool succeeds = entry && (entry->state == SPARE || give_memory(pool, entry));
    *address = (struct mep_board_address){0};
    if (succeeds) {
        entry->state = TAKEN;
        pool->taken++;
        *address = address_of(pool, entry->index);
        address->phase = entry->node.phase;
    }
    pthread_mutex_unlock(&pool->mutex);
    return succeeds ? &entry->node : NULL;
}

void mep_board_pool_give_back(struct mep_board_pool *pool, struct mep_node *node)
{
    struct entry *entry = MEP_CONTAINER(node, struct entry, node);
    pthread_mutex_lock(&pool->mutex);
    entry->reader_count = node->subgroups[0].group ? node->subgroups[0].group->count : 0;
    entry->state = READ;
    pool->taken--;
    tidy(pool);
    pthread_mutex_unlock(&pool->mutex);
}
