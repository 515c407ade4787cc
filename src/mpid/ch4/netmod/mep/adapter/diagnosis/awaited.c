#include "adapter/diagnosis/awaited.h"

#include "adapter/request.h"
#include "p2p/message.h"
#include "util/openmp.h"
#include "util/stack.h"
#include <sys/syscall.h>
#include <unistd.h>

/* Lines of each sort from one thread. */
enum { MAX_LINES = 6, PART_BYTES = 200 };

static _Thread_local struct {
    const struct mep_wait *wait;
    bool complete; /* a round has begun, so the next note is about another call */
    unsigned request_count;
    MPIR_Request *requests[MAX_LINES];
    MPIR_Comm *probed;
    struct mep_key probe;
    struct mep_awaited_epoch epoch;
} notes;

static void open_notes(void)
{
    if (notes.complete) {
        notes.request_count = 0;
        notes.probed = NULL;
    }
    notes.complete = false;
}

void mep_awaited_note_request(MPIR_Request *request)
{
    open_notes();
    if (!MPIR_Request_is_complete(request) && notes.request_count++ < MAX_LINES)
        notes.requests[notes.request_count - 1] = request;
}

void mep_awaited_note_probe(MPIR_Comm *comm, struct mep_key key)
{
    open_notes();
    notes.probed = comm;
    notes.probe = key;
}

void mep_awaited_note_epoch(struct mep_awaited_epoch epoch)
{
    notes.epoch = epoch;
}

void mep_awaited_note_round(const struct mep_wait *wait, bool for_requests)
{
    if (!for_requests)
        notes.request_count = 0;
    if (for_requests || notes.complete)
        notes.probed = NULL;
    notes.wait = wait;
    notes.complete = true;
}

/* The job is ending, so this need not be safe from a thread that frees communicators. */
static MPIR_Comm *comm_receiving_on(uint32_t context)
{
    const MPIR_Object_alloc_t *pool = &MPIR_Comm_mem;
    for (int block = -2; block < pool->indirect_size; block++) {
        MPIR_Comm *comms = block == -2   ? MPIR_Comm_builtin
                           : block == -1 ? pool->direct
                                         : pool->indirect[block];
        int count = block == -2   ? MPIR_COMM_N_BUILTIN
                    : block == -1 ? pool->direct_size
                                  : HANDLE_NUM_INDICES;
        for (MPIR_Comm *comm = comms; comm < comms + count; comm++) {
            if (MPIR_Object_get_ref(comm) > 0 &&
                comm->recvcontext_id == (context & ~MPIR_CONTEXT_SUFFIX_MASK))
                return comm;
        }
    }
    return NULL;
}

/* The communicator that the user knows, of which `comm` may be the part on one node. */
static MPIR_Comm *whole_of(MPIR_Comm *comm)
{
    MPIR_Comm *whole = comm_receiving_on(
        comm->recvcontext_id & ~(MPIR_CONTEXT_SUBCOMM_MASK | MPIR_CONTEXT_IS_LOCALCOMM_MASK));
    return whole && !MPIR_CONTEXT_READ_FIELD(DYNAMIC_PROC, comm->recvcontext_id) ? whole : comm;
}

/* The number is the same on all ranks, unlike the handle. */
static void name_by_number(const char *kind, MPIR_Comm *comm, char text[PART_BYTES])
{
    snprintf(text, PART_BYTES, "%s %u of size %d", kind,
             (unsigned)MPIR_CONTEXT_READ_FIELD(PREFIX, comm->recvcontext_id), comm->local_size);
}

static void name_comm(MPIR_Comm *comm, char text[PART_BYTES])
{
    if (comm->name[0])
        snprintf(text, PART_BYTES, "%s", comm->name);
    else
        name_by_number("communicator", comm, text);
}

/* `peer` is negative for any. */
static void name_peer(MPIR_Comm *comm, int64_t peer, char text[PART_BYTES])
{
    int rank = 0;
    while (rank < comm->remote_size && mep_comm_peer(comm, rank) != peer)
        rank++;
    if (peer < 0)
        snprintf(text, PART_BYTES, "any rank");
    else if (mep_is_dynamic(&mep_job, peer))
        snprintf(text, PART_BYTES, "rank %d (of another job)", rank);
    else if (rank == peer)
        snprintf(text, PART_BYTES, "rank %d", rank);
    else
        snprintf(text, PART_BYTES, "rank %d (world rank %d)", rank, (int)peer);
}

/* One thread's lines. */
struct account {
    char who[32];
    unsigned lines;
    char call[PART_BYTES];
    char opening[2 * PART_BYTES]; /* for the first */
    const struct mep_op *named;   /* which is not to be listed again */
};

