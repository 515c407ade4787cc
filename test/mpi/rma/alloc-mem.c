/* Memory from MPI_Alloc_mem keeps its contents while other pieces come and go, and messages to and
 * from any part of it arrive.
 * ranks: 2
 * configurations: shm shm-direct shm-pipeline ofi
 */
#include "../../support/ring.h"

enum { PIECES = 12, ROUNDS = 60 };

static void expect_refusals(void)
{
    char *memory;
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    expect(class_of(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &memory)), MPI_ERR_NO_MEM);
    MPI_Alloc_mem(MIB, MPI_INFO_NULL, &memory);
    expect(class_of(MPI_Free_mem(memory + 1)), MPI_ERR_BASE);
    expect(MPI_Free_mem(memory), MPI_SUCCESS);
}

int main(void)
{
    struct {
        unsigned char *data;
        int bytes, variant;
    } pieces[PIECES] = {{0}};
    uint64_t random = 7;
    start(MPI_THREAD_MULTIPLE);
    for (int round = 0; round < ROUNDS; round++) {
        int i = next_random(&random) % PIECES, skipped = next_random(&random) % 100;
        int bytes = skipped + next_random(&random) % (round % 2 ? 3 * MIB : 100 * KIB);
        if (pieces[i].data) {
            expect(memcmp(pieces[i].data, payload(rank, pieces[i].variant), pieces[i].bytes), 0);
            MPI_Free_mem(pieces[i].data);
        }
        MPI_Alloc_mem(bytes + 1, MPI_INFO_NULL, &pieces[i].data);
        memcpy(pieces[i].data, payload(rank, round), bytes);
        pieces[i].bytes = bytes;
        pieces[i].variant = round;

        unsigned char *plain = blank(bytes), *in = plain;
        if (round % 3)
            MPI_Alloc_mem(bytes + GUARD_BYTES, MPI_INFO_NULL, &in);
        memset(in, BLANK, bytes + GUARD_BYTES);
        MPI_Sendrecv(pieces[i].data + skipped, bytes - skipped, MPI_BYTE, 1 - rank, 0, in, bytes,
                     MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect_received(in, payload(1 - rank, round) + skipped, bytes - skipped);
        if (in != plain)
            MPI_Free_mem(in);
        free(plain);
    }
    for (int i = 0; i < PIECES; i++)
        MPI_Free_mem(pieces[i].data);
    expect_refusals();
    return MPI_Finalize();
}
