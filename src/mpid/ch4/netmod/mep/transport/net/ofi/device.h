/* The driver for libfabric. A device is one domain, address vector, completion queue and endpoint,
 * and its port's lock guards it. */
#ifndef MEP_OFI_DEVICE_H
#define MEP_OFI_DEVICE_H

#include "transport/net/ofi/backlog.h"
#include "transport/net/ofi/fabric.h"
#include "transport/net/ofi/multi_receive.h"
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

enum { NO_GPU = -1 };

struct ofi_device {
    const struct mep_network *network;
    struct fid_fabric *fabric;
    struct fid_wait *wait_set;
    int descriptor; /* of its wait object, or -ENOTSUP */
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    struct fi_info *offer;
    size_t inject_bytes;
    bool registers_locally; /* the provider wants that of every buffer */
    struct fid_mr *frames;
    void *frames_descriptor;
    char *overflow; /* for the end of a message that is too long for a preposted frame */
    struct mep_accept_backlog backlog;
    bool has_multi_receive;
    struct mep_multi_receive multi;
};

/* What must stay put until a transfer ends. */
struct scratch {
    struct fi_context2 context;
    union {
        struct {
            struct iovec here;
            struct fi_rma_iov there;
        };
        struct iovec parts[3]; /* of a gathered or preposted frame */
    };
    void *descriptor;
};

_Static_assert(sizeof(struct scratch) <= offsetof(struct mep_net_transfer, kind),
               "scratch must fit");

static inline struct scratch *scratch_of(struct mep_net_transfer *transfer)
{
    return (struct scratch *)(void *)transfer;
}

/* memory.c */
int mep_ofi_register(struct ofi_device *device, void *start, size_t bytes, int gpu, uint64_t access,
                     struct fid_mr **result);
bool mep_ofi_takes_gpu(void *handle, void *start, size_t bytes, int ordinal);
int mep_ofi_register_remote(void *handle, void *start, size_t bytes, unsigned access,
                            struct mep_registration *memory);
void mep_ofi_deregister_remote(void *handle, struct mep_registration *memory);

/* bulk.c */
ssize_t mep_ofi_post_bulk(struct ofi_device *device, struct mep_net_transfer *bulk, mep_route to);
bool mep_ofi_has_atomics(void *handle);

#endif
