#include "net/pool.h"

#include "util/settings.h"
#include <errno.h>
#include <pthread.h>

/* What a provider over sockets opens for a port before it has any peer, at most. */
enum { DESCRIPTORS_PER_PORT = 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* In the order in which they were opened. */
static struct {
    struct mep_port *port;
    unsigned users;
} ports[MEP_MAX_ENDPOINTS];
static unsigned port_count;
static size_t peer_count;
static bool refused;

/* A port that opens but then cannot connect would fail the job, so leave room for its peers. */
static bool has_descriptors(void)
{
    size_t connections = mep_network.uses_sockets ? (port_count + 1) * peer_count : 0;
    return mep_descriptors_spare(DESCRIPTORS_PER_PORT + connections);
}

static struct mep_port *add(unsigned endpoint, struct mep_problem *problem)
{
    struct mep_port *port = mep_port_open(endpoint, problem);
    if (port) {
        ports[port_count].port = port;
        ports[port_count++].users = 1;
    }
    return port;
}

int mep_pool_start(size_t peers, struct mep_problem *problem)
{
    peer_count = peers;
    refused = !has_descriptors();
    return add(0, problem) ? 0 : -EIO;
}

void mep_pool_stop(void)
{
    /* Newest first: psm3 crashes in any other order. */
    while (port_count)
        mep_port_close(ports[--port_count].port);
}

struct mep_port *mep_pool_first(void)
{
    return ports[0].port;
}

struct mep_port *mep_pool_assign(unsigned endpoint)
{
    struct mep_problem ignored;
    pthread_mutex_lock(&mutex);
    struct mep_port *port = !refused && has_descriptors() ? add(endpoint, &ignored) : NULL;
    if (!port) {
        /* A refusal can take seconds on Omni-Path, so one is enough. */
        refused = true;
        unsigned least = 0;
        for (unsigned i = 1; i < port_count; i++)
            least = ports[i].users < ports[least].users ? i : least;
        ports[least].users++;
        port = ports[least].port;
    }
    pthread_mutex_unlock(&mutex);
    return port;
}
