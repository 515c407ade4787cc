#include "transport/net/routes.h"

#include "transport/net/port.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

struct mep_routes {
    mep_address_fn *look_up;
    pthread_mutex_t mutex;
    /* By rank, plus one, so that a page costs nothing until one of its ranks is a peer. */
    mep_route *known;
};

void mep_routes_start(struct mep_network *network, mep_address_fn *look_up)
{
    network->routes = mep_alloc(sizeof *network->routes);
    *network->routes = (struct mep_routes){look_up, PTHREAD_MUTEX_INITIALIZER,
                                           mep_alloc_pages(network->job->size * sizeof(mep_route))};
}

void mep_routes_stop(struct mep_network *network)
{
    if (network->routes)
        munmap(network->routes->known, network->job->size * sizeof(mep_route));
    free(network->routes);
}

mep_route mep_routes_to(const struct mep_network *network, uint32_t peer)
{
    struct mep_routes *routes = network->routes;
    pthread_mutex_lock(&routes->mutex);
    if (!routes->known[peer]) {
        struct mep_address address;
        routes->look_up(network, peer, &address);
        routes->known[peer] = mep_port_insert(network->first_port, peer, &address) + 1;
    }
    mep_route route = routes->known[peer] - 1;
    pthread_mutex_unlock(&routes->mutex);
    return route;
}
