/* The calls that -fsanitize=thread puts into code, and those that relink.mk diverts from the C
 * library. Each tells the counter, and then does what was asked. */
#include "counter.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the compiler's names
#define NOTE(access, start, bytes) counter_note(access, start, bytes, __builtin_return_address(0))

#define PLAIN(name, access, bytes)                                                                 \
    void __tsan_##name(void *address)                                                              \
    {                                                                                              \
        NOTE(access, address, bytes);                                                              \
    }

#define PLAIN_ACCESSES(bytes)                                                                      \
    PLAIN(read##bytes, READ, bytes)                                                                \
    PLAIN(write##bytes, WRITE, bytes)                                                              \
    PLAIN(unaligned_read##bytes, READ, bytes)                                                      \
    PLAIN(unaligned_write##bytes, WRITE, bytes)

PLAIN_ACCESSES(1)
PLAIN_ACCESSES(2)
PLAIN_ACCESSES(4)
PLAIN_ACCESSES(8)
PLAIN_ACCESSES(16)

/* The strongest order is right for whichever was asked for. */
#define ORDER __ATOMIC_SEQ_CST
#define IGNORED(name) int name __attribute__((unused))

#define UPDATE(bits, type, name, builtin)                                                          \
    type __tsan_atomic##bits##_##name(volatile type *word, type value, IGNORED(order))             \
    {                                                                                              \
        NOTE(READ_MODIFY_WRITE, word, sizeof *word);                                               \
        return builtin(word, value, ORDER);                                                        \
    }

#define COMPARE(bits, type, name)                                                                  \
    int __tsan_atomic##bits##_##name(volatile type *word, type *expected, type value,              \
                                     IGNORED(success), IGNORED(failure))                           \
    {                                                                                              \
        NOTE(READ_MODIFY_WRITE, word, sizeof *word);                                               \
        return __atomic_compare_exchange_n(word, expected, value, false, ORDER, ORDER);            \
    }

#define ATOMIC_ACCESSES(bits, type)                                                                \
    type __tsan_atomic##bits##_load(const volatile type *word, IGNORED(order))                     \
    {                                                                                              \
        NOTE(READ, word, sizeof *word);                                                            \
        return __atomic_load_n(word, ORDER);                                                       \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile type *word, type value, IGNORED(order))              \
    {                                                                                              \
        NOTE(WRITE, word, sizeof *word);                                                           \
        __atomic_store_n(word, value, ORDER);                                                      \
    }                                                                                              \
    type __tsan_atomic##bits##_compare_exchange_val(                                               \
        volatile type *word, type expected, type value, IGNORED(success), IGNORED(failure))        \
    {                                                                                              \
        NOTE(READ_MODIFY_WRITE, word, sizeof *word);                                               \
        __atomic_compare_exchange_n(word, &expected, value, false, ORDER, ORDER);                  \
        return expected;                                                                           \
    }                                                                                              \
    COMPARE(bits, type, compare_exchange_strong)                                                   \
    COMPARE(bits, type, compare_exchange_weak)                                                     \
    UPDATE(bits, type, exchange, __atomic_exchange_n)                                              \
    UPDATE(bits, type, fetch_add, __atomic_fetch_add)                                              \
    UPDATE(bits, type, fetch_sub, __atomic_fetch_sub)                                              \
    UPDATE(bits, type, fetch_and, __atomic_fetch_and)                                              \
    UPDATE(bits, type, fetch_or, __atomic_fetch_or)                                                \
    UPDATE(bits, type, fetch_xor, __atomic_fetch_xor)

ATOMIC_ACCESSES(8, uint8_t)
ATOMIC_ACCESSES(16, uint16_t)
ATOMIC_ACCESSES(32, uint32_t)
ATOMIC_ACCESSES(64, uint64_t)

void __tsan_read_range(void *start, size_t bytes)
{
    NOTE(READ, start, bytes);
}

void __tsan_write_range(void *start, size_t bytes)
{
    NOTE(WRITE, start, bytes);
}

void __tsan_atomic_thread_fence(IGNORED(order))
{
    __atomic_thread_fence(ORDER);
}

/* The call itself has bound the compiler. */
void __tsan_atomic_signal_fence(IGNORED(order))
{
}

/* The counter needs no set-up and no call stacks. */
void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller __attribute__((unused)))
{
}

void __tsan_func_exit(void)
{
}

#define COPY(name)                                                                                 \
    void *name(void *to, const void *from, size_t bytes)                                           \
    {                                                                                              \
        NOTE(READ, from, bytes);                                                                   \
        NOTE(WRITE, to, bytes);                                                                    \
        return memmove(to, from, bytes);                                                           \
    }

COPY(__wrap_memcpy)
COPY(__wrap_memmove)

void *__wrap_memset(void *to, int value, size_t bytes)
{
    NOTE(WRITE, to, bytes);
    return memset(to, value, bytes);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    NOTE(MUTEX_LOCK, mutex, sizeof(pthread_mutex_t));
    return pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    NOTE(MUTEX_LOCK, mutex, sizeof(pthread_mutex_t));
    return pthread_mutex_trylock(mutex);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
