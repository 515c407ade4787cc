/* A partition arrives without the others, whatever the two sides' partitions and gaps, in any order
 * and from any number of threads. Requests may be freed at any time.
 * ranks: 2
 */
#include "../../support/endpoint.h"
#include <omp.h>

enum { TAG = 4, THREADS = 3, GAP = -1 };

/* `block` of every `block + 1` ints are data, or with 0 all. */
struct side {
    int parts, block;
};

static int place_of(struct side side, int index)
{
    return side.block ? index + index / side.block : index;
}

static int *make(struct side side, int ints, bool sends, struct ring ring, MPI_Request *request)
{
    MPI_Datatype block, type;
    int each = side.block ? side.block : 1, count = ints / side.parts / each;
    int *buffer = memset(malloc(sizeof(int) * (2 * ints + 1)), GAP, sizeof(int) * (2 * ints + 1));
    MPI_Type_contiguous(each, MPI_INT, &block);
    MPI_Type_create_resized(block, 0, (side.block + 1) * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    if (sends)
        MPI_Psend_init(buffer, side.parts, count, type, ring.to, TAG, ring.comm, MPI_INFO_NULL,
                       request);
    else
        MPI_Precv_init(buffer, side.parts, count, type, ring.from, TAG, ring.comm, MPI_INFO_NULL,
                       request);
    MPI_Type_free(&type);
    MPI_Type_free(&block);
    return buffer;
}

static void fill(int *buffer, struct side side, int ints, int part, int round)
{
    for (int each = ints / side.parts, i = part * each; i < (part + 1) * each; i++)
        buffer[place_of(side, i)] = i + round;
}

static void expect_part(const int *buffer, struct side side, int ints, int part, int round)
{
    for (int each = ints / side.parts, i = part * each; i < (part + 1) * each; i++) {
        expect(buffer[place_of(side, i)], i + round);
        if (side.block && (i + 1) % side.block == 0)
            expect(buffer[place_of(side, i) + 1], GAP);
    }
}

static void await_part(MPI_Request request, int part)
{
    for (int arrived = false; !arrived;)
        MPI_Parrived(request, part, &arrived);
}

static void transfer(struct ring ring, struct side from, struct side to, int ints)
{
    MPI_Request requests[2];
    int *in = make(to, ints, false, ring, &requests[0]);
    int *out = make(from, ints, true, ring, &requests[1]);

    /* A partition is marked only once all that the earlier ones complete has been seen. */
    MPI_Startall(2, requests);
    for (int part = 0, seen = 0; part < from.parts; part++) {
        fill(out, from, ints, part, 0);
        MPI_Pready(part, requests[1]);
        for (; seen < (long)(part + 1) * to.parts / from.parts; seen++) {
            await_part(requests[0], seen);
            expect_part(in, to, ints, seen, 0);
        }
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    /* No two neighbours in a row, and in round 1 before the receive has started. */
    for (int round = 1; round < 4; round++) {
        MPI_Startall(round == 1 ? 1 : 2, &requests[round == 1]);
#pragma omp parallel for num_threads(round == 3 ? THREADS : 1) schedule(static, 1)
        for (int n = 0; n < from.parts; n++) {
            int part = n * 7 % from.parts;
            fill(out, from, ints, part, round);
            MPI_Pready(part, requests[1]);
        }
        if (round == 1)
            MPI_Start(&requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        for (int part = 0; part < to.parts; part++)
            expect_part(in, to, ints, part, round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free(in);
    free(out);
}

static void all_shapes(struct ring ring)
{
    static const struct side sides[] = {{1, 0}, {6, 0}, {40, 0}, {4, 3}, {15, 2}};
    for (int i = 0; i < LENGTH(sides) * LENGTH(sides); i++) {
        struct side from = sides[i / LENGTH(sides)], to = sides[i % LENGTH(sides)];
        transfer(ring, from, to, 120 * (ring.to == ring.me ? 2 : i % 2 ? 1 : 500));
    }
    transfer(ring, (struct side){3, 0}, (struct side){2, 0}, 0);
    transfer(ring, (struct side){30, 0}, (struct side){4, 3}, 120 * 3001);
}

static void on_own_endpoint(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    long long before = reported(comm, "mep_endpoint_bytes_sent");
    expect(reported(comm, "mep_endpoint") > 0, true);
    transfer(ring_of(comm), (struct side){5, 0}, (struct side){2, 0}, 1000);
    expect(reported(comm, "mep_endpoint_bytes_sent") - before, sizeof(int) * 4 * 1000);
    MPI_Comm_free(&comm);
}

/* Pairs match in order, also those that are freed unused, and the lengths need not agree. */
static void in_order(struct ring ring)
{
    enum { PAIRS = 4 };
    static const int sent[PAIRS] = {2, 2, 1, 3};
    int out[PAIRS][6], in[PAIRS][5], count;
    MPI_Request sends[PAIRS], receives[PAIRS];
    MPI_Status status;
    memset(in, GAP, sizeof in);
    for (int i = 0; i < PAIRS; i++)
        MPI_Precv_init(in[i], 2, 2, MPI_INT, ring.from, TAG, ring.comm, MPI_INFO_NULL,
                       &receives[i]);
    MPI_Request_free(&receives[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < PAIRS; i++)
        MPI_Psend_init(out[i], 2, sent[i], MPI_INT, ring.to, TAG, ring.comm, MPI_INFO_NULL,
                       &sends[i]);
    MPI_Request_free(&sends[0]);
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring.comm, &count, MPI_STATUS_IGNORE);
    expect(count, false);
    for (int i = PAIRS - 1; i > 0; i--) {
        for (int n = 0; n < 6; n++)
            out[i][n] = 10 * i + n;
        MPI_Start(&sends[i]);
        MPI_Start(&receives[i]);
        MPI_Pready_range(0, 1, sends[i]);
        /* It is active, and still ends its round. */
        MPI_Request_free(&sends[i]);
        await_part(receives[i], 1);
        expect(class_of(MPI_Wait(&receives[i], &status)), sent[i] > 2 ? MPI_ERR_TRUNCATE : 0);
        MPI_Get_count(&status, MPI_INT, &count);
        expect(count, sent[i] == 1 ? 2 : 4);
        for (int n = 0; n < 5; n++)
            expect(in[i][n], n < count ? 10 * i + n : GAP);
        MPI_Request_free(&receives[i]);
    }
}

/* A thread waits, and then frees the request, while the last partition is still being marked. */
static void freed_at_once(void)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    struct side side = {2 * (THREADS - 1), 0};
    for (int round = 0; round < 20; round++) {
        MPI_Request requests[2];
        int *in = make(side, 40, false, ring_of(comm), &requests[0]);
        int *out = make(side, 40, true, ring_of(comm), &requests[1]);
        MPI_Request send = requests[1];
        MPI_Startall(2, requests);
#pragma omp parallel num_threads(THREADS)
        if (omp_get_thread_num() == 0) {
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            MPI_Request_free(&requests[1]);
            MPI_Request_free(&requests[0]);
        } else {
            for (int part = omp_get_thread_num() - 1; part < side.parts; part += THREADS - 1) {
                fill(out, side, 40, part, round);
                MPI_Pready(part, send);
            }
        }
        for (int part = 0; part < side.parts; part++)
            expect_part(in, side, 40, part, round);
        free(in);
        free(out);
    }
    MPI_Comm_free(&comm);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    on_own_endpoint();
    on_each_ring(all_shapes);
    freed_at_once();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    on_each_ring(in_order);
    return MPI_Finalize();
}