static void say_line(struct account *account, const char *verb, const char *object)
{
    if (!account->lines++)
        mep_say("%s: %s; %s %s", account->who, account->opening, verb, object);
    else
        mep_say("%s: %s %s", account->who, verb, object);
}

static void say_message(struct account *account, const char *verb, MPIR_Comm *comm, int64_t peer,
                        struct mep_key key)
{
    char comm_name[PART_BYTES], peer_name[PART_BYTES], tag[32] = "with any tag";
    char object[MEP_MESSAGE_BYTES];
    comm = whole_of(comm);
    name_comm(comm, comm_name);
    name_peer(comm, peer, peer_name);
    if (key.context & MPIR_CONTEXT_SUFFIX_MASK)
        snprintf(tag, sizeof tag, "in a collective");
    else if (key.tag != MEP_ANY_TAG)
        snprintf(tag, sizeof tag, "with tag %d", key.tag);
    snprintf(object, sizeof object, "%s %s on %s", peer_name, tag, comm_name);
    say_line(account, verb, object);
}

static void say_receive(struct account *account, const char *verb, MPIR_Comm *comm,
                        struct mep_key key)
{
    /* Jobs that are meeting use a context that belongs to no communicator. */
    if (comm && key.source < comm->remote_size)
        say_message(account, verb, comm,
                    key.source < 0 ? -1 : (int64_t)mep_comm_peer(comm, key.source), key);
}

static void say_rank(struct account *account, const char *verb, MPIR_Comm *comm, int rank,
                     const char *place)
{
    char peer_name[PART_BYTES], object[MEP_MESSAGE_BYTES];
    name_peer(comm, mep_comm_peer(comm, rank), peer_name);
    snprintf(object, sizeof object, "%s on %s", peer_name, place);
    say_line(account, verb, object);
}

static void say_epoch(struct account *account, struct mep_awaited_epoch epoch)
{
    MPIR_Comm *comm = epoch.window->comm_ptr;
    char name[PART_BYTES];
    if (epoch.window->name[0])
        snprintf(name, sizeof name, "window %s", epoch.window->name);
    else
        name_by_number("window", comm, name);
    for (int i = 0; i < epoch.count && i < MAX_LINES; i++)
        say_rank(account, epoch.count > 1 ? "waits for a group with" : "waits for", comm,
                 epoch.ranks[i], name);
}

static bool is_message(const MPIR_Request *request)
{
    return request->kind == MPIR_REQUEST_KIND__SEND || request->kind == MPIR_REQUEST_KIND__RECV;
}

static void say_op(struct account *account, const struct mep_op *op, bool awaited)
{
    struct mep_key key = op->entry.key;
    if (mep_spread_is_deferred(key))
        key.tag = mep_spread_flip_tag(key.tag);
    if (op->state == MEP_OP_POSTED || op->state == MEP_OP_MOVED || op->state == MEP_OP_RECEIVING ||
        op->state == MEP_OP_PREPOSTED || op->state == MEP_OP_CANCELLING)
        say_receive(account, awaited ? "waits for" : "has a receive pending from",
                    comm_receiving_on(key.context), key);
    else if (op->conn)
        say_message(account, awaited ? "waits to send to" : "has a send pending to",
                    mep_request_around((struct mep_op *)op)->comm, op->conn->peer, key);
}

/* Returns false if the request has no single peer to name. */
static bool say_request(struct account *account, MPIR_Request *request)
{
    char comm_name[PART_BYTES];
    if (request->kind == MPIR_REQUEST_KIND__PREQUEST_SEND ||
        request->kind == MPIR_REQUEST_KIND__PREQUEST_RECV)
        request = request->u.persist.real_request;
    if (!request || MPIR_Request_is_complete(request))
        return true;
    if (is_message(request)) {
        say_op(account, &mep_request_of(request)->op, true);
        return true;
    }
    if (request->kind == MPIR_REQUEST_KIND__PART_RECV) {
        say_receive(account, "waits for", request->comm,
                    (struct mep_key){0, MPIDI_PART_REQUEST(request, u.recv.source),
                                     MPIDI_PART_REQUEST(request, u.recv.tag)});
        return true;
    }
    if (request->comm)
        name_comm(request->comm, comm_name);
    if (request->kind == MPIR_REQUEST_KIND__PART_SEND) {
        say_rank(account, "waits to send partitions to", request->comm,
                 MPIDI_PART_REQUEST(request, u.send.dest), comm_name);
        return true;
    }
    if (request->comm)
        say_line(account, "waits for a request on", comm_name);
    return false;
}

