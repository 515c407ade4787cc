/* The buffers of sends in buffered mode. This takes the place of MPICH's bsendutil.c.
 *
 * A buffer's owner is the handle of a communicator or session, or MEP_NO_HANDLE for the process.
 * Any thread may call these, holding no endpoint. They return MPI error codes. */
#ifndef MEP_BINDING_BSEND_H
#define MEP_BINDING_BSEND_H

#include "binding/call.h"

/* Fortran's two names for MPI_BUFFER_AUTOMATIC, which libmpifort enters when it is loaded. */
extern void *MPIR_F_MPI_BUFFER_AUTOMATIC MPICH_API_PUBLIC;
extern void *MPIR_F08_MPI_BUFFER_AUTOMATIC MPICH_API_PUBLIC;

int mep_bsend_attach(int owner, void *address, MPI_Count size);

/* Waits until the buffer is empty. An owner without a buffer gives NULL and 0. */
int mep_bsend_detach(int owner, void **address, MPI_Count *size);

/* Both concern the messages that are in the buffer now, not later ones. */
int mep_bsend_flush(int owner);
int mep_bsend_iflush(int owner, MPI_Request *request);

#endif
