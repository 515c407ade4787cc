/* Two threads on communicators of their own take no lock and share no line that either writes.
 *
 *   mpiexec -n 2 sharing-test self|peer|all own|common|tags|idle
 *
 * Each thread exchanges eager messages with itself, or with its twin in the other rank, or
 * makes collective calls with `all`. With `common` both use one communicator, and the counter must
 * notice. With `tags` they do so without wildcards, and again share nothing.
 *
 * No thread waits in those two: a barrier outside MPI stands between the sends and the calls that
 * wait for them. With `idle` the second thread waits from the end of the warm-up, and so looks at
 * the first one's endpoint to keep MPI's progress rule (engine/help.c). The first one, which leaves
 * MPI between its rounds, must never lose that endpoint. It sends only to itself by then, since a
 * packet of the other rank's would be work for a helper. */
#include "../support/endpoint.h"
#include "../support/spread.h"
#include "counter.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The warm-up lets a thread come to own its endpoint and a lane, and fills the pools. */
enum { WARM_ROUNDS = 200, COUNTED_ROUNDS = 100, MAX_BYTES = 2048, SKIPPED = 77, AWAY_US = 2000 };
enum { QUIET_US = 200000 };
static const int sizes[] = {0, 8, 8, 8, 48, 200, 1000, MAX_BYTES};
enum { BURST = LENGTH(sizes) };

struct worker {
    pthread_t thread;
    int index;
    MPI_Comm comm;
    MPI_Request persistent;
    _Alignas(64) int sum;
};

static int partner;
static bool common, tags, idle, collective;
static pthread_barrier_t warmed_up;
static pthread_barrier_t *everyone; /* all threads of both ranks */
/* MEP_THREAD_SPLIT promises that the users of one communicator take turns. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* Once in each tick of the coarse clock, a blocking collective looks at all endpoints to keep MPI's
 * progress rule. That clock stands still here. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    *now = (struct timespec){0};
    return collective && clock == CLOCK_MONOTONIC_COARSE
               ? 0
               : (int)syscall(SYS_clock_gettime, clock, now);
}

static void begin_step(void)
{
    if (common)
        pthread_mutex_lock(&turn);
}

static void end_step(void)
{
    if (common)
        pthread_mutex_unlock(&turn);
    pthread_barrier_wait(everyone);
}

/* The first half of a burst meets posted receives, and the rest is received later. */
static void run_round(const struct worker *worker, int round)
{
    _Alignas(64) unsigned char in[BURST][MAX_BYTES];
    MPI_Request requests[2 * BURST];
    int count = 0, tag = worker->index, first = (round * COUNTER_THREADS + tag) * BURST;

    begin_step();
    for (int i = 0; i < BURST / 2; i++)
        MPI_Irecv(in[i], MAX_BYTES, MPI_BYTE, i % 2 && !tags ? MPI_ANY_SOURCE : partner, tag,
                  worker->comm, &requests[count++]);
    for (int i = 0; i < BURST; i++) {
        const void *out = payload(rank, first + i);
        int bytes = sizes[(round + i) % BURST];
        if (round % 2)
            MPI_Send(out, bytes, MPI_BYTE, partner, tag, worker->comm);
        else
            MPI_Isend(out, bytes, MPI_BYTE, partner, tag, worker->comm, &requests[count++]);
    }
    end_step();

    begin_step();
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Waitall(count - 1, requests + 1, MPI_STATUSES_IGNORE);
    for (int i = BURST / 2; i < BURST; i++)
        MPI_Recv(in[i], MAX_BYTES, MPI_BYTE, partner, tag, worker->comm, MPI_STATUS_IGNORE);
    end_step();

    for (int i = 0; i < BURST; i++)
        expect(memcmp(in[i], payload(partner, first + i), sizes[(round + i) % BURST]), 0);
}

/* The steps are such that each call finds its data ready. */
static void run_collectives(struct worker *worker, int round)
{
    _Alignas(64) int out[2] = {round, round}, in[2], counts[2] = {1, 1}, places[2] = {1, 0};
    MPI_Request request;
    for (int kind = 0; kind < 5; kind++) {
        bool leads = rank == round % 2;
        worker->sum = round;
        if (kind == 0)
            MPI_Iallreduce(MPI_IN_PLACE, &worker->sum, 1, MPI_INT, MPI_MAX, worker->comm, &request);
        else if (kind == 1)
            MPI_Ialltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, worker->comm,
                           &request);
        else if (kind == 2)
            MPI_Iscan(out, in, 2, MPI_INT, MPI_MAX, worker->comm, &request);
        else if (kind == 3)
            MPI_Start(&worker->persistent);
        else if (leads)
            MPI_Bcast(in, 2, MPI_INT, rank, worker->comm);
        end_step();
        if (kind < 4)
            MPI_Wait(kind == 3 ? &worker->persistent : &request, MPI_STATUS_IGNORE);
        else if (!leads)
            MPI_Bcast(in, 2, MPI_INT, 1 - rank, worker->comm);
        end_step();
        expect(worker->sum == round && (!kind || (in[0] == round && in[1] == round)), true);
    }
}

