/* Every way of completing a receive that is too short reports it. Nothing is written past the
 * buffer, the sender succeeds, and later messages are not disturbed.
 * ranks: 2
 */
#include "../../support/ring.h"

enum { SHORT_TAG = 1, FITTING_TAG = 2 };
enum completion { RECV, WAIT, TEST, WAITALL, WAITALL_IGNORING_STATUSES, COMPLETIONS };

/* Completes a truncated receive between two requests that succeed. */
static void wait_for_all(struct ring ring, MPI_Request truncated, bool with_statuses)
{
    MPI_Status statuses[3];
    MPI_Request requests[3] = {start_send(ring, 8, FITTING_TAG), truncated};
    void *fitting = blank(8);
    MPI_Irecv(fitting, 8, MPI_BYTE, ring.from, FITTING_TAG, ring.comm, &requests[2]);
    int code = MPI_Waitall(3, requests, with_statuses ? statuses : MPI_STATUSES_IGNORE);
    expect(class_of(code), MPI_ERR_IN_STATUS);
    if (with_statuses)
        expect(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    /* After a failure, the others may be left pending. */
    for (int r = 0; r < 3; r += 2) {
        if (with_statuses)
            expect(class_of(statuses[r].MPI_ERROR),
                   requests[r] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING);
        expect(MPI_Wait(&requests[r], MPI_STATUS_IGNORE), MPI_SUCCESS);
    }
    expect(requests[1], MPI_REQUEST_NULL);
    expect_received(fitting, payload(ring.from, FITTING_TAG), 8);
    free(fitting);
}

static void receive_too_little(struct ring ring, void *buffer, int count, MPI_Datatype type,
                               enum completion completion)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int code = MPI_SUCCESS;
    if (completion == RECV)
        code = MPI_Recv(buffer, count, type, ring.from, SHORT_TAG, ring.comm, &status);
    else
        MPI_Irecv(buffer, count, type, ring.from, SHORT_TAG, ring.comm, &request);
    if (completion >= WAITALL) {
        wait_for_all(ring, request, completion == WAITALL);
        return;
    }
    if (completion == WAIT)
        code = MPI_Wait(&request, &status);
    for (int done = completion != TEST; !done && code == MPI_SUCCESS;)
        code = MPI_Test(&request, &done, &status);
    expect(class_of(code), MPI_ERR_TRUNCATE);
    expect(status.MPI_SOURCE, ring.from);
    expect(status.MPI_TAG, SHORT_TAG);
}

static void contiguous(struct ring ring)
{
    static const struct {
        int sent, room;
    } cases[] = {{1, 0}, {8, 7}, {3000, 100}, {70001, 70000}, {MIB, 0}, {MIB, 8}, {MIB, 300001}};
    MPI_Comm_set_errhandler(ring.comm, MPI_ERRORS_RETURN);
    for (int c = 0; c < LENGTH(cases); c++) {
        for (int completion = 0; completion < COMPLETIONS; completion++) {
            int sent = cases[c].sent, room = cases[c].room;
            unsigned char *buffer = blank(sent);
            MPI_Request request = start_send(ring, sent, SHORT_TAG);
            if ((c + completion) % 2)
                MPI_Probe(ring.from, SHORT_TAG, ring.comm, MPI_STATUS_IGNORE);
            receive_too_little(ring, buffer, room, MPI_BYTE, completion);
            expect(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
            exchange(ring, sent, SHORT_TAG);
            expect(is_blank(buffer + room, sent - room + GUARD_BYTES), true);
            free(buffer);
        }
    }
}

static void with_gaps(struct ring ring)
{
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Comm_set_errhandler(ring.comm, MPI_ERRORS_RETURN);
    for (int room = 5; room < MIB; room *= 200) {
        unsigned char *buffer = blank(4 * room);
        MPI_Request request = start_send(ring, 2 * room, SHORT_TAG);
        receive_too_little(ring, buffer, room, every_other, WAIT);
        expect(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
        for (int i = 0; i < room; i++)
            expect(buffer[2 * i + 1], BLANK);
        expect(is_blank(buffer + 2 * room, 2 * room), true);
        free(buffer);
    }
    MPI_Type_free(&every_other);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_each_ring(contiguous);
    on_each_ring(with_gaps);
    return MPI_Finalize();
}
