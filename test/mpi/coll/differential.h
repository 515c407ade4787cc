/* Drives the differential tests: draws communicators and cases from a seed, makes a call in the
 * drawn form, and says which case was running if the job fails, crashes or hangs.
 *
 * In the environment, SEED gives another seed and ROUNDS the number of communicators to try.
 * ALGORITHMS is as forced.h says. Any number of ranks up to MAX_RANKS will do. */
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include "../../support/forced.h"
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

enum { MAX_RANKS = 20, CASES_PER_ROUND = 30, STARTS = 3, CASE_LIMIT_S = 60 };
enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
static const char *const forms[FORMS] = {"blocking", "nonblocking", "persistent"};

/* Makes the call in the case's form. The macro "arguments" is given the suffix of the count type's
 * fields: nothing or _c. */
#define call_in_form(call, icall, arguments)                                                       \
    (test.large ? call_with_suffix(call, icall, _c, arguments(_c))                                 \
                : call_with_suffix(call, icall, , arguments()))
#define call_with_suffix(call, icall, suffix, ...)                                                 \
    (test.form == BLOCKING ? MPI_##call##suffix(__VA_ARGS__)                                       \
     : test.form == NONBLOCKING                                                                    \
         ? MPI_##icall##suffix(__VA_ARGS__, &test.request)                                         \
         : MPI_##call##_init##suffix(__VA_ARGS__, MPI_INFO_NULL, &test.request))

static struct {
    MPI_Comm comm;
    bool inter;
    int side; /* 0 or 1, on an intercommunicator */
    int rank, size;
    int peers; /* the size of the remote group, or of the only one */
} group;

static struct {
    enum form form;
    bool large, in_place;
    int root; /* as this process passes it */
    int scale;
    MPI_Request request;
} test;

/* All processes draw the same from the first stream, as long as they draw in step. */
static uint64_t shared_stream, own_stream;
static char round_name[100], case_name[300];

static inline uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t state = a * 0x9e3779b97f4a7c15ULL + b;
    uint64_t high = next_random(&state);
    return (state ^ high) * 0xbf58476d1ce4e5b9ULL + high;
}

static inline int shared_below(int bound)
{
    return next_random(&shared_stream) % bound;
}

static inline int own_below(int bound)
{
    return next_random(&own_stream) % bound;
}

/* A length up to the case's scale, which every process can compute from the key. */
static inline int length_for(uint64_t key)
{
    return next_random(&key) % 4 == 0 ? 0 : next_random(&key) % (test.scale + 1);
}

static inline void draw_root(void)
{
    int root_side = shared_below(2), choice = shared_below(1 << 20);
    if (!group.inter || group.side != root_side)
        test.root = choice % group.peers;
    else
        test.root = choice % group.size == group.rank ? MPI_ROOT : MPI_PROC_NULL;
}

static inline bool is_root(void)
{
    return test.root == (group.inter ? MPI_ROOT : group.rank);
}

static inline void name_case(const char *call)
{
    snprintf(case_name, sizeof case_name, "%s: %s, %s%s%s, root %d, scale %d, rank %d of %d%s\n",
             round_name, call, forms[test.form], test.large ? ", large-count" : "",
             test.in_place ? ", in place" : "", test.root, test.scale, group.rank, group.size,
             group.inter ? " on one side" : "");
    if (is_forcing())
        force_algorithm(group.comm, call, &shared_stream, case_name, sizeof case_name);
}

/* A persistent collective is made before prepare() first fills the buffers. */
static inline void run_case(void (*prepare)(void), void (*call)(void), void (*verify)(void))
{
    if (test.form == PERSISTENT)
        call();
    for (int i = 0; i < (test.form == PERSISTENT ? STARTS : 1); i++) {
        prepare();
        if (test.form == PERSISTENT)
            MPI_Start(&test.request);
        else
            call();
        MPI_Wait(&test.request, MPI_STATUS_IGNORE);
        if (is_forcing() && group.rank == 0)
            print_if_served(group.comm, forms[test.form]);
        verify();
    }
    if (test.form == PERSISTENT)
        MPI_Request_free(&test.request);
}

