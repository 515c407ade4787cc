/* Every way to receive from MPI_PROC_NULL, completed in every way, gives that source, MPI_ANY_TAG
 * and no data.
 * ranks: 1
 * configurations: shm
 */
#include "../../support/check.h"

enum { TAG = 5, UNTOUCHED = 7 };
enum way { IRECV, IRECV_C, PERSISTENT, IMRECV, ISENDRECV, ISENDRECV_REPLACE, WAYS };
enum completion { WAIT, TEST, WAITALL, WAITANY, WAITSOME, GET_STATUS, CANCEL, COMPLETIONS };

static int value = UNTOUCHED, other;

static void expect_nothing(MPI_Status *status)
{
    expect_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    expect(was_cancelled(status), false);
    expect(value, UNTOUCHED);
    memset(status, BLANK, sizeof *status);
}

static void start_receive(enum way way, MPI_Request *request)
{
    const MPI_Comm comm = MPI_COMM_WORLD;
    const int null = MPI_PROC_NULL;
    MPI_Message message;
    switch (way) {
    case IRECV:
        MPI_Irecv(&value, 1, MPI_INT, null, TAG, comm, request);
        break;
    case IRECV_C:
        MPI_Irecv_c(&value, 1, MPI_INT, null, TAG, comm, request);
        break;
    case PERSISTENT:
        if (*request == MPI_REQUEST_NULL)
            MPI_Recv_init(&value, 1, MPI_INT, null, TAG, comm, request);
        MPI_Start(request);
        break;
    case IMRECV:
        MPI_Mprobe(null, TAG, comm, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(&value, 1, MPI_INT, &message, request);
        break;
    case ISENDRECV:
        MPI_Isendrecv(&other, 1, MPI_INT, null, TAG, &value, 1, MPI_INT, null, TAG, comm, request);
        break;
    default:
        MPI_Isendrecv_replace(&value, 1, MPI_INT, null, TAG, null, TAG, comm, request);
    }
}

static void complete(enum completion completion, MPI_Request *request, MPI_Status *status)
{
    int done = 0, index = -1;
    switch (completion) {
    case TEST:
        while (!done)
            MPI_Test(request, &done, status);
        break;
    case WAITALL:
        MPI_Waitall(1, request, status);
        break;
    case WAITANY:
        MPI_Waitany(1, request, &index, status);
        expect(index, 0);
        break;
    case WAITSOME:
        MPI_Waitsome(1, request, &done, &index, status);
        expect(done, 1);
        break;
    case GET_STATUS:
        while (!done)
            MPI_Request_get_status(*request, &done, status);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        break;
    case CANCEL:
        MPI_Cancel(request);
        MPI_Wait(request, status);
        break;
    default:
        MPI_Wait(request, status);
    }
}

static void nonblocking(MPI_Status *status)
{
    for (enum way way = 0; way < WAYS; way++) {
        MPI_Request request = MPI_REQUEST_NULL;
        for (enum completion how = 0; how < (way < ISENDRECV ? COMPLETIONS : CANCEL); how++) {
            start_receive(way, &request);
            complete(how, &request, status);
            expect_nothing(status);
        }
        if (way == PERSISTENT)
            MPI_Request_free(&request);
    }
}

static void blocking(MPI_Status *status)
{
    const int null = MPI_PROC_NULL;
    MPI_Recv(&value, 1, MPI_INT, null, TAG, MPI_COMM_WORLD, status);
    expect_nothing(status);
    MPI_Probe(null, TAG, MPI_COMM_WORLD, status);
    expect_nothing(status);
    MPI_Sendrecv(&other, 1, MPI_INT, null, TAG, &value, 1, MPI_INT, null, TAG, MPI_COMM_WORLD,
                 status);
    expect_nothing(status);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, null, TAG, null, TAG, MPI_COMM_WORLD, status);
    expect_nothing(status);
}

/* MPI_Waitany finds a persistent request once for each start. */
static void expect_active_once(MPI_Request request)
{
    int index;
    for (int i = 0; i < 2; i++) {
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
        expect(index, MPI_UNDEFINED);
        MPI_Start(&request);
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
        expect(index, 0);
    }
    MPI_Request_free(&request);
}

int main(void)
{
    MPI_Status status;
    MPI_Request request;
    start(MPI_THREAD_MULTIPLE);
    memset(&status, BLANK, sizeof status);
    nonblocking(&status);
    blocking(&status);
    MPI_Send_init(&value, 1, MPI_INT, MPI_PROC_NULL, TAG, MPI_COMM_WORLD, &request);
    expect_active_once(request);
    MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    expect_active_once(request);
    return MPI_Finalize();
}
