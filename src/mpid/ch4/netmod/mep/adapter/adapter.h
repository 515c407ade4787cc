/* The adapter between MPICH and the core: what its files, and those of src/binding, share.
 *
 * One VCI of MPICH is one endpoint. Only the adapter includes MPICH's headers. */
#ifndef MEP_ADAPTER_H
#define MEP_ADAPTER_H

#include <mpidimpl.h>

#include "boot/bootstrap.h"
#include "engine/endpoint.h"
#include "mep_hooks.h"

_Static_assert(MEP_ANY_SOURCE == MPI_ANY_SOURCE && MEP_ANY_TAG == MPI_ANY_TAG, "passed unchanged");
_Static_assert(MEP_MAX_ENDPOINTS == MPIDI_CH4_MAX_VCIS, "an endpoint is a VCI");

/* The rank that this process is. MPICH has one set of globals, so the adapter has one job. */
extern struct mep_job mep_job;

/* A communicator opens at the user's first send or receive, and retires when the user frees it. The
 * entry points in src/binding serve it only while it is open. */
enum mep_comm_state { MEP_COMM_RETIRED, MEP_COMM_FRESH, MEP_COMM_OPEN };

/* MEP's part of a communicator. */
struct mep_comm {
    /* They differ only in an intercommunicator, whose groups each chose where they receive. */
    struct mep_endpoint *sender, *receiver;
    _Atomic enum mep_comm_state state;
    bool ranks_are_peers;
    /* References that finished requests left for the next ones, which saves each request two
     * atomic operations. The receiver's lock guards the count, which is 0 unless it is open. */
    int spare_references;
    _Atomic(struct mep_spread *) spread; /* NULL until threads here or at a peer contend for it */
    struct mep_mpi_team *team;           /* NULL until its first collective */
    _Atomic(MPIR_Topology *) topology;
};

_Static_assert(sizeof(struct mep_comm) <= sizeof(MPIDI_MEP_comm_t), "see mep_pre.h");

MEP_INLINE struct mep_comm *mep_comm_of(const MPIR_Comm *comm)
{
    return (struct mep_comm *)(void *)&MPIDI_COMM((MPIR_Comm *)comm, netmod).mep;
}

MEP_INLINE bool mep_comm_is_open(const MPIR_Comm *comm)
{
    return atomic_load_explicit(&mep_comm_of(comm)->state, memory_order_relaxed) == MEP_COMM_OPEN;
}

/* Both groups of an intercommunicator take the same. */
MEP_INLINE struct mep_endpoint *mep_comm_collective_endpoint(const MPIR_Comm *comm)
{
    const struct mep_comm *ours = mep_comm_of(comm);
    return MEP_LIKELY(ours->sender == ours->receiver) || ours->receiver->index < ours->sender->index
               ? ours->receiver
               : ours->sender;
}

/* MPICH knows a process by a table and an entry. Table 0 is the job, and one more holds
 * all dynamic processes. */
static inline uint32_t mep_peer_at(int table, int entry)
{
    return (table ? mep_job.size : 0) + (uint32_t)entry;
}

uint32_t mep_comm_look_up(MPIR_Comm *comm, int rank);
/* In the own group of an intercommunicator. */
uint32_t mep_comm_look_up_local(MPIR_Comm *comm, int rank);

MEP_INLINE uint32_t mep_comm_peer(MPIR_Comm *comm, int rank)
{
    return MEP_LIKELY(mep_comm_of(comm)->ranks_are_peers) ? (uint32_t)rank
                                                          : mep_comm_look_up(comm, rank);
}

/* span.c: a buffer as the core sees it. The layout lasts as long as the datatype. */
struct mep_span mep_span_of(const void *buffer, MPI_Aint count, MPI_Datatype handle);
void mep_span_pack(struct mep_span span, void *packed);

/* MPICH has this field for its datatype engine, and clears it in a new datatype. */
static inline _Atomic(struct mep_layout *) *mep_type_slot(const MPIR_Datatype *type)
{
    return (void *)&type->typerep.handle;
}

static inline const struct mep_layout *mep_type_layout(const MPIR_Datatype *type)
{
    /* Acquire, paired with the exchange in mep_type_adopt. */
    return atomic_load_explicit(mep_type_slot(type), memory_order_acquire);
}

/* src/datatype/nesting.c: lets go of the datatypes that one was made of, as it is freed. */
int mep_type_freed(MPIR_Datatype *type);

/* sizes.c: with a count of 0, the type need not be valid. */
size_t mep_type_bytes(MPI_Aint count, MPI_Datatype handle);

/* Where progress looks when MPICH does not say what it waits for. */
extern _Thread_local unsigned mep_recent_endpoint;

/* progress.c: one round of a wait on an endpoint, with MPICH's own work such as schedules. */
struct mep_wait;
int mep_progress_round(struct mep_wait *wait, uint64_t endpoints);
int mep_progress_test(uint64_t endpoints);
/* For a call that may never wait: a round of a test, if the thread has made none for a while. */
int mep_progress_glance(const struct mep_endpoint *endpoint);
/* The endpoint on which a request of any kind makes progress. */
int mep_request_endpoint(MPIR_Request *request);

/* What partitioned requests add to a context id to match in: a value that MPICH leaves unused. */
enum { MEP_CONTEXT_PARTITIONED = MPIR_CONTEXT_SUBCOMM_MASK };

static inline uint32_t mep_context_without_partitions(uint32_t context)
{
    bool is_partitioned = (context & MPIR_CONTEXT_SUBCOMM_MASK) == MEP_CONTEXT_PARTITIONED;
    return is_partitioned ? context - MEP_CONTEXT_PARTITIONED : context;
}

