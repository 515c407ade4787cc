/* What the core's tests share. Each case runs in a process of its own, under a time limit. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(found, expected)                                                                  \
    check_numbers(__FILE__, __LINE__, #found, (int64_t)(found), (int64_t)(expected))
#define CHECK_TEXT(found, expected) check_texts(__FILE__, __LINE__, #found, found, expected)

#define CASE(function) ((struct test_case){#function, function})

struct test_case {
    const char *name;
    void (*run)(void);
};

/* Runs the cases named in `argv`, or all. Returns the program's exit status. */
int run_cases(int argc, char **argv, const struct test_case cases[], size_t count);

_Noreturn void fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Ends a case that this machine cannot run. */
_Noreturn void skip(const char *reason);

void check_texts(const char *file, int line, const char *what, const char *found,
                 const char *expected);

static inline void check_numbers(const char *file, int line, const char *what, int64_t found,
                                 int64_t expected)
{
    if (found != expected)
        fail(file, line, "%s is %lld, not %lld", what, (long long)found, (long long)expected);
}

/* Runs `body` in `count` threads, each with its number, and waits for them all. */
void run_in_threads(unsigned count, void (*body)(unsigned thread));

/* Between the two, standard error goes to a file, whose text the second returns. */
void capture_errors(void);
const char *captured_errors(void);

/* Numbers that depend only on TEST_SEED and on the stream. */
struct random {
    uint64_t state;
};

struct random random_stream(uint64_t stream);
uint32_t random_below(struct random *random, uint32_t bound);

#endif
