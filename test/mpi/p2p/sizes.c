/* Messages of every small size, and of sizes around each power of two, arrive whole and write
 * nothing past their end, whether their receives are posted early or late.
 * ranks: 3
 */
#include "../../support/ring.h"

enum { EVERY_SIZE_BELOW = 255, FIRST_POWER = 8, LAST_POWER = 22, SPARE_BYTES = 100 };
enum { MESSAGES = EVERY_SIZE_BELOW + 3 * (LAST_POWER - FIRST_POWER + 1) };

static int bytes_of(int message)
{
    int nth = message - EVERY_SIZE_BELOW;
    return nth < 0 ? message : (1 << (FIRST_POWER + nth / 3)) + nth % 3 - 1;
}

static void posted_early(struct ring ring)
{
    MPI_Request requests[MESSAGES];
    unsigned char *buffers[MESSAGES];
    for (int m = 0; m < MESSAGES; m++) {
        /* Vary the alignment, and let every other receive offer more room than is needed. */
        int room = bytes_of(m) + m % 2 * SPARE_BYTES;
        buffers[m] = blank(m % 8 + room);
        MPI_Irecv(buffers[m] + m % 8, room, MPI_BYTE, ring.from, m, ring.comm, &requests[m]);
    }
    MPI_Barrier(ring.comm);
    for (int m = 0; m < MESSAGES; m++)
        MPI_Send(payload(ring.me, m), bytes_of(m), MPI_BYTE, ring.to, m, ring.comm);
    for (int m = 0; m < MESSAGES; m++) {
        MPI_Status status;
        MPI_Wait(&requests[m], &status);
        expect_status(&status, ring.from, m, bytes_of(m));
        expect(is_blank(buffers[m], m % 8), true);
        expect_received(buffers[m] + m % 8, payload(ring.from, m), bytes_of(m));
        free(buffers[m]);
    }
}

static void posted_late(struct ring ring)
{
    MPI_Request requests[MESSAGES];
    for (int m = 0; m < MESSAGES; m++)
        requests[m] = start_send(ring, bytes_of(m), m);
    /* Backwards, so that all the others have arrived when the first receive returns. */
    for (int m = MESSAGES - 1; m >= 0; m--)
        receive(ring, bytes_of(m), m);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* A receive posted as soon as the probe succeeds may meet a message that has only partly come. */
static void posted_on_arrival(struct ring ring)
{
    for (int m = EVERY_SIZE_BELOW; m < MESSAGES; m += 4) {
        MPI_Request request = start_send(ring, bytes_of(m), m);
        MPI_Probe(ring.from, m, ring.comm, MPI_STATUS_IGNORE);
        receive(ring, bytes_of(m), m);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(posted_early);
    on_each_ring(posted_late);
    on_each_ring(posted_on_arrival);
    return MPI_Finalize();
}
