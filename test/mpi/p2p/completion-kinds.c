/* Every wait and test call takes every kind of persistent request, active or not. Null and inactive
 * ones have the empty status. Long arrays and generalized requests end as the standard says.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum slot { SEND, RECEIVE, COLLECTIVE, PARTITIONED_SEND, PARTITIONED_RECEIVE, NONE, SLOTS };
enum call { WAIT, WAITALL, WAITANY, TEST, TESTALL, TESTANY, GET_STATUS, GET_STATUS_ALL, CALLS };
enum { TAG = 4, LONG = 200 };

static const MPI_Comm self = MPI_COMM_SELF;
static MPI_Request requests[SLOTS];
static int out, in[SLOTS];

/* Returns the status of the first of `count` requests. */
static MPI_Status finish(enum call call, int count, MPI_Request *first)
{
    MPI_Status statuses[SLOTS];
    int done = call < TEST, index;
    memset(statuses, BLANK, sizeof statuses);
    if (call == WAIT)
        MPI_Wait(first, statuses);
    if (call == WAITALL)
        MPI_Waitall(count, first, statuses);
    if (call == WAITANY)
        MPI_Waitany(count, first, &index, statuses);
    while (!done) {
        if (call == TEST)
            MPI_Test(first, &done, statuses);
        if (call == TESTALL)
            MPI_Testall(count, first, &done, statuses);
        if (call == TESTANY)
            MPI_Testany(count, first, &index, &done, statuses);
        if (call == GET_STATUS)
            MPI_Request_get_status(*first, &done, statuses);
        if (call == GET_STATUS_ALL)
            MPI_Request_get_status_all(count, first, &done, statuses);
    }
    return statuses[0];
}

static void expect_empty(MPI_Status status)
{
    expect_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    expect(status.MPI_ERROR, MPI_SUCCESS);
    expect(was_cancelled(&status), false);
}

static void all_are_inactive(enum call call)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        expect_empty(finish(call, 1, &requests[slot]));
        expect_empty(finish(call, SLOTS - slot, &requests[slot]));
    }
}

static void persistent(enum call call)
{
    MPI_Send_init(&out, 1, MPI_INT, 0, TAG, self, &requests[SEND]);
    MPI_Recv_init(&in[RECEIVE], 1, MPI_INT, 0, TAG, self, &requests[RECEIVE]);
    MPI_Allreduce_init(&out, &in[COLLECTIVE], 1, MPI_INT, MPI_SUM, self, MPI_INFO_NULL,
                       &requests[COLLECTIVE]);
    MPI_Psend_init(&out, 1, 1, MPI_INT, 0, TAG, self, MPI_INFO_NULL, &requests[PARTITIONED_SEND]);
    MPI_Precv_init(&in[PARTITIONED_RECEIVE], 1, 1, MPI_INT, 0, TAG, self, MPI_INFO_NULL,
                   &requests[PARTITIONED_RECEIVE]);
    requests[NONE] = MPI_REQUEST_NULL;
    for (int round = 0; round < 2; round++) {
        all_are_inactive(call);
        out++;
        MPI_Startall(NONE, requests);
        MPI_Pready(0, requests[PARTITIONED_SEND]);
        for (int slot = 0; slot < NONE; slot++) {
            MPI_Status status = finish(call, 1, &requests[slot]);
            if (slot == RECEIVE || slot == PARTITIONED_RECEIVE)
                expect_status(&status, 0, TAG, sizeof out);
            if (slot != SEND && slot != PARTITIONED_SEND)
                expect(in[slot], out);
            if (call >= GET_STATUS)
                MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
        }
    }
    for (int slot = 0; slot < NONE; slot++)
        MPI_Request_free(&requests[slot]);
}

