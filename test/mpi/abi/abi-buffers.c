/* Buffered sends use the buffer of the communicator, else of its session, else of the process, and
 * each can be automatic, flushed and detached. Messages are too large to leave before their receive
 * is posted, which rank 1 does only when rank 0 says so.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/raised.h"

enum { BYTES = MIB, ROOM = BYTES + MPI_BSEND_OVERHEAD, STOP = -1 };

static MPI_Comm orders;
static MPI_Comm comms[4];
enum { WORLD, PLAIN, IN_SESSION, DERIVED };

static void serve(void)
{
    for (;;) {
        int order[3];
        MPI_Status status;
        MPI_Recv(order, 3, MPI_INT, 0, 0, orders, MPI_STATUS_IGNORE);
        if (order[0] == STOP)
            return;
        void *got = blank(order[2]);
        MPI_Recv(got, order[2], MPI_BYTE, 0, order[1], comms[order[0]], &status);
        expect_status(&status, 0, order[1], order[2]);
        expect_received(got, payload(0, order[1]), order[2]);
        free(got);
    }
}

static void let_receive_sized(int comm, int nth, int bytes)
{
    MPI_Send((int[]){comm, nth, bytes}, 3, MPI_INT, 1, 0, orders);
}

static void let_receive(int comm, int nth)
{
    let_receive_sized(comm, nth, BYTES);
}

/* From memory that is wiped at once, so the data must have been buffered. */
static int send_sized(int comm, int nth, int bytes)
{
    static char source[PAYLOAD_MAX_BYTES];
    memcpy(source, payload(0, nth), bytes);
    int code = MPI_Bsend(source, bytes, MPI_BYTE, 1, nth, comms[comm]);
    memset(source, 0, bytes);
    return code;
}

static int send(int comm, int nth)
{
    return send_sized(comm, nth, BYTES);
}

static bool is_done(MPI_Request *request)
{
    int done = false;
    for (int i = 0; i < 100 && !done; i++)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void choice_of_buffer(MPI_Session session)
{
    void *of_process = blank(ROOM), *of_session = blank(ROOM), *of_comm = blank(ROOM), *address;
    int room;
    MPI_Count large_room;
    expect_raised(send(DERIVED, 0), MPI_ERR_BUFFER, comms[DERIVED]);
    MPI_Buffer_attach(of_process, ROOM);
    MPI_Session_attach_buffer(session, of_session, ROOM);
    MPI_Comm_attach_buffer_c(comms[IN_SESSION], of_comm, ROOM);

    /* A full buffer is an error even while a more general one has room. */
    expect(send(IN_SESSION, 1), MPI_SUCCESS);
    expect(is_blank(of_comm, ROOM), false);
    expect_raised(send(IN_SESSION, 0), MPI_ERR_BUFFER, comms[IN_SESSION]);
    expect(is_blank(of_session, ROOM), true);
    expect(send(DERIVED, 2), MPI_SUCCESS);
    expect(is_blank(of_session, ROOM), false);
    expect_raised(send(DERIVED, 0), MPI_ERR_BUFFER, comms[DERIVED]);
    expect(is_blank(of_process, ROOM), true);
    expect(send(PLAIN, 3), MPI_SUCCESS);
    expect_raised(send(WORLD, 0), MPI_ERR_BUFFER, comms[WORLD]);

    /* Each flush waits for its own buffer alone. */
    MPI_Request flushes[3];
    MPI_Comm_iflush_buffer(comms[IN_SESSION], &flushes[0]);
    MPI_Session_iflush_buffer(session, &flushes[1]);
    MPI_Buffer_iflush(&flushes[2]);
    const int on[] = {IN_SESSION, DERIVED, PLAIN};
    for (int i = 0; i < 3; i++) {
        for (int later = i; later < 3; later++)
            expect(is_done(&flushes[later]), false);
        let_receive(on[i], i + 1);
        expect(MPI_Wait(&flushes[i], MPI_STATUS_IGNORE), MPI_SUCCESS);
    }

    /* A flush leaves the buffer attached and empty. */
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++) {
            expect(send(on[i], 10 + i), MPI_SUCCESS);
            let_receive(on[i], 10 + i);
        }
        MPI_Comm_flush_buffer(comms[IN_SESSION]);
        MPI_Session_flush_buffer(session);
        MPI_Buffer_flush();
    }

    expect(send(IN_SESSION, 4), MPI_SUCCESS);
    let_receive(IN_SESSION, 4);
    MPI_Comm_detach_buffer_c(comms[IN_SESSION], &address, &large_room);
    expect(address == of_comm && large_room == ROOM, true);
    memset(of_comm, BLANK, ROOM);
    expect(send(IN_SESSION, 5), MPI_SUCCESS);
    let_receive(IN_SESSION, 5);
    MPI_Session_detach_buffer(session, &address, &room);
    expect(address == of_session && room == ROOM, true);
    expect(is_blank(of_comm, ROOM + GUARD_BYTES), true);
    MPI_Buffer_detach(&address, &room);
    expect(address == of_process && room == ROOM, true);
    free(of_process);
    free(of_session);
    free(of_comm);
}

