/* Counts what two threads share while they run inside a libmpi that was built for this test.
 *
 * It sees every load, store and atomic operation of MEP's sources, MPICH's inline code in them
 * included. Of MPICH's own objects it sees only the mutexes and the calls of memcpy and the like.
 */
#ifndef COUNTER_H
#define COUNTER_H

#include <stdio.h>

enum { COUNTER_THREADS = 2 };

struct counts {
    long accesses;
    long lines_written_by_both;
    long lines_written_and_read; /* by one thread, and by the other */
    long read_modify_writes;
    long mutex_locks;
};

/* Between these two, the calling thread is recorded as `thread`. Starting forgets its last record.
 */
void counter_start(int thread);
void counter_stop(void);

/* Once both threads have stopped. If `log` is given, says there which code did the sharing. */
struct counts counter_collect(FILE *log);

/* For hooks.c. `code` is an address in the function that made the access. */
enum access { READ, WRITE, READ_MODIFY_WRITE, MUTEX_LOCK };
void counter_note(enum access access, const volatile void *start, size_t bytes, void *code);

#endif
