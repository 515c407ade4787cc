/* The threads of all ranks send to all, with random sizes, modes, datatypes, communicators and
 * timing. The ranks draw the same plans from the seed, so a receiver checks the order of its
 * messages and every byte. TEST_SEED gives another seed, and TEST_SECONDS a time to go on for.
 * ranks: 4
 */
#include "scattered.h"
#include <omp.h>
#include <signal.h>
#include <threads.h>
#include <unistd.h>

enum { THREADS = 4, TAGS = 3, MESSAGES = 96, MOST_READY = 16, MOST_BUFFERED_BYTES = 128 * KIB };
enum { ROUNDS_PER_TEAM = 3, TEAMS = 5, TEAM_LIMIT_S = 80, CONTENDED_STEPS = 70 };

/* A thread has the first two to itself. On the others, it has tags of its own. */
enum comm { OWN, FRESH, WORLD, SHARED, COMMS };
enum mode { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };
enum call { NONBLOCKING, PERSISTENT, BLOCKING, PROBED, MATCHED, POLLED, CALLS };

struct message {
    int from, to, tag, bytes, contents; /* the ranks are those in the communicator */
    enum comm comm;
    enum mode mode;
    enum call send, receive;
    bool any_tag, taken;
};

/* One thread's part in a round. The arrays are by message. */
struct round {
    MPI_Comm comms[COMMS];
    int ranks[COMMS];
    bool any_source[COMMS];
    int ready; /* the receives of this many messages are posted ahead of a barrier */
    struct message plan[MESSAGES];
    struct scattered out[MESSAGES], in[MESSAGES];
    MPI_Request sends[MESSAGES], receives[MESSAGES];
    MPI_Status statuses[MESSAGES];
    uint64_t common, own; /* random numbers: all ranks draw the same from the first */
};

static MPI_Comm own_comms[THREADS], shared_comm;
static char whereabouts[100];

static int below(uint64_t *random, int bound)
{
    return (int)(next_random(random) % (uint32_t)bound);
}

/* The thresholds are powers of two, less or plus a few headers. */
static int draw_bytes(uint64_t *random)
{
    int power = 1 << (below(random, 400) ? below(random, below(random, 4) ? 17 : 21) : 22);
    return below(random, 2) ? below(random, power) : abs(power + below(random, 161) - 80);
}

static void draw_message(struct round *round, int m, int slot, const bool any_tag[COMMS])
{
    struct message *message = &round->plan[m];
    uint64_t *random = &round->common;
    /* Runs of short messages to one rank are what gets batched. */
    if (m && !below(random, 4)) {
        *message = message[-1];
        message->bytes = below(random, 100);
    } else {
        message->comm = below(random, COMMS);
        message->from = below(random, size);
        message->to = below(random, size);
        message->bytes = draw_bytes(random);
    }
    message->taken = false;
    message->tag = slot * TAGS + below(random, TAGS);
    message->contents = below(random, PAYLOAD_VARIANTS);
    message->mode = below(random, 2) ? STANDARD : below(random, MODES);
    message->send = below(random, 2) ? NONBLOCKING : below(random, BLOCKING + 1);
    message->receive = below(random, 2) ? NONBLOCKING : below(random, CALLS);

    /* The rest keeps the plan a correct program. Another sender may take a wildcard's place. */
    bool any_source = round->any_source[message->comm];
    message->any_tag = any_tag[message->comm] && (any_source || below(random, 2));
    if (m < round->ready && message->receive >= BLOCKING)
        message->receive = NONBLOCKING;
    if (m < round->ready && !any_source && below(random, 2))
        message->mode = READY;
    else if (message->mode == READY ||
             (message->mode == BUFFERED && message->bytes > MOST_BUFFERED_BYTES))
        message->mode = STANDARD;
    if (message->send == BLOCKING &&
        (any_source || (message->from == message->to && message->receive >= BLOCKING)))
        message->send = NONBLOCKING;
}

static void draw_plan(struct round *round, int slot)
{
    bool any_tag[COMMS];
    for (enum comm c = 0; c < COMMS; c++) {
        MPI_Comm_rank(round->comms[c], &round->ranks[c]);
        round->any_source[c] = !below(&round->common, 3);
        any_tag[c] = c <= FRESH && below(&round->common, 2);
    }
    round->ready = below(&round->common, MOST_READY);
    for (int m = 0; m < MESSAGES; m++) {
        draw_message(round, m, slot, any_tag);
        round->sends[m] = round->receives[m] = MPI_REQUEST_NULL;
        round->out[m].memory = round->in[m].memory = NULL;
    }
}

