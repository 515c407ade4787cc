/* Checked traffic between neighbours, for the scripts to count.
 *
 *   traffic large     messages that are striped, in memory that is unmapped and mapped again
 *   traffic gaps      the same with gaps at either end or both
 *   traffic threads   short messages, on the communicators of four threads
 *   traffic late      one message, to a rank that stays outside MPI for four seconds first */
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS
#include "../../support/ring.h"
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BYTES = 2 * MIB + 5, ROUNDS = 4, THREADS = 4, SHORT_BYTES = 8000, SHORT_ROUNDS = 100 };

static void send_large(struct ring ring)
{
    char *place = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        place = mmap(place, 2 * (size_t)LARGE_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        expect(place != MAP_FAILED, true);
        memcpy(place, payload(ring.me, round), LARGE_BYTES);
        MPI_Sendrecv(place, LARGE_BYTES, MPI_BYTE, ring.to, round, place + LARGE_BYTES, LARGE_BYTES,
                     MPI_BYTE, ring.from, round, ring.comm, MPI_STATUS_IGNORE);
        expect(memcmp(place + LARGE_BYTES, payload(ring.from, round), LARGE_BYTES), 0);
        munmap(place, 2 * (size_t)LARGE_BYTES);
    }
}

static void send_with_gaps(struct ring ring)
{
    static const int counts[] = {LARGE_BYTES, 300 * KIB};
    unsigned char *out = blank(2 * (size_t)LARGE_BYTES), *in = blank(2 * (size_t)LARGE_BYTES);
    MPI_Datatype types[2] = {MPI_BYTE};
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &types[1]);
    MPI_Type_commit(&types[1]);
    for (int round = 0; round < 6; round++) {
        int count = counts[round / 3], out_gap = round % 3 != 0, in_gap = round % 3 != 1;
        const unsigned char *own = payload(ring.me, round), *other = payload(ring.from, round);
        for (int i = 0; i < count; i++)
            out[i << out_gap] = own[i];
        memset(in, BLANK, 2 * (size_t)LARGE_BYTES);
        MPI_Sendrecv(out, count, types[out_gap], ring.to, round, in, count, types[in_gap],
                     ring.from, round, ring.comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < count << in_gap; i++)
            expect(in[i], i & in_gap ? BLANK : other[i >> in_gap]);
    }
    MPI_Type_free(&types[1]);
    free(out);
    free(in);
}

static void send_from_threads(void)
{
    MPI_Comm comms[THREADS];
    for (int t = 0; t < THREADS; t++)
        comms[t] = duplicate(MPI_COMM_WORLD);
        /* Until it has seen a second thread, MEP opens no second port. */
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
    for (int t = 0; t < THREADS; t++)
        MPI_Barrier(comms[t]);
#pragma omp parallel for num_threads(THREADS) schedule(static, 1)
    for (int t = 0; t < THREADS; t++) {
        for (int round = 0; round < SHORT_ROUNDS; round++)
            exchange(ring_of(comms[t]), SHORT_BYTES, round);
    }
    for (int t = 0; t < THREADS; t++)
        MPI_Comm_free(&comms[t]);
}

int main(int argc, char **argv)
{
    expect(argc, 2);
    start(MPI_THREAD_MULTIPLE);
    if (!strcmp(argv[1], "large")) {
        send_large(ring_of(MPI_COMM_WORLD));
    } else if (!strcmp(argv[1], "gaps")) {
        send_with_gaps(ring_of(MPI_COMM_WORLD));
    } else if (!strcmp(argv[1], "threads")) {
        send_from_threads();
    } else {
        sleep(rank ? 4 : 0);
        exchange(ring_of(MPI_COMM_WORLD), SHORT_BYTES, 0);
    }
    return MPI_Finalize();
}
