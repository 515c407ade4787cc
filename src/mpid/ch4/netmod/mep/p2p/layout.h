/* Where the bytes of a datatype with gaps lie, so that any part of a message can be copied straight
 * between the user's buffer and a packet. Once sealed, any thread may use it. */
#ifndef MEP_P2P_LAYOUT_H
#define MEP_P2P_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

/* Blocks of one length at equal distances. */
struct mep_run {
    ptrdiff_t start, stride;
    size_t block_bytes, blocks;
    size_t bytes_before; /* in the element's earlier runs */
};

/* One operation's data in a device's memory, which the CPU cannot touch. */
struct mep_device_data {
    void (*read)(const struct mep_device_data *data, size_t offset, void *to, size_t bytes);
    /* Parts come in order. */
    void (*write)(const struct mep_device_data *data, size_t offset, const void *from,
                  size_t bytes);
    int ordinal; /* of the CUDA device */
    bool direct; /* a send that the transport is to register */
    bool eager;  /* a send that must not wait for its receive, though it sends an RTS */
};

/* One element. It starts zeroed. */
struct mep_layout {
    size_t bytes;
    ptrdiff_t extent;
    size_t run_count, room;
    struct mep_run *runs;
    const struct mep_device_data *device; /* if not NULL, it stands in for all of the above */
};

/* A message in a buffer. */
struct mep_span {
    char *start;
    size_t bytes;
    const struct mep_layout *layout; /* NULL if there are no gaps */
};

/* Appends blocks, in the order of the message. */
void mep_layout_add(struct mep_layout *layout, ptrdiff_t start, size_t block_bytes, size_t blocks,
                    ptrdiff_t stride);
/* `extent` is the distance between elements, which must not be empty. */
void mep_layout_seal(struct mep_layout *layout, ptrdiff_t extent);
void mep_layout_destroy(struct mep_layout *layout);

/* These copy `bytes` of the message in `buffer`, from its byte `offset` on. */
void mep_layout_pack(const struct mep_layout *layout, const void *buffer, size_t offset, void *to,
                     size_t bytes);
void mep_layout_unpack(const struct mep_layout *layout, void *buffer, size_t offset,
                       const void *from, size_t bytes);

#endif
