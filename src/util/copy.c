#include "util/copy.h"

#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>

/* In all three, `to` starts a line and `bytes` is whole lines. */
__attribute__((target("avx512f"))) static void stream_avx512(char *to, const char *from,
                                                             size_t bytes)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m512i))
        _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
}

__attribute__((target("avx"))) static void stream_avx(char *to, const char *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + i), _mm256_loadu_si256((const void *)(from + i)));
}

static void stream_sse2(char *to, const char *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += sizeof(__m128i))
        _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
}

static void stream_lines(char *to, const char *from, size_t bytes)
{
    if (__builtin_cpu_supports("avx512f"))
        stream_avx512(to, from, bytes);
    else if (__builtin_cpu_supports("avx"))
        stream_avx(to, from, bytes);
    else
        stream_sse2(to, from, bytes);
    /* A release does not order streaming stores. */
    _mm_sfence();
}
#else
/* Arm's cores turn a long run of stores into streaming ones by themselves. */
static void stream_lines(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif

void mep_copy_non_temporal(void *restrict to, const void *restrict from, size_t bytes)
{
    size_t head = mep_min(-(uintptr_t)to % MEP_LINE_BYTES, bytes);
    size_t done = bytes - (bytes - head) % MEP_LINE_BYTES;
    memcpy(to, from, head);
    stream_lines((char *)to + head, (const char *)from + head, done - head);
    memcpy((char *)to + done, (const char *)from + done, bytes - done);
}

/* What one core can count on. Some systems add up the caches of a whole socket, hence the bound. */
enum { MAX_CACHE_BYTES = 32 << 20 };
static size_t cache_bytes = MAX_CACHE_BYTES;

void mep_copy_setup(void)
{
    long reported = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (reported > 0)
        cache_bytes = mep_min(reported, MAX_CACHE_BYTES);
}

void mep_copy_part(void *restrict to, const void *restrict from, size_t bytes, size_t total)
{
    /* The sender's copy of the message takes as much room again. */
    if (total > cache_bytes / 2)
        mep_copy_non_temporal(to, from, bytes);
    else
        mep_copy(to, from, bytes);
}
