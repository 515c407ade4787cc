/* On three ranks, makes the calls that profile-counts.sh expects. Those in loops are frequent
 * enough to be sampled. */
#include "../../support/check.h"

enum { ROUNDS = 3000 };

static char out[256 * KIB], in[256 * KIB];
static int next, previous;

static void pass_messages(void)
{
    /* More sizes than there are memos, and a receive that does not tell them apart. */
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Request request;
        MPI_Isend(out, i % 100, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &request);
        MPI_Recv(in, sizeof in, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    MPI_Sendrecv_c(out, 128 * KIB, MPI_BYTE, next, 0, in, sizeof in, MPI_BYTE, previous, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Request requests[2];
    MPI_Send_init(out, 5, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in, 5, MPI_INT, previous, 1, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The same arguments twice, but the handles stand for other ranks and another size. */
static void reuse_handles(void)
{
    MPI_Comm comms[2];
    MPI_Datatype types[2];
    for (int turn = 0; turn < 2; turn++) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, turn ? -rank : rank, &comms[turn]);
        MPI_Type_contiguous(turn + 1, MPI_INT, &types[turn]);
        MPI_Type_commit(&types[turn]);
        MPI_Comm comm = comms[turn];
        MPI_Datatype type = types[turn];
        for (int i = 0; i < ROUNDS; i++) {
            if (rank == 1) {
                MPI_Bsend(out, 1, MPI_SHORT, 0, 0, comm);
                MPI_Bsend(out, 1, type, 0, 0, comm);
            }
            for (int j = 0; rank == 2 * turn && j < 2; j++) {
                MPI_Message message;
                MPI_Mprobe(1, 0, comm, &message, MPI_STATUS_IGNORE);
                MPI_Mrecv(in, 100, MPI_BYTE, &message, MPI_STATUS_IGNORE);
            }
        }
        MPI_Buffer_flush();
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
    }
    expect(comms[0], comms[1]);
    expect(types[0], types[1]);
}

/* The arguments that MPI ignores are not valid here. */
static void call_collectives(void)
{
    int counts[] = {1, 2, 3}, places[] = {0, 4, 8}, own[] = {rank + 1, rank + 1, rank + 1};
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce_c(MPI_IN_PLACE, in, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(in, 7, MPI_INT, 2, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, 3, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, own, places, MPI_INT, MPI_COMM_WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Gatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, counts, places, MPI_INT, 1,
                    MPI_COMM_WORLD);
        MPI_Scatter(out, 5, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, 1, MPI_COMM_WORLD);
    } else {
        MPI_Gatherv(out, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 1, MPI_COMM_WORLD);
        MPI_Scatter(NULL, -1, MPI_DATATYPE_NULL, in, 5, MPI_INT, 1, MPI_COMM_WORLD);
    }
}

static void use_window_and_file(void)
{
    MPI_Win window;
    void *memory;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < ROUNDS; i++)
        MPI_Put(out, 3, MPI_INT, previous, 0, 3, MPI_INT, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);

    /* Inside, these call collectives and make datatypes. */
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_write_at_all(file, 100 * rank, out, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

/* As libraries do to clean up. */
static int call_at_the_end(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    int key;
    start(MPI_THREAD_SINGLE);
    expect(size, 3);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_at_the_end, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    pass_messages();
    reuse_handles();
    call_collectives();
    use_window_and_file();

    /* It must not take the messages that gather the profile. */
    MPI_Request forgotten;
    MPI_Irecv(in, 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &forgotten);
    return MPI_Finalize();
}
