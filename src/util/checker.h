/* A checker is a tool that watches the program's memory: valgrind's Memcheck, AddressSanitizer,
 * LeakSanitizer or ThreadSanitizer. It sees neither what peers and NICs write nor the order that
 * MEP's atomics give, so these functions tell it. Without a checker they do nothing, but they are
 * not for the fast path. Any thread may call them. */
#ifndef MEP_CHECKER_H
#define MEP_CHECKER_H

#include <stdbool.h>
#include <stddef.h>

/* Looks for one, before MPI starts. */
void mep_checker_start(void);
bool mep_checker_is_on(void);

/* Around a thread's time in MEP, in which ThreadSanitizer looks for no races. They nest. A call
 * that `synchronizes` may have heard from any that has begun, by way of any rank, and so is ordered
 * after all of them. */
void mep_checker_enter(void);
void mep_checker_leave(bool synchronizes);

/* Around a network library's code. Its leaks are not the program's, and it is no error that it
 * sends padding. They nest. */
void mep_checker_mute(void);
void mep_checker_unmute(void);

enum mep_buffer_use { MEP_BUFFER_READ, MEP_BUFFER_WRITTEN, MEP_BUFFER_HELD /* for later */ };

/* Has a buffer reported if it is not the program's, or another thread races with this use.
 * `caller` is the return address of the program's call. Returns false if it knows of a report. */
bool mep_checker_use(const void *start, size_t bytes, enum mep_buffer_use use, void *caller);

/* A peer or a NIC has written this, or may at any time. The second is quicker, but only for memory
 * that is known to be mapped and no part of the heap. */
void mep_checker_define(const void *start, size_t bytes);
void mep_checker_define_mapping(const void *start, size_t bytes);

/* From the first to the second, whatever is read there counts as initialised, even where this
 * process has stored padding. No system call may read or write it. */
void mep_checker_share(const void *start, size_t bytes);
void mep_checker_unshare(const void *start, size_t bytes);

#endif
