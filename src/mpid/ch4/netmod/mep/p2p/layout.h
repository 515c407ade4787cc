/* Where the bytes of a datatype with gaps lie, so that any part of a message can be copied straight
 * between the user's buffer and a packet. A layout nests as its datatype does, and shares its parts
 * with the layouts that it was made of. Once sealed, any thread may use it. */
#ifndef MEP_P2P_LAYOUT_H
#define MEP_P2P_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

/* Of typemaps within typemaps. Whatever walks them recurses so far. */
enum { MEP_MAX_LAYOUT_DEPTH = 1024 };

/* Blocks of one length at equal distances. */
struct mep_run {
    ptrdiff_t start, stride;
    size_t block_bytes, blocks;
    size_t bytes_before;         /* in the typemap's earlier runs */
    struct mep_typemap *typemap; /* of each block, or NULL if a block has no gaps */
};

struct mep_op;

/* One operation's data in a device's memory, which the CPU cannot touch. */
struct mep_device_data {
    void (*read)(const struct mep_device_data *data, size_t offset, void *to, size_t bytes);
    /* Parts come in order. */
    void (*write)(const struct mep_device_data *data, size_t offset, const void *from,
                  size_t bytes);
    /* Another operation receives in place of the one that this was made for. */
    void (*follow)(const struct mep_device_data *data, struct mep_op *op);
    int ordinal; /* of the CUDA device */
    bool direct; /* a send that the transport is to register */
    bool eager;  /* a send that must not wait for its receive, though it sends an RTS */
};

/* It starts zeroed. */
struct mep_layout {
    struct mep_run elements;              /* one after the other, without end */
    const struct mep_device_data *device; /* if not NULL, it stands in for all else */
    struct mep_typemap *typemap;          /* of one element, as are the next two */
    size_t bytes;
    ptrdiff_t extent;
    size_t room; /* for runs, until it is sealed */
    int error;
};

/* A message in a buffer. */
struct mep_span {
    char *start;
    size_t bytes;
    const struct mep_layout *layout; /* NULL if there are no gaps */
};

/* These append blocks, or elements of a sealed layout, in the order of the message. The other
 * layout may be destroyed afterwards. A failure shows when this one is sealed. */
void mep_layout_add(struct mep_layout *layout, ptrdiff_t start, size_t block_bytes, size_t blocks,
                    ptrdiff_t stride);
void mep_layout_add_elements(struct mep_layout *layout, ptrdiff_t start,
                             const struct mep_layout *other, size_t count);
/* `extent` is the distance between elements. Returns 0, -ENOMEM, or -ELOOP if it nests too deeply.
 * A layout that has failed or is empty can only be added to another, and destroyed. */
int mep_layout_seal(struct mep_layout *layout, ptrdiff_t extent);
void mep_layout_destroy(struct mep_layout *layout);

/* Where the first byte of a message lies. */
ptrdiff_t mep_layout_first(const struct mep_layout *layout);

/* pack.c: these copy `bytes` of the message in `buffer`, from its byte `offset` on. */
void mep_layout_pack(const struct mep_layout *layout, const void *buffer, size_t offset, void *to,
                     size_t bytes);
void mep_layout_unpack(const struct mep_layout *layout, void *buffer, size_t offset,
                       const void *from, size_t bytes);
/* The same between two buffers that both have layouts. */
void mep_layout_copy(struct mep_span to, size_t to_offset, struct mep_span from, size_t from_offset,
                     size_t bytes);

#endif
