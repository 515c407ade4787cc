#include "engine/owner.h"

#include "util/openmp.h"
#include "util/stack.h"
#include "util/trace.h"
#include <stdlib.h>
#include <unistd.h>

/* Uses in a row that show, with no promise from the user, that a thread has an endpoint alone. */
enum { PATIENCE = 256 };

struct mep_owned_memory {
    struct mep_owned_memory *next;
    void *start;
    size_t bytes;
    void (*follow)(struct mep_link *link); /* if set, `start` is its link */
};

void mep_owner_init(struct mep_endpoint *endpoint)
{
    endpoint->thread_number = -1;
    endpoint->numa_node = -1;
}

void mep_owner_destroy(struct mep_endpoint *endpoint)
{
    while (endpoint->memories) {
        struct mep_owned_memory *memory = endpoint->memories;
        endpoint->memories = memory->next;
        free(memory);
    }
}

void mep_owner_add_memory(struct mep_endpoint *endpoint, void *start, size_t bytes)
{
    struct mep_owned_memory *memory = mep_alloc(sizeof *memory);
    *memory = (struct mep_owned_memory){endpoint->memories, start,
                                        mep_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE)), NULL};
    endpoint->memories = memory;
    if (endpoint->numa_node >= 0)
        mep_numa_move(memory->start, memory->bytes, endpoint->numa_node);
}

void mep_owner_add_follower(struct mep_link *link, struct mep_endpoint *endpoint,
                            void (*follow)(struct mep_link *link))
{
    struct mep_owned_memory *memory = mep_alloc(sizeof *memory);
    *memory = (struct mep_owned_memory){endpoint->memories, link, 0, follow};
    endpoint->memories = memory;
}

static void place_memory(struct mep_endpoint *endpoint)
{
    int node = mep_numa_node();
    if (node == endpoint->numa_node)
        return;
    endpoint->numa_node = node;
    MEP_TRACE(MEP_TRACE_MEMORY, "endpoint %u moves to NUMA node %d", endpoint->index, node);
    for (const struct mep_owned_memory *memory = endpoint->memories; memory;
         memory = memory->next) {
        if (memory->follow)
            memory->follow(memory->start);
        else
            mep_numa_move(memory->start, memory->bytes, node);
    }
}

/* The first OpenMP thread to use an endpoint is tied to it by its number, and is believed at once
 * whenever it comes back. Set-up in serial code, and visits by other threads, must prove more. */
static bool claim_for_openmp_thread(struct mep_endpoint *endpoint)
{
    int number = mep_openmp_thread();
    bool entitled =
        number >= 0 && (endpoint->thread_number < 0 || endpoint->thread_number == number);
    if (!mep_lock_claim(&endpoint->lock, entitled ? 0 : PATIENCE))
        return false;
    endpoint->thread_number = number < 0 ? 0 : number;
    return true;
}

static void count(atomic_uint *handovers)
{
    unsigned before = atomic_load_explicit(handovers, memory_order_relaxed);
    atomic_store_explicit(handovers, before + (before < UINT32_MAX), memory_order_relaxed);
}

/* A program's progress thread comes again and again, and starts next to nothing. */
static void count_handover(struct mep_endpoint *endpoint)
{
    enum { FEW_STARTS = 4, FIRST_TAKEOVERS = 8 };
    static _Thread_local unsigned takeovers;
    count(&endpoint->handovers);
    takeovers += takeovers <= FIRST_TAKEOVERS;
    if ((mep_stack_starts <= FEW_STARTS && takeovers > FIRST_TAKEOVERS) ||
        endpoint->last_user == mep_thread_self)
        return;
    endpoint->last_user = mep_thread_self;
    count(&endpoint->user_handovers);
}

void mep_owner_consider(struct mep_endpoint *endpoint)
{
    if (!mep_lock_is_mine(&endpoint->lock))
        count_handover(endpoint);
    if (!endpoint->job->threaded || !mep_settings.thread_split) {
        mep_lock_claim(&endpoint->lock, endpoint->job->threaded ? PATIENCE : 0);
        return;
    }
    if (mep_settings.thread_runtime == MEP_RUNTIME_OPENMP ? claim_for_openmp_thread(endpoint)
                                                          : mep_lock_claim(&endpoint->lock, 0))
        place_memory(endpoint);
}

void mep_owner_reset(struct mep_endpoint *endpoint)
{
    mep_lock_acquire(&endpoint->lock);
    mep_lock_disown(&endpoint->lock);
    endpoint->thread_number = -1;
    mep_lock_release(&endpoint->lock);
}
