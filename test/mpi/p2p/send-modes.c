/* Every send mode delivers, in its blocking, nonblocking and persistent form, and completes when
 * the standard says that it may.
 * ranks: 2
 */
#include "../../support/ring.h"

enum { TAG = 5, RESTARTS = 3 };

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct mode {
    blocking_send *blocking;
    request_send *nonblocking, *persistent;
} modes[] = {
    {MPI_Send, MPI_Isend, MPI_Send_init},
    {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    {MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
    {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
};

static void send_once(struct ring ring, const struct mode *mode, int bytes, bool blocking)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    const void *out = payload(ring.me, bytes);
    void *in = blank(bytes);
    MPI_Irecv(in, bytes, MPI_BYTE, ring.from, TAG, ring.comm, &requests[0]);
    MPI_Barrier(ring.comm); /* ready mode needs the receive posted */
    if (blocking)
        mode->blocking(out, bytes, MPI_BYTE, ring.to, TAG, ring.comm);
    else
        mode->nonblocking(out, bytes, MPI_BYTE, ring.to, TAG, ring.comm, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    expect_status(&statuses[0], ring.from, TAG, bytes);
    expect_received(in, payload(ring.from, bytes), bytes);
    free(in);
}

static void send_repeatedly(struct ring ring, const struct mode *mode, int bytes)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    void *out = blank(bytes), *in = blank(bytes);
    MPI_Recv_init(in, bytes, MPI_BYTE, ring.from, TAG, ring.comm, &requests[0]);
    mode->persistent(out, bytes, MPI_BYTE, ring.to, TAG, ring.comm, &requests[1]);
    for (int round = 0; round < RESTARTS; round++) {
        memcpy(out, payload(ring.me, round), bytes);
        MPI_Start(&requests[0]);
        MPI_Barrier(ring.comm);
        MPI_Startall(1, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        expect_status(&statuses[0], ring.from, TAG, bytes);
        expect_received(in, payload(ring.from, round), bytes);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(out);
    free(in);
}

static void every_mode_delivers(struct ring ring)
{
    for (int m = 0; m < LENGTH(modes); m++) {
        for (int s = 0; s < LENGTH(typical_sizes); s++) {
            send_once(ring, &modes[m], typical_sizes[s], true);
            send_once(ring, &modes[m], typical_sizes[s], false);
            send_repeatedly(ring, &modes[m], typical_sizes[s]);
        }
    }
}

static void expect_pending_until_received(struct ring ring, MPI_Request *request, int bytes)
{
    /* Neither arriving nor being probed is a match. */
    MPI_Probe(ring.from, TAG, ring.comm, MPI_STATUS_IGNORE);
    for (int round = 0; round < 3; round++) {
        int done;
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        expect(done, false);
        MPI_Barrier(ring.comm);
    }
    receive(ring, bytes, TAG);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void synchronous_send_waits_for_the_receive(struct ring ring)
{
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        MPI_Request request;
        int bytes = typical_sizes[s];
        MPI_Issend(payload(ring.me, TAG), bytes, MPI_BYTE, ring.to, TAG, ring.comm, &request);
        expect_pending_until_received(ring, &request, bytes);
        MPI_Ssend_init(payload(ring.me, TAG), bytes, MPI_BYTE, ring.to, TAG, ring.comm, &request);
        MPI_Start(&request);
        expect_pending_until_received(ring, &request, bytes);
        MPI_Request_free(&request);
    }
}

/* Had the MPI_Ssend returned early, the message after it would be there to probe. */
static void blocking_synchronous_send_waits(void)
{
    struct ring ring = ring_of(duplicate(MPI_COMM_WORLD));
    if (rank == 0) {
        MPI_Ssend(payload(0, TAG), 8, MPI_BYTE, 1, TAG, ring.comm);
        MPI_Send(NULL, 0, MPI_BYTE, 1, TAG + 1, ring.comm);
    } else {
        MPI_Probe(0, TAG, ring.comm, MPI_STATUS_IGNORE);
        for (int poll = 0; poll < 2000; poll++) {
            int found;
            MPI_Iprobe(0, TAG + 1, ring.comm, &found, MPI_STATUS_IGNORE);
            expect(found, false);
        }
        receive(ring, 8, TAG);
        receive(ring, 0, TAG + 1);
    }
    MPI_Comm_free(&ring.comm);
}

static void buffered_send_needs_no_receive(struct ring ring)
{
    void *out = memcpy(blank(MIB), payload(ring.me, TAG), MIB);
    MPI_Bsend(out, MIB, MPI_BYTE, ring.to, TAG, ring.comm);
    memset(out, 0, MIB);
    MPI_Barrier(ring.comm);
    receive(ring, MIB, TAG);
    free(out);
}

static void sendrecv_shifts(struct ring ring)
{
    for (int s = 0; s < LENGTH(typical_sizes); s++) {
        MPI_Status status;
        int bytes = typical_sizes[s];
        void *buffer = blank(bytes);
        MPI_Sendrecv(payload(ring.me, s), bytes, MPI_BYTE, ring.to, TAG, buffer, bytes, MPI_BYTE,
                     ring.from, TAG, ring.comm, &status);
        expect_status(&status, ring.from, TAG, bytes);
        expect_received(buffer, payload(ring.from, s), bytes);
        MPI_Sendrecv_replace(buffer, bytes, MPI_BYTE, ring.from, TAG, ring.to, TAG, ring.comm,
                             &status);
        expect_status(&status, ring.to, TAG, bytes);
        expect_received(buffer, payload(ring.me, s), bytes);
        free(buffer);
    }
}

int main(void)
{
    int attached_bytes = 8 * MIB;
    void *attached = blank(attached_bytes);
    start(MPI_THREAD_MULTIPLE);
    MPI_Buffer_attach(attached, attached_bytes);
    on_each_ring(every_mode_delivers);
    on_each_ring(synchronous_send_waits_for_the_receive);
    blocking_synchronous_send_waits();
    on_each_ring(buffered_send_needs_no_receive);
    on_each_ring(sendrecv_shifts);
    MPI_Buffer_detach(&attached, &attached_bytes);
    free(attached);
    return MPI_Finalize();
}
