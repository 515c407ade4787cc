/* A send is either cancelled or delivered, never both or neither. An unmatched synchronous send
 * cannot complete, so it must be cancelled.
 * ranks: 2
 */
#include "../../support/ring.h"

enum { DATA = 1, VERDICT = 2 };

static const int sizes[] = {0, 8, 3000, 70001, PAYLOAD_MAX_BYTES};

static bool cancel(MPI_Request *request)
{
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    return was_cancelled(&status);
}

/* Tells the next rank whether our send was cancelled, and returns the previous rank's answer. */
static bool pass_on(struct ring ring, int cancelled)
{
    MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, ring.to, VERDICT, ring.from, VERDICT, ring.comm,
                         MPI_STATUS_IGNORE);
    return cancelled;
}

/* A stray message would be taken for this one, which has another length. */
static void expect_nothing_left(struct ring ring)
{
    exchange(ring, 5, DATA);
    MPI_Barrier(ring.comm);
}

static void unmatched_send(struct ring ring)
{
    for (int s = 0; s < LENGTH(sizes); s++) {
        MPI_Request request = start_send(ring, sizes[s], DATA);
        if (!pass_on(ring, cancel(&request)))
            receive(ring, sizes[s], DATA);
        expect_nothing_left(ring);
    }
}

static void unmatched_synchronous_send(struct ring ring)
{
    for (int s = 0; s < LENGTH(sizes); s++) {
        /* The messages around it have the same envelope, and must stay. */
        MPI_Request doomed, others[2];
        others[0] = start_send(ring, 11, DATA);
        MPI_Issend(payload(ring.me, 0), sizes[s], MPI_BYTE, ring.to, DATA, ring.comm, &doomed);
        others[1] = start_send(ring, 12, DATA);
        expect(cancel(&doomed), true);
        MPI_Barrier(ring.comm);
        receive(ring, 11, DATA);
        receive(ring, 12, DATA);
        MPI_Waitall(2, others, MPI_STATUSES_IGNORE);
        expect_nothing_left(ring);
    }
}

static void send_racing_with_its_receive(struct ring ring)
{
    for (int s = 0; s < LENGTH(sizes); s++) {
        MPI_Request in, out;
        void *buffer = blank(sizes[s]);
        MPI_Issend(payload(ring.me, s), sizes[s], MPI_BYTE, ring.to, DATA, ring.comm, &out);
        MPI_Irecv(buffer, sizes[s], MPI_BYTE, ring.from, DATA, ring.comm, &in);
        if (pass_on(ring, cancel(&out))) {
            expect(cancel(&in), true);
            expect(is_blank(buffer, sizes[s]), true);
        } else {
            MPI_Wait(&in, MPI_STATUS_IGNORE);
            expect_received(buffer, payload(ring.from, s), sizes[s]);
        }
        MPI_Barrier(ring.comm);
        expect_nothing_left(ring);
        free(buffer);
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(send_racing_with_its_receive);
    on_each_ring(unmatched_send);
    on_each_ring(unmatched_synchronous_send);
    return MPI_Finalize();
}
