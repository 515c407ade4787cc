#include "transport/net/pool.h"

#include "transport/net/memory/registry.h"
#include "transport/net/nic/rails.h"
#include "util/notice.h"
#include "util/resources.h"
#include "util/settings.h"
#include "util/trace.h"
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

/* What a provider over sockets and the keepalive open for a port before it has any peer, at most.
 */
enum { DESCRIPTORS_PER_PORT = 15 };
/* Its frames and the provider's buffers, several times over: the program needs room too. */
enum { ADDRESS_SPACE_PER_PORT = 128 << 20 };
/* What a port's frames may pin, before one has been opened to tell. */
enum { MOST_FRAME_BYTES = 4 << 20 };
enum { RETRY_NS = 10000000 };
/* A NIC may have a context again later, but on Omni-Path each refusal can take seconds. So a NIC is
 * asked until its refusals have taken this long. */
#define MOST_REFUSED_NS MEP_SECOND_NS

struct mep_pool {
    pthread_mutex_t mutex;
    /* In the order in which they were opened. */
    struct {
        struct mep_port *port;
        unsigned users;
    } ports[MEP_MAX_ENDPOINTS * MEP_MAX_RAILS];
    unsigned port_count;
    size_t peer_count;
    size_t pinned_frame_bytes; /* of a port */
    uint64_t refused_ns[MEP_MAX_NICS];
};

/* A port that opens but then cannot connect would fail the job, so leave room for its peers. */
static bool has_descriptors(const struct mep_network *network)
{
    struct mep_pool *pool = network->pool;
    size_t connections = network->uses_sockets ? (pool->port_count + 1) * pool->peer_count : 0;
    return mep_descriptors_spare(DESCRIPTORS_PER_PORT + connections);
}

static struct mep_port *add(struct mep_network *network, unsigned endpoint, unsigned nic,
                            struct mep_problem *problem)
{
    struct mep_pool *pool = network->pool;
    struct mep_port *port = mep_port_open(network, endpoint, nic, problem);
    if (port) {
        pool->ports[pool->port_count].port = port;
        pool->ports[pool->port_count++].users = 1;
    }
    return port;
}

static size_t pinned_by_port(const struct mep_network *network)
{
    return network->pinned_bytes + network->pool->pinned_frame_bytes;
}

/* A library pins its buffers only as it needs them, and would then try again for ever. */
static bool reserve_needed(struct mep_network *network, size_t bytes, unsigned nic,
                           struct mep_problem *problem)
{
    if (mep_registry_reserve(network, (int64_t)bytes, true))
        return true;
    mep_problem_set(problem, 0,
                    "an endpoint of %s (%s) pins %zu KiB or more%s: raise ulimit -l, which is "
                    "%" PRIu64,
                    network->title, network->nics[nic].name, pinned_by_port(network) >> 10,
                    network->first_port ? ", and each subnet needs one" : "",
                    mep_resource_limit(RLIMIT_MEMLOCK) >> 10);
    return false;
}

/* Each plane that the job keeps needs a port, so a rank offers no more than it has room for. */
static void limit_planes(struct mep_network *network)
{
    uint64_t limit = network->locks_memory ? mep_locked_memory_limit() : UINT64_MAX;
    uint64_t each = network->pinned_bytes + MOST_FRAME_BYTES;
    uint64_t planes = 1 + (limit > each ? (limit - each) / 2 / each : 0);
    if (planes >= mep_min(network->rails.plane_count, MEP_MAX_PLANES))
        return;
    network->rails.plane_count = (unsigned)planes;
    mep_notice(MEP_NOTICE_LOCKED_PORTS);
    MEP_TRACE(MEP_TRACE_NIC, "ulimit -l leaves room for %u of the subnets", (unsigned)planes);
}

void mep_pool_start(struct mep_network *network, size_t peers)
{
    struct mep_pool *pool = network->pool = mep_alloc_lines(sizeof *pool);
    pthread_mutex_init(&pool->mutex, NULL);
    pool->peer_count = peers;
    mep_registry_start(network);
    limit_planes(network);
    /* Port 0 is needed whatever the answer, but this raises the soft limit for it. */
    has_descriptors(network);
}

uint64_t mep_pool_afford(const struct mep_network *network)
{
    struct mep_pool *pool = network->pool;
    if (!network->uses_sockets)
        return UINT64_MAX;
    uint64_t left = mep_descriptors_left(), each = DESCRIPTORS_PER_PORT + pool->peer_count;
    return 1 + (left > pool->peer_count ? (left - pool->peer_count) / each : 0);
}