static MPI_Comm make_communicator(MPI_Comm parent, uint64_t *random)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Info info;
    int way = below(random, 4), number = below(random, 8);
    if (way == 0) {
        MPI_Comm_dup(parent, &comm);
    } else if (way == 1) {
        MPI_Comm_split(parent, 0, (size - rank + number) % size, &comm);
    } else if (way == 2) {
        MPI_Comm_idup(parent, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        /* An endpoint that another thread may well own. */
        MPI_Info_create(&info);
        MPI_Info_set(info, "thread_id", (char[]){(char)('0' + number), '\0'});
        MPI_Comm_dup_with_info(parent, info, &comm);
        MPI_Info_free(&info);
    }
    return comm;
}

static bool sends(const struct round *round, int m)
{
    return round->plan[m].from == round->ranks[round->plan[m].comm];
}

static bool receives(const struct round *round, int m)
{
    return round->plan[m].to == round->ranks[round->plan[m].comm];
}

static void post_send(struct round *round, int m)
{
    static int (*const blocking[MODES])(const void *, int, MPI_Datatype, int, int,
                                        MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static int (*const starting[BLOCKING][MODES])(const void *, int, MPI_Datatype, int, int,
                                                  MPI_Comm, MPI_Request *) = {
        {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend},
        {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init}};
    const struct message *message = &round->plan[m];
    struct scattered *out = &round->out[m];
    MPI_Comm comm = round->comms[message->comm];
    MPI_Datatype type;
    if (!sends(round, m))
        return;
    *out = draw_scattered(message->bytes, &round->own);
    scatter(out, payload(0, message->contents), message->bytes);
    int count = describe(out, &type);
    if (message->send == BLOCKING) {
        blocking[message->mode](out->memory, count, type, message->to, message->tag, comm);
        memset(out->memory, 0, extent_of(out));
    } else {
        starting[message->send][message->mode](out->memory, count, type, message->to, message->tag,
                                               comm, &round->sends[m]);
    }
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
    if (message->send == PERSISTENT)
        MPI_Start(&round->sends[m]);
}

/* Whether the receive that is planned for one message could get the other. */
static bool fits(const struct round *round, const struct message *planned,
                 const struct message *other)
{
    return other->comm == planned->comm && other->to == planned->to &&
           (round->any_source[planned->comm] || other->from == planned->from) &&
           (planned->any_tag || other->tag == planned->tag);
}

static int room_for(const struct round *round, const struct message *message)
{
    int room = message->bytes;
    for (int m = 0; round->any_source[message->comm] && m < MESSAGES; m++) {
        if (fits(round, message, &round->plan[m]) && round->plan[m].bytes > room)
            room = round->plan[m].bytes;
    }
    return room;
}

static void post_receive(struct round *round, int m)
{
    const struct message *message = &round->plan[m];
    struct scattered *in = &round->in[m];
    int source = round->any_source[message->comm] ? MPI_ANY_SOURCE : message->from;
    int tag = message->any_tag ? MPI_ANY_TAG : message->tag, found = 0;
    MPI_Comm comm = round->comms[message->comm];
    MPI_Request *request = &round->receives[m];
    MPI_Status *status = &round->statuses[m];
    MPI_Message matched;
    MPI_Datatype type;
    if (!receives(round, m))
        return;
    *in = draw_scattered(room_for(round, message) + below(&round->own, 2) * 9, &round->own);
    int count = describe(in, &type);
    switch (message->receive) {
    case NONBLOCKING:
        MPI_Irecv(in->memory, count, type, source, tag, comm, request);
        break;
    case PERSISTENT:
        MPI_Recv_init(in->memory, count, type, source, tag, comm, request);
        MPI_Start(request);
        break;
    case BLOCKING:
        MPI_Recv(in->memory, count, type, source, tag, comm, status);
        break;
    case PROBED:
        MPI_Probe(source, tag, comm, status);
        MPI_Recv(in->memory, count, type, status->MPI_SOURCE, status->MPI_TAG, comm,
                 MPI_STATUS_IGNORE);
        break;
    case MATCHED:
        MPI_Mprobe(source, tag, comm, &matched, MPI_STATUS_IGNORE);
        MPI_Mrecv(in->memory, count, type, &matched, status);
        break;
    default:
        while (!found)
            MPI_Improbe(source, tag, comm, &found, &matched, MPI_STATUS_IGNORE);
        MPI_Imrecv(in->memory, count, type, &matched, request);
    }
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
}

static void completed(struct round *round, MPI_Request requests[], int m, const MPI_Status *status)
{
    if (requests[m] != MPI_REQUEST_NULL)
        MPI_Request_free(&requests[m]);
    if (requests == round->sends)
        memset(round->out[m].memory, 0, extent_of(&round->out[m]));
    else
        round->statuses[m] = *status;
}

static void test_any(struct round *round, MPI_Request requests[])
{
    MPI_Status status;
    int m, done;
    MPI_Testany(MESSAGES, requests, &m, &done, &status);
    if (m != MPI_UNDEFINED)
        completed(round, requests, m, &status);
}

static void wait_for_all(struct round *round, MPI_Request requests[])
{
    enum { ALL_AT_ONCE, IN_ORDER, AS_THEY_COME, WAYS } way = below(&round->own, WAYS);
    MPI_Status statuses[MESSAGES];
    int pending[MESSAGES], count = 0;
    for (int m = 0; m < MESSAGES; m++) {
        if (requests[m] != MPI_REQUEST_NULL)
            pending[count++] = m;
    }
    if (way == ALL_AT_ONCE)
        MPI_Waitall(MESSAGES, requests, statuses);
    for (int i = 0; i < count; i++) {
        int m = pending[i];
        MPI_Status *status = &statuses[m];
        if (way == IN_ORDER)
            MPI_Wait(&requests[m], status);
        else if (way == AS_THEY_COME)
            MPI_Waitany(MESSAGES, requests, &m, status);
        completed(round, requests, m, status);
    }
}

/* Sends and receives each go in the plan's order, and how they interleave is the rank's choice. A
 * call blocks only once all that comes before it in the plan is posted, so none waits for ever. */
static void play(struct round *round)
{
    int sent = 0, posted = 0, send_percent = 10 + below(&round->own, 80);
    while (posted < round->ready)
        post_receive(round, posted++);
    MPI_Barrier(round->comms[FRESH]);
    while (sent < MESSAGES || posted < MESSAGES) {
        bool may_send =
            sent < MESSAGES && (!sends(round, sent) || round->plan[sent].send < BLOCKING ||
                                posted >= sent + receives(round, sent));
        bool may_receive = posted < MESSAGES &&
                           (!receives(round, posted) || round->plan[posted].receive < BLOCKING ||
                            sent >= posted + sends(round, posted));
        if (may_send && (!may_receive || below(&round->own, 100) < send_percent))
            post_send(round, sent++);
        else
            post_receive(round, posted++);
        int chance = below(&round->own, 1024);
        if (chance < 64)
            test_any(round, chance % 2 ? round->sends : round->receives);
        /* Away from MPI for long enough that others help, and that waiting threads go to sleep. */
        if (chance == 64)
            thrd_sleep(&(struct timespec){0, 1000L << below(&round->own, 14)}, NULL);
    }
    MPI_Comm_free(&round->comms[FRESH]);
    wait_for_all(round, round->receives);
    wait_for_all(round, round->sends);
}

/* In the order of posting, each receive must have got its sender's oldest message that fits. */
static void verify(struct round *round, int m)
{
    const MPI_Status *status = &round->statuses[m];
    struct message *due = round->plan;
    while (due < round->plan + MESSAGES &&
           (due->taken || due->from != status->MPI_SOURCE || !fits(round, &round->plan[m], due)))
        due++;
    expect(due < round->plan + MESSAGES, true);
    due->taken = true;
    expect_status(status, due->from, due->tag, due->bytes);
    expect_scattered(&round->in[m], payload(0, due->contents), due->bytes);
}

static void take_part(int slot, uint64_t seed)
{
    struct round round = {
        .comms = {[OWN] = own_comms[slot], [WORLD] = MPI_COMM_WORLD, [SHARED] = shared_comm},
        .common = seed,
        .own = seed ^ 0x9e3779b97f4a7c15 * (uint64_t)(rank + 1)};
    for (int r = 0; r < ROUNDS_PER_TEAM; r++) {
        round.comms[FRESH] = make_communicator(own_comms[slot], &round.common);
        draw_plan(&round, slot);
        play(&round);
        for (int m = 0; m < MESSAGES; m++) {
            if (receives(&round, m))
                verify(&round, m);
            free(round.in[m].memory);
            free(round.out[m].memory);
        }
    }
}

/* Enough traffic without wildcards that the communicator is spread over the endpoints. The team's
 * first wildcard then gathers it under load. */
static void contend(int slot)
{
    for (int step = 0; step < CONTENDED_STEPS * size; step++) {
        int own, got = -1;
        MPI_Comm_rank(shared_comm, &own);
        MPI_Sendrecv(&step, 1, MPI_INT, (own + step) % size, slot * TAGS, &got, 1, MPI_INT,
                     (own + size - step % size) % size, slot * TAGS, shared_comm,
                     MPI_STATUS_IGNORE);
        expect(got, step);
    }
}

/* Each team deals the communicators to its threads anew, so that endpoints change hands. */
static int run_team(uint64_t *random)
{
    int threads = below(random, 4) ? THREADS : 1 + below(random, THREADS);
    int shift = below(random, THREADS) * (rank + 1);
    uint64_t seeds[THREADS];
    for (int t = 0; t < THREADS; t++)
        seeds[t] = next_random(random);
    shared_comm = make_communicator(MPI_COMM_WORLD, random);
#pragma omp parallel num_threads(threads)
    {
        int slot = (omp_get_thread_num() + shift) % threads;
        expect(omp_get_num_threads(), threads);
        contend(slot);
        take_part(slot, seeds[slot]);
    }
    MPI_Comm_free(&shared_comm);
    return threads * ROUNDS_PER_TEAM * MESSAGES;
}

static void tell_whereabouts(void)
{
    if (write(STDERR_FILENO, whereabouts, strlen(whereabouts)) < 0)
        return;
}

static void tell_and_end(int signal_number)
{
    tell_whereabouts();
    _exit(128 + signal_number);
}

static void tell_of_error(MPI_Comm *comm, int *code, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    (void)comm;
    MPI_Error_string(*code, text, &(int){0});
    fprintf(stderr, "%s\n", text);
    exit(EXIT_FAILURE);
}

static void tell_of_failures(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(tell_of_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    atexit(tell_whereabouts);
    signal(SIGALRM, tell_and_end);
    signal(SIGABRT, tell_and_end);
    signal(SIGSEGV, tell_and_end);
}

static long from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 0) : otherwise;
}