/* Returns whether that was all that the thread waits for. */
static bool say_notes(struct account *account)
{
    if (notes.probed)
        say_receive(account, "waits for", notes.probed, notes.probe);
    bool all = true;
    for (unsigned i = 0; i < mep_min(notes.request_count, MAX_LINES); i++)
        all &= say_request(account, notes.requests[i]);
    if (notes.request_count > MAX_LINES) {
        char more[32];
        snprintf(more, sizeof more, "%u more requests", notes.request_count - MAX_LINES);
        say_line(account, "waits for", more);
    }
    return all && account->lines;
}

static bool is_noted(const MPIR_Request *request)
{
    for (unsigned i = 0; i < mep_min(notes.request_count, MAX_LINES); i++) {
        if (notes.requests[i] == request)
            return true;
    }
    return false;
}

static void say_pending(struct account *account, const struct mep_endpoint *endpoint)
{
    const MPIR_Object_alloc_t *pool = &MPIR_Request_mem[endpoint->index];
    unsigned most = account->lines + MAX_LINES;
    for (int block = 0; block < pool->indirect_size; block++) {
        MPIR_Request *request = pool->indirect[block], *end = request + REQUEST_OBJECT_MAX;
        for (; request < end && account->lines < most; request++) {
            if (MPIR_Object_get_ref(request) > 0 && is_message(request) &&
                !MPIR_Request_is_complete(request) && !is_noted(request) &&
                &mep_request_of(request)->op != account->named)
                say_op(account, &mep_request_of(request)->op, false);
        }
    }
}

/* A message with the wrong tag or communicator is often the whole explanation. */
static void say_unreceived(struct account *account, const struct mep_endpoint *endpoint)
{
    const struct mep_list *end = &endpoint->unexpected.entries;
    unsigned most = account->lines + MAX_LINES;
    for (struct mep_list *link = end->next; link != end && account->lines < most;
         link = link->next) {
        struct mep_key key = mep_entry_of(link)->key;
        key.context = mep_context_without_partitions(key.context);
        say_receive(account, "has not received a message that came from",
                    comm_receiving_on(key.context), key);
    }
}

static uint64_t all_endpoints(void)
{
    return UINT64_MAX >> (64 - mep_job.endpoint_count);
}

static void for_endpoints(struct account *account, uint64_t endpoints,
                          void (*say)(struct account *, const struct mep_endpoint *))
{
    for (; endpoints; endpoints &= endpoints - 1) {
        struct mep_endpoint *endpoint = mep_job.endpoints[__builtin_ctzll(endpoints)];
        mep_lock_acquire(&endpoint->lock);
        say(account, endpoint);
        mep_lock_release(&endpoint->lock);
    }
}

static void open_account(struct account *account, bool waiting, uint64_t waited_ns)
{
    char host[HOST_NAME_MAX + 1] = "", state[48] = "polls", number[32] = "";
    mep_stack_name_call(account->call, sizeof account->call);
    gethostname(host, sizeof host - 1);
    if (waiting || waited_ns)
        snprintf(state, sizeof state, "%s%.1f s", waiting ? "" : "has polled for ",
                 (double)waited_ns / 1e9);
    if (mep_openmp_thread() >= 0)
        snprintf(number, sizeof number, ", OpenMP thread %d", mep_openmp_thread());
    snprintf(account->who, sizeof account->who, "rank %u, tid %d", mep_job.rank,
             (int)syscall(SYS_gettid));
    snprintf(account->opening, sizeof account->opening, "on %s%s, %s in %s", host, number, state,
             account->call);
}

bool mep_awaited_describe(const struct mep_wait *wait, uint64_t endpoints, uint64_t waited_ns)
{
    /* Many calls poll in passing, and a long loop of those waits for nothing. */
    if (!wait && waited_ns && (notes.wait || (!notes.request_count && !notes.probed)))
        return false;
    struct account account = {.named = wait ? wait->op : NULL};
    open_account(&account, wait != NULL, waited_ns);
    if (notes.epoch.window)
        say_epoch(&account, notes.epoch);
    else if (account.named)
        say_op(&account, account.named, true);
    else if (wait && wait->comm)
        say_receive(&account, "waits for", wait->comm,
                    (struct mep_key){MPIR_CONTEXT_INTRA_COLL, wait->rank, MEP_ANY_TAG});
    else if (notes.wait != wait || !say_notes(&account))
        for_endpoints(&account, endpoints, say_pending);
    if (!account.lines++)
        mep_say("%s: %s", account.who, account.opening);
    /* It knows only of the first request that is not complete. */
    if (account.named && !strncmp(account.call, "MPI_Waitall", strlen("MPI_Waitall")))
        for_endpoints(&account, all_endpoints(), say_pending);

    /* The first thread speaks for the process. */
    static atomic_bool listed;
    if (!atomic_exchange(&listed, true))
        for_endpoints(&account, all_endpoints(), say_unreceived);
    return true;
}
