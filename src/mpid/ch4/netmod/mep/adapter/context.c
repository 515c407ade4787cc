/* A context id names an endpoint: its prefix, modulo the number of endpoints. Every rank can so
 * tell where a message goes. To choose an endpoint is then to choose the id, and the ranks do that
 * by a ballot in the last words of the mask of free ids.
 *
 * The bits above MPICH's 20 hold the id's generation, on which the same ballot decides. MPICH
 * passes them on with the rest, to other groups, derived communicators and messages. */
#include "adapter/adapter.h"

#include "boot/ballot.h"
#include "boot/generations.h"
#include "p2p/message.h"
#include "p2p/partition.h"
#include <pthread.h>

enum {
    ID_WORDS = MPIR_MAX_CONTEXT_MASK - sizeof(struct mep_ballot) / sizeof(uint32_t),
    IDS = MPIR_MAX_CONTEXT_MASK * MPIR_CONTEXT_INT_BITS,
    SELF_PREFIX = 1,
    /* How many queued messages a free may look at, on average. */
    SWEEP_MESSAGES = 64,
};

_Static_assert(MPIR_CONTEXT_PREFIX_WIDTH == MEP_ID_BITS &&
                   MPIR_CONTEXT_ID_BITS + MEP_GENERATION_BITS == 8 * sizeof(MPIR_Context_id_t),
               "the generation fills the id");

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned users[MEP_MAX_ENDPOINTS], most_users[MEP_MAX_ENDPOINTS];
/* The endpoint that counts each id in use, which a later vote may have changed. */
static uint8_t counted_on[IDS];
static struct mep_generations generations;
static size_t sweeps_to_skip[MEP_MAX_ENDPOINTS]; /* each under its endpoint's lock */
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
    memset(sweeps_to_skip, 0, sizeof sweeps_to_skip);
    /* MPI_COMM_WORLD. MPI_COMM_SELF is not counted. */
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
    mep_generations_free(&generations, prefix, id >> MPIR_CONTEXT_ID_BITS);
    pthread_mutex_unlock(&mutex);
}

bool mep_context_is_past(uint32_t context)
{
    /* Among the derived ids is the one that MPI_Intercomm_merge borrows from the other group. */
    const uint32_t derived =
        MPIR_CONTEXT_SUBCOMM_MASK | MPIR_CONTEXT_IS_LOCALCOMM_MASK | MPIR_CONTEXT_DYNAMIC_PROC_MASK;
    context = mep_context_without_partitions(context);
    return !(context & derived) && mep_generations_is_past(&generations, prefix_of(context),
                                                           context >> MPIR_CONTEXT_ID_BITS);
}

void mep_context_sweep(struct mep_endpoint *endpoint)
{
    size_t *to_skip = &sweeps_to_skip[endpoint->index];
    if (*to_skip) {
        --*to_skip;
        return;
    }
    mep_precv_sweep(endpoint, mep_context_is_past);
    *to_skip = mep_message_drop_if(endpoint, mep_context_is_past) / SWEEP_MESSAGES;
}

void mep_hook_context_expect(MPIR_Info *info)
{
    expected_wish = mep_info_wish(info);
}

void mep_hook_context_offer(uint32_t mask[], const MPIR_Comm *new_comm, int last_try)
{
    struct mep_ballot ballot;
    pthread_mutex_lock(&mutex);
    mep_ballot_fill(&ballot, users, mep_job.endpoint_count,
                    new_comm ? new_comm->hints[MPIR_COMM_HINT_VCI] : expected_wish);
    mep_ballot_propose(
        &ballot, mep_generations_propose(&generations, mask, mep_job.endpoint_count, last_try));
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
    if (endpoint < 0)
        return 0;
    return mep_ballot_generation(&ballot) << MPIR_CONTEXT_ID_BITS |
           first_free[endpoint] << MPIR_CONTEXT_PREFIX_SHIFT;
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
