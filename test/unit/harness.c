#include "harness.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* test/run knows the status of a program that has reported failed cases. */
enum { LIMIT_S = 120, STATUS_USAGE = 2, STATUS_CASES_FAILED = 3, STATUS_SKIPPED = 77 };

static unsigned long long seed = 1;

void fail(const char *file, int line, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDOUT_FILENO, "    %s:%d: %s\n", file, line, text);
    abort();
}

void skip(const char *reason)
{
    dprintf(STDOUT_FILENO, "    %s\n", reason);
    _exit(STATUS_SKIPPED);
}

void check_texts(const char *file, int line, const char *what, const char *found,
                 const char *expected)
{
    if (strcmp(found, expected) != 0)
        fail(file, line, "%s is \"%s\", not \"%s\"", what, found, expected);
}

struct random random_stream(uint64_t stream)
{
    return (struct random){(seed << 32) + stream};
}

uint32_t random_below(struct random *random, uint32_t bound)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t bits = random->state += golden;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 32) * golden;
    return (uint32_t)((bits >> 32) * bound >> 32);
}

struct started {
    pthread_t thread;
    void (*body)(unsigned thread);
    unsigned number;
};

static void *run_thread(void *argument)
{
    const struct started *started = argument;
    started->body(started->number);
    return NULL;
}

void run_in_threads(unsigned count, void (*body)(unsigned thread))
{
    struct started threads[count];
    for (unsigned t = 0; t < count; t++) {
        threads[t] = (struct started){.body = body, .number = t};
        CHECK_EQ(pthread_create(&threads[t].thread, NULL, run_thread, &threads[t]), 0);
    }
    for (unsigned t = 0; t < count; t++)
        CHECK_EQ(pthread_join(threads[t].thread, NULL), 0);
}

/* Returns false if it failed. */
static bool run_case(const struct test_case *test)
{
    const char *program = program_invocation_short_name;
    int status;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(LIMIT_S);
        test->run();
        exit(EXIT_SUCCESS);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);

    if (WIFSIGNALED(status)) {
        printf("FAIL: %s %s (%s, TEST_SEED=%llu)\n", program, test->name,
               WTERMSIG(status) == SIGALRM ? "timed out" : strsignal(WTERMSIG(status)), seed);
        return false;
    }
    if (status && WEXITSTATUS(status) != STATUS_SKIPPED) {
        printf("FAIL: %s %s (TEST_SEED=%llu)\n", program, test->name, seed);
        return false;
    }
    printf("%s: %s %s\n", status ? "SKIP" : "PASS", program, test->name);
    return true;
}

static bool is_named(const char *name, char **names)
{
    bool named = false;
    for (; *names; names++)
        named |= strcmp(name, *names) == 0;
    return named;
}

int run_cases(int argc, char **argv, const struct test_case cases[], size_t count)
{
    const char *text = getenv("TEST_SEED");
    bool any = false, good = true;
    if (text)
        seed = strtoull(text, NULL, 0);
    for (size_t i = 0; i < count; i++) {
        if (argc == 1 || is_named(cases[i].name, argv + 1)) {
            any = true;
            good &= run_case(&cases[i]);
        }
    }
    if (!any) {
        fprintf(stderr, "%s: no such case\n", argv[0]);
        return STATUS_USAGE;
    }
    return good ? EXIT_SUCCESS : STATUS_CASES_FAILED;
}

static FILE *capture;
static int usual_errors;

void capture_errors(void)
{
    capture = tmpfile();
    usual_errors = dup(STDERR_FILENO);
    CHECK(capture && dup2(fileno(capture), STDERR_FILENO) == STDERR_FILENO);
}

const char *captured_errors(void)
{
    static char text[1 << 14];
    ssize_t length = pread(fileno(capture), text, sizeof text - 1, 0);
    dup2(usual_errors, STDERR_FILENO);
    close(usual_errors);
    fclose(capture);
    CHECK(length >= 0);
    text[length] = '\0';
    return text;
}
