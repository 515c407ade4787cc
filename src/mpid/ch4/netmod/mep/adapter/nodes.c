/* Gives the ranks of each node their shared memory. Those of a node where that fails become a node
 * each, for MPICH as well, and so talk through the network. */
#include "adapter/adapter.h"

#include "boot/handover.h"
#include "coll/places.h"
#include "coll/tables.h"
#include "transport/net/driver.h"
#include "transport/shm/segment.h"
#include <sys/stat.h>

/* In place of an errno, which it outweighs. */
enum { WANTS_TO_BE_APART = 1 << 16 };

/* If ranks have become nodes against their wish: how it was before. */
static struct {
    int *nodes, node_count;
    struct fate {
        struct mep_place place;
        bool is_alone;
    } * fates; /* by rank */
} meant;

bool mep_nodes_are_split(void)
{
    return meant.nodes != NULL;
}

static struct mep_place place_of(uint32_t peer)
{
    return mep_job.segment
               ? mep_place_of(mep_job.segment, mep_segment_member(mep_job.segment, peer))
               : meant.fates[peer].place;
}

struct mep_machine mep_nodes_machine(void)
{
    return (struct mep_machine){mep_job.size, meant.nodes ? meant.nodes : MPIR_Process.node_map,
                                meant.nodes ? meant.node_count : MPIR_Process.num_nodes,
                                &mep_tuning, place_of};
}

/* A member that finds its door shut fails by itself. */
static int give_file(enum mep_venue venue, bool need)
{
    uint64_t words[2] = {mep_random(), mep_random()};
    struct mep_invitation invitation = {words[0], words[1]};
    unsigned doors = need ? (MPIR_Process.local_size - 1) / MEP_MEMBERS_PER_DOOR + 1 : 0;
    int *listeners = mep_alloc((doors + 1) * sizeof *listeners), file = -ENOENT;
    for (unsigned door = 0; door < doors; door++)
        listeners[door] = mep_handover_invite(venue, invitation, door);
    mep_exchange_pass(words, mep_job.rank);
    mep_exchange_barrier();
    for (unsigned door = 0; door < doors; door++) {
        if (listeners[door] >= 0)
            file = mep_handover_serve(listeners[door], venue, invitation, door, file);
        else if (!door)
            file = listeners[door];
    }
    free(listeners);
    return file;
}

static int take_file(enum mep_venue venue, bool need)
{
    uint64_t words[2] = {0};
    mep_exchange_pass(words, MPIR_Process.node_local_map[0]);
    int end = need ? mep_handover_ask(venue, (struct mep_invitation){words[0], words[1]},
                                      MPIR_Process.local_rank / MEP_MEMBERS_PER_DOOR)
                   : -ENOENT;
    mep_exchange_barrier();
    return end < 0 ? end : mep_handover_take(end);
}

/* Returns the file or a negative errno. Ranks that do not `need` one only pass the barriers. */
static int hand_over(enum mep_venue venue, bool need)
{
    return MPIR_Process.local_rank == 0 ? give_file(venue, need) : take_file(venue, need);
}

/* Returns an errno. */
static int attach(int file)
{
    int error =
        file < 0 ? file
                 : mep_segment_attach(&mep_job, file, (const uint32_t *)MPIR_Process.node_local_map,
                                      MPIR_Process.local_size);
    if (!error)
        mep_place_publish(mep_job.segment);
    return -error;
}

struct failure {
    uint32_t rank;
    int error; /* 0 if no rank has one */
};

static struct failure first_failure(int own_error)
{
    uint32_t *errors = mep_exchange_collect(own_error);
    uint64_t words[2] = {0};
    for (uint32_t rank = 0; errors && rank < mep_job.size; rank++) {
        if (!words[1] || errors[rank] == WANTS_TO_BE_APART) {
            words[0] = rank;
            words[1] = errors[rank];
        }
    }
    free(errors);
    mep_exchange_pass(words, 0);
    return (struct failure){(uint32_t)words[0], (int)words[1]};
}