int main(void)
{
    /* A round's messages have all been received when the next but one begins. */
    int buffer_bytes = 2 * THREADS * MESSAGES * (MOST_BUFFERED_BYTES + MPI_BSEND_OVERHEAD), more;
    long seed = from_environment("TEST_SEED", 1), seconds = from_environment("TEST_SECONDS", 0);
    long teams = 0, messages = 0;
    void *buffer = malloc(buffer_bytes);
    uint64_t random = seed;
    start(MPI_THREAD_MULTIPLE);
    tell_of_failures();
    if (!rank)
        fprintf(stderr, "TEST_SEED=%ld\n", seed);
    MPI_Buffer_attach(buffer, buffer_bytes);
    for (int t = 0; t < THREADS; t++)
        own_comms[t] = duplicate(MPI_COMM_WORLD);

    double began = MPI_Wtime();
    do {
        snprintf(whereabouts, sizeof whereabouts,
                 "rank %d has failed or hung in team %ld of TEST_SEED=%ld\n", rank, teams, seed);
        alarm(TEAM_LIMIT_S);
        messages += run_team(&random);
        more = ++teams < TEAMS || MPI_Wtime() - began < (double)seconds;
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    } while (more);

    for (int t = 0; t < THREADS; t++)
        MPI_Comm_free(&own_comms[t]);
    MPI_Buffer_detach(&buffer, &buffer_bytes);
    free(buffer);
    if (!rank)
        printf("checked %ld messages\n", messages);
    MPI_Finalize();
    whereabouts[0] = '\0';
    return 0;
}
