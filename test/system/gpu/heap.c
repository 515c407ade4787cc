/* One thread grows and shrinks the heap, while MEP looks up another's buffer. */
#include "../../support/check.h"
#include <pthread.h>
#include <stdatomic.h>

enum { ROUNDS = 300, BLOCKS = 16, BLOCK_BYTES = 100000 };

static atomic_bool is_over;

static void *send_to_self(void *unused)
{
    /* It lies in this thread's arena, which may or may not be the host's memory. */
    char *buffer = calloc(2, 1);
    while (!atomic_load(&is_over))
        MPI_Sendrecv(buffer, 1, MPI_BYTE, 0, 0, buffer + 1, 1, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    free(buffer);
    return unused;
}

int main(void)
{
    pthread_t thread;
    start(MPI_THREAD_SERIALIZED);
    expect(pthread_create(&thread, NULL, send_to_self, NULL), 0);
    for (int round = 0; round < ROUNDS; round++) {
        volatile char *blocks[BLOCKS];
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
        for (int i = 0; i < BLOCKS; i++) {
            expect(blocks[i][0] + blocks[i][BLOCK_BYTES - 1], 2);
            free((void *)blocks[i]);
        }
    }
    atomic_store(&is_over, true);
    pthread_join(thread, NULL);
    return MPI_Finalize();
}
