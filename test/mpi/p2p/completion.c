/* Every wait and test call completes an array that mixes all kinds of request, on several
 * communicators, each exactly once and with the right status.
 * ranks: 2
 */
#include "../../support/ring.h"

enum slot {
    NONE,
    SMALL_RECEIVE,
    COLLECTIVE,
    SMALL_SEND,
    INACTIVE,
    LARGE_RECEIVE,
    GENERALIZED,
    PERSISTENT_RECEIVE,
    SELF_RECEIVE,
    LARGE_SEND,
    PERSISTENT_SEND,
    SELF_SEND,
    NULL_PROCESS_SEND,
    SLOTS
};
enum call { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, GET_STATUS, CALLS };
enum { SMALL = 24, LARGE = 300001, TAG = 6, ACTIVE = SLOTS - 2 };

static struct ring rings[3], self;
static MPI_Request requests[SLOTS];
static MPI_Status statuses[SLOTS];
static int generalized_frees;

static int query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_SOURCE = 11;
    status->MPI_TAG = 12;
    MPI_Status_set_cancelled(status, false);
    return MPI_Status_set_elements(status, MPI_BYTE, 13);
}

static int release(void *frees)
{
    ++*(int *)frees;
    return MPI_SUCCESS;
}

static int ignore_cancel(void *state, int complete)
{
    (void)state;
    (void)complete;
    return MPI_SUCCESS;
}

/* Makes one any or some call. Returns how many requests it completed, or MPI_UNDEFINED. */
static int complete_some(enum call call, int *indices, MPI_Status *some)
{
    int count = 1;
    if (call == WAITSOME)
        MPI_Waitsome(SLOTS, requests, &count, indices, some);
    else if (call == TESTSOME)
        MPI_Testsome(SLOTS, requests, &count, indices, some);
    else if (call == WAITANY)
        MPI_Waitany(SLOTS, requests, indices, some);
    else
        MPI_Testany(SLOTS, requests, indices, &count, some);
    bool any = call == WAITANY || call == TESTANY;
    return any && count && indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : count;
}

static void complete_piecemeal(enum call call)
{
    MPI_Status some[SLOTS];
    bool seen[SLOTS] = {[NONE] = true, [INACTIVE] = true};
    int indices[SLOTS], count, total = 0;
    while ((count = complete_some(call, indices, some)) != MPI_UNDEFINED) {
        for (int i = 0; i < count; i++) {
            expect(seen[indices[i]], false);
            seen[indices[i]] = true;
            statuses[indices[i]] = some[i];
        }
        total += count;
    }
    expect(total, ACTIVE);
    MPI_Wait(&requests[NONE], &statuses[NONE]);
    MPI_Wait(&requests[INACTIVE], &statuses[INACTIVE]);
}

static void complete_one(enum call call, enum slot slot)
{
    for (int done = call == WAIT; !done;) {
        if (call == TEST)
            MPI_Test(&requests[slot], &done, &statuses[slot]);
        else
            MPI_Request_get_status(requests[slot], &done, &statuses[slot]);
    }
    if (call != TEST)
        MPI_Wait(&requests[slot], call == WAIT ? &statuses[slot] : MPI_STATUS_IGNORE);
}

static void complete(enum call call, MPI_Status *all)
{
    if (call == WAITALL) {
        MPI_Waitall(SLOTS, requests, all);
    } else if (call == TESTALL) {
        for (int done = false; !done;)
            MPI_Testall(SLOTS, requests, &done, all);
    } else if (call == WAIT || call == TEST || call == GET_STATUS) {
        /* In opposite orders, so that each rank waits on a communicator the other is not on. */
        for (int s = 0; s < SLOTS; s++)
            complete_one(call, rank ? s : SLOTS - 1 - s);
    } else {
        complete_piecemeal(call);
    }
}

