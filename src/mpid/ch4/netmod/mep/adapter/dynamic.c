/* Meeting other jobs: spawn, connect and accept. MPICH runs the protocol, and asks here for the
 * names of processes and for a way to reach one before any communicator does. */
#include "adapter/pmi.h"
#include "adapter/request.h"
#include "boot/lookup.h"
#include "engine/wait.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "transport/net/net.h"
#include "transport/net/nic/rails.h"
#include "util/pmi.h"
#include <pthread.h>
#include <unistd.h>

/* No communicator has this context. */
#define PORT_CONTEXT UINT32_MAX

struct errand {
    struct mep_op op;
    atomic_bool done;
    char data[];
};

struct name {
    char text[MEP_MAX_NAME_BYTES];
};

/* A short name that only its own host can reach begins with a plus and a hash of the host's name.
 */
enum { MARK_LENGTH = 9 };
/* What the other parts of a port's name leave for ours. */
enum { MAX_PORT_BYTES = MPI_MAX_PORT_NAME - sizeof "tag#99999$connentry#$" };
/* What the leaders of two groups tell each other, and then their groups. */
enum { HAS_DYNAMIC = 1, IS_HERE = 2 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* What mep_hook_groups_meet has collected on a leader, for the call of MPICH's that follows. */
static _Thread_local struct name *group_names;
static _Thread_local int group_tag;

static int port_error(const char *reason)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__, MPI_ERR_PORT,
                                "**fail", "%s", reason);
}

/* A job on one node has done without the network so far. */
static int open_network(bool here)
{
    struct mep_problem problem;
    int error = 0, table;
    pthread_mutex_lock(&mutex);
    if (!mep_net_is_started(&mep_job) &&
        !(error = mep_net_start_alone(&mep_job, MPIR_pmi_job_id(), 0, here, &problem))) {
        mep_endpoint_enter(mep_job.endpoints[0]);
        mep_job_add_transport(&mep_job, &mep_net_transport);
        mep_endpoint_leave(mep_job.endpoints[0]);
    }
    /* The table is never freed, because groups name its entries and hold no reference. */
    if (MPIDIU_get_n_avts() == 1) {
        MPIDIU_new_avt(MEP_MAX_DYNAMIC_PEERS, &table);
        MPIDIU_avt_add_ref(table);
    }
    pthread_mutex_unlock(&mutex);
    return error ? port_error(problem.text) : MPI_SUCCESS;
}

static bool is_confined(void)
{
    pthread_mutex_lock(&mutex);
    bool confined = mep_net_is_started(&mep_job) && mep_job.network->rails.confined;
    pthread_mutex_unlock(&mutex);
    return confined;
}

static struct name own_name(void)
{
    struct name name = {0};
    mep_dynamic_own_name(mep_job.network, name.text);
    return name;
}

/* Whether the two groups hold more than one job between them. Only the leaders can tell. */
static int leaders_compare(MPIR_Comm *local, MPIR_Comm *bridge, int remote_leader, int *mixed)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int ours = mep_comm_has_dynamic(local) ||
               mep_is_dynamic(&mep_job, mep_comm_peer(bridge, remote_leader));
    ours = (ours ? HAS_DYNAMIC : 0) | (is_confined() ? IS_HERE : 0);
    int error = MPIC_Sendrecv(&ours, 1, MPI_INT, remote_leader, group_tag, mixed, 1, MPI_INT,
                              remote_leader, group_tag, bridge, MPI_STATUS_IGNORE, &errflag);
    *mixed |= ours;
    return error;
}

int mep_hook_groups_tag(void)
{
    return group_tag;
}