static void automatic(MPI_Session session)
{
    enum { MESSAGES = 8 };
    void *address;
    int room;
    MPI_Count large_room;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_attach_buffer(comms[PLAIN], MPI_BUFFER_AUTOMATIC, -5);
    MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 1);
    for (int comm = 0; comm < LENGTH(comms); comm++)
        for (int i = 0; i < MESSAGES; i++)
            expect(send(comm, i), MPI_SUCCESS);

    /* A flush does not wait for a later message, and may be freed while it waits. */
    MPI_Request flush, forgotten;
    MPI_Comm_iflush_buffer(comms[PLAIN], &flush);
    expect(send(PLAIN, MESSAGES), MPI_SUCCESS);
    MPI_Comm_iflush_buffer(comms[PLAIN], &forgotten);
    MPI_Request_free(&forgotten);
    for (int i = MESSAGES - 1; i >= 0; i--) {
        expect(is_done(&flush), false);
        for (int comm = 0; comm < LENGTH(comms); comm++)
            let_receive(comm, i);
    }
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    let_receive(PLAIN, MESSAGES);

    MPI_Comm_detach_buffer(comms[PLAIN], &address, &room);
    expect(address == MPI_BUFFER_AUTOMATIC, true);
    MPI_Session_detach_buffer_c(session, &address, &large_room);
    expect(address == MPI_BUFFER_AUTOMATIC, true);
    MPI_Buffer_detach(&address, &room);
    expect(address == MPI_BUFFER_AUTOMATIC, true);
}

/* Messages of many sizes go round a buffer that holds three, and one stays in it throughout. */
static void reuse(void)
{
    enum { SMALLEST = 300 * KIB, ROUNDS = 40 };
    void *buffer = blank(3 * ROOM + 1), *address;
    int room, sizes[ROUNDS];
    uint64_t seed = 5;
    MPI_Request flush;
    MPI_Comm_attach_buffer(comms[PLAIN], (char *)buffer + 1, 3 * ROOM);
    for (int i = 0; i < ROUNDS; i++) {
        sizes[i] = i == 1 ? BYTES : SMALLEST + (int)(next_random(&seed) % (BYTES - SMALLEST));
        int code;
        /* There is room as soon as the message before the last has arrived. */
        while ((code = send_sized(PLAIN, i, sizes[i])))
            expect_raised(code, MPI_ERR_BUFFER, comms[PLAIN]);
        if (i > 0 && i != 2)
            let_receive_sized(PLAIN, i - 1, sizes[i - 1]);
    }
    let_receive_sized(PLAIN, ROUNDS - 1, sizes[ROUNDS - 1]);
    MPI_Comm_iflush_buffer(comms[PLAIN], &flush);
    expect(is_done(&flush), false);
    let_receive(PLAIN, 1);
    MPI_Comm_detach_buffer(comms[PLAIN], &address, &room);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    expect(is_blank(buffer, 1) && is_blank((char *)address + room, GUARD_BYTES), true);
    free(buffer);
}

