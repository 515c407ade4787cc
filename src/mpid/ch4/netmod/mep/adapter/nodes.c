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

/* The nodes before any failure, and as they are if some have been split. */
static const struct mep_rank_map *meant;
static struct mep_rank_map split;
static bool has_failed;
/* By member, if this rank's own node has failed. */
static struct mep_place *places;

bool mep_nodes_are_split(void)
{
    return has_failed;
}

static uint32_t host_of(uint32_t peer)
{
    return mep_rank_map_node(meant, peer);
}

static struct mep_place place_of(uint32_t peer)
{
    return mep_job.segment
               ? mep_place_of(mep_job.segment, mep_segment_member(mep_job.segment, peer))
               : places[mep_rank_map_member(meant, peer)];
}

struct mep_machine mep_nodes_machine(void)
{
    if (!has_failed)
        meant = mep_bootstrap.mapping;
    return (struct mep_machine){mep_job.size, host_of, meant->node_count, &mep_tuning, place_of};
}

/* A member that finds its door shut fails by itself. */
static int give_file(enum mep_venue venue, bool need)
{
    struct mep_invitation invitation = {mep_random(), mep_random()};
    unsigned doors = need ? (MPIR_Process.local_size - 1) / MEP_MEMBERS_PER_DOOR + 1 : 0;
    int *listeners = mep_alloc((doors + 1) * sizeof *listeners), file = -ENOENT;
    for (unsigned door = 0; door < doors; door++)
        listeners[door] = mep_handover_invite(venue, invitation, door);
    mep_bootstrap_publish(&mep_bootstrap, &invitation, sizeof invitation);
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
    struct mep_invitation invitation = {0};
    mep_bootstrap_broadcast(&mep_bootstrap, &invitation, sizeof invitation,
                            MPIR_Process.node_local_map[0]);
    int end =
        need ? mep_handover_ask(venue, invitation, MPIR_Process.local_rank / MEP_MEMBERS_PER_DOOR)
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

static unsigned weight_of(const struct failure *failure)
{
    return (failure->error != 0) + (failure->error == WANTS_TO_BE_APART);
}

static void keep_first(void *into_failure, const void *other_failure)
{
    struct failure *into = into_failure;
    const struct failure *other = other_failure;
    if (weight_of(other) > weight_of(into) ||
        (weight_of(other) == weight_of(into) && other->rank < into->rank))
        *into = *other;
}

/* After a barrier, all members know this alike. */
static bool node_shares_memory(void)
{
    return MPIR_Process.local_size == 1 ||
           (mep_job.segment &&
            mep_job.segment->directory->attached == mep_job.segment->member_count);
}

static struct mep_rank_map each_alone(void)
{
    struct mep_rank_map mapping = {0};
    mep_rank_map_add(&mapping, 0, mep_job.size, 1);
    mep_rank_map_finish(&mapping, mep_job.size);
    return mapping;
}

/* A leader can tell only that its node has failed. If one has, all ranks are asked why. */
static struct failure first_failure(int own_error)
{
    mep_exchange_barrier();
    bool shares = node_shares_memory();
    struct failure first = {mep_job.rank, shares ? own_error : ENOENT};
    mep_bootstrap_arrange(&mep_bootstrap, meant, shares);
    mep_bootstrap_reduce(&mep_bootstrap, &first, sizeof first, keep_first);
    if (first.error) {
        struct mep_rank_map ranks = each_alone();
        first = (struct failure){mep_job.rank, own_error};
        mep_bootstrap_arrange(&mep_bootstrap, &ranks, false);
        mep_bootstrap_reduce(&mep_bootstrap, &first, sizeof first, keep_first);
        mep_rank_map_destroy(&ranks);
    }
    mep_bootstrap_arrange(&mep_bootstrap, meant, true);
    return first;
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

void mep_nodes_split_all(void)
{
    mep_rank_map_destroy(&split);
    split = each_alone();
    has_failed = false;
    mep_segment_close(&mep_job);
    mep_placement_adopt(&split);
}

/* A rank that names a NIC will not use loopback. */
uint64_t mep_nodes_place(void)
{
    struct stat namespace = {0};
    stat("/proc/thread-self/ns/net", &namespace);
    return mep_network_wish() ? 0 : namespace.st_ino;
}

/* The bits that any place has, and those that any lacks. */
static void merge_places(void *into, const void *other)
{
    for (unsigned i = 0; i < 2; i++)
        ((uint64_t *)into)[i] |= ((const uint64_t *)other)[i];
}

bool mep_nodes_share_place(void)
{
    uint64_t bits[2] = {mep_nodes_place(), ~mep_nodes_place()};
    mep_bootstrap_reduce(&mep_bootstrap, bits, sizeof bits, merge_places);
    return !(bits[0] & bits[1]);
}

struct fate {
    struct mep_place place;
    uint32_t is_alone;
};

static struct fate fate_of(uint32_t node, uint32_t member)
{
    struct fate fate;
    mep_bootstrap_read(&mep_bootstrap, mep_rank_map_rank(meant, node, member), &fate, sizeof fate);
    return fate;
}

static void split_failed_nodes(void)
{
    bool *is_alone = mep_alloc(meant->node_count * sizeof *is_alone);
    for (uint32_t node = 0; node < meant->node_count; node++)
        is_alone[node] = fate_of(node, 0).is_alone;
    mep_rank_map_destroy(&split);
    for (uint32_t rank = 0; rank < mep_job.size; rank++) {
        uint32_t node = mep_rank_map_node(meant, rank);
        uint32_t member = is_alone[node] ? mep_rank_map_member(meant, rank) : 0;
        mep_rank_map_add(&split, mep_rank_map_start(meant, node) + member, 1, 1);
    }
    mep_rank_map_finish(&split, mep_job.size);
    free(is_alone);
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
    mep_bootstrap_publish(&mep_bootstrap, &own, sizeof own);
    if (own_node_has_failed) {
        places = mep_realloc(places, mep_bootstrap.member_count * sizeof *places);
        for (uint32_t member = 0; member < mep_bootstrap.member_count; member++)
            places[member] = fate_of(mep_bootstrap.node, member).place;
    }
    split_failed_nodes();
    mep_placement_adopt(&split);
    has_failed = true;
}

void mep_nodes_form(bool apart)
{
    /* MPI may have run before. */
    has_failed = false;
    meant = mep_bootstrap.mapping;
    if (MPIR_Process.num_nodes == MPIR_Process.size)
        return;
    bool need = MPIR_Process.local_size > 1 && !apart;
    struct failure first = {0};
    for (enum mep_venue venue = 0; venue < MEP_VENUES; venue++) {
        int file = hand_over(venue, need);
        struct failure failure = first_failure(apart ? WANTS_TO_BE_APART : need ? attach(file) : 0);
        if (failure.error == WANTS_TO_BE_APART)
            mep_nodes_split_all();
        if (failure.error == WANTS_TO_BE_APART || !failure.error)
            return;
        if (!first.error)
            first = failure;
        need = !node_shares_memory();
        if (need)
            mep_segment_close(&mep_job);
    }
    give_up(first, need);
}
