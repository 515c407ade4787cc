/* A receive can be cancelled until it is matched, and then takes no message.
 * ranks: 2
 */
#include "../../support/ring.h"

enum { TAG = 4, BYTES = 100 };

static bool cancel(MPI_Request *request, MPI_Status *status)
{
    MPI_Cancel(request);
    MPI_Wait(request, status);
    return was_cancelled(status);
}

static void neighbours_in_the_queue_stay(struct ring ring)
{
    enum { RECEIVES = 7 };
    MPI_Request requests[RECEIVES];
    MPI_Status status;
    void *buffers[RECEIVES];
    for (int r = 0; r < RECEIVES; r++) {
        buffers[r] = blank(BYTES);
        MPI_Irecv(buffers[r], BYTES, MPI_BYTE, r % 3 ? ring.from : MPI_ANY_SOURCE,
                  r < 4 ? TAG : MPI_ANY_TAG, ring.comm, &requests[r]);
    }
    for (int r = 0; r < RECEIVES; r += 2)
        expect(cancel(&requests[r], &status), true);
    MPI_Barrier(ring.comm);
    for (int r = 1; r < RECEIVES; r += 2)
        MPI_Send(payload(ring.me, r), BYTES, MPI_BYTE, ring.to, TAG, ring.comm);
    for (int r = 0; r < RECEIVES; r++) {
        MPI_Wait(&requests[r], &status);
        expect(was_cancelled(&status), false);
        expect_received(buffers[r], payload(ring.from, r), r % 2 ? BYTES : 0);
        free(buffers[r]);
    }
}

static void matched_receive_is_delivered(struct ring ring)
{
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        int bytes = typical_sizes[s];
        void *buffer = blank(bytes);
        MPI_Status status;
        MPI_Request in, out = start_send(ring, bytes, TAG);
        MPI_Probe(ring.from, TAG, ring.comm, MPI_STATUS_IGNORE);
        MPI_Irecv(buffer, bytes, MPI_BYTE, ring.from, TAG, ring.comm, &in);
        expect(cancel(&in, &status), false);
        expect_status(&status, ring.from, TAG, bytes);
        expect_received(buffer, payload(ring.from, TAG), bytes);
        MPI_Wait(&out, MPI_STATUS_IGNORE);
        free(buffer);
    }
}

static void persistent_receive_starts_again(struct ring ring)
{
    MPI_Request request;
    MPI_Status status;
    void *buffer = blank(BYTES);
    MPI_Recv_init(buffer, BYTES, MPI_BYTE, ring.from, TAG, ring.comm, &request);
    MPI_Start(&request);
    expect(cancel(&request, &status), true);
    MPI_Barrier(ring.comm);
    MPI_Start(&request);
    MPI_Send(payload(ring.me, 0), BYTES, MPI_BYTE, ring.to, TAG, ring.comm);
    MPI_Wait(&request, &status);
    expect(was_cancelled(&status), false);
    expect_received(buffer, payload(ring.from, 0), BYTES);
    MPI_Request_free(&request);
    free(buffer);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(neighbours_in_the_queue_stay);
    on_each_ring(matched_receive_is_delivered);
    on_each_ring(persistent_receive_starts_again);
    return MPI_Finalize();
}
