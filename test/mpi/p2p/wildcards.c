/* A message goes to the oldest receive that matches it, and a receive takes the oldest message,
 * whichever wildcards are used and whichever transport each sender is on.
 * ranks: 3
 */
#include "../../support/ring.h"

enum { TAG = 9, PER_SENDER = 25, ROOM_BYTES = 2 * MIB };

static int bytes_of(int nth)
{
    return typical_sizes[nth * 3 % LENGTH(typical_sizes)];
}

static void oldest_receive_wins(struct ring ring)
{
    enum { RECEIVES = 12, BYTES = 40 };
    /* Two bits each: any source, any tag. */
    static const int wildcards[RECEIVES] = {3, 0, 1, 2, 2, 1, 0, 3, 0, 2, 3, 1};
    MPI_Request requests[RECEIVES];
    void *buffers[RECEIVES];
    for (int r = 0; r < RECEIVES; r++) {
        buffers[r] = blank(BYTES);
        MPI_Irecv(buffers[r], BYTES, MPI_BYTE, wildcards[r] & 1 ? MPI_ANY_SOURCE : ring.from,
                  wildcards[r] & 2 ? MPI_ANY_TAG : TAG, ring.comm, &requests[r]);
    }
    MPI_Barrier(ring.comm); /* its messages must not match the wildcards */
    for (int r = 0; r < RECEIVES; r++)
        MPI_Send(payload(ring.me, r), BYTES, MPI_BYTE, ring.to, TAG, ring.comm);
    for (int r = 0; r < RECEIVES; r++) {
        MPI_Status status;
        MPI_Wait(&requests[r], &status);
        expect_status(&status, ring.from, TAG, BYTES);
        expect_received(buffers[r], payload(ring.from, r), BYTES);
        free(buffers[r]);
    }
}

static void oldest_message_wins(struct ring ring)
{
    static const int tags[] = {1, 2, 1, 3, 2, 1};
    static const struct {
        int tag, gets;
    } receives[] = {{3, 3}, {2, 1}, {MPI_ANY_TAG, 0}, {1, 2}, {MPI_ANY_TAG, 4}, {1, 5}};
    MPI_Request requests[LENGTH(tags)];
    for (int m = 0; m < LENGTH(tags); m++)
        MPI_Isend(payload(ring.me, m), bytes_of(m), MPI_BYTE, ring.to, tags[m], ring.comm,
                  &requests[m]);
    for (int r = 0; r < LENGTH(receives); r++) {
        MPI_Status status;
        int m = receives[r].gets;
        void *buffer = blank(ROOM_BYTES);
        MPI_Recv(buffer, ROOM_BYTES, MPI_BYTE, r % 2 ? ring.from : MPI_ANY_SOURCE, receives[r].tag,
                 ring.comm, &status);
        expect_status(&status, ring.from, tags[m], bytes_of(m));
        expect_received(buffer, payload(ring.from, m), bytes_of(m));
        free(buffer);
    }
    MPI_Waitall(LENGTH(tags), requests, MPI_STATUSES_IGNORE);
}

static void largest_tag_survives(struct ring ring)
{
    MPI_Status status;
    int *limit, found, in = -1;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &limit, &found);
    expect(found && *limit >= 32767, true);
    MPI_Sendrecv(&ring.me, 1, MPI_INT, ring.to, *limit, &in, 1, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, ring.comm, &status);
    expect_status(&status, ring.from, *limit, sizeof in);
    expect(in, ring.from);
}

/* The ranks are reversed, so that a source reported as a world rank shows. */
static void each_sender_stays_in_order(void)
{
    MPI_Comm comm;
    MPI_Request requests[PER_SENDER];
    int me = size - 1 - rank, *next = calloc(size, sizeof *next);
    MPI_Comm_split(MPI_COMM_WORLD, 0, me, &comm);
    for (int m = 0; m < PER_SENDER; m++)
        MPI_Isend(payload(me, m), bytes_of(m), MPI_BYTE, 0, m, comm, &requests[m]);
    for (int r = 0; me == 0 && r < size * PER_SENDER; r++) {
        MPI_Status status;
        void *buffer = blank(ROOM_BYTES);
        MPI_Recv(buffer, ROOM_BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        int source = status.MPI_SOURCE;
        expect(source >= 0 && source < size, true);
        int m = next[source]++;
        expect_status(&status, source, m, bytes_of(m));
        expect_received(buffer, payload(source, m), bytes_of(m));
        free(buffer);
    }
    MPI_Waitall(PER_SENDER, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
    free(next);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(oldest_receive_wins);
    on_each_ring(oldest_message_wins);
    on_each_ring(largest_tag_survives);
    each_sender_stays_in_order();
    return MPI_Finalize();
}
