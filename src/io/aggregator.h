/* An aggregator's window: the range of the file that it reads or writes for all ranks in one round.
 * It belongs to the file's exchange. */
#ifndef MEP_IO_AGGREGATOR_H
#define MEP_IO_AGGREGATOR_H

#include "io/file.h"

/* Memory that grows and is used again, since fresh pages cost more than the copies into them. */
struct mep_scratch {
    void *memory;
    size_t room;
};

/* It keeps what it held. */
void *mep_scratch_reserve(struct mep_scratch *scratch, size_t bytes);

/* Blocks in a window, as a rank sends them to the aggregator. */
struct mep_file_blocks {
    uint32_t start, stride, block_bytes, blocks;
};

struct mep_file_window {
    int64_t offset;                   /* in the file */
    size_t low, high;                 /* the part that any rank uses, or that a read found */
    struct mep_scratch data, written; /* the second has a bit for each byte */
    int64_t stop;                     /* where the file ended or failed, or MEP_NO_OFFSET */
    int cause;
};

/* The first reads the window or makes it blank, and the second writes what was put into it. */
void mep_file_window_open(struct mep_file_window *window, MPI_File file, bool writing);
void mep_file_window_write(struct mep_file_window *window, MPI_File file);

/* For bytes that arrive in the window by themselves. */
void mep_file_window_mark(struct mep_file_window *window, size_t start, size_t end);
void mep_file_window_scatter(struct mep_file_window *window, const struct mep_file_blocks *runs,
                             size_t count, const char *packed);
/* Returns the bytes, which are fewer if the read was short. */
size_t mep_file_window_gather(const struct mep_file_window *window,
                              const struct mep_file_blocks *runs, size_t count, char *packed);

#endif
