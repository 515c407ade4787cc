/* Requests to valgrind's Memcheck, for checker.c. */
#ifndef MEP_MEMCHECK_H
#define MEP_MEMCHECK_H

#include <stdbool.h>
#include <stddef.h>

/* Returns whether it runs, and not another of valgrind's tools. */
bool mep_memcheck_start(void);

/* For the calling thread. */
void mep_memcheck_mute(bool muted);
/* If not, that is reported. */
bool mep_memcheck_is_addressable(const void *start, size_t bytes);
void mep_memcheck_define(const void *start, size_t bytes);
void mep_memcheck_define_mapping(const void *start, size_t bytes);
void mep_memcheck_ignore(const void *start, size_t bytes, bool ignored);

#endif
