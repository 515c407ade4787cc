/* Over TCP, a long eager message is read straight into a receive that waits for it. Whatever comes
 * in its place, order, truncation and cancels stay MPI's, and nothing else touches the buffer.
 * ranks: 3
 * configurations: shm ofi ofi-net ofi-eager mixed
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for syscall */
#include "../../support/check.h"
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LONG = 40000, LONGEST = 128 * KIB, GO = 99, ROUNDS = 20 };

struct receive {
    MPI_Request request;
    void *buffer;
    int room;
};

static MPI_Comm comm;
static int serial;
static _Atomic(char *) watched;
static atomic_int direct_reads;

/* Takes the place of the C library's, for the provider. */
ssize_t recv(int fd, void *buf, size_t n, int flags)
{
    if ((uintptr_t)buf - (uintptr_t)watched < LONGEST)
        direct_reads++;
    return syscall(SYS_recvfrom, fd, buf, n, flags, NULL, NULL);
}

/* Rank 0 receives. Its test leaves the receive to the network. */
static struct receive post(int room, int source, int tag)
{
    struct receive receive = {MPI_REQUEST_NULL, NULL, room};
    int done;
    if (rank == 0) {
        MPI_Irecv(receive.buffer = blank(room), room, MPI_BYTE, source, tag, comm,
                  &receive.request);
        MPI_Test(&receive.request, &done, MPI_STATUS_IGNORE);
        expect(done, false);
    }
    return receive;
}

static void go(int sender)
{
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_BYTE, sender, GO, comm);
    else if (rank == sender)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, GO, comm, MPI_STATUS_IGNORE);
}

/* Returns the number of its payload. */
static int emit(int sender, int bytes, int tag)
{
    if (rank == sender)
        MPI_Send(payload(sender, serial), bytes, MPI_BYTE, 0, tag, comm);
    return serial++;
}

static void check(struct receive receive, int sender, int nth, int bytes, int tag)
{
    MPI_Status status;
    int fitting = bytes < receive.room ? bytes : receive.room;
    if (rank)
        return;
    expect(class_of(MPI_Wait(&receive.request, &status)),
           fitting < bytes ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    expect_status(&status, sender, tag, fitting);
    expect_received(receive.buffer, payload(sender, nth), fitting);
    expect(is_blank((char *)receive.buffer + fitting, receive.room - fitting), true);
    free(receive.buffer);
}

static void one(int room, int wanted, int bytes, int tag)
{
    struct receive receive = post(room, 1, wanted);
    watched = receive.buffer;
    go(1);
    check(receive, 1, emit(1, bytes, tag), bytes, tag);
    watched = NULL;
}

/* With one tag, with a new one each time, and with any. A request for credit may come between. */
static void read_directly(int bytes, int step, bool wildcard)
{
    const char *provider = getenv("FI_PROVIDER");
    int direct = 0;
    for (int round = 0; round < ROUNDS; round++) {
        direct_reads = 0;
        one(LONGEST, wildcard ? MPI_ANY_TAG : round * step, bytes, round * step);
        direct += direct_reads > 0;
    }
    if (rank == 0 && provider && !strcmp(provider, "net"))
        expect(direct >= ROUNDS / 2, true);
}

static void other_lengths(void)
{
    const int lengths[] = {0, 8, 16 * KIB, LONG - 1, LONG + 1, LONGEST, LONGEST + 512, MIB};
    for (int i = 0; i < LENGTH(lengths); i++) {
        one(LONG, 0, LONG, 0);
        one(LONG, 0, lengths[i], 0);
    }
}

static void two(int first_bytes, int first_tag, int second_tag)
{
    one(LONG, 0, LONG, 0);
    struct receive receives[] = {post(LONG, 1, 0), post(LONG, 1, first_tag + second_tag)};
    go(1);
    int first = emit(1, first_bytes, first_tag), second = emit(1, LONG, second_tag);
    check(receives[first_tag], 1, first, first_bytes, first_tag);
    check(receives[!first_tag], 1, second, LONG, second_tag);
}

static void older_wildcard(int sender)
{
    one(LONG, 0, LONG, 0);
    struct receive older = post(LONG, MPI_ANY_SOURCE, 0), newer = post(LONG, 1, 0);
    go(sender);
    check(older, sender, emit(sender, LONG, 0), LONG, 0);
    go(1);
    check(newer, 1, emit(1, LONG, 0), LONG, 0);
}

/* If the two race, either may win. */
static void cancel(bool races)
{
    MPI_Status status;
    one(LONG, 0, LONG, 0);
    struct receive receive = post(LONG, 1, 0);
    if (races)
        go(1);
    if (rank == 0) {
        usleep(serial % 7 * 10);
        MPI_Cancel(&receive.request);
        MPI_Wait(&receive.request, &status);
        expect(races || was_cancelled(&status), true);
    }
    if (!races)
        go(1);
    int nth = emit(1, LONG, 0);
    if (rank)
        return;
    void *other = blank(LONG);
    if (was_cancelled(&status))
        MPI_Recv(other, LONG, MPI_BYTE, 1, 0, comm, MPI_STATUS_IGNORE);
    expect_received(was_cancelled(&status) ? other : receive.buffer, payload(1, nth), LONG);
    expect(is_blank(was_cancelled(&status) ? receive.buffer : other, LONG), true);
    free(other);
    free(receive.buffer);
}

static void run(void)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    read_directly(16 * KIB, 0, false);
    read_directly(LONG, 1, false);
    read_directly(LONGEST, 0, true);
    other_lengths();
    for (int round = 0; round < ROUNDS; round++) {
        two(8, 0, 0);
        two(LONG, 0, 0);
        two(LONG, 1, 0);
        two(LONG, 0, 1);
        older_wildcard(1 + round % 2);
        cancel(false);
        cancel(true);
    }
    MPI_Barrier(comm);
}

/* The duplicate has another endpoint, which borrows the first one's port. */
int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    comm = MPI_COMM_WORLD;
    run();
    comm = duplicate(MPI_COMM_WORLD);
    run();
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
