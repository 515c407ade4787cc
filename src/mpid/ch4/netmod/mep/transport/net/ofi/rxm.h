/* The buffers that rxm pins over verbs. It reads its variables once, when libfabric starts. */
#ifndef MEP_OFI_RXM_H
#define MEP_OFI_RXM_H

#include "transport/net/network.h"

void mep_rxm_size_queues(size_t peers, bool has_rdma_port);
/* Fills in what an endpoint then pins. */
void mep_rxm_describe_memory(struct mep_network *network);

#endif