/* context.c: which endpoint a context id stands for, and how many communicators each has. */
void mep_context_start(void);
unsigned mep_context_endpoint(MPIR_Context_id_t id);
/* Collective. Moves a communicator that no rank has used yet to the endpoint that all wish for or
 * else, if `balance`, to the one with the fewest users. */
int mep_context_revote(MPIR_Comm *comm, int wish, bool balance);
void mep_context_post_init(void);
unsigned mep_context_users(unsigned endpoint);
/* The most that it has had at once. No other thread may be in MPI. */
unsigned mep_context_most_users(unsigned endpoint);
/* Counts a communicator on another endpoint than the one that its id names. */
void mep_context_move(const MPIR_Comm *comm, unsigned endpoint);
/* Whether a message's context is that of a communicator which is gone. */
bool mep_context_is_past(uint32_t context);
/* With the endpoint's lock. Drops such messages, but seldom while many others are queued. */
void mep_context_sweep(struct mep_endpoint *endpoint);

/* info.c: the endpoint that an info object asks for, or -1. */
int mep_info_wish(MPIR_Info *info);
int mep_info_set_hints(MPIR_Comm *comm, MPIR_Info *info);

/* comm.c */
int mep_comm_commit(MPIR_Comm *comm);
int mep_comm_freed(MPIR_Comm *comm);
/* Whether any process of either group belongs to another job. */
bool mep_comm_has_dynamic(MPIR_Comm *comm);
void mep_comm_open(MPIR_Comm *comm);
void mep_comm_assign(MPIR_Comm *comm, unsigned sender, unsigned receiver);

/* failed.c: this thread's call is about to fail for a file's request. */
void mep_failed_note_file(void);

/* teams.c */
void mep_team_free(MPIR_Comm *comm);

/* calls.c: waits for the request, if it is a collective's, and finishes it as MPI_Wait does.
 * Returns false if MPICH has yet to. `status` may be NULL, and `error` is one of other work. */
bool mep_collective_wait(MPI_Request *handle, MPI_Status *status, int *error);

/* adjust.c: heeds the mep_adjust_ keys. It is collective if there are any. */
int mep_adjust(MPIR_Comm *comm, MPIR_Info *info);

/* dynamic.c */
int mep_dynamic_names(MPIR_Comm *comm, int **lengths, char **names);
int mep_dynamic_learn(int count, int *lengths, char *names, uint64_t *ids);
int mep_dynamic_send(uint64_t id, int tag, const void *data, int bytes, int timeout_s);
int mep_dynamic_receive(int tag, void *data, int bytes, int timeout_s);

/* init.c */
int mep_init_local(int *tag_bits);
int mep_init_done(void);
int mep_finalize(void);

/* exchange.c: ends the job if a call on the process manager has failed. */
void mep_exchange_check(int error);
/* Its mapping is that of the job's nodes. */
extern struct mep_bootstrap mep_bootstrap;
/* These two are collective over the job, through the process manager, and make no progress. */
void mep_exchange_barrier(void);
/* Rank 0 gets the bytes of all, and frees them. The others get NULL. */
void *mep_gather(const void *own, size_t bytes);

/* placement.c: makes these the job's nodes, for MPICH too. */
void mep_placement_adopt(const struct mep_rank_map *mapping);

struct mep_machine;
/* nodes.c: collective. Attaches the node's segment, or else makes each of its ranks a node. If any
 * rank wants to be `apart`, all become nodes. */
void mep_nodes_form(bool apart);
void mep_nodes_split_all(void);
/* The same for ranks of one host that reach each other through loopback. */
uint64_t mep_nodes_place(void);
/* Collective: whether all ranks have one place. */
bool mep_nodes_share_place(void);
/* Whether ranks anywhere in the job have become nodes against their wish. */
bool mep_nodes_are_split(void);
/* For collectives, whose sums must not depend on that: the nodes as they were meant to be. */
struct mep_machine mep_nodes_machine(void);

/* survey.c: both are collective. */
void mep_survey_start(void);
void mep_survey_end(void);

/* cvars.c: the settings have been read, so MPI_T can no longer change them. */
void mep_cvars_freeze(void);

/* pt2pt.c */
int mep_isend(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
              MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
              MPIR_Request **request);
int mep_issend(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
               MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
               MPIR_Request **request);
int mep_isend_coll(const void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                   MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
                   MPIR_Request **request, MPIR_Errflag_t *errflag);
int mep_irecv(void *buffer, MPI_Aint count, MPI_Datatype type, int rank, int tag, MPIR_Comm *comm,
              int context_offset, MPIDI_av_entry_t *address, MPIR_Request **request,
              MPIR_Request *partner);
int mep_imrecv(void *buffer, MPI_Aint count, MPI_Datatype type, MPIR_Request *request);
int mep_iprobe(int rank, int tag, MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
               int *found, MPI_Status *status);
int mep_improbe(int rank, int tag, MPIR_Comm *comm, int context_offset, MPIDI_av_entry_t *address,
                int *found, MPIR_Request **request, MPI_Status *status);
int mep_cancel_send(MPIR_Request *request);
int mep_cancel_recv(MPIR_Request *request);

/* partitioned.c */
int mep_psend_init(const void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request);
int mep_precv_init(void *buffer, int partitions, MPI_Aint count, MPI_Datatype type, int rank,
                   int tag, MPIR_Comm *comm, MPIR_Info *info, MPIDI_av_entry_t *address,
                   MPIR_Request **request);
int mep_partitioned_start(MPIR_Request *request);
int mep_pready_range(int low, int high, MPIR_Request *request);
int mep_pready_list(int count, int partitions[], MPIR_Request *request);
int mep_parrived(MPIR_Request *request, int partition, int *flag);

#endif