int mep_hook_groups_meet(MPIR_Comm *local, int leader, MPIR_Comm *bridge, int remote_leader,
                         int tag)
{
    group_tag = tag;
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    bool leads = local->rank == leader;
    int mixed = 0;
    int error = leads ? leaders_compare(local, bridge, remote_leader, &mixed) : MPI_SUCCESS;
    if (!error)
        error = MPIR_Bcast(&mixed, 1, MPI_INT, leader, local, &errflag);
    if (error || !(mixed & HAS_DYNAMIC))
        return error;

    /* The other group is waiting by now, and has no way to learn of an error. */
    if ((error = open_network(mixed & IS_HERE)))
        MPID_Abort(MPIR_Process.comm_world, error, 1, "MEP cannot reach another job");
    struct name own = own_name();
    if (leads)
        group_names = mep_alloc(local->local_size * sizeof own);
    return MPIR_Gather(&own, sizeof own, MPI_BYTE, group_names, sizeof own, MPI_BYTE, leader, local,
                       &errflag);
}

static void write_mark(char mark[MARK_LENGTH + 1])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    snprintf(mark, MARK_LENGTH + 1, MEP_PORT_HERE "%08x", (uint32_t)mep_hash(host));
}

/* This process's name where there is little room: in a port's name, and in a call to one. */
static int short_name(struct name *name)
{
    struct mep_problem problem;
    struct name own = own_name();
    bool refers =
        strlen(own.text) + (mep_job.network->rails.confined ? MARK_LENGTH : 0) >= MAX_PORT_BYTES;
    pthread_mutex_lock(&mutex);
    int error = refers ? mep_lookup_make(mep_job.network, own.text, mep_job.network->rails.confined,
                                         &problem)
                       : 0;
    pthread_mutex_unlock(&mutex);
    if (error) {
        /* A spawn drops the text of an error. */
        mep_say("%s", problem.text);
        return port_error(problem.text);
    }
    char mark[MARK_LENGTH + 1] = "";
    if (mep_job.network->rails.confined && (refers || mep_job.network->uses_sockets))
        write_mark(mark);
    snprintf(name->text, sizeof name->text, "%s%.*s", mark, (int)MAX_PORT_BYTES, own.text);
    return MPI_SUCCESS;
}

/* MPICH asks for a group only after mep_hook_groups_meet, and otherwise for the caller alone. */
int mep_dynamic_names(MPIR_Comm *comm, int **lengths, char **names)
{
    struct name own;
    int error = open_network(mep_spawn_stays_here());
    *lengths = NULL;
    *names = NULL;
    if (error || (!group_names && (error = short_name(&own))))
        return error;
    *lengths = mep_alloc(comm->local_size * sizeof **lengths);
    char *next = *names = mep_alloc(comm->local_size * MEP_MAX_NAME_BYTES);
    for (int rank = 0; rank < comm->local_size; rank++) {
        const char *text = group_names ? group_names[rank].text : own.text;
        (*lengths)[rank] = (int)strnlen(text, MEP_MAX_NAME_BYTES - 1) + 1;
        next = mempcpy(next, text, (*lengths)[rank]);
    }
    free(group_names);
    group_names = NULL;
    return MPI_SUCCESS;
}

static int learn(const char *text, int bytes, uint64_t *id)
{
    struct mep_problem problem;
    struct name name;
    if (bytes <= 0 || bytes > MEP_MAX_NAME_BYTES || strnlen(text, bytes) + 1 != (size_t)bytes)
        return port_error("the name of the other job's process is damaged");
    char mark[MARK_LENGTH + 1];
    write_mark(mark);
    bool marked = text[0] == mark[0];
    if (marked && strncmp(text, mark, MARK_LENGTH) != 0)
        return port_error("the other job listens only to its own host, since it began "
                          "there; start it with MEP_NIC naming a NIC");
    int error = open_network(marked);
    if (error)
        return error;
    snprintf(name.text, sizeof name.text, "%s", text + (marked ? MARK_LENGTH : 0));
    if (mep_lookup_follow(name.text, &problem))
        return port_error(problem.text);
    mep_endpoint_enter(mep_job.endpoints[0]);
    int64_t peer = mep_dynamic_peers_learn(mep_job.network, name.text, &problem);
    mep_endpoint_leave(mep_job.endpoints[0]);
    if (peer == -EHOSTUNREACH && mep_job.network->rails.confined)
        return port_error("this job listens only to its own host, and cannot reach the other from "
                          "there; start it with MEP_NIC naming a NIC");
    if (peer < 0)
        return port_error(problem.text);
    *id = !mep_is_dynamic(&mep_job, peer) ? (uint64_t)peer
                                          : MPIDIU_GPID_CREATE(1, peer - mep_job.size);
    return MPI_SUCCESS;
}