static void check_statuses(int peer)
{
    expect_status(&statuses[NONE], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    expect_status(&statuses[INACTIVE], MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    expect_status(&statuses[SMALL_RECEIVE], peer, TAG, SMALL);
    expect_status(&statuses[LARGE_RECEIVE], peer, TAG, LARGE);
    expect_status(&statuses[PERSISTENT_RECEIVE], peer, TAG, SMALL);
    expect_status(&statuses[SELF_RECEIVE], 0, TAG, SMALL);
    expect_status(&statuses[GENERALIZED], 11, 12, 13);
}

static void run(enum call call, bool with_statuses)
{
    int peer = 1 - rank, term = rank + 1, sum = 0;
    void *small = blank(SMALL), *large = blank(LARGE), *kept = blank(SMALL), *own = blank(SMALL);
    memset(statuses, BLANK, sizeof statuses);
    generalized_frees = 0;

    requests[NONE] = MPI_REQUEST_NULL;
    MPI_Irecv(small, SMALL, MPI_BYTE, peer, TAG, rings[0].comm, &requests[SMALL_RECEIVE]);
    MPI_Irecv(large, LARGE, MPI_BYTE, peer, TAG, rings[1].comm, &requests[LARGE_RECEIVE]);
    MPI_Irecv(own, SMALL, MPI_BYTE, 0, TAG, self.comm, &requests[SELF_RECEIVE]);
    MPI_Recv_init(NULL, 0, MPI_BYTE, peer, TAG, rings[0].comm, &requests[INACTIVE]);
    MPI_Recv_init(kept, SMALL, MPI_BYTE, peer, TAG, rings[2].comm, &requests[PERSISTENT_RECEIVE]);
    MPI_Send_init(payload(rank, 0), SMALL, MPI_BYTE, peer, TAG, rings[2].comm,
                  &requests[PERSISTENT_SEND]);
    MPI_Start(&requests[PERSISTENT_RECEIVE]);
    MPI_Start(&requests[PERSISTENT_SEND]);
    MPI_Iallreduce(&term, &sum, 1, MPI_INT, MPI_SUM, rings[2].comm, &requests[COLLECTIVE]);
    MPI_Isend(&term, 1, MPI_INT, MPI_PROC_NULL, TAG, rings[1].comm, &requests[NULL_PROCESS_SEND]);
    requests[SMALL_SEND] = start_send(rings[0], SMALL, TAG);
    requests[LARGE_SEND] = start_send(rings[1], LARGE, TAG);
    requests[SELF_SEND] = start_send(self, SMALL, TAG);
    MPI_Grequest_start(query, release, ignore_cancel, &generalized_frees, &requests[GENERALIZED]);

    /* While one request is open, MPI_Testall may complete none. */
    int done;
    MPI_Testall(SLOTS, requests, &done, MPI_STATUSES_IGNORE);
    expect(done, false);
    expect(requests[SELF_RECEIVE] != MPI_REQUEST_NULL, true);
    MPI_Grequest_complete(requests[GENERALIZED]);

    complete(call, with_statuses ? statuses : MPI_STATUSES_IGNORE);
    if (with_statuses)
        check_statuses(peer);
    expect(sum, 3);
    expect(generalized_frees, 1);
    expect_received(small, payload(peer, TAG), SMALL);
    expect_received(large, payload(peer, TAG), LARGE);
    expect_received(kept, payload(peer, 0), SMALL);
    expect_received(own, payload(0, TAG), SMALL);
    for (int s = 0; s < SLOTS; s++) {
        bool persistent = s == INACTIVE || s == PERSISTENT_RECEIVE || s == PERSISTENT_SEND;
        expect(requests[s] != MPI_REQUEST_NULL, persistent);
        if (persistent)
            MPI_Request_free(&requests[s]);
    }
    free(small);
    free(large);
    free(kept);
    free(own);
}

/* Only plain requests, which a fast path would take, but alternating between communicators. */
static void plain_requests(bool with_statuses)
{
    enum { PAIRS = 90 };
    MPI_Request plain[2 * PAIRS];
    MPI_Status all[2 * PAIRS];
    unsigned char in[PAIRS];
    for (int p = 0; p < PAIRS; p++) {
        struct ring ring = rings[p / 2 % LENGTH(rings)];
        MPI_Irecv(&in[p], 1, MPI_BYTE, ring.from, p, ring.comm, &plain[2 * p]);
        plain[2 * p + 1] = start_send(ring, 1, p);
    }
    MPI_Waitall(2 * PAIRS, plain, with_statuses ? all : MPI_STATUSES_IGNORE);
    for (int p = 0; p < PAIRS; p++) {
        expect(in[p], *payload(1 - rank, p));
        expect(plain[2 * p], MPI_REQUEST_NULL);
        expect(plain[2 * p + 1], MPI_REQUEST_NULL);
        if (with_statuses)
            expect_status(&all[2 * p], 1 - rank, p, 1);
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    self = ring_of(MPI_COMM_SELF);
    for (int r = 0; r < LENGTH(rings); r++)
        rings[r] = ring_of(duplicate(MPI_COMM_WORLD));
    for (int call = 0; call < CALLS; call++)
        run(call, true);
    run(WAITALL, false);
    run(TESTALL, false);
    plain_requests(true);
    plain_requests(false);
    expect(MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    for (int r = 0; r < LENGTH(rings); r++)
        MPI_Comm_free(&rings[r].comm);
    return MPI_Finalize();
}
