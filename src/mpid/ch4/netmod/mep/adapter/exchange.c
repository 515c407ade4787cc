/* Gives boot/bootstrap.h the process manager and the node's shared memory. */
#include "adapter/adapter.h"

#include "boot/table.h"
#include "transport/shm/region.h"
#include "transport/shm/segment.h"
#include "util/pmix.h"

_Static_assert(sizeof mep_job.segment->directory->members->note == MEP_NOTE_BYTES, "a note fits");

void mep_exchange_check(int error)
{
    if (error)
        mep_die("the ranks cannot reach each other through the process manager");
}

static void put(const char *key, const char *value)
{
    if (mep_pmix_job())
        mep_pmix_put(key, value);
    else
        mep_exchange_check(MPIR_pmi_kvs_put(key, value));
}

static void get(uint32_t writer, const char *key, char *value, size_t room)
{
    if (mep_pmix_job())
        mep_pmix_get(writer, key, value, room);
    else
        mep_exchange_check(MPIR_pmi_kvs_get((int)writer, key, value, (int)room));
}

void mep_exchange_barrier(void)
{
    if (mep_pmix_job())
        mep_pmix_fence(-1);
    else
        mep_exchange_check(MPIR_pmi_barrier());
}

static void node_barrier(void)
{
    mep_segment_barrier(mep_job.segment);
}

static void *note(uint32_t member)
{
    return mep_job.segment->directory->members[member].note;
}

static void *share(size_t bytes, uint64_t *region)
{
    void *shared = mep_segment_share(mep_job.segment, bytes, region);
    if (!mep_region_reserve(mep_job.segment, *region, bytes))
        mep_out_of_memory(bytes);
    return shared;
}

static const struct mep_store store = {put, get, mep_exchange_barrier};
static const struct mep_node_memory memory = {node_barrier, note, share};

struct mep_bootstrap mep_bootstrap = {.store = &store, .memory = &memory};

void *mep_gather(const void *own, size_t bytes)
{
    struct mep_table table = mep_table_open(&mep_bootstrap, own, bytes);
    mep_table_read(&table, &mep_bootstrap,
                   mep_bootstrap.node == mep_rank_map_node(mep_bootstrap.mapping, 0));
    char *all = mep_job.rank ? NULL : mep_alloc(mep_job.size * bytes);
    for (uint32_t rank = 0; all && rank < mep_job.size; rank++)
        memcpy(all + rank * bytes, mep_table_entry(&table, rank), bytes);
    mep_table_close(&table);
    if (table.memory)
        node_barrier();
    if (table.memory && mep_bootstrap.is_leader)
        mep_region_give_back(mep_job.segment, table.region, table.bytes);
    return all;
}
