/* Round trips of 8 B, 16 KiB and 1 MiB between two ranks, for bench/wire to count.
 *
 *     wire packets COUNTER    prints the packets of each, by that file, and the KiB pinned
 *     wire turns FILE         for Callgrind, which counts counted_step and dumps after end_of_size
 *
 * With "turns" the ranks alternate through FILE, a call at a time, so no count includes waiting. */
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZES = 3, MOST_BYTES = 1 << 20, ROUNDS = 20, WARM_ROUNDS = 5 };
static const int sizes[SIZES] = {8, 16 << 10, MOST_BYTES};

static int rank, bytes;
static char *out, *in;
static MPI_Request request;
static struct {
    atomic_uint turn, finished[2];
} * shared;

/* The number after `label` in a file. */
static long read_number(const char *path, const char *label)
{
    char line[256];
    long number = -1;
    FILE *file = fopen(path, "r");
    while (file && number < 0 && fgets(line, sizeof line, file)) {
        if (!strncmp(line, label, strlen(label)))
            number = strtol(line + strlen(label), NULL, 10);
    }
    if (!file || fclose(file) || number < 0) {
        fprintf(stderr, "wire: %s has no number\n", path);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    return number;
}

/* The kernel repeats a reading for 10 ms. Rank 1 waits in MPI, and may still acknowledge. */
static long read_counter(const char *path)
{
    if (rank == 0)
        usleep(30000);
    return read_number(path, "");
}

static void round_trips(int count)
{
    for (int turn = 0; turn < 2 * count; turn++) {
        if (turn % 2 == rank)
            MPI_Send(out, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(in, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void count_packets(const char *counter)
{
    long pinned_kib = 0;
    double packets[SIZES];
    for (int i = 0; i < SIZES; i++) {
        bytes = sizes[i];
        round_trips(WARM_ROUNDS);
        long before = read_counter(counter);
        round_trips(ROUNDS);
        packets[i] = (double)(read_counter(counter) - before) / ROUNDS;
        /* Before a cache of registrations holds any of the program's buffers. */
        if (i == 0)
            pinned_kib = read_number("/proc/self/status", "VmPin:");
        /* The other rank sends nothing more until the counter has been read. */
        MPI_Bcast(&bytes, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("result %.1f %.1f %.1f %ld\n", packets[0], packets[1], packets[2], pinned_kib);
}

static void post(void)
{
    MPI_Irecv(in, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &request);
}

static void test(void)
{
    int done;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void send(void)
{
    MPI_Isend(out, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, &request);
    test();
}

static __attribute__((noinline)) void counted_step(void (*step)(void))
{
    step();
    __asm__ volatile(""); /* no tail call, which would end the count */
}

static __attribute__((noinline)) void end_of_size(void)
{
    __asm__ volatile("");
}

/* Returns whether both ranks' requests are complete after that turn. */
static int take_turn(int whose, void (*step)(void), int round)
{
    static unsigned turns;
    if (whose == rank) {
        if (step != test || request != MPI_REQUEST_NULL)
            round < 0 ? step() : counted_step(step);
        atomic_store(&shared->finished[rank], request == MPI_REQUEST_NULL);
    }
    /* Both arrive, both read, and only then may either write again. */
    int finished = 0;
    for (int phase = 0; phase < 2; phase++) {
        finished =
            phase ? atomic_load(&shared->finished[0]) && atomic_load(&shared->finished[1]) : 0;
        atomic_fetch_add(&shared->turn, 1);
        for (turns += 2; atomic_load(&shared->turn) < turns;)
            sched_yield();
    }
    return finished;
}

static void count_instructions(const char *path)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    if (shared == MAP_FAILED)
        MPI_Abort(MPI_COMM_WORLD, 2);
    for (int i = 0; i < SIZES; i++) {
        bytes = sizes[i];
        for (int round = -2 * WARM_ROUNDS; round < 2 * ROUNDS; round++) {
            int sender = round & 1, next = !sender;
            take_turn(!sender, post, round);
            take_turn(sender, send, round);
            while (!take_turn(next, test, round))
                next = !next;
        }
        end_of_size();
    }
    if (rank == 0)
        printf("rounds %d\n", ROUNDS);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    out = memset(malloc(MOST_BYTES), 1, MOST_BYTES);
    in = memset(malloc(MOST_BYTES), 0, MOST_BYTES);
    /* A first message needs both ranks inside MPI, to connect. */
    round_trips(1);
    if (!strcmp(argv[1], "packets"))
        count_packets(argv[2]);
    else
        count_instructions(argv[2]);
    return MPI_Finalize();
}
