#include "boot/choice.h"

#include "transport/net/nic/rdma.h"
#include "transport/net/pool.h"
#include "util/parse.h"
#include "util/settings.h"
#include "util/trace.h"
#include <stdlib.h>

enum { TRIAL_BYTES = 4096 };

struct search {
    const struct mep_net_request *request;
    /* The first of each kind, which is about the best candidate. */
    struct mep_problem absence, refusal;
    struct mep_rdma_port *ports;
    size_t port_count;
};

/* Why this rank has passed over a faster network, if it has. */
static struct mep_problem passed_over;

static void note(struct mep_problem *first, const struct mep_problem *problem)
{
    MEP_TRACE(MEP_TRACE_PROVIDER, "%s", problem->text);
    if (!first->text[0])
        *first = *problem;
}

static struct mep_network *load(const struct mep_network *wanted, const char *name,
                                struct mep_problem *problem)
{
    struct mep_network *network = mep_alloc_lines(sizeof *network);
    *network = *wanted;
    if (network->driver->start(network, name, problem))
        free(network);
    else if (mep_rails_find(network, problem))
        mep_net_unload(network);
    else
        return network;
    return NULL;
}

struct mep_network *mep_net_load(struct mep_job *job, const struct mep_driver *driver,
                                 const char *name, struct mep_problem *problem)
{
    return load(&(struct mep_network){.job = job, .driver = driver}, name, problem);
}

static struct mep_network *find(struct search *search, const struct mep_driver *driver,
                                unsigned skipped)
{
    const struct mep_net_request *request = search->request;
    struct mep_problem problem;
    struct mep_network wanted = {
        .job = request->job, .driver = driver, .peers = request->peers, .skipped = skipped};
    struct mep_network *network = load(&wanted, request->name, &problem);
    if (!network)
        note(&search->absence, &problem);
    return network;
}

/* Once the ranks have agreed on their NICs, it is too late for another provider. */
static int try_device(struct mep_network *network, struct mep_problem *problem)
{
    struct mep_address address;
    void *frames = mep_alloc_lines(TRIAL_BYTES);
    unsigned nic = mep_nics_nth(mep_rails_nics(&network->rails), network->job->rank);
    void *device = network->driver->open(network, nic, frames, TRIAL_BYTES, &address, problem);
    if (device)
        network->driver->close(device);
    free(frames);
    return device ? 0 : -1;
}

/* Unloads it if it does not open. */
static struct mep_network *open_up(struct search *search, struct mep_network *network)
{
    const struct mep_net_request *request = search->request;
    struct mep_problem problem;
    if (!network)
        return NULL;
    /* With none, it has been started to meet another job. */
    mep_pool_start(network, request->peers ? request->peers : 1);
    if (request->here && (request->alone || network->uses_sockets))
        mep_rails_confine(network);
    if (request->alone) {
        network->rails.plane_count = 1;
        network->rails.place = request->job->rank;
    }
    int error = 0;
    if (request->alone || mep_nics_count(mep_rails_nics(&network->rails)) == 1)
        error = mep_pool_open_first(network, &problem);
    else if (!network->uses_sockets)
        error = try_device(network, &problem);
    if (!error)
        return network;
    note(&search->refusal, &problem);
    mep_net_unload(network);
    return NULL;
}

/* Unless it is no better than what libfabric has, which may be NULL. */
static struct mep_network *try_ucx(struct search *search, const struct mep_network *rival)
{
    if (rival && !search->port_count) {
        MEP_TRACE(MEP_TRACE_PROVIDER, "UCX is not loaded: no RDMA port is active");
        return NULL;
    }
    struct mep_network *network = find(search, &mep_ucx_driver, 0);
    if (!network || network->grade < (rival ? rival->grade : MEP_GRADE_HOST))
        return open_up(search, network);
    MEP_TRACE(MEP_TRACE_PROVIDER, "%s is left out: it has no faster NIC", network->title);
    mep_net_unload(network);
    return NULL;
}

static struct mep_network *try_providers(struct search *search, bool or_ucx)
{
    for (unsigned skipped = 0;; skipped++) {
        struct mep_network *network = find(search, &mep_ofi_driver, skipped), *chosen = NULL;
        if (or_ucx && (!network || network->grade != MEP_GRADE_NATIVE)) {
            or_ucx = false;
            chosen = try_ucx(search, network);
        }
        if (chosen && network)
            mep_net_unload(network);
        if (chosen || !network)
            return chosen;
        /* What keeps one provider from its sockets would keep the others too. */
        bool is_last = network->uses_sockets;
        if ((chosen = open_up(search, network)) || is_last)
            return chosen;
    }
}

static struct mep_network *try_all(struct search *search)
{
    int64_t fabrics = mep_settings.fabrics;
    const char *provider = mep_settings.provider;
    if (fabrics == MEP_FABRICS_SHM_UCX || fabrics == MEP_FABRICS_UCX)
        return open_up(search, find(search, &mep_ucx_driver, 0));
    /* That is UCX, behind a provider which only Intel's libfabric has. */
    struct mep_network *network = provider && !mep_parse_choice(provider, "mlx")
                                      ? open_up(search, find(search, &mep_ucx_driver, 0))
                                      : NULL;
    return network ? network : try_providers(search, fabrics == MEP_FABRICS_AUTO && !provider);
}

static bool is_asked_for(const struct mep_network *network)
{
    return network->rails.named ||
           (network->driver == &mep_ucx_driver ? getenv("UCX_TLS") || getenv("UCX_NET_DEVICES")
                                               : mep_settings.provider != NULL);
}

static void warn(const struct search *search, const struct mep_network *network)
{
    if (search->refusal.text[0])
        mep_say("warning: the job uses %s%s: %s", network->title,
                network->uses_sockets ? " over sockets" : "", search->refusal.text);
    else if (network->uses_sockets && search->port_count && !network->rails.confined &&
             !is_asked_for(network))
        mep_say("warning: the job uses %s over sockets, although the RDMA port %s is active; "
                "MEP_TRACE=provider,nic tells why, and MEP_NIC=%s accepts it",
                network->title, search->ports->nic.name,
                network->nics[mep_nics_first(mep_rails_nics(&network->rails))].name);
}

struct mep_network *mep_net_choose(const struct mep_net_request *request,
                                   struct mep_problem *problem)
{
    struct search search = {.request = request};
    search.port_count = mep_rdma_ports(&search.ports);
    struct mep_network *network = try_all(&search);
    if (!network) {
        *problem = search.refusal.text[0] ? search.refusal : search.absence;
    } else {
        MEP_TRACE(MEP_TRACE_PROVIDER, "%s is chosen", network->title);
        passed_over = search.refusal;
        if (request->job->rank == 0)
            warn(&search, network);
    }
    free(search.ports);
    return network;
}

void mep_net_explain_choice(uint32_t rank)
{
    if (rank && passed_over.text[0])
        mep_say("rank %u: %s", rank, passed_over.text);
}
