/* The start of a rank that cannot count on the others being there: see meeting.h. */
#include "adapter/adapter.h"
#include "adapter/meeting.h"
#include "boot/handover.h"
#include "coll/places.h"
#include "transport/net/net.h"
#include "transport/net/pool.h"
#include "transport/net/routes.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"
#include "util/thread.h"
#include <sys/socket.h>

#define REMEDY "have all ranks start MPI at the same time, or call MPI_Init first"

struct late_card {
    char provider[sizeof mep_job.network->provider];
    struct mep_address address;
};

/* The node's first rank hands its shared memory to those that come later. */
static struct mep_invitation invitation;
static int listener = -1;
static pthread_t server;

static void check_terms(const struct mep_first_terms *own, const struct mep_first_terms *terms)
{
    const struct mep_card *ours = &own->card, *theirs = &terms->card;
    if (ours->protocol != theirs->protocol)
        mep_die("ranks %u and %u run different releases of MEP", terms->rank, own->rank);
    if (ours->settings != theirs->settings || ours->tuning != theirs->tuning)
        mep_die("%s must be the same on all ranks, but ranks %u and %u differ",
                ours->tuning != theirs->tuning ? "MEP_TUNING_FILE" : "some MEP_ settings",
                terms->rank, own->rank);
}

static void *serve(void *unused)
{
    mep_handover_serve_late(listener, invitation, mep_job.segment->descriptor);
    return unused;
}

static int fetch_file(void)
{
    int connection;
    while ((connection = mep_handover_ask(MEP_VENUE_ABSTRACT, invitation, 0)) == -EAGAIN)
        usleep(1000);
    return connection < 0 ? connection : mep_handover_take(connection);
}

/* Returns 0 or a negative errno. Each rank listens before it knows whether it is the first. */
static int open_segment(void)
{
    struct mep_invitation own = invitation = (struct mep_invitation){mep_random(), mep_random()};
    if ((listener = mep_handover_invite(MEP_VENUE_ABSTRACT, own, 0)) < 0)
        return listener;
    mep_meeting_claim(&invitation, sizeof invitation);
    bool is_first = invitation.name == own.name;
    if (!is_first) {
        close(listener);
        listener = -1;
    }
    int file = is_first ? mep_handover_create() : fetch_file();
    int error =
        file < 0 ? file
                 : mep_segment_attach(&mep_job, file, (const uint32_t *)MPIR_Process.node_local_map,
                                      MPIR_Process.local_size);
    if (error)
        return error;
    mep_place_publish(mep_job.segment);
    mep_segment_open_rings_alone(mep_job.segment, mep_job.endpoint_count, is_first);
    mep_shm_start(&mep_job);
    return is_first ? -mep_thread_start(&server, serve, NULL) : 0;
}

static void fetch_address(const struct mep_network *network, uint32_t peer,
                          struct mep_address *address)
{
    struct late_card card = {0};
    mep_meeting_card(peer, &card, sizeof card);
    if (strncmp(card.provider, network->provider, sizeof card.provider) != 0)
        mep_die("this rank uses the provider %s and rank %u uses %.24s; set FI_PROVIDER to one "
                "that all hosts have",
                network->provider, peer, card.provider);
    *address = card.address;
}

static void open_network(bool here, struct late_card *card)
{
    struct mep_problem problem;
    if (mep_settings.fabrics == MEP_FABRICS_SHM)
        mep_die("MEP_FABRICS=shm serves one node, but the job has %d: use shm:ofi",
                MPIR_Process.num_nodes);
    if (mep_net_start_alone(&mep_job, MPIR_pmi_job_id(),
                            MPIR_Process.size - MPIR_Process.local_size, here, &problem))
        mep_die("%s", problem.text);
    mep_job.network->ranks_are_apart = true;
    mep_routes_start(mep_job.network, fetch_address);
    memcpy(card->provider, mep_job.network->provider, sizeof card->provider);
    card->address = *mep_port_address(mep_job.network->first_port);
}

void mep_apart_join(const struct mep_first_terms *own, const struct mep_first_terms *terms)
{
    check_terms(own, terms);
    mep_job.key = terms->card.key;
    mep_job.endpoint_count = terms->card.endpoints_wanted;
    bool here = MPIR_Process.num_nodes == 1;
    if (here && terms->shuns_shm && own->place != terms->place)
        mep_die("ranks %u and %u have one host but not one loopback interface; name a NIC with "
                "MEP_NIC, or " REMEDY,
                terms->rank, own->rank);
    if (terms->shuns_shm)
        mep_nodes_split_all();

    struct late_card card = {0};
    if (MPIR_Process.local_size > 1) {
        int error = open_segment();
        if (error)
            mep_die("cannot share memory with the ranks of this host (%s); " REMEDY,
                    strerror(-error));
        mep_job.transports[mep_job.transport_count++] = &mep_shm_transport;
    }
    if (MPIR_Process.num_nodes > 1) {
        open_network(here, &card);
        mep_job.transports[mep_job.transport_count++] = &mep_net_transport;
    }
    mep_meeting_ready(&card,
                      offsetof(struct late_card, address) + mep_address_bytes(&card.address));
}

void mep_apart_leave(void)
{
    mep_meeting_leave();
    if (listener < 0)
        return;
    shutdown(listener, SHUT_RDWR);
    pthread_join(server, NULL);
    close(listener);
    listener = -1;
}
