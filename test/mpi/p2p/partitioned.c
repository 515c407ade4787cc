/* Partitioned requests deliver what each partition held when it was marked ready, on every start,
 * even if the two sides divide the buffer differently.
 * ranks: 2
 */
#include "../../support/ring.h"

enum { SEND_PARTS = 8, RECEIVE_PARTS = 4, ROUNDS = 3, TAG = 3 };

static void mark_ready(MPI_Request request, int round)
{
    int odd[] = {7, 1, 5, 3};
    if (round == 0) {
        MPI_Pready_range(0, SEND_PARTS - 1, request);
    } else {
        MPI_Pready_list(LENGTH(odd), odd, request);
        for (int part = SEND_PARTS - 2; part >= 0; part -= 2)
            MPI_Pready(part, request);
    }
}

static void transfer(struct ring ring, int bytes)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int part_bytes = bytes / RECEIVE_PARTS;
    unsigned char *out = blank(bytes), *in = blank(bytes);
    MPI_Precv_init(in, RECEIVE_PARTS, part_bytes, MPI_BYTE, ring.from, TAG, ring.comm,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, SEND_PARTS, bytes / SEND_PARTS, MPI_BYTE, ring.to, TAG, ring.comm,
                   MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < ROUNDS; round++) {
        const unsigned char *expected = payload(ring.from, round);
        MPI_Startall(2, requests);
        exchange(ring, 8, TAG); /* an ordinary message must not match a partitioned receive */
        memcpy(out, payload(ring.me, round), bytes);
        mark_ready(requests[1], round);
        for (int part = 0; round == 1 && part < RECEIVE_PARTS; part++) {
            int arrived = false, offset = part * part_bytes;
            while (!arrived)
                MPI_Parrived(requests[0], part, &arrived);
            expect(memcmp(in + offset, expected + offset, part_bytes), 0);
        }
        MPI_Waitall(2, requests, statuses);
        expect_status(&statuses[0], ring.from, TAG, bytes);
        expect_received(in, expected, bytes);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(out);
    free(in);
}

static void small_and_large(struct ring ring)
{
    transfer(ring, SEND_PARTS);
    transfer(ring, SEND_PARTS * 1001);
    transfer(ring, MIB);
}

static void with_nobody(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    char data[SEND_PARTS] = {0};
    MPI_Precv_init(data, SEND_PARTS, 1, MPI_BYTE, MPI_PROC_NULL, TAG, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Psend_init(data, SEND_PARTS, 1, MPI_BYTE, MPI_PROC_NULL, TAG, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &requests[1]);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Startall(2, requests);
        mark_ready(requests[1], round);
        MPI_Waitall(2, requests, statuses);
        expect_status(&statuses[0], MPI_PROC_NULL, MPI_ANY_TAG, 0);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static bool has_arrived(MPI_Request request, int partition)
{
    int arrived;
    expect(MPI_Parrived(request, partition, &arrived), MPI_SUCCESS);
    return arrived;
}

static void empty_ones_wait_for_their_sender(void)
{
    MPI_Request requests[2];
    char none;
    MPI_Precv_init(&none, 2, 0, MPI_BYTE, 0, TAG, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(&none, 2, 0, MPI_BYTE, 0, TAG, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    expect(has_arrived(requests[0], 0), false);
    MPI_Pready_range(0, 1, requests[1]);
    while (!has_arrived(requests[0], 0))
        continue;
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* A partition that is marked twice is refused, and does not stand in for one that is not ready. */
static void marked_twice(struct ring ring)
{
    int out[4], in[4];
    MPI_Request requests[2];
    MPI_Precv_init(in, 2, 2, MPI_INT, ring.from, TAG, ring.comm, MPI_INFO_NULL, &requests[0]);
    MPI_Psend_init(out, 4, 1, MPI_INT, ring.to, TAG, ring.comm, MPI_INFO_NULL, &requests[1]);
    expect(has_arrived(MPI_REQUEST_NULL, 5), true);
    for (int round = 0; round < ROUNDS; round++) {
        expect(has_arrived(requests[0], 1), true);
        memset(out, 0, sizeof out);
        MPI_Startall(2, requests);
        expect(MPI_Pready(0, requests[1]), MPI_SUCCESS);
        expect(class_of(MPI_Pready(0, requests[1])), MPI_ERR_ARG);
        expect(class_of(MPI_Pready_range(0, 1, requests[1])), MPI_ERR_ARG);
        expect(class_of(MPI_Pready_list(2, (int[]){2, 2}, requests[1])), MPI_ERR_ARG);
        MPI_Barrier(MPI_COMM_WORLD);
        expect(has_arrived(requests[0], 1), false);
        MPI_Barrier(MPI_COMM_WORLD);
        out[3] = 1 + round;
        expect(MPI_Pready(3, requests[1]), MPI_SUCCESS);
        expect(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
        expect(in[3], 1 + round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The longer send is never started, and must not match on a communicator that gets the same id. */
static void unused_send(void)
{
    int out[2] = {rank}, in = -1, from = (rank + size - 1) % size, to = (rank + 1) % size;
    for (int round = 0; round < 40; round++) {
        MPI_Comm comm = duplicate(MPI_COMM_WORLD);
        MPI_Request requests[3];
        MPI_Precv_init(&in, 1, 1, MPI_INT, from, TAG, comm, MPI_INFO_NULL, &requests[0]);
        MPI_Psend_init(out, 1, 1, MPI_INT, to, TAG, comm, MPI_INFO_NULL, &requests[1]);
        MPI_Psend_init(out, 1, 2, MPI_INT, to, TAG, comm, MPI_INFO_NULL, &requests[2]);
        MPI_Startall(2, requests);
        MPI_Pready(0, requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect(in, from);
        for (int i = 0; i < LENGTH(requests); i++)
            MPI_Request_free(&requests[i]);
        MPI_Comm_free(&comm);
    }
}

/* The extra communicator gives the two groups different context ids. */
static void between_groups(void)
{
    MPI_Comm extra = rank ? duplicate(MPI_COMM_SELF) : MPI_COMM_NULL, both;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, TAG, &both);
    transfer((struct ring){both, 0, 0, 0}, SEND_PARTS * 1001);
    MPI_Comm_free(&both);
    if (rank)
        MPI_Comm_free(&extra);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_each_ring(small_and_large);
    with_nobody();
    empty_ones_wait_for_their_sender();
    unused_send();
    between_groups();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_each_ring(marked_twice);
    return MPI_Finalize();
}
