/* MPI_Comm_disconnect waits for pending operations, and not for inactive persistent requests of any
 * kind, which can be freed afterwards or never. That holds between a parent and its child too.
 * ranks: 2
 * configurations: shm ofi
 */
#include "../../support/check.h"

enum kind { SEND, SSEND, BSEND, RSEND, COLLECTIVE, PARTITIONED, KINDS };
enum { TAG = 2 };

static int out = 7, in, deletions;

static MPI_Request prepare(enum kind kind, MPI_Comm comm, bool sends, int peer)
{
    static int (*const init[])(const void *, int, MPI_Datatype, int, int, MPI_Comm,
                               MPI_Request *) = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                                 MPI_Rsend_init};
    MPI_Request request;
    if (kind == COLLECTIVE)
        MPI_Allreduce_init(&out, &in, 1, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, &request);
    else if (kind == PARTITIONED && sends)
        MPI_Psend_init(&out, 1, 1, MPI_INT, peer, TAG, comm, MPI_INFO_NULL, &request);
    else if (kind == PARTITIONED)
        MPI_Precv_init(&in, 1, 1, MPI_INT, peer, TAG, comm, MPI_INFO_NULL, &request);
    else if (sends)
        init[kind](&out, 1, MPI_INT, peer, TAG, comm, &request);
    else
        MPI_Recv_init(&in, 1, MPI_INT, peer, TAG, comm, &request);
    return request;
}

static void use(MPI_Request *request, enum kind kind, MPI_Comm comm, bool sends)
{
    in = 0;
    if (!sends)
        MPI_Start(request);
    MPI_Barrier(comm);
    if (sends)
        MPI_Start(request);
    if (sends && kind == PARTITIONED)
        MPI_Pready(0, *request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (!sends)
        expect(in, out);
}

static int count_deletion(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    deletions++;
    return MPI_SUCCESS;
}

static void inactive(enum kind kind, bool used, int key)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Request request = prepare(kind, comm, rank == 0, 1 - rank);
    if (used)
        use(&request, kind, comm, rank == 0);
    deletions = 0;
    MPI_Comm_disconnect(&comm);
    expect(comm, MPI_COMM_NULL);
    expect(deletions, 1);
    MPI_Request_free(&request);
    expect(deletions, 1);
}

/* Nothing but the disconnect tells that these are over. */
static void pending(bool persistent)
{
    MPI_Comm comm = duplicate(MPI_COMM_WORLD);
    MPI_Request idle = prepare(SEND, comm, rank == 0, 1 - rank), requests[2];
    void *sent = memcpy(blank(MIB), payload(rank, 0), MIB), *received = blank(MIB);
    if (persistent) {
        MPI_Recv_init(received, MIB, MPI_BYTE, 1 - rank, TAG, comm, &requests[0]);
        MPI_Send_init(sent, MIB, MPI_BYTE, 1 - rank, TAG, comm, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Request_free(&requests[1]);
    } else {
        MPI_Isendrecv(sent, MIB, MPI_BYTE, 1 - rank, TAG, received, MIB, MPI_BYTE, 1 - rank, TAG,
                      comm, &requests[0]);
    }
    MPI_Request_free(&requests[0]);
    MPI_Comm_disconnect(&comm);
    memset(sent, 0, MIB);
    expect_received(received, payload(1 - rank, 0), MIB);
    MPI_Request_free(&idle);
    free(sent);
    free(received);
}

static void leave_family(MPI_Comm family, bool child)
{
    for (int kind = 0; kind < KINDS; kind++) {
        MPI_Request request = prepare(kind, family, child, 0);
        use(&request, kind, family, child);
    }
    MPI_Comm_disconnect(&family);
    MPI_Comm_get_parent(&family);
    expect(family, MPI_COMM_NULL);
}

int main(int argc, char **argv)
{
    static char space[KIB];
    bool child = argc > 1;
    MPI_Comm family = MPI_COMM_NULL;
    int key;
    start(MPI_THREAD_SINGLE);
    MPI_Buffer_attach(space, sizeof space);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &key, NULL);
    for (int i = 0; !child && i < 2 * KINDS; i++)
        inactive(i / 2, i % 2, key);
    for (int persistent = 0; !child && persistent < 2; persistent++)
        pending(persistent);

    if (child)
        MPI_Comm_get_parent(&family);
    else if (rank == 0)
        MPI_Comm_spawn(argv[0], (char *[]){"child", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                       &family, MPI_ERRCODES_IGNORE);
    if (family != MPI_COMM_NULL)
        leave_family(family, child);
    return MPI_Finalize();
}
