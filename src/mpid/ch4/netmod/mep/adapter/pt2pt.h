/* Point-to-point in every form, for src/binding and for MPICH. The arguments are valid, and the
 * peer is not MPI_PROC_NULL. The caller holds no lock. */
#ifndef MEP_ADAPTER_PT2PT_H
#define MEP_ADAPTER_PT2PT_H

#include "adapter/request.h"

struct mep_transfer {
    const void *buffer;
    MPI_Aint count;
    MPI_Datatype type;
    int rank, tag;
    MPIR_Comm *comm;
    int context_offset; /* 0 for the user's messages */
};

enum {
    MEP_MODE_SYNCHRONOUS = 1,
    MEP_MODE_BLOCKING = 2, /* the caller waits at once, so the background thread need not know */
};

/* These fail only at the limit of requests. */
int mep_transfer_send(const struct mep_transfer *transfer, unsigned mode, MPIR_Request **request);
int mep_transfer_receive(const struct mep_transfer *transfer, unsigned mode,
                         MPIR_Request **request);

/* With `request`, the probe is a matched one. It leaves its endpoint in mep_recent_endpoint. */
int mep_transfer_probe(const struct mep_transfer *transfer, int *found, MPIR_Request **request,
                       MPI_Status *status);
/* Turns the request of a matched probe into its receive. */
void mep_transfer_receive_matched(void *buffer, MPI_Aint count, MPI_Datatype type, unsigned mode,
                                  MPIR_Request *request);

#endif
