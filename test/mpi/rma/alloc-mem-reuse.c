/* Memory that MPI_Free_mem is given serves again without new faults, but only so much of it is
 * kept. Threads allocate at once, and free each other's blocks. Foreign pointers are refused.
 * ranks: 2
 * configurations: shm
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RUSAGE_THREAD */
#include "../load/load.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { THREADS = 4, SLOTS = 64, PROCESS_KEEPS_MIB = 64, THREAD_KEEPS_MIB = 8 };

static void *take(size_t bytes, MPI_Info info)
{
    void *memory;
    expect(MPI_Alloc_mem((MPI_Aint)bytes, info, &memory), MPI_SUCCESS);
    expect((uintptr_t)memory % 64, 0);
    return memory;
}

static long faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static long shared_mib(void)
{
    return status_field("RssShmem:") / KIB;
}

static void blocks_serve_again(void)
{
    static const size_t sizes[] = {1000, 32 * KIB, 100 * KIB, MIB, 9 * MIB};
    long before = 0;
    for (int step = 0; step < 10; step++) {
        void *blocks[LENGTH(sizes)];
        before = step == 1 ? faults() : before;
        for (int i = 0; i < LENGTH(sizes); i++)
            blocks[i] = memset(take(sizes[i], MPI_INFO_NULL), step, sizes[i]);
        for (int i = 0; i < LENGTH(sizes); i++)
            MPI_Free_mem(blocks[i]);
    }
    expect_below(faults() - before, 50);
}

static void little_is_kept(long before_mib)
{
    enum { BLOCKS = 100 };
    void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++) {
        size_t bytes = i ? MIB - 64 : 65 * MIB;
        blocks[i] = memset(take(bytes, MPI_INFO_NULL), i, bytes);
    }
    for (int i = 0; i < BLOCKS; i++)
        MPI_Free_mem(blocks[(i + 1) * 37 % BLOCKS]);
    expect_below(shared_mib() - before_mib, PROCESS_KEEPS_MIB + THREAD_KEEPS_MIB + 2);
}

/* Untouched blocks of many sizes, which add up to several arenas, all come from the one. */
static void addresses_serve_again(void)
{
    char *low = NULL, *high = NULL;
    for (size_t mib = 65; mib < 800; mib++) {
        char *first = take(mib * MIB, MPI_INFO_NULL), *second = take(70 * MIB, MPI_INFO_NULL);
        low = !low || first < low ? first : low;
        high = first > high ? first : high;
        MPI_Free_mem(mib % 2 ? first : second);
        MPI_Free_mem(mib % 2 ? second : first);
    }
    expect_below((high - low) / MIB, 1024);
}

/* A block begins and ends with its length. */
static _Atomic(size_t *) slots[SLOTS];

static void check_and_free(size_t *block)
{
    if (block)
        expect(block[*block - 1], *block);
    expect(MPI_Free_mem(block), MPI_SUCCESS);
}

static void *trade(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    for (int round = 0; round < 5000; round++) {
        size_t words = 1 + next_random(&random) % (2U << next_random(&random) % 19);
        size_t *block = take(words * sizeof *block, MPI_INFO_NULL);
        block[0] = block[words - 1] = words;
        check_and_free(atomic_exchange(&slots[next_random(&random) % SLOTS], block));
    }
    return NULL;
}

static void threads_trade_blocks(void)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        expect(pthread_create(&threads[i], NULL, trade, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        check_and_free(slots[i]);
}

static void *use_one_block(void *unused)
{
    MPI_Free_mem(memset(take(4 * MIB, MPI_INFO_NULL), 1, 4 * MIB));
    return unused;
}

static void ended_threads_keep_nothing(void)
{
    long before = shared_mib();
    for (int i = 0; i < 10; i++) {
        pthread_t thread;
        expect(pthread_create(&thread, NULL, use_one_block, NULL), 0);
        pthread_join(thread, NULL);
    }
    expect_below(shared_mib() - before, 8);
}

static void hints_and_refusals(size_t bytes)
{
    static const char *const alignments[] = {"1", "96", "4096", "2097152"};
    char *unreadable = mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *plain = aligned_alloc(64, 64);
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < LENGTH(alignments); i++) {
        MPI_Info_set(info, "mpi_minimum_memory_alignment", alignments[i]);
        char *memory = memset(take(bytes, info), 1, bytes);
        expect((uintptr_t)memory % strtoul(alignments[i], NULL, 10), 0);
        char *foreign[] = {memory + 1,        memory + 64, memory - 64,
                           unreadable + 4096, plain,       (char *)64};
        for (int j = 0; j < LENGTH(foreign); j++)
            expect(class_of(MPI_Free_mem(foreign[j])), MPI_ERR_BASE);
        expect(MPI_Free_mem(memory), MPI_SUCCESS);
        expect(class_of(MPI_Free_mem(memory)), MPI_ERR_BASE);
    }
    MPI_Info_free(&info);
    munmap(unreadable, MIB);
    free(plain);
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        long before = shared_mib();
        blocks_serve_again();
        ended_threads_keep_nothing();
        addresses_serve_again();
        little_is_kept(before);
    } else {
        threads_trade_blocks();
        for (size_t bytes = 0; bytes < MIB; bytes = 100 * bytes + 10)
            hints_and_refusals(bytes);
    }
    return MPI_Finalize();
}
