/* What the network transport asks of a library such as libfabric or UCX.
 *
 * A driver opens devices. A device, never a GPU here, is a handle to a NIC's context: it has an
 * address, and moves transfers reliably but in any order. One thread at a time calls on a device.
 * Results are 0, -EAGAIN, -ECONNRESET if the peer has gone, -EMSGSIZE if a receive gets too much or
 * a bulk receive too little, -ENODATA if that gets nothing, -ECANCELED, or another negative number
 * that `strerror` knows. */
#ifndef MEP_NET_DRIVER_H
#define MEP_NET_DRIVER_H

#include "p2p/op.h"
#include "p2p/packet.h"
#include "transport/net/frame.h"
#include "transport/net/network.h"
#include <stdatomic.h>

/* What a device calls another. */
typedef uint64_t mep_route;
#define MEP_NO_ROUTE UINT64_MAX

enum mep_net_transfer_kind {
    MEP_POSTED_FRAME,
    MEP_SENT_FRAME,
    /* These two are from malloc. The last `bytes_after` of their `bytes` lie at `data`. */
    MEP_GATHERED_FRAME,
    MEP_PREPOSTED_FRAME, /* a receive, which drops what does not fit and still counts it */
    MEP_BULK_RECEIVE,
    MEP_BULK_SEND,
    MEP_BULK_READ,
    MEP_BULK_WRITE, /* ends once the data is in the target's memory */
    /* On an unsigned integer of `bytes`, 4 or 8. Their `data` is a struct mep_net_atomic. */
    MEP_ATOMIC_READ,
    MEP_ATOMIC_ADD,
    MEP_ATOMIC_REPLACE,
    MEP_ATOMIC_SWAP,
};

/* Each is in the first `bytes` of its field. */
struct mep_net_atomic {
    uint64_t operand, expected, result;
};

/* An operation that the driver holds. */
struct mep_net_transfer {
    void *scratch[16]; /* the driver's; zeroed in a new bulk transfer */
    enum mep_net_transfer_kind kind;
    int error;     /* when it has ended */
    uint32_t peer; /* unless it is a posted frame */
    /* A send to another job, which must not end while our exit could still cut it off. */
    bool to_dynamic;
    bool is_borrowed; /* a bulk transfer between the ports 0, for another endpoint */
    bool is_spare;    /* a sent frame that lies outside the port's memory */
    size_t bytes;     /* the driver sets those of a frame that arrives */
    struct mep_net_transfer *next;
    atomic_uint *pending; /* counts a sent frame while the driver holds it */
    /* Bulk only. One for a window has the first two, and no operation. */
    void (*ended)(struct mep_net_transfer *transfer);
    void *owner;
    struct mep_op *op;
    char *data;        /* also where a posted frame has arrived, unless that is `frame` */
    struct mep_mr *mr; /* that holds the data; or NULL, also if that is in the port's frames */
    bool was_refused;
    size_t bytes_after;                  /* in its stripe */
    struct mep_net_transfer *next_piece; /* of its round, until that has been posted */
    unsigned pieces_before;
    unsigned endpoint;
    unsigned rail; /* the receiver's; of a read, the sender's */
    /* Of 32 bits; or the key of a read or write. A frame has none if it is 0, and a posted one with
     * a tag takes any of its group. */
    uint64_t tag;
    uint64_t remote_address;
    /* Frames only. */
    struct mep_frame frame[];
};

/* NULL if a bulk transfer's data is in host memory. */
static inline const struct mep_device_data *
mep_net_transfer_gpu(const struct mep_net_transfer *bulk)
{
    return bulk->op ? mep_op_device(bulk->op) : NULL;
}

/* What memory is registered for. */
enum mep_mr_access {
    MEP_MR_SOURCE = 1,      /* of our sends and writes */
    MEP_MR_DESTINATION = 2, /* of our receives and reads */
    MEP_MR_REMOTE_READ = 4,
    MEP_MR_REMOTE_WRITE = 8,
    /* It must not come from a cache of the library's, nor stay in one, unless `hides_cache`. */
    MEP_MR_AFRESH = 16,
    MEP_MR_GPU = 32, /* it is on the device that the registration's `gpu` names */
};

