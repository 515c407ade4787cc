/* The driver for UCX. A device is one worker, and its port's lock guards it. */
#ifndef MEP_UCX_WORKER_H
#define MEP_UCX_WORKER_H

#include "transport/net/ucx/library.h"

/* An address of ours is this, and then UCX's. */
struct __attribute__((packed, aligned(4))) preamble {
    uint64_t password; /* see admission.h */
    uint32_t job;      /* see mep_ucp */
};

/* A route is the address of one of these. */
struct peer {
    ucp_ep_h ep;
    void *connecting; /* a flush that ends once it is connected, and then NULL */
    int error;
    bool may_fail; /* UCX handles its failure */
    struct peer *next;
};

struct ucx_device {
    size_t frame_bytes;
    char *overflow; /* for the end of a message that is too long for a preposted frame */
    ucp_context_h context;
    ucp_worker_h worker;
    struct preamble preamble;
    struct peer *peers;
    struct mep_list held, ended; /* of transfers */
    unsigned held_on_gpus;
};

struct scratch {
    struct mep_list link;
    struct ucx_device *device;
    void *requests[2]; /* the operation, and perhaps a flush behind it */
    unsigned unfinished;
    struct mep_gpu_context *gpu; /* NULL if the data is on the host */
    ucp_dt_iov_t parts[3];       /* of a gathered or preposted frame */
};

_Static_assert(sizeof(struct scratch) <= offsetof(struct mep_net_transfer, kind),
               "scratch must fit");

static inline struct scratch *scratch_of(struct mep_net_transfer *transfer)
{
    return (struct scratch *)(void *)transfer;
}

static inline struct peer *peer_at(mep_route route)
{
    return (struct peer *)(uintptr_t)route;
}

/* worker.c. A transfer is held until so many calls of UCX's have ended. */
void mep_ucx_hold(struct ucx_device *device, struct mep_net_transfer *transfer, unsigned steps);
ucp_request_param_t mep_ucx_reporting_to(struct mep_net_transfer *transfer);
void mep_ucx_step_began(struct mep_net_transfer *transfer, unsigned step, ucs_status_ptr_t result);
int mep_ucx_readiness(struct peer *peer);
void mep_ucx_post_receive(struct ucx_device *device, struct mep_net_transfer *transfer,
                          void *buffer, size_t bytes, ucp_tag_t tag, ucp_tag_t ignored);

/* memory.c */
bool mep_ucx_takes_gpu(void *handle, void *start, size_t bytes, int ordinal);
int mep_ucx_register_remote(void *handle, void *start, size_t bytes, unsigned access,
                            struct mep_registration *registered);
void mep_ucx_deregister_remote(void *handle, struct mep_registration *registered);
int mep_ucx_make_key(mep_route to, const struct mep_rkey *rkey, uint64_t *key);
void mep_ucx_drop_key(uint64_t key);

/* bulk.c */
void mep_ucx_note_memory(const struct mep_net_transfer *bulk, ucp_request_param_t *params);
int mep_ucx_post_bulk(struct ucx_device *device, struct mep_net_transfer *transfer, mep_route to);
bool mep_ucx_has_atomics(void *handle);

#endif
