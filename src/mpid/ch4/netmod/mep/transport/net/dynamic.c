#include "transport/net/dynamic.h"

#include "transport/net/conn.h"
#include "transport/net/pool.h"
#include <errno.h>
#include <search.h>
#include <stdlib.h>

struct dynamic_peer {
    uint64_t sender;
    uint32_t peer;
};

enum { MAX_BYTES = sizeof(struct mep_name) + sizeof(struct mep_address) };

/* None of them means anything to a shell or to the process manager. */
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static int compare(const void *a, const void *b)
{
    const struct dynamic_peer *first = a, *second = b;
    return (first->sender > second->sender) - (first->sender < second->sender);
}

static uint64_t sender_of(uint64_t key, uint32_t rank)
{
    return MEP_DYNAMIC_BIT | (key + rank);
}

/* The first frame of a dynamic peer may come before its name. Answers then wait for the address. */
int64_t mep_dynamic_peer(struct mep_network *network, uint64_t sender)
{
    struct dynamic_peer **known =
        tfind(&(struct dynamic_peer){.sender = sender}, &network->dynamic_peers, compare);
    if (known)
        return (*known)->peer;
    if (network->dynamic_count == MEP_MAX_DYNAMIC_PEERS)
        return -1;
    struct dynamic_peer *dynamic = mep_alloc(sizeof *dynamic);
    *dynamic = (struct dynamic_peer){sender, network->job->size + network->dynamic_count++};
    if (!tsearch(dynamic, &network->dynamic_peers, compare))
        mep_die("out of memory");
    return dynamic->peer;
}

void mep_dynamic_peers_stop(struct mep_network *network)
{
    tdestroy(network->dynamic_peers, free);
}

static uint16_t dialect(const struct mep_network *network)
{
    return (uint16_t)(mep_hash(network->provider) + MEP_PROTOCOL_VERSION);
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

void mep_dynamic_own_name(const struct mep_network *network, char text[MEP_MAX_NAME_BYTES])
{
    const struct mep_address *address = mep_port_address(network->first_port);
    struct mep_name name = {network->job->key, network->job->rank, dialect(network),
                            address->bytes};
    unsigned char whole[MAX_BYTES] = {0};
    memcpy(whole, &name, sizeof name);
    memcpy(whole + sizeof name, address->name, address->bytes);
    encode(whole, sizeof name + address->bytes, text);
}

int64_t mep_dynamic_peers_learn(struct mep_network *network, const char *text,
                                struct mep_problem *problem)
{
    unsigned char whole[MAX_BYTES] = {0};
    struct mep_name name;
    struct mep_address address = {0};
    size_t decoded = decode(text, whole, sizeof name + sizeof address.name);
    memcpy(&name, whole, sizeof name);
    if (!name.address_bytes || decoded != sizeof name + name.address_bytes ||
        (name.key == network->job->key && name.rank >= network->job->size))
        return mep_problem_set(problem, -EINVAL, "this is not the name of a port of MEP's");
    if (name.key == network->job->key)
        return name.rank;
    if (name.dialect != dialect(network))
        return mep_problem_set(problem, -EPROTO,
                               "the other job runs another release of MEP, or does not use %s",
                               network->title);
    int64_t peer = mep_dynamic_peer(network, sender_of(name.key, name.rank));
    if (peer < 0)
        return mep_problem_set(problem, -ENOSPC, "a process can meet at most %d of other jobs",
                               MEP_MAX_DYNAMIC_PEERS);

    struct mep_net_conn *conn =
        mep_net_conn_of(mep_endpoint_conn(network->job->endpoints[0], peer));
    if (conn->route == MEP_NO_ROUTE) {
        address.bytes = name.address_bytes;
        memcpy(address.name, whole + sizeof name, address.bytes);
        conn->route = mep_port_insert(network->first_port, (uint32_t)peer, &address);
        if (conn->route == MEP_NO_ROUTE)
            return mep_problem_set(problem, -EHOSTUNREACH, "the other job cannot be reached on %s",
                                   network->title);
        conn->next_frame.key = name.key;
        conn->next_frame.sender = sender_of(network->job->key, network->job->rank);
    }
    return peer;
}

bool mep_dynamic_peers_await_data(const struct mep_job *job)
{
    const struct mep_network *network = job->network;
    return network && network->dynamic_count && mep_port_is_sending(network->first_port);
}
