/* A context id names an endpoint: its prefix, modulo the number of endpoints. Every rank can so
 * tell where a message goes. To choose an endpoint is then to choose the id, and the ranks do that
 * by a ballot in the last words of the mask of free ids.
 *
 * A freed id rests before it returns to that mask. Messages that nobody received on its
 * communicator so have time to arrive, and are dropped before the next one could get them. */
#include "adapter/adapter.h"

#include "boot/ballot.h"
#include "mep_groups.h"
#include "p2p/message.h"
#include <pthread.h>

enum {
    ID_WORDS = MPIR_MAX_CONTEXT_MASK - sizeof(struct mep_ballot) / sizeof(uint32_t),
    IDS = MPIR_MAX_CONTEXT_MASK * MPIR_CONTEXT_INT_BITS,
    SELF_PREFIX = 1,
    /* Short enough that a loop which makes and frees a communicator keeps to the 64 ids for which
     * MPICH needs only one short reduction. */
    REST_CONSTRUCTORS = 16,
    /* Enough for what a transport can hold for an endpoint. Live traffic might never end. */
    MAX_POLLS = 1024,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned users[MEP_MAX_ENDPOINTS], most_users[MEP_MAX_ENDPOINTS];
/* The endpoint that counts each id in use, which a later vote may have changed. */
static uint8_t counted_on[IDS];
/* The resting ids are a queue of prefixes, which 0 ends. */
static struct rest {
    uint16_t next;
    uint8_t endpoint;
    uint8_t since; /* `constructors` when it was freed */
} resting[IDS];
static uint16_t first_resting, last_resting;
static uint8_t constructors;
static unsigned ids_out; /* in use or resting */
static _Thread_local int expected_wish = -1;

static unsigned prefix_of(MPIR_Context_id_t id)
{
    return MPIR_CONTEXT_READ_FIELD(PREFIX, id);
}

static uint64_t all_of(unsigned endpoints)
{
    return UINT64_MAX >> (64 - endpoints);
}

void mep_context_start(void)
{
    /* MPI may have run before. */
    memset(users, 0, sizeof users);
    first_resting = ids_out = 0;
    /* MPI_COMM_WORLD, with MPI_COMM_SELF as its guest. */
    users[0] = most_users[0] = 1;
    /* MPICH's first, eager try at an id runs beside those of other threads, which would then all
     * choose the same endpoint. */
    if (mep_job.endpoint_count > 1)
        MPIR_CVAR_CTXID_EAGER_SIZE = 0;
}

unsigned mep_context_endpoint(MPIR_Context_id_t id)
{
    return prefix_of(id) == SELF_PREFIX ? 0 : prefix_of(id) % mep_job.endpoint_count;
}

unsigned mep_context_users(unsigned endpoint)
{
    pthread_mutex_lock(&mutex);
    unsigned count = users[endpoint];
    pthread_mutex_unlock(&mutex);
    return count;
}

unsigned mep_context_most_users(unsigned endpoint)
{
    return most_users[endpoint];
}

static void recount(MPIR_Context_id_t id, bool was_counted, unsigned endpoint)
{
    unsigned prefix = prefix_of(id);
    if (prefix == SELF_PREFIX)
        return;
    pthread_mutex_lock(&mutex);
    ids_out += !was_counted;
    users[counted_on[prefix]] -= was_counted;
    counted_on[prefix] = endpoint;
    if (++users[endpoint] > most_users[endpoint])
        most_users[endpoint] = users[endpoint];
    pthread_mutex_unlock(&mutex);
}

void mep_hook_context_taken(MPIR_Context_id_t id)
{
    recount(id, false, mep_context_endpoint(id));
}

void mep_context_move(const MPIR_Comm *comm, unsigned endpoint)
{
    recount(comm->recvcontext_id, true, endpoint);
}

void mep_hook_context_freed(MPIR_Context_id_t id)
{
    unsigned prefix = prefix_of(id);
    if (prefix <= SELF_PREFIX)
        return;
    pthread_mutex_lock(&mutex);
    users[counted_on[prefix]]--;
    resting[prefix] = (struct rest){0, counted_on[prefix], constructors};
    *(first_resting ? &resting[last_resting].next : &first_resting) = prefix;
    last_resting = prefix;
    pthread_mutex_unlock(&mutex);
}

static void drop_leftovers(struct mep_endpoint *endpoint, MPIR_Context_id_t id)
{
    mep_endpoint_enter(endpoint);
    for (int i = 0; i < MAX_POLLS && mep_endpoint_peek(endpoint) != MEP_WORK_NONE; i++) {
        if (!mep_endpoint_poll(endpoint, true))
            break;
    }
    mep_message_drop_context(endpoint, id + MPIR_CONTEXT_INTRA_PT2PT);
    mep_endpoint_leave(endpoint);
    mep_partitioned_drop_context(id);
}

MPIR_Context_id_t mep_hook_context_rested(void)
{
    pthread_mutex_lock(&mutex);
    unsigned prefix = first_resting;
    struct rest rest = resting[prefix];
    /* No constructor may fail for the ids that rest. */
    if (prefix &&
        ((uint8_t)(constructors - rest.since) >= REST_CONSTRUCTORS || ids_out > IDS / 2)) {
        first_resting = rest.next;
        ids_out--;
    } else {
        prefix = 0;
        constructors++;
    }
    pthread_mutex_unlock(&mutex);
    if (prefix)
        drop_leftovers(mep_job.endpoints[rest.endpoint], prefix << MPIR_CONTEXT_PREFIX_SHIFT);
    return prefix << MPIR_CONTEXT_PREFIX_SHIFT;
}

void mep_hook_context_end_rest(void)
{
    pthread_mutex_lock(&mutex);
    constructors += REST_CONSTRUCTORS;
    pthread_mutex_unlock(&mutex);
}

void mep_hook_context_expect(MPIR_Info *info)
{
    expected_wish = mep_info_wish(info);
}

void mep_hook_context_offer(uint32_t mask[], const MPIR_Comm *new_comm)
{
    struct mep_ballot ballot;
    pthread_mutex_lock(&mutex);
    mep_ballot_fill(&ballot, users, mep_job.endpoint_count,
                    new_comm ? new_comm->hints[MPIR_COMM_HINT_VCI] : expected_wish);
    pthread_mutex_unlock(&mutex);
    memcpy(&mask[ID_WORDS], &ballot, sizeof ballot);
}

MPIR_Context_id_t mep_hook_context_choose(const uint32_t mask[])
{
    struct mep_ballot ballot;
    memcpy(&ballot, &mask[ID_WORDS], sizeof ballot);
    unsigned count = mep_ballot_count(&ballot), first_free[MEP_MAX_ENDPOINTS];
    uint64_t candidates = 0;
    for (unsigned word = 0; word < ID_WORDS && candidates != all_of(count); word++) {
        for (uint32_t bits = mask[word]; bits; bits &= bits - 1) {
            unsigned prefix = word * MPIR_CONTEXT_INT_BITS + __builtin_ctz(bits);
            /* A rank that will not be in the communicator offers every id, even the
             * built-in ones. */
            if (prefix > SELF_PREFIX && !(candidates >> prefix % count & 1)) {
                candidates |= (uint64_t)1 << prefix % count;
                first_free[prefix % count] = prefix;
            }
        }
    }
    int endpoint = mep_ballot_winner(&ballot, candidates);
    return endpoint < 0 ? 0 : first_free[endpoint] << MPIR_CONTEXT_PREFIX_SHIFT;
}

int mep_context_revote(MPIR_Comm *comm, int wish, bool balance)
{
    unsigned count = mep_job.endpoint_count, others[MEP_MAX_ENDPOINTS];
    if (count == 1 || comm->comm_kind != MPIR_COMM_KIND__INTRACOMM || mep_comm_has_dynamic(comm))
        return MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    memcpy(others, users, sizeof others);
    pthread_mutex_unlock(&mutex);
    others[mep_comm_of(comm)->receiver->index]--;

    /* Messages that may be on their way tie a communicator to its endpoint. A nonblocking
     * collective shows by its reference. */
    bool used = mep_comm_is_open(comm) || MPIR_Object_get_ref(comm) > 1;
    struct mep_ballot ballot;
    mep_ballot_fill(&ballot, others, count, used ? -1 : wish);
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int error = MPIR_Allreduce_impl(MPI_IN_PLACE, &ballot, sizeof ballot, MPI_BYTE, MPI_BAND, comm,
                                    &errflag);
    int endpoint = balance ? mep_ballot_winner(&ballot, all_of(count)) : mep_ballot_wish(&ballot);
    if (error || endpoint < 0)
        return error;

    MPIR_Comm *family[] = {comm, comm->node_comm, comm->node_roots_comm};
    for (size_t i = 0; i < 3; i++) {
        if (family[i])
            mep_comm_assign(family[i], endpoint, endpoint);
    }
    mep_context_move(comm, endpoint);
    return MPI_SUCCESS;
}

/* MPICH builds this communicator from a temporary one, which had the first choice. */
static int split_by_type(MPIR_Comm *comm, int type, int key, MPIR_Info *info, MPIR_Comm **result)
{
    int error = MPIDI_Comm_split_type(comm, type, key, info, result);
    return error || !*result ? error : mep_context_revote(*result, -1, true);
}

void mep_context_post_init(void)
{
    MPIR_Comm_fns->split_type = split_by_type;
}
