/* A worker's buffers, and contents that differ from word to word and from step to step. */
#include "kernel.h"

enum { WORD = sizeof(uint64_t) };
static const uint64_t SPREAD = 0x9e3779b97f4a7c15ULL;

static unsigned char *obtain(size_t bytes, bool from_mpi)
{
    void *memory;
    if (!from_mpi)
        return allocate(bytes);
    MPI_Alloc_mem((MPI_Aint)bytes, MPI_INFO_NULL, &memory);
    return memset(memory, 0, bytes);
}

void buffers_free(struct worker *worker)
{
    if (worker->from_mpi) {
        MPI_Free_mem(worker->out);
        MPI_Free_mem(worker->in);
    } else {
        free(worker->out);
        free(worker->in);
    }
}

void buffers_reserve(struct worker *worker, size_t room, bool from_mpi)
{
    if (worker->out && room <= worker->room && from_mpi == worker->from_mpi)
        return;
    buffers_free(worker);
    worker->room = room > WORD ? room : WORD;
    worker->from_mpi = from_mpi;
    worker->out = obtain(worker->room, from_mpi);
    worker->in = obtain(worker->room, from_mpi);
}

void fill_whole(unsigned char *data, size_t bytes, uint64_t seed)
{
    uint64_t word = seed * SPREAD;
    size_t at = 0;
    for (; at + WORD <= bytes; at += WORD, word++)
        memcpy(data + at, &word, WORD);
    for (; at < bytes; at++)
        data[at] = (unsigned char)(seed + at);
}

void check_whole(const unsigned char *data, size_t bytes, uint64_t seed)
{
    uint64_t expected = seed * SPREAD, wrong = 0;
    size_t at = 0;
    for (; at + WORD <= bytes; at += WORD, expected++) {
        uint64_t word;
        memcpy(&word, data + at, WORD);
        wrong |= word ^ expected;
    }
    for (; at < bytes; at++)
        wrong |= data[at] ^ (unsigned char)(seed + at);
    check_data(!wrong);
}