static inline void print_case(void)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): write is safe in a handler */
    if (write(STDERR_FILENO, case_name, strlen(case_name)) < 0)
        _Exit(EXIT_FAILURE);
}

static inline void on_signal(int number)
{
    print_case();
    _Exit(128 + number);
}

static inline void on_error(MPI_Comm *comm, int *code, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    (void)comm;
    MPI_Error_string(*code, text, &length);
    fprintf(stderr, "%s\n", text);
    exit(EXIT_FAILURE);
}

/* Some of the processes in a random order, as one group or two. The rest get MPI_COMM_NULL. */
static inline void draw_group(void)
{
    int order[MAX_RANKS] = {0}, place = 0;
    for (int i = 0; i < size; i++) {
        int other = shared_below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    /* Some algorithms serve only nodes whose ranks are consecutive. */
    for (int i = is_forcing() && shared_below(2) ? 0 : size; i < size; i++)
        order[i] = i;
    while (order[place] != rank)
        place++;

    int members = shared_below(is_forcing() ? 2 : 3) ? 1 + shared_below(size) : size;
    group.inter = !is_forcing() && members > 1 && shared_below(3) == 0;
    int boundary = group.inter ? 1 + shared_below(members - 1) : members;
    group.side = place >= boundary;
    MPI_Comm_split(MPI_COMM_WORLD, place < members ? group.side : MPI_UNDEFINED, place,
                   &group.comm);
    if (group.comm == MPI_COMM_NULL)
        return;
    MPI_Comm_rank(group.comm, &group.rank);
    MPI_Comm_size(group.comm, &group.size);
    group.peers = group.inter ? members - group.size : members;
    if (group.inter) {
        MPI_Comm local = group.comm;
        MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, order[group.side ? 0 : boundary], 0,
                             &group.comm);
        MPI_Comm_free(&local);
    }
}

static inline unsigned long long setting(const char *name, unsigned long long fallback)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 0) : fallback;
}

static inline int run_differential(void (*one_case)(void))
{
    /* The longest lie beyond the thresholds between algorithms. */
    static const int scales[] = {0, 1, 1, 2, 3, 3, 5, 8, 8, 20, 50, 100, 300, 1000, 3000, 30000};
    unsigned long long seed = setting("SEED", 1), rounds = setting("ROUNDS", 60);
    MPI_Errhandler handler;

    start(MPI_THREAD_MULTIPLE);
    expect(size <= MAX_RANKS, true);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    atexit(print_case);
    const int signals[] = {SIGSEGV, SIGFPE, SIGABRT, SIGALRM};
    for (int i = 0; i < LENGTH(signals); i++)
        signal(signals[i], on_signal); /* NOLINT(bugprone-signal-handler): see print_case */

    for (unsigned long long round = 0; round < rounds; round++) {
        shared_stream = mix(seed, round);
        draw_group();
        if (group.comm == MPI_COMM_NULL)
            continue;
        for (int i = 0; i < CASES_PER_ROUND; i++) {
            snprintf(round_name, sizeof round_name, "SEED=%llu, round %llu, case %d", seed, round,
                     i);
            shared_stream = mix(mix(seed, round), i);
            own_stream = mix(shared_stream, rank);
            test.form = shared_below(FORMS);
            test.scale = scales[shared_below(LENGTH(scales))];
            test.in_place = !group.inter && shared_below(3) == 0;
            test.large = own_below(2);
            test.request = MPI_REQUEST_NULL;
            draw_root();
            alarm(CASE_LIMIT_S);
            one_case();
        }
        MPI_Comm_free(&group.comm);
    }
    case_name[0] = '\0';
    return MPI_Finalize();
}

#endif