/* Peers name its start by `address` and `key`, or by the key that they make of `rkey`. */
struct mep_registration {
    int gpu; /* the caller's */
    void *handle;
    size_t fresh_bytes; /* the driver's */
    uint64_t address, key;
    struct mep_rkey rkey;
};

enum { MEP_FRAME_KEPT = 1 };
enum {
    MEP_EAGER_HEAD_BYTES = sizeof(struct mep_frame) + sizeof(struct mep_header),
    MEP_TAGGED_FRAME_BYTES = MEP_EAGER_HEAD_BYTES + MEP_TAGGED_MESSAGE_BYTES,
};

struct mep_driver {
    /* Loads the library and fills in the network. `name` is the same on all ranks of a job. */
    int (*start)(struct mep_network *network, const char *name, struct mep_problem *problem);
    void (*stop)(struct mep_network *network);
    const char *(*strerror)(int error);

    /* All the frames that the device will be given, but for spares, lie in `frames`. Returns NULL
     * on failure. One thread at a time calls this. */
    void *(*open)(const struct mep_network *network, unsigned nic, void *frames, size_t bytes,
                  struct mep_address *address, struct mep_problem *problem);
    /* Optional. Returns whether it makes multi-receive buffers of this part of `frames`. It is then
     * given no frames to post, but `collect` lends its own, and `post` takes those back. */
    bool (*receive_into)(void *device, void *memory, size_t bytes);
    void (*close)(void *device);
    int (*insert)(void *device, const struct mep_address *address, mep_route *route);
    /* Optional: whether a TCP socket listens for the peer, and where. */
    bool (*locate)(void *device, mep_route route, union mep_ip *ip);

    /* Returns MEP_FRAME_KEPT if `collect` will give the frame back, and 0 if it is free now. */
    int (*send)(void *device, struct mep_net_transfer *frame, mep_route to);
    /* Starts a transfer of any other kind. */
    int (*post)(void *device, struct mep_net_transfer *transfer, mep_route to);
    /* Only if it gathers. The receive then ends with -ECANCELED, unless its frame has begun. */
    void (*cancel)(void *device, struct mep_net_transfer *frame);
    /* Whether such a transfer may have this memory of a CUDA device: see mep_net_transfer_gpu. */
    bool (*takes_gpu)(void *device, void *start, size_t bytes, int ordinal);
    /* Whether it can do all the atomic kinds. */
    bool (*has_atomics)(void *device);
    /* Lets the device work. Returns how many transfers have ended, up to `room`, which may be 0,
     * or a failure that is of no transfer. */
    int (*collect)(void *device, struct mep_net_transfer *ended[], int room);
    /* Optional. Returns a descriptor, always the same, that is readable once `collect` has work.
     * That holds until the next call on the device that does anything. Returns -EAGAIN if there is
     * work now, and another negative number if the device cannot tell. */
    int (*arm)(void *device);
    /* Optional: looks for trouble that the library keeps to itself, twice a second over sockets. */
    void (*inspect)(void *device);

    int (*register_memory)(void *device, void *start, size_t bytes, unsigned access,
                           struct mep_registration *memory);
    void (*deregister_memory)(void *device, struct mep_registration *memory);
    /* Only for a driver whose registrations have rkeys. Such a key is never 0. */
    int (*make_key)(mep_route to, const struct mep_rkey *rkey, uint64_t *key);
    void (*drop_key)(uint64_t key);
};

enum { MEP_MAX_COLLECTED = 16 };

extern const struct mep_driver mep_ofi_driver, mep_ucx_driver;

/* checked.c: the driver itself or, under a checker, one that tells it what the devices do. */
const struct mep_driver *mep_driver_checked(const struct mep_driver *driver);

/* For a driver's start. The list of NICs that the user asks for, or NULL. */
const char *mep_network_wish(void);
/* Returns a new NIC to fill in, or NULL if the name is known or there is no room. */
struct mep_nic *mep_network_add_nic(struct mep_network *network, const char *name);

#endif
