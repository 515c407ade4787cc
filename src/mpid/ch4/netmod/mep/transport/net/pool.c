#include "transport/net/pool.h"

#include "transport/net/nic/rails.h"
#include "util/notice.h"
#include "util/resources.h"
#include "util/settings.h"
#include <errno.h>
#include <pthread.h>

/* What a provider over sockets and the vigil open for a port before it has any peer, at most. */
enum { DESCRIPTORS_PER_PORT = 15 };
/* Its frames and the provider's buffers, several times over: the program needs room too. */
enum { ADDRESS_SPACE_PER_PORT = 158 << 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* In the order in which they were opened. */
static struct {
    struct mep_port *port;
    unsigned users;
} ports[MEP_MAX_ENDPOINTS * MEP_MAX_RAILS];
static unsigned port_count;
static size_t peer_count;
static bool refused;

/* A port that opens but then cannot connect would fail the job, so leave room for its peers. */
static bool has_descriptors(void)
{
    size_t connections = mep_network.uses_sockets ? (port_count + 1) * peer_count : 0;
    return mep_descriptors_spare(DESCRIPTORS_PER_PORT + connections);
}

static struct mep_port *add(unsigned endpoint, unsigned nic, struct mep_problem *problem)
{
    struct mep_port *port = mep_port_open(endpoint, nic, problem);
    if (port) {
        ports[port_count].port = port;
        ports[port_count++].users = 1;
    }
    return port;
}

void mep_pool_start(size_t peers)
{
    peer_count = peers;
    refused = mep_network.one_device;
    /* Port 0 is needed whatever the answer, but this raises the soft limit for it. */
    has_descriptors();
}

uint64_t mep_pool_afford(void)
{
    if (!mep_network.uses_sockets)
        return UINT64_MAX;
    uint64_t left = mep_descriptors_left(), each = DESCRIPTORS_PER_PORT + peer_count;
    return 1 + (left > peer_count ? (left - peer_count) / each : 0);
}

int mep_pool_open_first(struct mep_problem *problem)
{
    return add(0, mep_rail_nic(0, mep_rail_home(0)), problem) ? 0 : -EIO;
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

/* Returns -1 if the plane has no port. */
static int least_used(uint32_t plane)
{
    int least = -1;
    for (int i = 0; i < (int)port_count; i++) {
        if (plane & mep_nic_bit(mep_port_nic(ports[i].port)) &&
            (least < 0 || ports[i].users < ports[least].users))
            least = i;
    }
    return least;
}

/* Returns NULL, and says why, if the port is one that the job can do without and cannot afford. */
static struct mep_port *add_optional(unsigned endpoint, unsigned nic)
{
    struct mep_problem problem;
    enum mep_notice notice = MEP_NOTICE_PORT_REFUSED;
    struct mep_port *port = NULL;
    if (!has_descriptors())
        notice = MEP_NOTICE_DESCRIPTORS;
    else if (mep_address_space_left() < ADDRESS_SPACE_PER_PORT)
        notice = MEP_NOTICE_ADDRESS_SPACE;
    else
        port = add(endpoint, nic, &problem);
    if (!port)
        mep_notice(notice);
    return port;
}

struct mep_port *mep_pool_assign(unsigned endpoint, unsigned rail, unsigned nic)
{
    struct mep_problem problem;
    pthread_mutex_lock(&mutex);
    int spare = least_used(mep_rail_plane(rail));
    struct mep_port *port = spare < 0 ? add(endpoint, nic, &problem)
                            : refused ? NULL
                                      : add_optional(endpoint, nic);
    if (!port && spare < 0)
        mep_die("%s", problem.text);
    if (!port) {
        /* A refusal can take seconds on Omni-Path, so one is enough. */
        refused = true;
        ports[spare].users++;
        port = ports[spare].port;
    }
    pthread_mutex_unlock(&mutex);
    return port;
}