int mep_dynamic_learn(int count, int *lengths, char *names, uint64_t *ids)
{
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && !error; i++) {
        if (!(error = learn(names, lengths[i], &ids[i])))
            names += lengths[i];
    }
    return error;
}

static void errand_done(struct mep_op *op)
{
    /* Release, paired with the acquire in await, for the data. */
    atomic_store_explicit(&MEP_CONTAINER(op, struct errand, op)->done, true, memory_order_release);
}

static void errand_abandoned(struct mep_op *op)
{
    free(MEP_CONTAINER(op, struct errand, op));
}

static struct errand *new_errand(int tag, int bytes)
{
    struct errand *errand = mep_alloc_lines(sizeof *errand + bytes);
    errand->op = (struct mep_op){.entry.key = {PORT_CONTEXT, 0, tag},
                                 .data = errand->data,
                                 .bytes = bytes,
                                 .done = errand_done,
                                 .synchronous = true,
                                 .unanswerable = true};
    return errand;
}

/* Returns false if the time ran out. The errand is then withdrawn, and frees itself. */
static bool await(struct errand *errand, int timeout_s, bool sending)
{
    struct mep_endpoint *endpoint = mep_job.endpoints[0];
    struct mep_wait wait = {0};
    uint64_t deadline = timeout_s > 0 ? mep_now_ns() + timeout_s * MEP_SECOND_NS : UINT64_MAX;
    while (!atomic_load_explicit(&errand->done, memory_order_acquire) && mep_now_ns() < deadline)
        mep_progress_round(&wait, mep_endpoint_bit(0));

    mep_endpoint_enter(endpoint);
    bool done = atomic_load_explicit(&errand->done, memory_order_relaxed);
    if (!done) {
        errand->op.done = errand_abandoned;
        if (sending)
            mep_send_cancel(&errand->op);
        else
            mep_receive_cancel(endpoint, &errand->op);
    }
    mep_endpoint_leave(endpoint);
    return done;
}

int mep_dynamic_send(uint64_t id, int tag, const void *data, int bytes, int timeout_s)
{
    struct errand *errand = new_errand(tag, bytes);
    memcpy(errand->data, data, bytes);
    mep_endpoint_enter(mep_job.endpoints[0]);
    mep_send(mep_job.endpoints[0], mep_peer_at(MPIDIU_GPID_GET_AVTID(id), MPIDIU_GPID_GET_LPID(id)),
             &errand->op);
    mep_endpoint_leave(mep_job.endpoints[0]);
    if (!await(errand, timeout_s, true))
        return port_error("the other side did not answer in time");
    free(errand);
    return MPI_SUCCESS;
}

int mep_dynamic_receive(int tag, void *data, int bytes, int timeout_s)
{
    struct errand *errand = new_errand(tag, bytes);
    mep_endpoint_enter(mep_job.endpoints[0]);
    mep_receive(mep_job.endpoints[0], &errand->op, errand->op.entry.key);
    mep_endpoint_leave(mep_job.endpoints[0]);
    if (!await(errand, timeout_s, false))
        return port_error("nobody connected in time");
    /* What comes ends in a name, which so has an end whatever its stated length. */
    memcpy(data, errand->data, bytes - 1);
    ((char *)data)[bytes - 1] = '\0';
    free(errand);
    return MPI_SUCCESS;
}
