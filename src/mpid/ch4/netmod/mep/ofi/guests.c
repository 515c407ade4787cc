#include "ofi/guests.h"

#include "ofi/conn.h"
#include "ofi/ofi.h"
#include "ofi/pool.h"
#include <errno.h>
#include <search.h>
#include <stdlib.h>

struct guest {
    uint64_t sender;
    uint32_t peer;
};

static void *guests;
static uint32_t guest_count;

static int compare(const void *a, const void *b)
{
    const struct guest *first = a, *second = b;
    return (first->sender > second->sender) - (first->sender < second->sender);
}

static uint64_t sender_of(uint64_t key, uint32_t rank)
{
    return MEP_GUEST_BIT | (key + rank);
}

/* A guest's first frame may come before its name. Answers then wait for the address. */
int64_t mep_guests_peer(uint64_t sender)
{
    struct guest **known = tfind(&(struct guest){.sender = sender}, &guests, compare);
    if (known)
        return (*known)->peer;
    if (guest_count == MEP_MAX_GUESTS)
        return -1;
    struct guest *guest = mep_alloc(sizeof *guest);
    *guest = (struct guest){sender, mep_job.size + guest_count++};
    if (!tsearch(guest, &guests, compare))
        mep_die("out of memory");
    return guest->peer;
}

void mep_guests_stop(void)
{
    tdestroy(guests, free);
    guests = NULL;
    guest_count = 0;
}

struct mep_name mep_guests_own_name(void)
{
    return (struct mep_name){mep_job.key, mep_job.rank,
                             (uint32_t)mep_hash(mep_ofi_provider()) + MEP_PROTOCOL_VERSION,
                             *mep_port_address(mep_pool_first())};
}

int64_t mep_guests_learn(const void *text, size_t bytes, struct mep_problem *problem)
{
    struct mep_name name = {0};
    memcpy(&name, text, mep_min(bytes, sizeof name));
    if (bytes > sizeof name || bytes != mep_name_bytes(&name) ||
        (name.key == mep_job.key && name.rank >= mep_job.size))
        return mep_problem_set(problem, -EINVAL, "this is not the name of a port of MEP's");
    if (name.key == mep_job.key)
        return name.rank;
    if (name.dialect != mep_guests_own_name().dialect)
        return mep_problem_set(problem, -EPROTO,
                               "the other job runs another release of MEP, or another provider of "
                               "libfabric than %s",
                               mep_ofi_provider());
    int64_t peer = mep_guests_peer(sender_of(name.key, name.rank));
    if (peer < 0)
        return mep_problem_set(problem, -ENOSPC, "a process can meet at most %d of other jobs",
                               MEP_MAX_GUESTS);

    struct mep_ofi_conn *conn = mep_ofi_conn_of(mep_endpoint_conn(mep_job.endpoints[0], peer));
    if (conn->address == FI_ADDR_NOTAVAIL) {
        conn->address = mep_port_insert(mep_pool_first(), &name.address);
        conn->next_frame.key = name.key;
        conn->next_frame.sender = sender_of(mep_job.key, mep_job.rank);
    }
    return peer;
}

bool mep_guests_await_data(void)
{
    return guest_count && mep_port_is_sending(mep_pool_first());
}