static const char *remedy_for(int error)
{
    switch (error) {
    case EFBIG:
        return "raise ulimit -f";
    case ENOMEM:
        return "raise ulimit -v";
    case EMFILE:
        return "raise ulimit -n";
    case EAGAIN:
        return "raise net.core.somaxconn to 128";
    case E2BIG:
        return "put fewer ranks on a node";
    default:
        return "they need one user, and one network namespace or one writable /dev/shm";
    }
}

/* `fates` is NULL if all are to be alone. Nodes are numbered in the order of their first ranks. */
static void split_nodes(const struct fate fates[])
{
    int size = MPIR_Process.size, *nodes = MPIR_Process.node_map, count = 0;
    int *firsts = mep_alloc(size * sizeof *firsts);
    for (int rank = 0; rank < size; rank++) {
        int first = !fates || fates[rank].is_alone ? rank : MPIR_Process.node_root_map[nodes[rank]];
        if (first == rank)
            firsts[count++] = rank;
        nodes[rank] = first == rank ? count - 1 : nodes[first];
    }
    free(MPIR_Process.node_root_map);
    MPIR_Process.node_root_map = firsts;
    MPIR_Process.num_nodes = count;
    if (!fates || fates[mep_job.rank].is_alone) {
        mep_segment_close(&mep_job);
        MPIR_Process.node_local_map[0] = MPIR_Process.rank;
        MPIR_Process.local_size = 1;
        MPIR_Process.local_rank = 0;
    }
}

void mep_nodes_split_all(void)
{
    split_nodes(NULL);
}

/* A rank that names a NIC will not use loopback. */
uint64_t mep_nodes_place(void)
{
    struct stat namespace = {0};
    stat("/proc/thread-self/ns/net", &namespace);
    return mep_network_wish() ? 0 : namespace.st_ino;
}

bool mep_nodes_share_place(void)
{
    uint32_t *places = mep_exchange_collect((uint32_t)mep_nodes_place());
    uint64_t words[2] = {true};
    for (uint32_t rank = 0; places && rank < mep_job.size; rank++)
        words[0] &= places[rank] == places[0];
    free(places);
    mep_exchange_pass(words, 0);
    return words[0];
}

static void give_up(struct failure failure, bool own_node_has_failed)
{
    if (mep_job.rank == 0)
        mep_say("warning: rank %u cannot share memory with the ranks of its host (%s), so they "
                "talk through the network; %s",
                failure.rank, strerror(failure.error), remedy_for(failure.error));
    struct fate own = {.is_alone = own_node_has_failed};
    if (own_node_has_failed && MPIR_Process.local_size > MEP_GROUP_MEMBERS)
        own.place = mep_place_of_self();
    size_t bytes = mep_job.size * sizeof *meant.nodes;
    meant.nodes = memcpy(mep_alloc(bytes), MPIR_Process.node_map, bytes);
    meant.node_count = MPIR_Process.num_nodes;
    meant.fates = mep_alloc(mep_job.size * sizeof own);
    mep_exchange_check(
        MPIR_pmi_allgather(&own, sizeof own, meant.fates, sizeof own, MPIR_PMI_DOMAIN_ALL));
    split_nodes(meant.fates);
}

void mep_nodes_form(bool apart)
{
    /* MPI may have run before. */
    free(meant.nodes);
    free(meant.fates);
    memset(&meant, 0, sizeof meant);
    if (MPIR_Process.num_nodes == MPIR_Process.size)
        return;
    bool need = MPIR_Process.local_size > 1 && !apart;
    struct failure first = {0};
    for (enum mep_venue venue = 0; venue < MEP_VENUES; venue++) {
        int file = hand_over(venue, need);
        struct failure failure = first_failure(apart ? WANTS_TO_BE_APART : need ? attach(file) : 0);
        if (failure.error == WANTS_TO_BE_APART)
            split_nodes(NULL);
        if (failure.error == WANTS_TO_BE_APART || !failure.error)
            return;
        if (!first.error)
            first = failure;
        need = need && (!mep_job.segment ||
                        mep_job.segment->directory->attached != mep_job.segment->member_count);
        if (need)
            mep_segment_close(&mep_job);
    }
    give_up(first, need);
}
