#include "transport/net/dynamic.h"

#include "transport/net/conn.h"
#include "transport/net/pool.h"
#include <errno.h>
#include <search.h>
#include <stdlib.h>

struct guest {
    uint64_t sender;
    uint32_t peer;
};

enum { MAX_BYTES = sizeof(struct mep_name) + sizeof(struct mep_address) };

/* None of them means anything to a shell or to the process manager. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static void *guests;
static _Atomic uint32_t dynamic_count;

static int compare(const void *a, const void *b)
{
    const struct guest *first = a, *second = b;
    return (first->sender > second->sender) - (first->sender < second->sender);
}

static uint64_t sender_of(uint64_t key, uint32_t rank)
{
    return MEP_DYNAMIC_BIT | (key + rank);
}

/* A guest's first frame may come before its name. Answers then wait for the address. */
int64_t mep_dynamic_peer(uint64_t sender)
{
    struct guest **known = tfind(&(struct guest){.sender = sender}, &guests, compare);
    if (known)
        return (*known)->peer;
    if (dynamic_count == MEP_MAX_DYNAMIC_PEERS)
        return -1;
    struct guest *guest = mep_alloc(sizeof *guest);
    *guest = (struct guest){sender, mep_job.size + dynamic_count++};
    if (!tsearch(guest, &guests, compare))
        mep_die("out of memory");
    return guest->peer;
}

void mep_dynamic_peers_stop(void)
{
    tdestroy(guests, free);
    guests = NULL;
    dynamic_count = 0;
}

static uint16_t dialect(void)
{
    return (uint16_t)(mep_hash(mep_network.provider) + MEP_PROTOCOL_VERSION);
}

static void encode(const unsigned char *bytes, size_t count, char *text)
{
    size_t length = 0;
    for (size_t bit = 0; bit < 8 * count; bit += 6) {
        unsigned pair = bytes[bit / 8] | (bit / 8 + 1 < count ? bytes[bit / 8 + 1] << 8 : 0);
        text[length++] = digits[pair >> bit % 8 & 63];
    }
    text[length] = '\0';
}

/* Returns how many bytes it wrote, or 0 if that is not what the text is. */
static size_t decode(const char *text, unsigned char *bytes, size_t room)
{
    size_t count = 0;
    for (unsigned held = 0, bits = 0; *text; text++) {
        const char *digit = memchr(digits, *text, sizeof digits - 1);
        if (!digit || (bits >= 2 && count == room))
            return 0;
        held |= (unsigned)(digit - digits) << bits;
        if ((bits += 6) >= 8) {
            bytes[count++] = (unsigned char)held;
            held >>= 8;
            bits -= 8;
        }
    }
    return count;
}

void mep_dynamic_own_name(char text[MEP_MAX_NAME_BYTES])
{
    const struct mep_address *address = mep_port_address(mep_pool_first());
    struct mep_name name = {mep_job.key, mep_job.rank, dialect(), address->bytes};
    unsigned char whole[MAX_BYTES] = {0};
    memcpy(whole, &name, sizeof name);
    memcpy(whole + sizeof name, address->name, address->bytes);
    encode(whole, sizeof name + address->bytes, text);
}

int64_t mep_dynamic_peers_learn(const char *text, struct mep_problem *problem)
{
    unsigned char whole[MAX_BYTES] = {0};
    struct mep_name name;
    struct mep_address address = {0};
    size_t decoded = decode(text, whole, sizeof name + sizeof address.name);
    memcpy(&name, whole, sizeof name);
    if (!name.address_bytes || decoded != sizeof name + name.address_bytes ||
        (name.key == mep_job.key && name.rank >= mep_job.size))
        return mep_problem_set(problem, -EINVAL, "this is not the name of a port of MEP's");
    if (name.key == mep_job.key)
        return name.rank;
    if (name.dialect != dialect())
        return mep_problem_set(problem, -EPROTO,
                               "the other job runs another release of MEP, or does not use %s",
                               mep_network.title);
    int64_t peer = mep_dynamic_peer(sender_of(name.key, name.rank));
    if (peer < 0)
        return mep_problem_set(problem, -ENOSPC, "a process can meet at most %d of other jobs",
                               MEP_MAX_DYNAMIC_PEERS);

    struct mep_net_conn *conn = mep_net_conn_of(mep_endpoint_conn(mep_job.endpoints[0], peer));
    if (conn->route == MEP_NO_ROUTE) {
        address.bytes = name.address_bytes;
        memcpy(address.name, whole + sizeof name, address.bytes);
        conn->route = mep_port_insert(mep_pool_first(), (uint32_t)peer, &address);
        if (conn->route == MEP_NO_ROUTE)
            return mep_problem_set(problem, -EHOSTUNREACH, "the other job cannot be reached on %s",
                                   mep_network.title);
        conn->next_frame.key = name.key;
        conn->next_frame.sender = sender_of(mep_job.key, mep_job.rank);
    }
    return peer;
}

bool mep_dynamic_peers_have_come(void)
{
    return dynamic_count != 0;
}

bool mep_dynamic_peers_await_data(void)
{
    return dynamic_count && mep_port_is_sending(mep_pool_first());
}