/* Until the threads have endpoints of their own. Its messages are unexpected, and short. */
static void contend(const struct worker *worker)
{
    for (int round = 0; round < WARM_ROUNDS; round++) {
        MPI_Send(&round, 1, MPI_INT, partner, worker->index, worker->comm);
        end_step();
        MPI_Recv(&(int){0}, 1, MPI_INT, partner, worker->index, worker->comm, MPI_STATUS_IGNORE);
    }
    /* The handshakes have woken the background thread, which would take an endpoint between steps.
     */
    usleep(QUIET_US);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    if (tags)
        contend(worker);
    if (collective)
        MPI_Allreduce_init(MPI_IN_PLACE, &worker->sum, 1, MPI_INT, MPI_MAX, worker->comm,
                           MPI_INFO_NULL, &worker->persistent);
    for (int round = 0; round < WARM_ROUNDS + COUNTED_ROUNDS; round++) {
        /* The start has woken the background thread, which takes an endpoint that has work if its
         * owner loses the CPU. */
        if (round == WARM_ROUNDS / 2)
            usleep(QUIET_US);
        if (round == WARM_ROUNDS)
            counter_start(worker->index);
        if (collective)
            run_collectives(worker, round);
        else
            run_round(worker, round);
    }
    counter_stop();
    if (collective)
        MPI_Request_free(&worker->persistent);
    return NULL;
}

static void *work_or_wait(void *argument)
{
    const struct worker *worker = argument, *waiter = worker + 1;
    if (worker->index) {
        counter_start(worker->index);
        counter_stop();
        pthread_barrier_wait(&warmed_up);
        MPI_Recv(NULL, 0, MPI_BYTE, rank, 0, worker->comm, MPI_STATUS_IGNORE);
        return NULL;
    }
    for (int round = 0; round < WARM_ROUNDS + COUNTED_ROUNDS; round++) {
        if (round == WARM_ROUNDS / 2)
            partner = rank;
        if (round == WARM_ROUNDS) {
            pthread_barrier_wait(&warmed_up);
            counter_start(worker->index);
        }
        if (round >= WARM_ROUNDS)
            usleep(AWAY_US);
        run_round(worker, round);
    }
    counter_stop();
    MPI_Send(NULL, 0, MPI_BYTE, rank, 0, waiter->comm);
    return NULL;
}

static MPI_Win share_barrier(void)
{
    MPI_Win window;
    MPI_Aint bytes = sizeof *everyone;
    int unit;
    MPI_Win_allocate_shared(rank ? 0 : bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &everyone, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &everyone);
    if (rank == 0) {
        pthread_barrierattr_t attributes;
        pthread_barrierattr_init(&attributes);
        pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
        expect(pthread_barrier_init(everyone, &attributes, size * (idle ? 1 : COUNTER_THREADS)), 0);
    }
    return window;
}

static void judge(void)
{
    struct counts counts = counter_collect(common ? NULL : stderr);
    if (rank == 0)
        printf("%ld accesses, %ld lines written by both, %ld written by one and read by the other, "
               "%ld read-modify-writes, %ld mutex locks\n",
               counts.accesses, counts.lines_written_by_both, counts.lines_written_and_read,
               counts.read_modify_writes, counts.mutex_locks);
    expect(counts.accesses > COUNTER_THREADS * COUNTED_ROUNDS * BURST, true);
    if (common) {
        expect(counts.lines_written_by_both > 0, true);
        expect(counts.read_modify_writes > 0, true);
    } else {
        expect(counts.lines_written_by_both, 0);
        expect(counts.lines_written_and_read, 0);
        expect(counts.read_modify_writes, 0);
        expect(counts.mutex_locks, 0);
    }
}

int main(int argc, char **argv)
{
    long barriers = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    if (barriers < 0 || !(barriers & MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
        puts("without membarrier no thread can own an endpoint");
        return SKIPPED;
    }
    expect(argc, 3);
    if (strcmp(argv[2], "tags") == 0 && !can_spread()) {
        puts("threads are spread only with a fine clock");
        return SKIPPED;
    }
    /* The background thread would take the endpoint of a thread that is between its steps. */
    if ((collective = strcmp(argv[1], "all") == 0))
        setenv("MEP_PROGRESS", "off", true);
    start(MPI_THREAD_MULTIPLE);
    expect(size, 2);
    partner = strcmp(argv[1], "self") == 0 ? rank : 1 - rank;
    common = strcmp(argv[2], "common") == 0;
    tags = strcmp(argv[2], "tags") == 0;
    idle = strcmp(argv[2], "idle") == 0;

    struct worker workers[COUNTER_THREADS];
    bool shares = common || tags;
    for (int t = 0; t < COUNTER_THREADS; t++)
        workers[t] = (struct worker){
            .index = t, .comm = shares && t ? workers[0].comm : duplicate(MPI_COMM_WORLD)};
    expect(agreed_endpoint(workers[0].comm) == agreed_endpoint(workers[1].comm), shares);
    pthread_barrier_init(&warmed_up, NULL, COUNTER_THREADS);
    MPI_Win window = share_barrier();
    MPI_Barrier(MPI_COMM_WORLD);

    for (int t = 0; t < COUNTER_THREADS; t++)
        expect(pthread_create(&workers[t].thread, NULL, idle ? work_or_wait : work, &workers[t]),
               0);
    for (int t = 0; t < COUNTER_THREADS; t++)
        pthread_join(workers[t].thread, NULL);
    judge();

    MPI_Win_free(&window);
    for (int t = 0; t < (shares ? 1 : COUNTER_THREADS); t++)
        MPI_Comm_free(&workers[t].comm);
    return MPI_Finalize();
}
