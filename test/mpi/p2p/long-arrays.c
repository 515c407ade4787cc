/* MPI_Waitany and MPI_Testany on long arrays that the program changes between calls: each request
 * is reported once, only when it is complete, and none is missed. MPI_Testall reports a failure
 * anywhere in such an array.
 * ranks: 2
 * configurations: shm shm-auto ofi
 */
#include "../../support/check.h"

#include <threads.h>

enum { MANY = 5000, STEP = 1237 };
enum change { KEEP, REFILL, SHRINK, SWAP, CHANGES };

static MPI_Request requests[MANY];
static int tags[MANY], values[2 * MANY];
static bool is_sent[2 * MANY];
static uint64_t dice = 1;

static int finish_any(int count, bool waits, MPI_Status *status)
{
    int index, flag = 0;
    if (waits)
        MPI_Waitany(count, requests, &index, status);
    while (!waits && !flag) {
        MPI_Testany(count, requests, &index, &flag, status);
        expect(flag || index == MPI_UNDEFINED, true);
    }
    return index;
}

static void post(int index, int tag, bool is_persistent)
{
    tags[index] = tag;
    values[tag] = -1;
    is_sent[tag] = false;
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(&values[tag], 1, MPI_INT, 0, tag, MPI_COMM_SELF,
                                                &requests[index]);
    if (is_persistent)
        MPI_Start(&requests[index]);
}

static void exchange_places(int a, int b)
{
    MPI_Request request = requests[a];
    int tag = tags[a];
    requests[a] = requests[b];
    tags[a] = tags[b];
    requests[b] = request;
    tags[b] = tag;
}

static void send_to_self(int tag)
{
    is_sent[tag] = true;
    MPI_Send(&tag, 1, MPI_INT, 0, tag, MPI_COMM_SELF);
}

static void finish_all(int count, enum change change, bool waits)
{
    int total = change == REFILL ? 2 * count : count, first_count = count, posted = count, sent = 0;
    bool is_persistent = change == KEEP && waits;
    MPI_Status status;
    for (int i = 0; i < count; i++)
        post(i, i, is_persistent);
    for (int done = 0; done < total; done++) {
        for (int burst = (sent == done) + next_random(&dice) % 8 / 6; burst && sent < posted;
             burst--) {
            send_to_self(sent < first_count ? sent * STEP % first_count : sent);
            sent++;
        }
        int index = finish_any(count, waits, &status);
        expect(index >= 0 && index < count && is_sent[tags[index]], true);
        expect_status(&status, 0, tags[index], sizeof(int));
        expect(values[tags[index]], tags[index]);
        expect(requests[index] != MPI_REQUEST_NULL, is_persistent);
        is_sent[tags[index]] = false;
        if (change == REFILL && posted < total)
            post(index, posted++, false);
        else if (change == SHRINK)
            exchange_places(index, --count);
        else if (change == SWAP)
            exchange_places((int)(next_random(&dice) % count), (int)(next_random(&dice) % count));
    }
    expect(finish_any(count, waits, &status), MPI_UNDEFINED);
    expect_status(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    for (int i = 0; is_persistent && i < count; i++)
        MPI_Request_free(&requests[i]);
}

/* The one request that ends is of a kind that marks nothing, and the waiter is asleep by then. */
static void find_other_kinds(bool waits)
{
    enum { PLACE = 3000 };
    MPI_Status status;
    for (int i = 0; i < MANY; i++) {
        if (i != PLACE)
            post(i, i, false);
    }
    if (rank == 0)
        thrd_sleep(&(struct timespec){.tv_nsec = 60000000}, NULL);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[PLACE]);
    expect(finish_any(MANY, waits, &status), PLACE);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &requests[PLACE]);
    exchange_places(PLACE, 7);
    expect(finish_any(MANY, waits, &status), 7);
    expect(status.MPI_SOURCE, MPI_PROC_NULL);

    int index, flag, two[2] = {0};
    MPI_Send(two, 2, MPI_INT, 0, 4000, MPI_COMM_SELF);
    expect(class_of(waits ? MPI_Waitany(MANY, requests, &index, &status)
                          : MPI_Testany(MANY, requests, &index, &flag, &status)),
           MPI_ERR_TRUNCATE);
    expect(index, 4000);
    for (int i = 0; i < MANY; i++) {
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Cancel(&requests[i]);
    }
    for (int i = 2; i < MANY; i++)
        expect(finish_any(MANY, waits, &status) >= 0 && was_cancelled(&status), true);
}

static void test_all_with_a_failure(void)
{
    enum { COUNT = 200, FAILING = 80 };
    MPI_Status statuses[COUNT];
    int flag;
    for (int i = 0; i < COUNT; i++) {
        post(i, i, false);
        MPI_Send((int[]){i, i}, 1 + (i == FAILING), MPI_INT, 0, i, MPI_COMM_SELF);
        statuses[i].MPI_ERROR = MPI_ERR_UNKNOWN;
    }
    expect(class_of(MPI_Testall(COUNT, requests, &flag, statuses)), MPI_ERR_IN_STATUS);
    for (int i = 0; i < COUNT; i++) {
        expect(class_of(statuses[i].MPI_ERROR), i == FAILING ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        expect(requests[i], MPI_REQUEST_NULL);
    }
}

int main(void)
{
    static const int counts[] = {1, 32, 33, 2048, MANY};
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int waits = 0; waits < 2; waits++) {
        for (int i = 0; i < LENGTH(counts); i++) {
            for (enum change change = 0; change < CHANGES; change++)
                finish_all(counts[i], change, waits);
        }
        find_other_kinds(waits);
    }
    test_all_with_a_failure();
    return MPI_Finalize();
}