int mep_pool_open_first(struct mep_network *network, struct mep_problem *problem)
{
    struct mep_pool *pool = network->pool;
    unsigned nic = mep_rail_nic(&network->rails, 0, mep_rail_home(&network->rails, 0));
    if (!reserve_needed(network, network->pinned_bytes, nic, problem))
        return -ENOMEM;
    struct mep_port *port = add(network, 0, nic, problem);
    if (!port)
        return -EIO;
    if (network->registers_locally)
        mep_port_memory(port, &pool->pinned_frame_bytes);
    if (!reserve_needed(network, pool->pinned_frame_bytes, nic, problem))
        return -ENOMEM;
    network->first_port = port;
    return 0;
}

void mep_pool_stop(struct mep_network *network)
{
    struct mep_pool *pool = network->pool;
    if (!pool)
        return;
    mep_registry_stop(network);
    /* Newest first: psm3 crashes in any other order. */
    while (pool->port_count)
        mep_port_close(pool->ports[--pool->port_count].port);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

uint64_t mep_pool_inspect(const struct mep_network *network, uint64_t now)
{
    struct mep_pool *pool = network->pool;
    /* Opening a port may take long. */
    if (pthread_mutex_trylock(&pool->mutex))
        return now + RETRY_NS;
    uint64_t next_ns = MEP_NEVER;
    for (unsigned i = 0; i < pool->port_count; i++)
        next_ns = mep_min(next_ns, mep_port_inspect(pool->ports[i].port, now));
    pthread_mutex_unlock(&pool->mutex);
    return next_ns;
}

/* Returns -1 if the plane has no port. */
static int least_used(const struct mep_pool *pool, uint32_t plane)
{
    int least = -1;
    for (int i = 0; i < (int)pool->port_count; i++) {
        if (plane & mep_nic_bit(mep_port_nic(pool->ports[i].port)) &&
            (least < 0 || pool->ports[i].users < pool->ports[least].users))
            least = i;
    }
    return least;
}

static struct mep_port *do_without(enum mep_notice notice, unsigned endpoint, const char *reason)
{
    mep_notice(notice);
    MEP_TRACE(MEP_TRACE_PORT, "endpoint %u shares a port: %s", endpoint, reason);
    return NULL;
}

/* Returns NULL, and says why, if the port is one that the job can do without and cannot afford. */
static struct mep_port *add_optional(struct mep_network *network, unsigned endpoint, unsigned nic)
{
    struct mep_pool *pool = network->pool;
    size_t further_peers = pool->peer_count ? pool->peer_count - 1 : 0;
    int64_t pinned =
        (int64_t)(pinned_by_port(network) + further_peers * network->pinned_peer_bytes);
    if (network->one_device || pool->refused_ns[nic] >= MOST_REFUSED_NS)
        return NULL;
    if (!has_descriptors(network))
        return do_without(MEP_NOTICE_DESCRIPTORS, endpoint, "descriptors are short");
    if (mep_address_space_left() < ADDRESS_SPACE_PER_PORT)
        return do_without(MEP_NOTICE_ADDRESS_SPACE, endpoint, "address space is short");
    if (!mep_registry_reserve(network, pinned, false))
        return do_without(MEP_NOTICE_LOCKED_PORTS, endpoint, "locked memory is short");
    struct mep_problem problem;
    uint64_t began_ns = mep_now_ns();
    struct mep_port *port = add(network, endpoint, nic, &problem);
    if (port)
        return port;
    pool->refused_ns[nic] += mep_now_ns() - began_ns;
    mep_registry_reserve(network, -pinned, false);
    return do_without(MEP_NOTICE_PORT_REFUSED, endpoint, problem.text);
}

static struct mep_port *add_needed(struct mep_network *network, unsigned endpoint, unsigned nic)
{
    struct mep_problem problem;
    struct mep_port *port = reserve_needed(network, pinned_by_port(network), nic, &problem)
                                ? add(network, endpoint, nic, &problem)
                                : NULL;
    if (!port)
        mep_die("%s", problem.text);
    return port;
}

struct mep_port *mep_pool_assign(struct mep_network *network, unsigned endpoint, unsigned rail,
                                 unsigned nic)
{
    struct mep_pool *pool = network->pool;
    pthread_mutex_lock(&pool->mutex);
    int spare = least_used(pool, mep_rail_plane(&network->rails, rail));
    struct mep_port *port =
        spare < 0 ? add_needed(network, endpoint, nic) : add_optional(network, endpoint, nic);
    if (!port) {
        pool->ports[spare].users++;
        port = pool->ports[spare].port;
    }
    pthread_mutex_unlock(&pool->mutex);
    return port;
}
