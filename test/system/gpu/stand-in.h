/* What the stand-in driver offers beside CUDA's own functions. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <stddef.h>
#include <stdint.h>

struct stand_in_counts {
    _Atomic long copies;        /* queued on a stream; one with many rows counts once */
    _Atomic long pinned;        /* of those, with pinned memory on one side */
    _Atomic long overlapped;    /* of those, queued while another stream was busy */
    _Atomic long waits;         /* for a stream */
    _Atomic long default_waits; /* for the default stream, which the above leaves out */
    _Atomic long turns;         /* loads into pinned memory that follow a store from it */
    _Atomic long has_stored;    /* whether the last of either was a store */
    _Atomic long pins, unpins;  /* of host memory */
    _Atomic long allocations;   /* by cuMemAlloc */
    _Atomic long opens;         /* of IPC handles, also in vain */
    _Atomic long mapped;        /* copies by GDRCopy */
};

/* Tests find this with dlsym, and so know whether they run on a GPU. */
extern struct stand_in_counts stand_in_counts;

_Noreturn void stand_in_fail(const char *what);

/* Ends the process unless the thread has a current context. */
void need_context(void);

/* The CPU's view of whole pages of one allocation, or NULL. Release it with munmap. */
void *stand_in_map(uintptr_t start, size_t bytes);

/* A NIC's view of device memory, or NULL if it cannot be pinned. It needs a context. */
char *stand_in_reach(const void *start, size_t bytes);

#endif
