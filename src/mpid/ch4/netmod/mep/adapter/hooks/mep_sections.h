/* What happens to a request, for the copies that it may have of mpi_f08's array sections. Plain
 * sends and receives have none. See src/binding/f08/copies.c. */
#ifndef MEP_SECTIONS_H
#define MEP_SECTIONS_H

#include <stdbool.h>

/* Before the operation reads its buffers: at a start, and when partitions are ready. */
void mep_hook_sections_start(MPIR_Request *request);
void mep_hook_sections_ready(MPIR_Request *request, int first, int last);

/* Before the program learns of a result: of one partition, of all, and of all by a wait or test,
 * which also frees or deactivates the request. */
void mep_hook_sections_arrived(MPIR_Request *request, int partition);
void mep_hook_sections_complete(MPIR_Request *request);
void mep_hook_sections_retire(MPIR_Request *request);

/* Returns true, and an error code, if that was all of MPI_Request_free. */
bool mep_hook_sections_free(MPIR_Request *request, int *error);

#endif
