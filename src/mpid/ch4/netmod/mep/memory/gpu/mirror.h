/* A device buffer's copy in pinned memory, which is loaded and stored in chunks while a collective
 * works on it. Whoever touches host memory that may be part of one says so: before, with
 * mep_mirror_load, and after a write, with mep_mirror_wrote. Other addresses are ignored.
 *
 * Mirrors form a list, and each call applies to all of it. Any thread may report a write. The
 * other calls are for one thread at a time. */
#ifndef MEP_GPU_MIRROR_H
#define MEP_GPU_MIRROR_H

#include "memory/gpu/runtime.h"

struct mep_mirror;

struct mep_mirrored {
    struct mep_gpu_context *context;
    const struct mep_span *pieces; /* on the device */
    size_t piece_count;
    uintptr_t distance; /* from there to the copy */
    bool is_input;
    size_t result_bytes; /* to be stored, from the first piece on */
};

/* Puts a mirror at the head of a list. Returns false, and does not, if the pieces have gaps or are
 * too short to gain from it. */
bool mep_mirror_add(struct mep_mirror **list, const struct mep_mirrored *buffer);
void mep_mirror_free(struct mep_mirror *list);

/* Around each run. The end waits for all copies, and stores what is left if the run `succeeded`. */
void mep_mirror_begin(struct mep_mirror *list);
void mep_mirror_end(struct mep_mirror *list, bool succeeded);

/* Returns whether the span has been loaded. It also reads ahead. */
bool mep_mirror_load(struct mep_mirror *list, struct mep_span span, bool waits);
/* A chunk is stored once final writes have filled it. If it is written again, so it is again. */
void mep_mirror_wrote(struct mep_mirror *list, struct mep_span span, bool is_final);

/* For code that touches data without saying so: from now on, all is loaded first and stored last.
 */
void mep_mirror_stop_pipelining(struct mep_mirror *list);

#endif