static void other_forms(void)
{
    static char spread[2 * BYTES];
    MPI_Datatype every_other;
    MPI_Request request;
    void *address;
    int room;
    MPI_Type_vector(BYTES, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < BYTES; i++)
        spread[2 * i] = (char)payload(0, 7)[i];

    MPI_Comm_attach_buffer(comms[PLAIN], MPI_BUFFER_AUTOMATIC, 0);
    MPI_Ibsend(spread, 1, every_other, 1, 7, comms[PLAIN], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bsend_init(spread, 1, every_other, 1, 7, comms[PLAIN], &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    MPI_Type_free(&every_other);
    memset(spread, 0, sizeof spread);
    expect(send_sized(PLAIN, 8, 0), MPI_SUCCESS);
    for (int i = 0; i < 3; i++)
        let_receive(PLAIN, 7);
    let_receive_sized(PLAIN, 8, 0);
    MPI_Comm_detach_buffer(comms[PLAIN], &address, &room);
}

static void invalid_arguments(MPI_Session session)
{
    MPI_Comm comm = comms[PLAIN], self = MPI_COMM_SELF;
    MPI_Session closed, stale;
    MPI_Request request;
    char buffer[200];
    void *address = buffer;
    int room;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &closed);
    stale = closed;
    MPI_Session_finalize(&closed);

    expect_raised(MPI_Comm_attach_buffer(MPI_COMM_NULL, buffer, 200), MPI_ERR_COMM, self);
    expect_raised(MPI_Comm_flush_buffer(comm + 1000), MPI_ERR_COMM, self);
    expect_raised(MPI_Comm_attach_buffer(comm, NULL, 200), MPI_ERR_BUFFER, comm);
    expect_raised(MPI_Comm_attach_buffer(comm, buffer, -1), MPI_ERR_ARG, comm);
    expect_raised(MPI_Comm_detach_buffer(comm, NULL, &room), MPI_ERR_ARG, comm);
    expect_raised(MPI_Comm_detach_buffer(comm, &address, NULL), MPI_ERR_ARG, comm);
    expect_raised(MPI_Comm_iflush_buffer(comm, NULL), MPI_ERR_ARG, comm);
    expect_raised(MPI_Buffer_iflush(NULL), MPI_ERR_ARG, self);
    expect_raised(MPI_Session_flush_buffer(MPI_SESSION_NULL), MPI_ERR_SESSION, self);
    expect_raised(MPI_Session_iflush_buffer(stale, &request), MPI_ERR_SESSION, self);
    expect_raised(MPI_Session_detach_buffer_c(session, &address, NULL), MPI_ERR_ARG, session);
    MPI_Session_attach_buffer(session, buffer, 200);
    expect_raised(MPI_Session_attach_buffer(session, buffer, 200), MPI_ERR_BUFFER, session);
    /* As an int, this count would be 1. */
    expect_raised(MPI_Bsend_c(buffer, (1LL << 32) + 1, MPI_BYTE, 1, 0, comms[DERIVED]),
                  MPI_ERR_BUFFER, comms[DERIVED]);
    MPI_Session_detach_buffer(session, &address, &room);

    expect(MPI_Comm_flush_buffer(comm), MPI_SUCCESS);
    expect(MPI_Comm_detach_buffer(comm, &address, &room), MPI_SUCCESS);
    expect(address == NULL && room == 0, true);
}

/* The second communicator is several steps from the session, through a communicator's group. */
static void derive_from(MPI_Session session)
{
    MPI_Group all, again, ordered, left, right;
    MPI_Comm first, second;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, "a", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comms[IN_SESSION]);
    MPI_Comm_split(comms[IN_SESSION], 0, 0, &first);
    MPI_Comm_group(first, &again);
    MPI_Group_incl(again, 2, (int[]){0, 1}, &ordered);
    MPI_Group_union(ordered, MPI_GROUP_EMPTY, &left);
    MPI_Group_union(MPI_GROUP_EMPTY, left, &right);
    MPI_Comm_create_from_group(right, "b", MPI_INFO_NULL, MPI_ERRORS_RETURN, &second);
    comms[DERIVED] = duplicate(second);
    MPI_Group_free(&all);
    MPI_Group_free(&again);
    MPI_Group_free(&ordered);
    MPI_Group_free(&left);
    MPI_Group_free(&right);
    MPI_Comm_free(&first);
    MPI_Comm_free(&second);
}

int main(void)
{
    MPI_Session session;
    start(MPI_THREAD_MULTIPLE);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    orders = duplicate(MPI_COMM_WORLD);
    derive_from(session);
    comms[WORLD] = MPI_COMM_WORLD;
    comms[PLAIN] = duplicate(MPI_COMM_WORLD);
    for (int i = 0; i < LENGTH(comms); i++)
        note_errors_of(comms[i]);
    note_errors_of_session(session);

    void *of_comm = blank(ROOM), *of_session = blank(ROOM);
    if (rank == 0) {
        choice_of_buffer(session);
        automatic(session);
        reuse();
        other_forms();
        note_errors_of(MPI_COMM_SELF);
        invalid_arguments(session);

        /* The end of an owner empties its buffer, which may then be wiped. */
        MPI_Comm_attach_buffer(comms[PLAIN], of_comm, ROOM);
        MPI_Session_attach_buffer(session, of_session, ROOM);
        MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
        const int last[] = {PLAIN, DERIVED, WORLD};
        for (int i = 0; i < LENGTH(last); i++)
            expect(send(last[i], 9), MPI_SUCCESS);
        for (int i = 0; i < LENGTH(last); i++)
            let_receive(last[i], 9);
        let_receive(STOP, 0);
    } else {
        serve();
    }
    MPI_Comm_free(&comms[PLAIN]);
    memset(of_comm, 0, ROOM);
    MPI_Comm_free(&comms[DERIVED]);
    MPI_Comm_free(&comms[IN_SESSION]);
    MPI_Session_finalize(&session);
    memset(of_session, 0, ROOM);
    expect(raised_count, 0);
    MPI_Comm_free(&orders);
    MPI_Finalize();
    free(of_comm);
    free(of_session);
    return 0;
}
