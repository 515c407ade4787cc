/* One thread uses one endpoint to the network, however many communicators it has. Threads get their
 * own, also with messages of the serial code still on their way.
 * ranks: 2
 * configurations: ofi ofi-tcp ofi-net ofi-rma ofi-rendezvous
 * not on: psm3 strict; they have one context, which all endpoints share
 */
#include "../../support/endpoint.h"
#include <dirent.h>
#include <omp.h>

enum { COMMS = 6, THREADS = 3, PENDING = 12, TAG = 5 };

static const int sizes[] = {8, 8, 8, 20000, 300001, 8};

static int open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    expect(directory != NULL, true);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

struct pending {
    MPI_Request requests[2 * PENDING];
    unsigned char *buffers[PENDING];
};

/* They have one tag, so each must arrive in its turn. */
static void post_receives(struct pending *pending, struct ring ring, int first, int end)
{
    for (int n = first; n < end; n++) {
        int bytes = sizes[n % LENGTH(sizes)];
        MPI_Irecv(pending->buffers[n] = blank(bytes), bytes, MPI_BYTE, ring.from, TAG, ring.comm,
                  &pending->requests[n]);
    }
}

static void post_sends(struct pending *pending, struct ring ring, int first, int end)
{
    for (int n = first; n < end; n++)
        MPI_Isend(payload(ring.me, n), sizes[n % LENGTH(sizes)], MPI_BYTE, ring.to, TAG, ring.comm,
                  &pending->requests[PENDING + n]);
}

static void go_on(struct pending *pending, struct ring ring, int posted)
{
    post_sends(pending, ring, PENDING / 2, PENDING);
    post_receives(pending, ring, posted, PENDING);
    MPI_Waitall(2 * PENDING, pending->requests, MPI_STATUSES_IGNORE);
    for (int n = 0; n < PENDING; n++) {
        expect_received(pending->buffers[n], payload(ring.from, n), sizes[n % LENGTH(sizes)]);
        free(pending->buffers[n]);
    }
}

int main(void)
{
    MPI_Comm comms[COMMS];
    struct pending pending[COMMS];
    start(MPI_THREAD_MULTIPLE);
    /* Let MPI_COMM_WORLD's connection settle, since the constructors use it. */
    for (int round = 0; round < 10; round++)
        expect_working(MPI_COMM_WORLD);
    expect(reported(MPI_COMM_WORLD, "mep_fabric_endpoint"), 0);

    int before = open_descriptors();
    for (int c = 0; c < COMMS; c++) {
        comms[c] = duplicate(MPI_COMM_WORLD);
        expect(reported(comms[c], "mep_fabric_endpoint"), ABSENT);
    }
    for (int c = 0; c < COMMS; c++) {
        expect(agreed_endpoint(comms[c]), c + 1);
        expect_working(comms[c]);
        MPI_Barrier(comms[c]);
        expect(reported(comms[c], "mep_fabric_endpoint"), 0);
    }
    expect(open_descriptors() <= before, true);
    MPI_Barrier(MPI_COMM_WORLD);

    for (int c = 0; c < COMMS; c++) {
        post_receives(&pending[c], ring_of(comms[c]), 0, c % 2 * PENDING);
        post_sends(&pending[c], ring_of(comms[c]), 0, PENDING / 2);
    }
    /* Rank 1 keeps to one thread, and follows. */
#pragma omp parallel num_threads(rank ? 1 : THREADS)
    {
#pragma omp for schedule(static, 1)
        for (int c = 0; c < COMMS; c++)
            go_on(&pending[c], ring_of(comms[c]), c % 2 * PENDING);
#pragma omp for schedule(static, 1)
        for (int c = 0; c < COMMS; c++)
            expect_working(comms[c]);
    }
    expect(open_descriptors() > before, true);
    for (int c = 0; c < COMMS; c++) {
        expect(reported(comms[c], "mep_fabric_endpoint"), c + 1);
        MPI_Comm_free(&comms[c]);
    }
    return MPI_Finalize();
}
