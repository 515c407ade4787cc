#include "binding/bsend.h"

#include "binding/session.h"
#include "memory/gpu/gpu.h"
#include "util/list.h"

#include <pthread.h>

/* Kept outside the user's buffer, so that any MPI_BSEND_OVERHEAD that a program was built with is
 * enough. */
struct message {
    struct mep_list link;
    MPIR_Request *request; /* NULL until the sender has packed and started it */
    uint64_t serial;
    char *data;
    size_t bytes;
    char spilled[];
};

/* The user's memory serves as a ring. A message spills to the heap if there is room but not in one
 * piece, and always if the buffer is automatic or on a device. Both lists are in the order of
 * sending. */
enum { RING, HEAP, PLACES };

struct buffer {
    struct mep_list link;
    int owner;
    char *address;
    size_t size, used;
    bool automatic, on_device, detaching;
    struct mep_list messages[PLACES];
    size_t count, looks_since_sweep;
};

struct flush {
    struct mep_list link;
    int owner;
    uint64_t serial;
    MPIR_Request *request;
};

void *MPIR_F_MPI_BUFFER_AUTOMATIC, *MPIR_F08_MPI_BUFFER_AUTOMATIC;

/* Guards all below. It is never held while data is copied or a request is started or freed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mep_list buffers = {&buffers, &buffers}, flushes = {&flushes, &flushes};
static uint64_t last_serial;
static int progress_hook = -1;
static bool finalizer_added;

static struct buffer *buffer_at(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct buffer, link);
}

static struct message *message_at(struct mep_list *link)
{
    return MEP_CONTAINER(link, struct message, link);
}

static struct buffer *find(int owner)
{
    for (struct mep_list *link = buffers.next; link != &buffers; link = link->next)
        if (buffer_at(link)->owner == owner)
            return buffer_at(link);
    return NULL;
}

/* The endpoints that the oldest messages wait for, if those are no newer than `serial`. */
static uint64_t awaited(int owner, uint64_t serial)
{
    struct buffer *buffer = find(owner);
    uint64_t endpoints = 0;
    for (int place = 0; buffer && place < PLACES; place++) {
        if (mep_list_empty(&buffer->messages[place]))
            continue;
        struct message *oldest = message_at(buffer->messages[place].next);
        if (oldest->serial <= serial)
            endpoints |=
                mep_endpoint_bit(oldest->request ? (unsigned)mep_request_endpoint(oldest->request)
                                                 : mep_recent_endpoint);
    }
    return endpoints;
}

/* Moves finished messages to `sent`. Most looks stop at the first unfinished one, which keeps the
 * cost of a look constant on average. */
static void take_sent(struct buffer *buffer, bool sweep, struct mep_list *sent)
{
    if (sweep || ++buffer->looks_since_sweep > buffer->count) {
        sweep = true;
        buffer->looks_since_sweep = 0;
    }
    for (struct mep_list *list = buffer->messages; list < buffer->messages + PLACES; list++) {
        for (struct mep_list *link = list->next, *next; link != list; link = next) {
            struct message *message = message_at(link);
            next = link->next;
            if (message->request && MPIR_Request_is_complete(message->request)) {
                buffer->used -= message->bytes;
                buffer->count--;
                mep_list_remove(link);
                mep_list_append(sent, link);
            } else if (!sweep) {
                break;
            }
        }
    }
}

/* Ends the messages and flushes that are finished, and returns whether there were any. Freeing a
 * request may free its communicator and run the user's callbacks, so the lock goes first. */
static bool collect_and_unlock(bool sweep)
{
    struct mep_list sent, flushed;
    mep_list_init(&sent);
    mep_list_init(&flushed);
    bool busy = false;
    for (struct mep_list *link = buffers.next; link != &buffers; link = link->next) {
        take_sent(buffer_at(link), sweep, &sent);
        busy |= buffer_at(link)->count != 0;
    }
    for (struct mep_list *link = flushes.next, *next; link != &flushes; link = next) {
        struct flush *flush = MEP_CONTAINER(link, struct flush, link);
        next = link->next;
        if (!awaited(flush->owner, flush->serial)) {
            mep_list_remove(link);
            mep_list_append(&flushed, link);
        }
    }
    if (busy)
        MPIR_Progress_hook_activate(progress_hook);
    else if (progress_hook >= 0)
        MPIR_Progress_hook_deactivate(progress_hook);
    pthread_mutex_unlock(&lock);

    bool any = !mep_list_empty(&sent) || !mep_list_empty(&flushed);
    for (struct mep_list *link = sent.next, *next; link != &sent; link = next) {
        next = link->next;
        MPIR_Request_free(message_at(link)->request);
        free(message_at(link));
    }
    for (struct mep_list *link = flushed.next, *next; link != &flushed; link = next) {
        struct flush *flush = MEP_CONTAINER(link, struct flush, link);
        next = link->next;
        MPIR_Grequest_complete_impl(flush->request);
        free(flush);
    }
    return any;
}

