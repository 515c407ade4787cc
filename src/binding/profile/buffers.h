/* Shows a checker the buffers of the program's calls. It would otherwise miss the copies that MEP
 * makes without memcpy, and blame others on the background thread. MPI has not checked the
 * arguments yet: any that is invalid is left to it. */
#ifndef MEP_BINDING_BUFFERS_H
#define MEP_BINDING_BUFFERS_H

#include "util/checker.h"
#include <mpi.h>

void mep_check_buffer(const void *buffer, MPI_Count count, MPI_Datatype type,
                      enum mep_buffer_use use, void *caller);

/* A new request, whose buffer is checked again whenever the program waits or tests for it. */
void mep_note_request(MPI_Request request, const void *buffer, MPI_Count count, MPI_Datatype type);
void mep_check_requests(int count, const MPI_Request requests[]);

/* The program may now read what peers have written. */
void mep_note_window(MPI_Win window);

bool mep_is_root(MPI_Comm comm, int root);
/* The count of a buffer that has so many elements for each rank. */
MPI_Count mep_for_all_ranks(MPI_Comm comm, MPI_Count count);

#endif
