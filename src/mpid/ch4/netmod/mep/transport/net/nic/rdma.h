/* The host's RDMA ports, whatever library is to drive them. */
#ifndef MEP_NIC_RDMA_H
#define MEP_NIC_RDMA_H

#include "transport/net/nic/nic.h"

struct mep_rdma_port {
    /* With a name such as mlx5_0:1, and the IP address of RoCE or the fabric of InfiniBand. */
    struct mep_nic nic;
    bool is_ethernet;
    bool is_software; /* the kernel emulates it on another interface */
};

/* Lists those that are active, and returns their number. The caller frees `ports`. */
size_t mep_rdma_ports(struct mep_rdma_port **ports);

#endif
