/* All that MEP asks of a GPU maker's runtime. memory/cuda is the one implementation.
 *
 * Any thread may call these, once `bind` has succeeded. One that cannot return a failure ends the
 * job: a message in flight has no caller to tell. */
#ifndef MEP_GPU_RUNTIME_H
#define MEP_GPU_RUNTIME_H

#include "p2p/layout.h"
#include <stdint.h>

/* The runtime's own handles. */
struct mep_gpu_context;
struct mep_gpu_queue;
struct mep_gpu_event;

enum mep_direction { MEP_FROM_BUFFER, MEP_TO_BUFFER };

struct mep_gpu_buffer {
    char *start;
    const struct mep_layout *layout; /* NULL if the data has no gaps */
    struct mep_gpu_context *context; /* NULL for host memory, which has none of the rest */
    uint64_t id;                     /* of the allocation; unlike its address, never used again */
    int ordinal;
    bool driver_only; /* neither the CPU nor a NIC may reach it */
    bool shareable;   /* another process may map it */
};

/* What the owner of a buffer tells a rank on its node. */
struct mep_ipc_handle {
    uint64_t address;     /* of the data; 0 if it cannot be shared */
    uint64_t base, bytes; /* of its allocation, all of which the key stands for */
    uint64_t id;
    char key[64];
};

_Static_assert(sizeof(struct mep_ipc_handle) == 96, "wire format");

/* A copy of `rows` times `bytes`. Either side is on the host or on a device. */
struct mep_gpu_transfer {
    uintptr_t to, from;
    ptrdiff_t to_pitch, from_pitch;
    size_t bytes, rows;
};

struct mep_gpu_runtime {
    const char *library;
    /* Looks its functions up in that, without starting it. If one is missing, it says so. */
    bool (*bind)(void *library);
    /* Starts it. */
    bool (*has_devices)(void);

    bool (*has_address)(const void *address);
    /* If the address is a device's: fills in a buffer from `context` on, and waits for those of
     * the program's copies that have returned without having landed. */
    bool (*describe)(const void *address, struct mep_gpu_buffer *buffer);
    /* Writes the PCI address of a device that a buffer was found on. */
    bool (*bus)(int ordinal, char *text, int room);

    /* Make a context current on this thread, and put the program's own back. */
    void (*enter)(struct mep_gpu_context *context);
    void (*leave)(void);
    /* Tells a context from an earlier one that had the same handle. */
    uint64_t (*context_id)(struct mep_gpu_context *context);

    /* Whether the CPU is the faster at copying so many bytes, and such a copy. The second does
     * nothing if it is not, or cannot reach the memory. */
    bool (*suits_cpu)(enum mep_direction direction, size_t bytes);
    bool (*copy_by_cpu)(enum mep_direction direction, const struct mep_gpu_buffer *buffer,
                        size_t offset, const void *host, size_t bytes);

    /* ---- The rest work in the current context. ---- */

    /* Shareable memory that lasts as long as the context, or NULL. */
    char *(*allocate)(size_t bytes);
    /* For all contexts. If that fails, copies are slower and still right. */
    void (*pin)(void *host, size_t bytes);
    void (*unpin)(void *host);

    /* A queue's copies run in order, and do not wait for the program's work. */
    struct mep_gpu_queue *(*new_queue)(void);
    void (*copy)(struct mep_gpu_queue *queue, const struct mep_gpu_transfer *transfer);
    bool (*is_idle)(struct mep_gpu_queue *queue, bool waits);
    /* An event happens when the copies that were queued before it have ended. */
    struct mep_gpu_event *(*new_event)(void);
    void (*record)(struct mep_gpu_event *event, struct mep_gpu_queue *queue);
    bool (*has_happened)(struct mep_gpu_event *event, bool waits);

    /* Fills in `base`, `bytes` and `key`. */
    bool (*share)(const void *address, struct mep_ipc_handle *handle);
    /* Returns where the allocation begins here, or NULL. */
    char *(*map)(const struct mep_ipc_handle *handle);
    void (*unmap)(char *base);
};

extern const struct mep_gpu_runtime mep_gpu_runtime;

#endif
