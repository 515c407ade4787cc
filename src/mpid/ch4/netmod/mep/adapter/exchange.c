/* What ranks tell each other through the process manager.
 *
 * Each value that is read costs a round trip to it. So one rank reads what only one needs, and the
 * ranks of a node share out the reading of what all need. */
#include "adapter/adapter.h"

#include "transport/shm/region.h"
#include "transport/shm/segment.h"
#include <inttypes.h>
#include <sys/mman.h>

enum { TEXT_BYTES = 40 };

/* Of those so far, which all ranks count alike. A key can be written only once. */
static unsigned rounds;

void mep_exchange_check(int error)
{
    if (error)
        mep_die("the ranks cannot reach each other through the process manager");
}

static const char *key_of(uint32_t rank, char key[TEXT_BYTES])
{
    snprintf(key, TEXT_BYTES, "mep-%u-%u", rounds, rank);
    return key;
}

static void put(const uint64_t words[2])
{
    char key[TEXT_BYTES], value[TEXT_BYTES];
    snprintf(value, sizeof value, "%" PRIx64 ".%" PRIx64, words[0], words[1]);
    mep_exchange_check(MPIR_pmi_kvs_put(key_of(mep_job.rank, key), value));
}

static void get(uint32_t rank, uint64_t words[2])
{
    char key[TEXT_BYTES], value[TEXT_BYTES], *rest;
    mep_exchange_check(MPIR_pmi_kvs_get((int)rank, key_of(rank, key), value, sizeof value));
    words[0] = strtoull(value, &rest, 16);
    words[1] = *rest ? strtoull(rest + 1, NULL, 16) : 0;
}

void mep_exchange_barrier(void)
{
    mep_exchange_check(MPIR_pmi_barrier());
}

void mep_exchange_pass(uint64_t words[2], uint32_t root)
{
    rounds++;
    if (root == mep_job.rank)
        put(words);
    mep_exchange_barrier();
    if (root != mep_job.rank)
        get(root, words);
}

uint32_t *mep_exchange_collect(uint32_t own)
{
    uint64_t words[2] = {own};
    rounds++;
    put(words);
    mep_exchange_barrier();
    if (mep_job.rank)
        return NULL;
    uint32_t *all = mep_alloc(mep_job.size * sizeof *all);
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        get(rank, words);
        all[rank] = (uint32_t)words[0];
    }
    return all;
}

/* Fills in this rank's share of `all`. */
static void read_share(const void *own, size_t bytes, char *all)
{
    if (MPIR_Process.num_nodes == 1)
        memcpy(all + mep_job.rank * bytes, own, bytes);
    else
        mep_exchange_check(
            MPIR_pmi_allgather_shm(own, (int)bytes, all, (int)bytes, MPIR_PMI_DOMAIN_ALL));
}

void *mep_gather(const void *own, size_t bytes)
{
    char *all = mep_alloc(mep_job.size * bytes);
    if (MPIR_Process.local_size == 1) {
        read_share(own, bytes, all);
        return all;
    }
    uint64_t region;
    size_t shared_bytes = mep_round_up(mep_job.size * bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *shared = mep_segment_share(mep_job.segment, shared_bytes, &region);
    if (!mep_region_reserve(mep_job.segment, region, shared_bytes))
        mep_die("out of memory: %zu more bytes are needed", shared_bytes);
    read_share(own, bytes, shared);
    mep_segment_barrier(mep_job.segment);
    memcpy(all, shared, mep_job.size * bytes);
    munmap(shared, shared_bytes);
    mep_segment_barrier(mep_job.segment);
    if (mep_job.segment->self == 0)
        mep_region_give_back(mep_job.segment, region, shared_bytes);
    return all;
}
