/* What MEP knows of libfabric's providers beyond what they state. */
#ifndef MEP_OFI_PROVIDERS_H
#define MEP_OFI_PROVIDERS_H

#include <rdma/fabric.h>
#include <stdbool.h>

struct mep_provider {
    const char *name;
    enum { MEP_OVER_HARDWARE, MEP_OVER_TCP, MEP_OVER_OTHER_SOCKETS } medium;
    bool has_rdma;    /* a read needs nothing of the target's CPU */
    bool has_atomics; /* nor does an atomic */
    bool long_frames; /* it has no buffers of its own that a frame should fit */
    /* Its wait object tells of all its work. Others signal only what a poll has already found. */
    bool wakes;
    /* It needs no FI_MR_LOCAL, and turns its cache of registrations off if that is offered. */
    bool registers_itself;
    bool has_own_shm;  /* which it opens and polls unless it is asked for FI_REMOTE_COMM alone */
    bool by_datagrams; /* made reliable in software */
};

/* Rows are in one array, and an earlier one is faster. */
const struct mep_provider *mep_provider_of(const struct fi_info *offer);

#endif