static int progress(int *made_progress)
{
    if (pthread_mutex_trylock(&lock) == 0)
        *made_progress = collect_and_unlock(false);
    return MPI_SUCCESS;
}

static int drain(int owner, uint64_t serial)
{
    struct mep_wait wait = {0};
    for (;;) {
        pthread_mutex_lock(&lock);
        uint64_t endpoints = awaited(owner, serial);
        if (collect_and_unlock(false) && endpoints)
            continue;
        if (!endpoints)
            return MPI_SUCCESS;
        int error = mep_progress_round(&wait, endpoints);
        if (error)
            return error;
    }
}

/* Only one thread is left, so this needs no lock. */
static int finalize(void *unused)
{
    (void)unused;
    int error = MPI_SUCCESS;
    while (!error && !mep_list_empty(&buffers))
        error = mep_hook_bsend_release(buffer_at(buffers.next)->owner);
    finalizer_added = false;
    return error;
}

static int start_once(void)
{
    if (!finalizer_added)
        MPIR_Add_finalize(finalize, NULL, MPIR_FINALIZE_CALLBACK_MAX_PRIO);
    finalizer_added = true;
    return progress_hook < 0 ? MPIR_Progress_hook_register(progress, &progress_hook) : MPI_SUCCESS;
}

int mep_bsend_attach(int owner, void *address, MPI_Count size)
{
    bool automatic =
        address && (address == MPI_BUFFER_AUTOMATIC || address == MPIR_F_MPI_BUFFER_AUTOMATIC ||
                    address == MPIR_F08_MPI_BUFFER_AUTOMATIC);
    if (!automatic && size < 0)
        return mep_error(MPI_ERR_ARG, "the size of the buffer is %lld", (long long)size);
    if (!address && size)
        return mep_error(MPI_ERR_BUFFER, "the buffer is NULL");

    pthread_mutex_lock(&lock);
    int error =
        find(owner) ? mep_error(MPI_ERR_BUFFER, "a buffer is attached already") : start_once();
    if (!error) {
        struct buffer *buffer = mep_alloc(sizeof *buffer);
        *buffer = (struct buffer){.owner = owner,
                                  .address = address,
                                  .size = automatic ? 0 : (size_t)size,
                                  .automatic = automatic};
        buffer->on_device = mep_gpu_holds(address, buffer->size, NULL);
        mep_list_init(&buffer->messages[RING]);
        mep_list_init(&buffer->messages[HEAP]);
        mep_list_append(&buffers, &buffer->link);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

int mep_bsend_detach(int owner, void **address, MPI_Count *size)
{
    *address = NULL;
    *size = 0;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = find(owner);
    bool mine = buffer && !buffer->detaching;
    if (mine)
        buffer->detaching = true;
    pthread_mutex_unlock(&lock);
    if (!mine)
        return MPI_SUCCESS;

    int error = drain(owner, UINT64_MAX);
    pthread_mutex_lock(&lock);
    if (error) {
        buffer->detaching = false;
    } else {
        *address = buffer->address;
        *size = (MPI_Count)buffer->size;
        mep_list_remove(&buffer->link);
        free(buffer);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

int mep_hook_bsend_release(int owner)
{
    void *address;
    MPI_Count size;
    return mep_bsend_detach(owner, &address, &size);
}

int mep_bsend_flush(int owner)
{
    pthread_mutex_lock(&lock);
    uint64_t serial = last_serial;
    pthread_mutex_unlock(&lock);
    return drain(owner, serial);
}

static int query_flush(void *unused, MPI_Status *status)
{
    (void)unused;
    MPIR_Status_set_empty(status);
    return MPI_SUCCESS;
}

static int free_flush(void *unused)
{
    (void)unused;
    return MPI_SUCCESS;
}

/* The messages go on whatever becomes of the request, so there is nothing to cancel. */
static int cancel_flush(void *unused, int complete)
{
    (void)unused;
    (void)complete;
    return MPI_SUCCESS;
}

int mep_bsend_iflush(int owner, MPI_Request *request)
{
    MPIR_Request *started;
    int error = MPIR_Grequest_start_impl(query_flush, free_flush, cancel_flush, NULL, &started);
    if (error)
        return error;
    *request = started->handle;

    struct flush *flush = mep_alloc(sizeof *flush);
    pthread_mutex_lock(&lock);
    *flush = (struct flush){.owner = owner, .serial = last_serial, .request = started};
    mep_list_append(&flushes, &flush->link);
    collect_and_unlock(false);
    return MPI_SUCCESS;
}

/* Space after the newest message, or else at the start, or NULL. */
static char *ring_space(struct buffer *buffer, size_t bytes)
{
    struct mep_list *ring = &buffer->messages[RING];
    if (buffer->automatic || buffer->on_device || !bytes)
        return NULL;
    if (mep_list_empty(ring))
        return buffer->address;
    char *oldest = message_at(ring->next)->data;
    char *end = message_at(ring->prev)->data + message_at(ring->prev)->bytes;
    if (end <= oldest)
        return bytes <= (size_t)(oldest - end) ? end : NULL;
    if (bytes <= (size_t)(buffer->address + buffer->size - end))
        return end;
    return bytes <= (size_t)(oldest - buffer->address) ? buffer->address : NULL;
}

static int reserve(struct buffer *buffer, size_t bytes, struct message **reserved)
{
    char *space = ring_space(buffer, bytes);
    struct message *message = malloc(sizeof *message + (space ? 0 : bytes));
    if (!message)
        return mep_error(MPI_ERR_BUFFER, "no memory to buffer a message of %zu bytes", bytes);
    *message = (struct message){
        .serial = ++last_serial, .data = space ? space : message->spilled, .bytes = bytes};
    mep_list_append(&buffer->messages[space ? RING : HEAP], &message->link);
    buffer->used += bytes;
    buffer->count++;
    *reserved = message;
    return MPI_SUCCESS;
}

/* The standard's order: the communicator's buffer, else its session's, else the process's. */
static struct buffer *choose(MPI_Comm comm, MPI_Session session)
{
    const int owners[] = {comm, session, MEP_NO_HANDLE};
    for (size_t i = 0; i < sizeof owners / sizeof *owners; i++) {
        struct buffer *buffer = find(owners[i]);
        if (buffer && !buffer->detaching)
            return buffer;
    }
    return NULL;
}

static bool has_room(const struct buffer *buffer, size_t bytes)
{
    return buffer->automatic || bytes <= buffer->size - buffer->used;
}

static int admit(MPIR_Comm *comm, size_t bytes, struct message **message)
{
    MPI_Session session = mep_session_of(comm->handle);
    pthread_mutex_lock(&lock);
    struct buffer *buffer = choose(comm->handle, session);
    if (buffer && !has_room(buffer, bytes)) {
        /* A message may have been received, with the news still waiting on any endpoint. */
        pthread_mutex_unlock(&lock);
        mep_wait_drain(&mep_job, &(struct mep_wait){0});
        pthread_mutex_lock(&lock);
        collect_and_unlock(true);
        pthread_mutex_lock(&lock);
        buffer = choose(comm->handle, session);
    }

    int error;
    if (!buffer)
        error =
            mep_error(MPI_ERR_BUFFER, "no buffer is attached for a message of %zu bytes", bytes);
    else if (!has_room(buffer, bytes))
        error =
            mep_error(MPI_ERR_BUFFER, "a message needs %zu bytes, and the buffer has %zu of %zu",
                      bytes, buffer->size - buffer->used, buffer->size);
    else
        error = reserve(buffer, bytes, message);
    pthread_mutex_unlock(&lock);
    return error;
}

int MPIR_Bsend_isend(const void *data, MPI_Aint count, MPI_Datatype type, int rank, int tag,
                     MPIR_Comm *comm, MPIR_Request **request)
{
    struct mep_span span = mep_span_of(data, count, type);
    MPI_Aint bytes = (MPI_Aint)span.bytes;
    struct message *message = NULL;
    int error = admit(comm, (size_t)bytes, &message);
    if (!message)
        return error;

    MPIR_Request *send = NULL, *complete = MPIR_Request_create_complete(MPIR_REQUEST_KIND__SEND);
    mep_span_pack(span, message->data);
    error = MPID_Isend(message->data, bytes, MPI_PACKED, rank, tag, comm, MPIR_CONTEXT_INTRA_PT2PT,
                       &send);
    /* A long run of buffered sends may be all that the program does in MPI. */
    if (!error && !MPIR_Request_is_complete(send))
        mep_wait_test(&mep_job, mep_endpoint_bit(mep_comm_of(comm)->sender->index));

    pthread_mutex_lock(&lock);
    message->request = error ? complete : send;
    collect_and_unlock(false);
    if (request && !error)
        *request = complete;
    return error;
}

int MPIR_Bsend_attach(void *address, MPI_Aint size)
{
    return mep_bsend_attach(MEP_NO_HANDLE, address, size);
}

int MPIR_Buffer_detach_impl(void *buffer_addr, MPI_Aint *size)
{
    return mep_bsend_detach(MEP_NO_HANDLE, buffer_addr, size);
}
