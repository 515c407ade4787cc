/* Moves known data by each kind of call, at lengths that take each protocol, and compares every
 * byte. */
#include "check.h"

#include "util/system.h"
#include <stdlib.h>
#include <string.h>

static const int lengths[] = {1, 8, 61, 1000, 4099, 20001, 70001, 300007, (4 << 20) + 3};
enum { LENGTHS = sizeof lengths / sizeof *lengths, BUFFER_BYTES = 5 << 20 };

static int rank, size;
static char *sent, *received;

/* No two words are alike, so that data in the wrong place shows too. */
static unsigned char *new_pattern(size_t bytes, unsigned seed)
{
    uint64_t *words = mep_alloc(bytes + sizeof *words);
    for (size_t i = 0; i <= bytes / sizeof *words; i++) {
        uint64_t word = ((uint64_t)seed << 32 | i) * 0x9e3779b97f4a7c15;
        words[i] = word ^ word >> 32;
    }
    return (unsigned char *)words;
}

void fill_pattern(void *data, size_t bytes, unsigned seed)
{
    unsigned char *pattern = new_pattern(bytes, seed);
    buffer_copy(data, pattern, bytes);
    free(pattern);
}

static void expect_bytes(const void *data, const unsigned char expected[], size_t bytes,
                         const char *call)
{
    unsigned char *found = mep_alloc(bytes);
    buffer_copy(found, data, bytes);
    size_t i = memcmp(found, expected, bytes) ? 0 : bytes;
    while (i < bytes && found[i] == expected[i])
        i++;
    if (i < bytes) {
        printf(SAYS_WRONG "after %s, byte %zu of %zu is 0x%02x and not 0x%02x\n", call, i, bytes,
               found[i], expected[i]);
        exit(EXIT_FAILURE);
    }
    free(found);
}

void expect_pattern(const void *data, size_t bytes, unsigned seed, const char *call)
{
    unsigned char *pattern = new_pattern(bytes, seed);
    expect_bytes(data, pattern, bytes, call);
    free(pattern);
}

/* `step` must differ from call to call, so that stale data shows. */
static unsigned seed_of(int sender, int step)
{
    return (unsigned)sender * 64 + (unsigned)step + 1;
}

static void check_messages(int next, int last)
{
    for (int i = 0; i < LENGTHS; i++) {
        fill_pattern(sent, lengths[i], seed_of(rank, i));
        MPI_Sendrecv(sent, lengths[i], MPI_BYTE, next, 0, received, lengths[i], MPI_BYTE, last, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        expect_pattern(received, lengths[i], seed_of(last, i), "MPI_Sendrecv");
    }
}

static void check_windows(int next, int last)
{
    MPI_Win window;
    MPI_Win_create(received, BUFFER_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    for (int i = 0; i < LENGTHS; i += 2) {
        int step = LENGTHS + i;
        fill_pattern(sent, lengths[i], seed_of(rank, step));
        MPI_Win_fence(0, window);
        MPI_Put(sent, lengths[i], MPI_BYTE, next, 0, lengths[i], MPI_BYTE, window);
        MPI_Win_fence(0, window);
        expect_pattern(received, lengths[i], seed_of(last, step), "MPI_Put");
        fill_pattern(received, lengths[i], seed_of(rank, step + 1));
        MPI_Win_fence(0, window);
        MPI_Get(sent, lengths[i], MPI_BYTE, next, 0, lengths[i], MPI_BYTE, window);
        MPI_Win_fence(0, window);
        expect_pattern(sent, lengths[i], seed_of(next, step + 1), "MPI_Get");
    }
    MPI_Win_free(&window);
}

static void check_sums(int count)
{
    uint64_t *terms = mep_alloc(count * sizeof *terms);
    for (int i = 0; i < count; i++)
        terms[i] = (uint64_t)(rank + 1) * (i + count);
    buffer_copy(sent, terms, count * sizeof *terms);
    MPI_Allreduce(sent, received, count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++)
        terms[i] = (uint64_t)size * (size + 1) / 2 * (i + count);
    expect_bytes(received, (unsigned char *)terms, count * sizeof *terms, "MPI_Allreduce");
    free(terms);
}

static void check_alltoall(void)
{
    uint64_t *words = mep_alloc(size * sizeof *words);
    for (int peer = 0; peer < size; peer++)
        words[peer] = (uint64_t)rank * size + peer;
    buffer_copy(sent, words, size * sizeof *words);
    MPI_Alltoall(sent, 1, MPI_UINT64_T, received, 1, MPI_UINT64_T, MPI_COMM_WORLD);
    for (int peer = 0; peer < size; peer++)
        words[peer] = (uint64_t)peer * size + rank;
    expect_bytes(received, (unsigned char *)words, size * sizeof *words, "MPI_Alltoall");
    free(words);
}

static void check_collectives(void)
{
    for (int i = 1; i < LENGTHS; i += 3) {
        int root = i % size;
        fill_pattern(received, lengths[i], seed_of(rank, 3 * LENGTHS + i));
        MPI_Bcast(received, lengths[i], MPI_BYTE, root, MPI_COMM_WORLD);
        expect_pattern(received, lengths[i], seed_of(root, 3 * LENGTHS + i), "MPI_Bcast");
        check_sums(lengths[i] / (int)sizeof(uint64_t));
    }
    if (size <= BUFFER_BYTES / (int)sizeof(uint64_t))
        check_alltoall();
}

void check_data(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sent = buffer_new(BUFFER_BYTES);
    received = buffer_new(BUFFER_BYTES);
    check_messages((rank + 1) % size, (rank + size - 1) % size);
    check_windows((rank + 1) % size, (rank + size - 1) % size);
    check_collectives();
}
