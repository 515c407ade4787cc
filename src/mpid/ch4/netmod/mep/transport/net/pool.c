#include "transport/net/pool.h"

#include "transport/net/nic/rails.h"
#include "util/notice.h"
#include "util/resources.h"
#include "util/settings.h"
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* What a provider over sockets and the keepalive open for a port before it has any peer, at most.
 */
enum { DESCRIPTORS_PER_PORT = 15 };
/* Its frames and the provider's buffers, several times over: the program needs room too. */
enum { ADDRESS_SPACE_PER_PORT = 128 << 20 };
enum { RETRY_NS = 10000000 };

struct mep_pool {
    pthread_mutex_t mutex;
    /* In the order in which they were opened. */
    struct {
        struct mep_port *port;
        unsigned users;
    } ports[MEP_MAX_ENDPOINTS * MEP_MAX_RAILS];
    unsigned port_count;
    size_t peer_count;
    bool refused;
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

void mep_pool_start(struct mep_network *network, size_t peers)
{
    struct mep_pool *pool = network->pool = mep_alloc_lines(sizeof *pool);
    pthread_mutex_init(&pool->mutex, NULL);
    pool->peer_count = peers;
    pool->refused = network->one_device;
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
    network->first_port = add(
        network, 0, mep_rail_nic(&network->rails, 0, mep_rail_home(&network->rails, 0)), problem);
    return network->first_port ? 0 : -EIO;
}

void mep_pool_stop(struct mep_network *network)
{
    struct mep_pool *pool = network->pool;
    if (!pool)
        return;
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

/* Returns NULL, and says why, if the port is one that the job can do without and cannot afford. */
static struct mep_port *add_optional(struct mep_network *network, unsigned endpoint, unsigned nic)
{
    struct mep_problem problem;
    enum mep_notice notice = MEP_NOTICE_PORT_REFUSED;
    struct mep_port *port = NULL;
    if (!has_descriptors(network))
        notice = MEP_NOTICE_DESCRIPTORS;
    else if (mep_address_space_left() < ADDRESS_SPACE_PER_PORT)
        notice = MEP_NOTICE_ADDRESS_SPACE;
    else
        port = add(network, endpoint, nic, &problem);
    if (!port)
        mep_notice(notice);
    return port;
}

struct mep_port *mep_pool_assign(struct mep_network *network, unsigned endpoint, unsigned rail,
                                 unsigned nic)
{
    struct mep_pool *pool = network->pool;
    struct mep_problem problem;
    pthread_mutex_lock(&pool->mutex);
    int spare = least_used(pool, mep_rail_plane(&network->rails, rail));
    struct mep_port *port = spare < 0       ? add(network, endpoint, nic, &problem)
                            : pool->refused ? NULL
                                            : add_optional(network, endpoint, nic);
    if (!port && spare < 0)
        mep_die("%s", problem.text);
    if (!port) {
        /* A refusal can take seconds on Omni-Path, so one is enough. */
        pool->refused = true;
        pool->ports[spare].users++;
        port = pool->ports[spare].port;
    }
    pthread_mutex_unlock(&pool->mutex);
    return port;
}
