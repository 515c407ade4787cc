/* A probe describes a message and leaves it; a matched probe takes it out of the queue.
 * ranks: 3
 */
#include "../../support/ring.h"

enum { MESSAGES = LENGTH(typical_sizes) };

static void expect_nothing_queued(struct ring ring, int tag)
{
    MPI_Message message;
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, ring.comm, &found, MPI_STATUS_IGNORE);
    expect(found, false);
    MPI_Improbe(MPI_ANY_SOURCE, tag, ring.comm, &found, &message, MPI_STATUS_IGNORE);
    expect(found, false);
}

static void probe_leaves_the_message(struct ring ring)
{
    MPI_Request requests[MESSAGES];
    for (int m = 0; m < MESSAGES; m++)
        requests[m] = start_send(ring, typical_sizes[m], m);
    for (int m = 0; m < MESSAGES; m++) {
        MPI_Status status;
        for (int found = false; !found;)
            MPI_Iprobe(ring.from, MESSAGES - 1, ring.comm, &found, &status);
        expect_status(&status, ring.from, MESSAGES - 1, typical_sizes[MESSAGES - 1]);
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring.comm, &status);
        expect_status(&status, ring.from, m, typical_sizes[m]);
        receive(ring, typical_sizes[m], m);
        expect_nothing_queued(ring, m);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void matched_probe_takes_the_message(struct ring ring, bool blocking)
{
    MPI_Request requests[MESSAGES];
    MPI_Message messages[MESSAGES];
    MPI_Status status;
    /* The receive of a matched message must also release a synchronous sender. */
    for (int m = 0; m < MESSAGES; m++)
        (m % 2 == blocking ? MPI_Issend : MPI_Isend)(payload(ring.me, m), typical_sizes[m],
                                                     MPI_BYTE, ring.to, m, ring.comm, &requests[m]);
    for (int m = 0; m < MESSAGES; m++) {
        if (blocking)
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring.comm, &messages[m], &status);
        for (int found = blocking; !found;)
            MPI_Improbe(ring.from, MPI_ANY_TAG, ring.comm, &found, &messages[m], &status);
        expect_status(&status, ring.from, m, typical_sizes[m]);
    }
    expect_nothing_queued(ring, MPI_ANY_TAG);
    for (int m = MESSAGES - 1; m >= 0; m--) {
        int bytes = typical_sizes[m];
        void *buffer = blank(bytes);
        if (blocking) {
            MPI_Mrecv(buffer, bytes, MPI_BYTE, &messages[m], &status);
        } else {
            MPI_Request request;
            MPI_Imrecv(buffer, bytes, MPI_BYTE, &messages[m], &request);
            MPI_Wait(&request, &status);
        }
        expect(messages[m], MPI_MESSAGE_NULL);
        expect_status(&status, ring.from, m, bytes);
        expect_received(buffer, payload(ring.from, m), bytes);
        free(buffer);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void matched_probes(struct ring ring)
{
    matched_probe_takes_the_message(ring, true);
    MPI_Barrier(ring.comm);
    matched_probe_takes_the_message(ring, false);
}

static void null_process_is_always_there(struct ring ring)
{
    MPI_Message message;
    MPI_Status status;
    MPI_Probe(MPI_PROC_NULL, 1, ring.comm, &status);
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    MPI_Mprobe(MPI_PROC_NULL, 1, ring.comm, &message, &status);
    expect(message, MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(NULL, 0, MPI_BYTE, &message, &status);
    expect_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(probe_leaves_the_message);
    on_each_ring(matched_probes);
    on_each_ring(null_process_is_always_there);
    return MPI_Finalize();
}