static void cancelled_persistent_send(enum call call)
{
    MPI_Request request;
    MPI_Ssend_init(&out, 1, MPI_INT, 0, TAG, self, &request);
    MPI_Start(&request);
    MPI_Cancel(&request);
    MPI_Status status = finish(call, 1, &request);
    expect(was_cancelled(&status), true);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void long_array_with_one_persistent(int place)
{
    MPI_Request array[LONG];
    for (int i = 0; i < LONG; i++) {
        if (i == place)
            MPI_Barrier_init(self, MPI_INFO_NULL, &array[i]);
        else
            MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, TAG, self, &array[i]);
    }
    MPI_Start(&array[place]);
    for (int done = false; !done;)
        MPI_Testall(LONG, array, &done, MPI_STATUSES_IGNORE);
    for (int i = 0; i < LONG; i++)
        expect(array[i] == MPI_REQUEST_NULL, i != place);
    MPI_Request_free(&array[place]);
}

/* A request is either said to be pending, or gone. */
static void long_array_with_an_error(int place)
{
    MPI_Request array[LONG];
    MPI_Status statuses[LONG];
    for (int i = 0; i < LONG; i++) {
        array[i] = MPI_REQUEST_NULL;
        if (i % 3 == 0) {
            MPI_Irecv(in, i != place, MPI_INT, 0, TAG, self, &array[i]);
            MPI_Send(&out, 1, MPI_INT, 0, TAG, self);
        }
    }
    expect(class_of(MPI_Waitall(LONG, array, statuses)), MPI_ERR_IN_STATUS);
    for (int i = 0; i < LONG; i++) {
        int other = array[i] == MPI_REQUEST_NULL ? MPI_SUCCESS : MPI_ERR_PENDING;
        expect(class_of(statuses[i].MPI_ERROR), i == place ? MPI_ERR_TRUNCATE : other);
        if (i % 3)
            expect_empty(statuses[i]);
    }
    expect(MPI_Waitall(LONG, array, statuses), MPI_SUCCESS);
}

static int query(void *frees, MPI_Status *status)
{
    (void)frees;
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int count_free(void *frees)
{
    ++*(int *)frees;
    return MPI_SUCCESS;
}

static int cancel(void *frees, int complete)
{
    (void)frees, (void)complete;
    return MPI_SUCCESS;
}

static void generalized_is_freed_last(bool complete_first)
{
    int frees = 0;
    MPI_Request request, copy;
    MPI_Grequest_start(query, count_free, cancel, &frees, &request);
    copy = request;
    complete_first ? MPI_Grequest_complete(copy) : MPI_Request_free(&request);
    expect(frees, 0);
    complete_first ? MPI_Request_free(&request) : MPI_Grequest_complete(copy);
    expect(frees, 1);
}

static MPI_Request polled;

static int complete_polled(void *frees, MPI_Status *status)
{
    (void)frees, (void)status;
    return MPI_Grequest_complete(polled);
}

static int wait_for_polled(int count, void **frees, double limit, MPI_Status *status)
{
    (void)count, (void)limit;
    return complete_polled(*frees, status);
}

/* As a request of MPI-IO, this one ends only if the call polls it. */
static void generalized_is_polled(enum call call)
{
    int frees = 0;
    MPIX_Grequest_start(query, count_free, cancel, complete_polled, wait_for_polled, &frees,
                        &polled);
    MPI_Request request = polled;
    finish(call, 1, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(frees, 1);
}

static atomic_bool waiting;

static void *complete_later(void *request)
{
    while (!waiting)
        sched_yield();
    for (int i = 0; i < 100; i++)
        sched_yield();
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

static void generalized_beside_null(void)
{
    int frees = 0;
    pthread_t thread;
    MPI_Request request;
    MPI_Grequest_start(query, count_free, cancel, &frees, &request);
    pthread_create(&thread, NULL, complete_later, &request);
    waiting = true;
    MPI_Waitall(2, (MPI_Request[]){request, MPI_REQUEST_NULL}, MPI_STATUSES_IGNORE);
    pthread_join(thread, NULL);
    expect(frees, 1);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    for (int call = 0; call < CALLS; call++) {
        persistent(call);
        cancelled_persistent_send(call);
        generalized_is_polled(call);
    }
    generalized_is_freed_last(true);
    generalized_is_freed_last(false);
    generalized_beside_null();
    for (int place = 0; place < LONG; place += 33)
        long_array_with_one_persistent(place);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN);
    for (int place = 0; place < LONG; place += 33)
        long_array_with_an_error(place);
    return MPI_Finalize();
}
